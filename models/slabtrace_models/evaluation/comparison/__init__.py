"""Image methods side by side, in a table and a plot."""
