"""Reading a figure back the way that a person sees it."""

from io import BytesIO
from unittest.mock import patch

import numpy as np
from matplotlib.image import imread
from matplotlib.text import Text

from somcli.figures import kinds
from somcli.figures.options import Options
from somcli.figures.plot import Plot
from somcli.figures.selection import select_columns
from somcli.figures.style import house_style


def draw(kind, view, ax=None, **options):
    return kinds.draw(kind, view, Options.of(**options), ax)


def selected(view, features, room, **how):
    """The names of the columns that a figure shows, and what its caption says of the others."""
    plot = Plot(Options.of(features=features), "")
    columns = select_columns(view, plot, room, **how)
    return [view.profiled.stats.names[column] for column in columns], plot.omissions


def content(name, view, **options):
    """The bytes of a file named KIND.FORMAT."""
    return dict(kinds.files(view, {name: Options.of(**options)}, advise=print))[name]


def pixels(png):
    return imread(BytesIO(png))[..., :3]


def _drawn(figure):
    seen = []

    def note(text, renderer):
        if text.get_visible() and text.get_text().strip():
            seen.append((text, text.get_window_extent(renderer).extents))

    with house_style(), patch.object(Text, "draw", note):
        figure.draw_without_rendering()
    return seen


def drawn_texts(figure):
    """Each text that gets drawn, with its (left, bottom, right, top) in pixels."""
    return [(text.get_text(), box) for text, box in _drawn(figure)]


def centres_of(figure, wanted):
    return [(box[:2] + box[2:]) / 2 for text, box in drawn_texts(figure) if text == wanted]


def unit_under(figure, view, pixel, panel=0):
    place = figure.axes[panel].transData.inverted().transform(pixel)
    return np.linalg.norm(view.grid.positions - place, axis=1).argmin()


def words(figure):
    return " ".join(text.replace("\n", " ") for text, _ in drawn_texts(figure))


def layout_faults(figure):
    """Texts that leave the page or run into each other. Slanted ones have boxes that may."""
    artists, boxes = zip(*_drawn(figure), strict=True)
    texts = [text.get_text() for text in artists]
    square = np.array([text.get_rotation() % 90 == 0 for text in artists])
    low, high = np.hsplit(np.array(boxes), 2)
    outside = (low < 0).any(axis=1) | (high > figure.bbox.size).any(axis=1)
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    pairs = np.argwhere(np.triu((shared > 1).all(axis=2) & (square | square[:, None]), 1))
    return [f"clipped: {texts[n]}" for n in np.flatnonzero(outside)] + [
        f"overlap: {texts[a]} / {texts[b]}" for a, b in pairs
    ]


def picture_of(figure):
    """(height, width, 3) RGB from 0 to 1."""
    with house_style():
        figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255


def colors_at(figure, places, panel=0):
    """(places, 3) the RGB at places given in a panel's own coordinates."""
    picture = picture_of(figure)
    x, y = figure.axes[panel].transData.transform(np.reshape(places, (-1, 2))).T
    return picture[(len(picture) - y).astype(int), x.astype(int)]


def looks_like(seen, expected):
    return np.allclose(seen, expected, atol=0.02)


def bars_of(figure):
    """Its colour bars."""
    return [axes._colorbar for axes in figure.axes if hasattr(axes, "_colorbar")]
