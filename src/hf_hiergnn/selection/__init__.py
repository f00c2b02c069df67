"""Ranking a document's sentences, and selecting from them by count or by length."""
