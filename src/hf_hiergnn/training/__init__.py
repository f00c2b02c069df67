"""What `hiergnn train` does: recipes, data, and a trainer for each family."""
