extends: hiergnn-pointer.yaml
graph_layers: 0
