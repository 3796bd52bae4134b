"""Files to blocks of numbers, and columns of results to files."""
