"""Ranking a document's sentences, and selecting from them by count, length or query."""
