"""Arrays in, Matplotlib figures out. Nothing here opens a file."""
