# The graph that ships as hiergnn-bart-cnn. Give --model the output of hiergnn-bart-cnn-tree.yaml, and
# --train-file news that the backbone has not seen, since it has memorised CNN/DailyMail's training
# split. Documents with annotated trees keep the tree from drifting. The card names ours.
# What ships is checkpoint-100, which beat checkpoint-200 on validation rows.
architecture: bart
min_words: 250
max_words: 600
max_target_length: 142
truncation: true
attach_full_stops: true
min_length: 56
freeze_backbone: true
cache_encodings: true
cache_precision: int8

ranking_loss_weight: 10
alignment_loss_weight: 0.2
root_loss_weight: 0.2
edge_loss_weight: 1.0
num_train_epochs: 2
graph_learning_rate: 2.0e-4
lr_scheduler_type: linear
warmup_steps: 10
max_grad_norm: 10.0
bf16: true
per_device_train_batch_size: 1
gradient_accumulation_steps: 4
save_steps: 100
save_total_limit: 5
logging_steps: 10
