"""Find the structure of a table in a text file or a sheet: its header, totals and footnotes."""
