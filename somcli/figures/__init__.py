"""Figures of a map, drawn with Matplotlib's object API. Nothing here opens a file.

`kinds` lists the figures. Each is a function that takes a view and draws it on an empty `Plot`.
"""
