"""Arrays in, figures out. Nothing here opens a file.

A kind describes its figure as a `Page` of panels, keys and notes, and `layout` gives each a place.
`artists` makes a Matplotlib figure of it.
"""
