extends: hiergnn-bart.yaml
graph_layers: 0
