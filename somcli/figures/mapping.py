"""The rows themselves, in their units."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.legends import (
    class_entries,
)
from somcli.figures.map_plot import MapPlot, highlight, repeated
from somcli.figures.palette import class_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.style import (
    BLANK,
    MUTED,
    TINY_SIZE,
    tint,
    write,
)
from somcli.figures.text import fitted, recognisable
from somcli.view import MapView

_MAX_NAMES = 600
_MAX_DOTS = 30_000
_NAME_CELL = 1.0
_NAME_ROOM = 0.9
_NAME_LINE = 1.35 * TINY_SIZE
_GOLDEN_TURN = (3 - 5**0.5) / 2


def mapping(view: MapView, request: Request) -> Plot:
    listing, grid = view.listing, view.grid
    try_names = listing.named and len(listing.ids) <= _MAX_NAMES and max(grid.rows, grid.cols) <= 20
    cell = (_NAME_CELL, _NAME_CELL) if try_names else (0.14, 0.8)
    plot = MapPlot(view, request, "Rows in their units", cell=cell)
    (ax,) = plot.axes
    held = np.bincount(listing.units, minlength=grid.n_units)
    empty = (held == 0) & (view.hits == 0)

    classes = view.labels.classes if view.labels else ()
    index = {name: place for place, name in enumerate(classes)}
    labels = np.array([index.get(name or "", -1) for name in listing.labels or [None] * held.sum()])
    palette = [*class_colors(len(classes)), MUTED]
    colors = to_rgba_array(palette)[labels]
    if classes:
        plot.fill(ax, BLANK, empty=empty)
        names = [*classes, "Other or none"] if (labels < 0).any() else classes
        plot.legend("Class", class_entries(names, palette, "o"))
    else:
        plot.backdrop(ax, empty)

    rows = np.lexsort((labels, listing.units))
    if try_names:
        named = _write_names(plot, ax, rows, tint(colors, 0.35) if classes else None)
        rows = rows[~named[listing.units[rows]]]
    if len(rows):
        _scatter_dots(plot, ax, listing.units[rows], colors[rows])
        if try_names:
            plot.notes.append("Names are written where they fit.")
    if len(listing.ids) < listing.total:
        plot.notes.append(f"Drawn from a sample of {len(listing.ids):,} of {listing.total:,} rows.")
    if listing.splits and len(set(listing.splits)) > 1:
        plot.notes.append("Held-out rows are included.")
    return plot


def _write_names(
    plot: MapPlot, ax: Axes, rows: np.ndarray, highlights: np.ndarray | None
) -> np.ndarray:
    """Name the rows of each unit that has room for them all. Return a mask of those units."""
    listing, grid = plot.view.listing, plot.grid
    line = _NAME_LINE / plot.points
    named = np.zeros(grid.n_units, dtype=bool)
    for unit in np.unique(listing.units):
        members = rows[listing.units[rows] == unit]
        if len(members) * line > 0.9:
            continue
        offsets = (np.arange(len(members)) - (len(members) - 1) / 2) * line
        # A hexagon narrows towards its points.
        across = np.minimum(1, 2 - 12**0.5 * (np.abs(offsets) + line / 2) * grid.hexagonal)
        ids = [listing.ids[row] for row in members]
        rooms = across * _NAME_ROOM * plot.pitch
        names = [fitted(name, room, TINY_SIZE) for name, room in zip(ids, rooms, strict=True)]
        named[unit] = recognisable(ids, names)
        if not named[unit]:
            continue
        x, y = grid.positions[unit]
        for row, name, offset in zip(members, names, offsets, strict=True):
            text = write(ax, x, y + offset, name, TINY_SIZE)
            if highlights is not None:
                highlight(text, highlights[row])
    return named


def _scatter_dots(plot: MapPlot, ax: Axes, units: np.ndarray, colors: np.ndarray) -> None:
    """Pack each unit's rows like the seeds of a sunflower. `units` is sorted."""
    _, first, inverse, held = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    capacity = int(np.clip((plot.points / 3) ** 2, 4, 250))
    per_dot = max(-(-int(held.max()) // capacity), -(-len(units) // _MAX_DOTS))
    seat, skipped = np.divmod(np.arange(len(units)) - first[inverse], per_dot)
    kept = skipped == 0
    seat, dots = seat[kept], -(-held[inverse][kept] // per_dot)
    spacing = 0.44 / (np.sqrt(max(dots.max(), capacity / 16)) + 0.7)
    radius = spacing * np.sqrt(seat + 0.5) * (dots > 1)
    offsets = geometry.on_circle(seat * _GOLDEN_TURN) * radius[:, None]
    disc = 0.75 * spacing * geometry.on_circle(np.arange(16) / 16)
    repeated(ax, disc, plot.grid.positions[units[kept]] + offsets, facecolors=colors[kept])
    plot.notes.append(f"A dot is up to {per_dot:,} rows." if per_dot > 1 else "A dot is 1 row.")
