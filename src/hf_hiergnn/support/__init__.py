"""Whether a text supports what a summary says."""
