extends: [../common/bart.yaml, ../common/cnndm.yaml]
global_batch_size: 64
max_steps: 40000
# Lengths are the paper's, plus the start and end tokens that transformers counts.
num_beams: 4
length_penalty: 2.0
min_length: 56
max_length: 142
