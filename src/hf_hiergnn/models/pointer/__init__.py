"""HierGNN on the pointer-generator."""
