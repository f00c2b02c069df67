extends: ../common/bart.yaml
dataset_name: ccdv/pubmed-summarization
dataset_config_name: document
min_sentences: 3
min_summary_sentences: 2
# The paper gives no batch, number of steps or input length for its Table 7.
global_batch_size: 64
max_steps: 20000
max_source_length: 4096
per_device_train_batch_size: 1
gradient_checkpointing: true
# Lengths are the paper's, plus the start and end tokens that transformers counts.
num_beams: 2
length_penalty: 1.0
min_length: 73
max_length: 968
