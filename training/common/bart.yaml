# BART's own fine-tuning settings (Lewis et al., 2020), which the HierGNN paper follows.
architecture: bart
model: facebook/bart-large
learning_rate: 3.0e-5
warmup_steps: 250
lr_scheduler_type: linear
label_smoothing_factor: 0.1
weight_decay: 0.01
max_grad_norm: 0.1
activation_dropout: 0.0  # as the authors have it, whatever the checkpoint says
per_device_train_batch_size: 2
truncation: true
max_source_length: 1024
fp16: true
no_repeat_ngram_size: 3
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
load_best_model_at_end: true
evaluation:
  truncation: true
  whole_sentences: false
  precision: float32
