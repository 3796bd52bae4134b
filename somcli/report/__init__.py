"""The HTML report. Python writes the static parts, and the data that script/ makes interactive."""
