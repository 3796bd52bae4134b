"""What columns mean: their types and roles, and the rows as chunks of numbers."""
