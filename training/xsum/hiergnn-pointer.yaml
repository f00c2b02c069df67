extends: [../common/pointer.yaml, ../common/xsum.yaml]
max_steps: 230000
num_beams: 6
# Ours: the paper gives no minimum, and 35 words would outrun most references.
min_length: 11
