# The settings of See et al. (2017), which the HierGNN paper follows.
architecture: pointer
optim: adagrad
learning_rate: 0.15
lr_scheduler_type: constant
max_grad_norm: 2.0
global_batch_size: 16
truncation: true
max_source_length: 400
max_target_length: 100
save_steps: 5000
evaluation:
  truncation: true
  whole_sentences: false
  precision: float32
