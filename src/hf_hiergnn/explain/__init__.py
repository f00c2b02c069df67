"""Where a summary's sentences came from."""
