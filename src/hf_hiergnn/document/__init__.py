"""The `Document` record, and the parser that makes one from text."""
