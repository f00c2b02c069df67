"""The part of saving and loading that the model classes build on. It imports no model."""
