"""Figures of a map, drawn with Matplotlib's object API. Nothing here opens a file.

`kinds` lists the figures. Each is a function that draws on the axes of a `Plot` and returns it.
"""
