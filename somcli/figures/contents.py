"""Maps of how many rows each unit holds, in all and by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.figures import geometry
from somcli.figures.map_page import MapPage
from somcli.figures.page import class_swatches, swatch
from somcli.figures.palette import class_colors
from somcli.figures.style import (
    ACCENT,
    BLANK,
    BODY_SIZE,
    CENTRED,
    INK,
    LEAST_SIZE,
    RULE,
    ink_on,
)
from somcli.figures.text import POINTS_PER_INCH, width_of
from somcli.view import MapView

_FULL_CELL = 0.92


def hits(view: MapView) -> Figure:
    page = MapPage(view, "Rows per unit")
    axes = page.map()
    page.fill(axes, BLANK)
    most = int(view.hits.max())
    sizes = _FULL_CELL * np.sqrt(view.hits / most)
    # A hexagonal marker's size is from point to point; a square's is its side.
    marker, full = ("h", 2 / 3**0.5) if view.grid.hexagonal else ("s", 1.0)
    full *= _FULL_CELL * page.points
    examples = sorted({most, -(-most // 4), -(-most // 16)}, reverse=True)
    page.legend(
        "Rows", [swatch(f"{n:,}", RULE, marker, full * (n / most) ** 0.5) for n in examples]
    )

    colors = to_rgba_array([ACCENT]).repeat(view.grid.n_units, axis=0)
    if found := page.few_superclasses:
        colors = to_rgba_array(class_colors(found.k))[found.labels - 1]
        page.superclass_legend(class_colors(found.k))
    outlines = view.grid.positions[:, None] + sizes[:, None, None] * geometry.corners(view.grid)
    page.shapes(axes, outlines[view.hits > 0], colors[view.hits > 0])
    _write_hits(page, axes, sizes, ink_on(colors))
    page.notes.append(
        f"Area is in proportion to the number of training rows, {view.hits.sum():,} in all."
    )
    return page.finish()


def _write_hits(page: MapPage, axes: Axes, sizes: np.ndarray, inks: list[str]) -> None:
    """Each count inside its shape, or under one that is too small. None, if cells are too small."""
    hits = page.view.hits
    size = min(BODY_SIZE, page.points / 4)
    if size < LEAST_SIZE or width_of(f"{hits.max():,}", size) > 0.8 * page.pitch:
        return
    line = size / page.points
    for unit in np.flatnonzero(hits):
        text, (x, y), ink = f"{hits[unit]:,}", page.grid.positions[unit], inks[unit]
        if sizes[unit] < max(width_of(text, size) / page.pitch, 0.8 * line) + 0.03:
            y, ink = y + min(0.58 * sizes[unit] + 0.6 * line, 0.38), INK
        axes.text(x, y, text, size=size, color=ink, **CENTRED)


def labels(view: MapView) -> Figure:
    assert view.labels
    classes, counts = view.labels.classes, view.labels.counts
    page = MapPage(view, "Classes in each unit", cell=(0.14, 0.8))
    axes = page.map()
    page.fill(axes, BLANK)
    totals = counts.sum(axis=1)
    unit, label = np.nonzero(counts)
    end = counts.cumsum(axis=1)[unit, label] / totals[unit]
    start = end - counts[unit, label] / totals[unit]
    slices = geometry.wedges(start, end, np.array(0.42), 64 if page.points > 20 else 20)
    palette = class_colors(len(classes))
    colors = to_rgba_array(palette)[label]
    page.shapes(axes, view.grid.positions[unit, None] + slices, colors)
    page.legend("Class", class_swatches(classes, palette))
    page.notes.append("Each pie divides a unit's labelled training rows by class.")

    size = min(BODY_SIZE, page.points / 5)
    hub = max(width_of(f"{totals.max():,}", size), size / POINTS_PER_INCH) / page.pitch + 0.08
    if size >= LEAST_SIZE and hub <= 0.5:
        units = np.flatnonzero(totals)
        disc = geometry.on_circle(np.linspace(0, 1, 48)) * hub / 2
        page.shapes(axes, view.grid.positions[units, None] + disc, "white")
        page.write(axes, units, [f"{n:,}" for n in totals[units]], size, [INK] * len(units))
        page.notes.append("Their number is in the middle.")
    return page.finish()
