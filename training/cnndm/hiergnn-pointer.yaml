extends: [../common/pointer.yaml, ../common/cnndm.yaml]
# 230,000 steps as in See et al., then the HierGNN paper's 60,000 with coverage.
max_steps: 290000
coverage_steps: 60000
