"""Maps of what each unit holds: how many rows, of which classes, and in which superclass."""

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
from somcli.figures.map_plot import MapPlot, polygons
from somcli.figures.palette import class_colors, superclass_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.style import (
    ACCENT,
    BLANK,
    BODY_SIZE,
    INK,
    LEAST_SIZE,
    SMALL_SIZE,
    ink_on,
    write,
)
from somcli.figures.text import fitted, width_of
from somcli.number_text import counted
from somcli.view import MapView

_FULL_CELL = 0.92


def hits(view: MapView, request: Request) -> Plot:
    plot = MapPlot(view, request, "Rows per unit")
    (ax,) = plot.axes
    plot.fill(ax, BLANK)
    colors, sizes = plot.unit_colors(ACCENT), _sizes(view.hits)
    outlines = view.grid.positions[:, None] + sizes[:, None, None] * geometry.corners(view.grid)
    polygons(ax, outlines[view.hits > 0], colors[view.hits > 0])
    _write_counts(plot, ax, sizes, colors)
    plot.legend("", [text_entry(f"Fullest unit: {counted(view.hits.max(), 'row')}")])
    plot.notes.append(
        f"Area is in proportion to the number of training rows, {view.hits.sum():,} in all."
    )
    return plot


def labels(view: MapView, request: Request) -> Plot:
    assert view.labels
    classes, counts = view.labels.classes, view.labels.counts
    plot = MapPlot(view, request, "Classes in each unit", cell=(0.11, 0.8))
    (ax,), palette = plot.axes, class_colors(len(classes))
    plot.fill(ax, BLANK)
    plot.legend("Class", class_entries(classes, palette))
    totals = counts.sum(axis=1)
    sizes = _sizes(totals)
    plot.legend("", [text_entry(f"Largest pie: {counted(totals.max(), 'row')}")])
    unit, label = np.nonzero(counts)
    held = counts[unit, label]
    end = (held.cumsum() - (totals.cumsum() - totals)[unit]) / totals[unit]
    corners = int(np.clip(1.5 * plot.points, 8, 48))
    slices = geometry.wedges(end - held / totals[unit], end, sizes[unit] / 2, corners)
    polygons(ax, view.grid.positions[unit, None] + slices, to_rgba_array(palette)[label])
    plot.notes.append(
        "Each pie divides a unit's labelled training rows by class. Its area is in proportion to "
        "their number."
    )
    return plot


def _sizes(counts: np.ndarray) -> np.ndarray:
    """Return (units,) widths in grid steps, for areas in proportion to `counts`."""
    return _FULL_CELL * np.sqrt(counts / max(counts.max(), 1))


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
    (ax,), palette = plot.axes, superclass_colors(found.k)
    plot.fill(ax, to_rgba_array(palette)[found.labels - 1])
    plot.outline(found.labels)
    size = float(np.clip(plot.points / 3.5, 7, 10))
    badges = add_badges(ax, view, size, plot.points)
    if found.names:
        _write_names(plot, ax, badges, size, ink_on(palette))
    rows = [counted(profile.rows, "row") for profile in view.profiles]
    plot.legend("Superclass", superclass_entries(view, palette, rows))
    plot.notes += superclass_notes(view)
    return plot


def _write_names(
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
