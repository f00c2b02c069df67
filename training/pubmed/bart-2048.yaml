extends: bart.yaml
max_source_length: 2048
