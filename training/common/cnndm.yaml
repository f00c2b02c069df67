dataset_name: abisee/cnn_dailymail
dataset_config_name: 3.0.0
