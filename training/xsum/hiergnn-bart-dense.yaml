extends: hiergnn-bart.yaml
graph_sparse: false
