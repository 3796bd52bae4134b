"""This package holds the grid, the winner search and training. It takes and returns arrays."""
