extends: hiergnn-pointer.yaml
graph_sparse: false
