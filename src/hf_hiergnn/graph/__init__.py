"""The graph networks that the model families share."""
