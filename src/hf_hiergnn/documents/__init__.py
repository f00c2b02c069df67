"""Users' files in, result rows out."""
