"""Tables in text: encodings, separators, headers and totals."""
