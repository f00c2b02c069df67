extends: hiergnn-pointer.yaml
graph_attention: false
