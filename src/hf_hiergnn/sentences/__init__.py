"""Sentences: their boundaries, windows and vectors, their words, and oracle labels."""
