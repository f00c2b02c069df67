extends: hiergnn-bart.yaml
graph_reasoning: shared
