"""What a model needs to save and load itself."""
