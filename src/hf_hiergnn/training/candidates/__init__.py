"""Candidate summaries for the ranking loss: writing them, and putting them in order."""
