"""Maps of what each unit holds: its rows, their number and classes, and its superclass."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.badges import add_badges
from somcli.figures.legends import (
    class_entries,
    superclass_entries,
    superclass_notes,
    text_entry,
)
from somcli.figures.map_plot import MapPlot, highlight, polygons, repeated
from somcli.figures.palette import class_colors, numbered_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.style import (
    ACCENT,
    BLANK,
    BODY_SIZE,
    INK,
    LEAST_SIZE,
    MUTED,
    SMALL_SIZE,
    TINY_SIZE,
    ink_on,
    tint,
    write,
)
from somcli.figures.text import fitted, recognisable, width_of
from somcli.number_text import counted
from somcli.view import MapView

_FULL_CELL = 0.92

_MAX_NAMES = 600
_MAX_DOTS = 30_000
_NAME_CELL = 1.0
_NAME_ROOM = 0.9
_NAME_LINE = 1.35 * TINY_SIZE
_GOLDEN_TURN = (3 - 5**0.5) / 2


def hits(view: MapView, request: Request) -> Plot:
    plot = MapPlot(view, request, "Rows per unit")
    (ax,) = plot.axes
    plot.fill(ax, BLANK)
    colors, sizes = plot.unit_colors(ACCENT), _sizes(view.mass)
    outlines = view.grid.positions[:, None] + sizes[:, None, None] * geometry.corners(view.grid)
    polygons(ax, outlines[view.hits > 0], colors[view.hits > 0])
    _write_counts(plot, ax, sizes, colors)
    plot.legend("", [text_entry(f"Fullest unit: {counted(view.hits.max(), 'row')}")])
    size = "weight, and numbers count the" if view.weighted else "the number of"
    plot.notes.append(f"Area is in proportion to {size} training rows, {view.hits.sum():,} in all.")
    return plot


def labels(view: MapView, request: Request) -> Plot:
    assert view.labels
    classes, counts = view.labels.classes, view.labels.mass
    plot = MapPlot(view, request, "Classes in each unit", cell=(0.11, 0.8))
    (ax,), palette = plot.axes, class_colors(len(classes))
    plot.fill(ax, BLANK)
    plot.legend("Class", class_entries(classes, palette))
    totals = counts.sum(axis=1)
    sizes = _sizes(totals)
    largest = view.labels.counts[totals.argmax()].sum()
    plot.legend("", [text_entry(f"Largest pie: {counted(largest, 'row')}")])
    unit, label = np.nonzero(counts)
    held = counts[unit, label]
    end = (held.cumsum() - (totals.cumsum() - totals)[unit]) / totals[unit]
    corners = int(np.clip(1.5 * plot.points, 8, 48))
    slices = geometry.wedges(end - held / totals[unit], end, sizes[unit] / 2, corners)
    polygons(ax, view.grid.positions[unit, None] + slices, to_rgba_array(palette)[label])
    plot.notes.append(
        "Each pie divides a unit's labelled training rows by class. Its area is in proportion to "
        f"their {'weight' if view.weighted else 'number'}."
    )
    return plot


def _sizes(counts: np.ndarray) -> np.ndarray:
    """Return (units,) widths in grid steps, for areas in proportion to `counts`."""
    return _FULL_CELL * np.sqrt(counts / (counts.max() or 1))


def _write_counts(plot: MapPlot, ax: Axes, sizes: np.ndarray, colors: np.ndarray) -> None:
    """Write each count inside its shape or under it, unless the cells are too small."""
    hits = plot.view.hits
    size = min(BODY_SIZE, plot.points / 4)
    if size < LEAST_SIZE or width_of(f"{hits.max():,}", size) > 0.8 * plot.pitch:
        return
    line, inks = size / plot.points, ink_on(colors)
    for unit in np.flatnonzero(hits):
        text, (x, y), ink = f"{hits[unit]:,}", plot.grid.positions[unit], inks[unit]
        if sizes[unit] < max(width_of(text, size) / plot.pitch, 0.8 * line) + 0.03:
            y, ink = y + min(0.58 * sizes[unit] + 0.6 * line, 0.38), INK
        write(ax, x, y, text, size, color=ink)


def superclasses(view: MapView, request: Request) -> Plot:
    found = view.superclasses
    assert found
    plot = MapPlot(view, request, "Superclasses", side=4.2 if found.k <= 20 else 6.5)
    plot.superclasses = None  # They are this figure's subject, with or without `borders`.
    (ax,), palette = plot.axes, numbered_colors(found.numbers)
    plot.fill(ax, to_rgba_array(palette)[found.labels - 1])
    plot.outline(found.labels)
    size = float(np.clip(plot.points / 3.5, 7, 10))
    badges = add_badges(ax, view, size, plot.points)
    if found.names:
        _name_superclasses(plot, ax, badges, size, ink_on(palette))
    rows = [view.size_text(profile) for profile in view.profiles]
    plot.legend("Superclass", superclass_entries(view, plot.title_room, palette, rows))
    plot.notes += superclass_notes(view)
    return plot


def _name_superclasses(
    plot: MapPlot, ax: Axes, badges: list[tuple[int, np.ndarray]], size: float, inks: list[str]
) -> None:
    """Write each name under its first badge, if it lies on that superclass alone there."""
    found = plot.view.superclasses
    assert found
    for number, place in dict(reversed(badges)).items():
        name = fitted(found.names[number - 1] or "", 1.5)
        middle = place + np.array([0, (size + 0.6 * SMALL_SIZE) / plot.points])
        reach = np.array([width_of(name) / plot.pitch, SMALL_SIZE / plot.points]) / 2
        probes = middle + reach * [(x, y) for x in (-1, -0.5, 0, 0.5, 1) for y in (-1, 1)]
        distances = np.linalg.norm(probes[:, None] - plot.grid.positions, axis=2)
        on_the_map = distances.min(axis=1).max() <= np.linalg.norm(geometry.corners(plot.grid)[0])
        if name and on_the_map and (found.labels[distances.argmin(axis=1)] == number).all():
            write(ax, middle[0], middle[1], name, color=inks[number - 1])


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
        named = _name_rows(plot, ax, rows, tint(colors, 0.35) if classes else None)
        rows = rows[~named[listing.units[rows]]]
    if len(rows):
        _scatter_dots(plot, ax, listing.units[rows], colors[rows])
        if try_names:
            plot.notes.append("Names are written where they fit.")
    if len(listing.ids) < listing.total:
        plot.notes.append(f"Drawn from a sample of {len(listing.ids):,} of {listing.total:,} rows.")
    if listing.splits and len(set(listing.splits)) > 1:
        plot.notes.append("Rows that were not trained on are included.")
    return plot


def _name_rows(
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
