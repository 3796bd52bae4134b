"""Read the table in a text file or a sheet: find its cells, header and totals, and parse it."""
