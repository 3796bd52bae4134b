"""The confusion matrix."""

import numpy as np
from matplotlib.figure import Figure

from somcli.figures.map_page import describe
from somcli.figures.page import Page, Scale
from somcli.figures.style import BODY_SIZE, CENTRED, LEAST_SIZE, SMALL_SIZE, ink_on
from somcli.figures.text import POINTS_PER_INCH, fitted, widest, width_of
from somcli.view import MapView

MAX_CLASSES = 60
_MAX_WRITTEN_CELLS = 700
_ROWS = {"train": "training", "validation": "validation", "test": "test"}


def confusion(view: MapView) -> Figure:
    found = view.confusion
    assert found
    page = Page(f"Confusion matrix of the {_ROWS[found.split]} rows", describe(view))
    total, right = found.counts.sum(), found.counts.trace()
    page.notes.append(
        f"{total - right:,} of {total:,} rows are wrong ({100 * (1 - right / total):.1f} %), as "
        f"predicted by {'the refined weights' if found.refined else 'the unit labels'}."
    )
    errors = found.counts.sum(axis=0) + found.counts.sum(axis=1) - 2 * found.counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])
    if len(shown) < len(errors):
        page.notes.append(f"Shown: the {len(shown)} most confused of {len(errors):,} classes.")
    counts = found.counts[np.ix_(shown, shown)]
    percent = 100 * counts / found.counts[shown].sum(axis=1, keepdims=True).clip(1)

    cell = float(np.clip(4 / len(shown), 0.19, 0.9))
    side = cell * len(shown)
    names = [fitted(found.classes[label], 1.8) for label in shown]
    room = widest(names)
    upright = room > 0.9 * cell
    x, y = room + 0.32, 0.16
    axes = page.axes(x, y, side, side)
    axes.set_axis_off()
    scale = Scale([0, 100], "Blues")
    colors = scale.colors(percent)
    colors[counts == 0] = (0.985, 0.985, 0.985, 1)
    axes.pcolormesh(colors, edgecolors="white", linewidth=min(1, 3 * cell))
    axes.set_ylim(len(shown), 0)

    middles = (np.arange(len(shown)) + 0.5) * cell
    for middle, name in zip(middles, names, strict=True):
        page.text(x - 0.07, y + middle, name, SMALL_SIZE, ha="right", va="center_baseline")
        look = {"rotation": 90 * upright, "ha": "center", "va": "top"}
        page.text(x + middle, y + side + 0.07, name, SMALL_SIZE, **look)
    below = y + side + 0.3 + (room if upright else 0.1)
    page.text(0, y + side / 2, "True class", rotation=90, va="center")
    page.text(x + side / 2, below, "Predicted class", ha="center")
    page.reserve(0, below + 0.05)

    size = BODY_SIZE * min(1, 0.88 * cell / width_of(f"{counts.max():,}", BODY_SIZE))
    if size >= LEAST_SIZE and np.count_nonzero(counts) <= _MAX_WRITTEN_CELLS:
        size = min(size, 0.5 * cell * POINTS_PER_INCH)
        for (row, col), ink in zip(np.argwhere(counts), ink_on(colors[counts > 0]), strict=True):
            text = f"{counts[row, col]:,}"
            page.text(x + middles[col], y + middles[row], text, size, color=ink, **CENTRED)
        page.notes.append("Numbers count rows.")
    page.colorbar("Share of the\ntrue class (%)", scale)
    return page.finish()
