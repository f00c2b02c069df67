"""HierGNN on BART."""
