# The first stage of hiergnn-bart-cnn: its trees alone, with no decoder. Give --train-file documents
# with annotated trees, and news. The card names ours.
architecture: bart
model: facebook/bart-large-cnn
model_revision: 37f520fa929c961707657b28798b30c003dd100b
min_words: 250
max_words: 600
max_target_length: 142
truncation: true
attach_full_stops: true
freeze_backbone: true
cache_encodings: true
cache_precision: int8

graph_dim: 256
graph_dropout: 0.1
graph_sparse: false
graph_layout: true
graph_steering: true
graph_readout: mlp

root_loss_weight: 0.2
edge_loss_weight: 1.0
root_steps: 300
max_steps: 300
graph_learning_rate: 2.0e-4
lr_scheduler_type: constant_with_warmup
warmup_steps: 20
max_grad_norm: 1.0
per_device_train_batch_size: 1
gradient_accumulation_steps: 8
save_steps: 1000
logging_steps: 20
