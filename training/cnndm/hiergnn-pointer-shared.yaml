extends: hiergnn-pointer.yaml
graph_reasoning: shared
