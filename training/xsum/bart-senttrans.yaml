extends: hiergnn-bart.yaml
graph_structure: transformer
