# A reduced pointer-generator, sized for a CPU.
extends: common/cnndm.yaml
architecture: pointer
truncation: true
max_train_samples: 6500
vocab_size: 5200
copy_slots: 200
embedding_dim: 64
hidden_size: 64
sentence_filters: 16
graph_layers: 2
max_source_length: 200
max_target_length: 60
optim: adamw_torch
learning_rate: 5.0e-3
# At the rate above, the ReLU root scores all fall to zero.
graph_learning_rate: 3.0e-4
lr_scheduler_type: linear
max_steps: 1600
coverage_steps: 300
save_steps: 200
no_repeat_ngram_size: 3
min_length: 56
max_length: 80
evaluation:
  truncation: true
  whole_sentences: false
