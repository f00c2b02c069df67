"""Files with one document each, a file for each kind."""
