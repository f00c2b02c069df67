"""HierGNN on a pretrained encoder-decoder. `backbones` adapts it to each."""
