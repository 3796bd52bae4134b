"""Read text files: find their separators and quotes, and parse them in pieces."""
