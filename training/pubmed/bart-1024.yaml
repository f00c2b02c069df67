extends: bart.yaml
max_source_length: 1024
