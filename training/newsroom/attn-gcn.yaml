# Newsroom comes from its authors, so give --train-file and --test-file.
extends: ../common/attn-gcn.yaml
oracle_sentences: 2
evaluation:
  num_sentences: 2
  baselines: [lead-2, oracle-2]
