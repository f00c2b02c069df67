extends: hiergnn-pointer.yaml
graph_fusion: false
