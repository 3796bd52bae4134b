"""Reading a figure back the way that a person sees it."""

from io import BytesIO
from unittest.mock import patch

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from matplotlib.text import Text

from somcli.figures.render import render
from somcli.figures.style import house_style


def drawn_texts(figure):
    """Each text that gets drawn, with its (left, bottom, right, top) in pixels."""
    seen = []

    def note(text, renderer):
        if text.get_visible() and text.get_text().strip():
            seen.append((text.get_text(), text.get_window_extent(renderer).extents))

    with house_style(), patch.object(Text, "draw", note):
        FigureCanvasAgg(figure)
        figure.draw_without_rendering()
    return seen


def words(figure):
    return " ".join(text for text, _ in drawn_texts(figure))


def layout_faults(figure):
    """Texts that leave the page or run into each other."""
    texts, boxes = zip(*drawn_texts(figure), strict=True)
    low, high = np.hsplit(np.array(boxes), 2)
    outside = (low < 0).any(axis=1) | (high > figure.bbox.size).any(axis=1)
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    pairs = np.argwhere(np.triu((shared > 1).all(axis=2), 1))
    return [f"clipped: {texts[n]}" for n in np.flatnonzero(outside)] + [
        f"overlap: {texts[a]} / {texts[b]}" for a, b in pairs
    ]


def colors_at(figure, places, panel=0):
    """(places, 3) the PNG's RGB at places given in a panel's own coordinates."""
    pixels = imread(BytesIO(render(figure, "png")))
    x, y = figure.axes[panel].transData.transform(np.reshape(places, (-1, 2))).T
    return pixels[(len(pixels) - y).astype(int), x.astype(int), :3]
