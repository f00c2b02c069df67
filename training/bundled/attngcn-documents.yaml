# The head that ships as attngcn-documents. Give --train-file the rows that documents/build.py
# writes, and then run documents/fit_faults.py on the checkpoint. Its card names the corpora.
architecture: attn-gcn
model: sentence-transformers/all-MiniLM-L6-v2
model_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
facts: true
cache_precision: bfloat16

sentence_context: false
sentence_pooling: mean
interval_segments: false
gcn_dim: 16
readout_dim: 96
word_dim: 48
head_dropout: 0.5
graph_layout: true
graph_restatements: true
word_rates: true
word_openings: true
form_layer: 3
query_similarity: 1.0
position_dropout: 0.1
position_limit: 10000000

graph_learning_rate: 3.0e-3
weight_decay: 0.05
warmup_steps: 0.1
seed: 2
num_train_epochs: 2
# One document at a time needs no padding.
per_device_train_batch_size: 1
gradient_accumulation_steps: 8
