"""report.html. Python writes what can be read without a script, and the data that script/ shows."""
