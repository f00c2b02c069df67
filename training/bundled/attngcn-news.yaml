# The head that ships as attngcn-news. Its card names the rows that it was trained on.
architecture: attn-gcn
model: sentence-transformers/all-MiniLM-L6-v2
model_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
dataset_name: abisee/cnn_dailymail
dataset_config_name: 3.0.0
max_train_samples: 4400

sentence_pooling: mean
interval_segments: false
graph_pooling: sentence
graph_layer: 5
gcn_dim: 16
readout_dim: 128
word_dim: 48
head_dropout: 0.4
query_similarity: 1.0

graph_learning_rate: 3.0e-3
weight_decay: 0.05
warmup_steps: 0.1
num_train_epochs: 6
per_device_train_batch_size: 16
