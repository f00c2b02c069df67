"""Long runs that resume."""
