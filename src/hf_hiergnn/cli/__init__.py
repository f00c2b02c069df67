"""The `hiergnn` command, one file for each of its commands."""
