"""Text files: their encodings, separators and quotes, and parsing them in pieces."""
