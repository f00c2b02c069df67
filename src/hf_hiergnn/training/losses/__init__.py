"""The losses that train beside a model's own, one a file."""
