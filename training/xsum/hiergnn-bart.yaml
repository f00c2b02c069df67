extends: [../common/bart.yaml, ../common/xsum.yaml]
global_batch_size: 64
max_steps: 20000
# Lengths are the paper's, plus the start and end tokens that transformers counts.
num_beams: 6
length_penalty: 1.0
min_length: 11
max_length: 62
