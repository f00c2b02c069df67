# The published system, which is also AttnGCNConfig's default. The paper names no optimizer.
architecture: attn-gcn
model: google-bert/bert-base-uncased
oracle: rouge2
truncation: true
max_source_length: 512
global_batch_size: 16
graph_learning_rate: 1.0e-3
num_train_epochs: 5
