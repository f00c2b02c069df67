"""A faster way to run HierGNN-BART under the stock `generate`. It only reads the model."""
