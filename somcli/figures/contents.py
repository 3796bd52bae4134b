"""Maps of the rows that each unit holds."""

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
    MUTED,
    RULE,
    TINY_SIZE,
    ink_on,
    tint,
)
from somcli.figures.text import POINTS_PER_INCH, counted, fitted, recognisable, width_of
from somcli.figures.view import MapView

_FULL_CELL = 0.92
_MAX_NAMES = 600
_MAX_DOTS = 30_000
_NAME_CELL = 1.0
_NAME_ROOM = 0.9
_NAME_LINE = 1.35 * TINY_SIZE
_GOLDEN_TURN = (3 - 5**0.5) / 2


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


def mapping(view: MapView) -> Figure:
    listing, grid = view.listing, view.grid
    try_names = listing.named and len(listing.ids) <= _MAX_NAMES and max(grid.rows, grid.cols) <= 20
    page = MapPage(view, "Rows in their units", cell=(_NAME_CELL,) * 2 if try_names else (0.2, 0.8))
    axes = page.map()
    held = np.bincount(listing.units, minlength=grid.n_units)
    empty = (held == 0) & (view.hits == 0)

    classes = view.labels.classes if view.labels else ()
    index = {name: place for place, name in enumerate(classes)}
    labels = np.array([index.get(name or "", -1) for name in listing.labels or [None] * held.sum()])
    palette = [*class_colors(len(classes)), MUTED]
    colors = to_rgba_array(palette)[labels]
    if classes:
        page.fill(axes, BLANK, empty)
        names = [*classes, "Other or none"] if (labels < 0).any() else classes
        page.legend("Class", class_swatches(names, palette, "o"))
    else:
        page.backdrop(axes, empty)

    rows = np.lexsort((labels, listing.units))
    if try_names:
        named = _write_names(page, axes, rows, tint(colors, 0.35) if classes else None)
        rows = rows[~named[listing.units[rows]]]
    if len(rows):
        _scatter_dots(page, axes, listing.units[rows], colors[rows])
        if try_names:
            page.notes.append("Names are written where they fit.")
    if len(listing.ids) < listing.total:
        page.notes.append(f"Drawn from a sample of {len(listing.ids):,} of {listing.total:,} rows.")
    if listing.splits and len(set(listing.splits)) > 1:
        page.notes.append("Held-out rows are included.")
    return page.finish()


def _write_names(
    page: MapPage, axes: Axes, rows: np.ndarray, highlights: np.ndarray | None
) -> np.ndarray:
    """Name the rows of each unit that has room for all of its own. Returns (units,) which had."""
    listing, grid = page.view.listing, page.grid
    line = _NAME_LINE / page.points
    named = np.zeros(grid.n_units, dtype=bool)
    for unit in np.unique(listing.units):
        members = rows[listing.units[rows] == unit]
        if len(members) * line > 0.9:
            continue
        offsets = (np.arange(len(members)) - (len(members) - 1) / 2) * line
        # A hexagon narrows towards its points.
        across = np.minimum(1, 2 - 12**0.5 * (np.abs(offsets) + line / 2) * grid.hexagonal)
        ids = [listing.ids[row] for row in members]
        rooms = across * _NAME_ROOM * page.pitch
        names = [fitted(name, room, TINY_SIZE) for name, room in zip(ids, rooms, strict=True)]
        named[unit] = recognisable(ids, names)
        if not named[unit]:
            continue
        x, y = grid.positions[unit]
        for row, name, offset in zip(members, names, offsets, strict=True):
            text = axes.text(x, y + offset, name, size=TINY_SIZE, ha="center", va="center")
            if highlights is not None:
                text.set_bbox({"facecolor": highlights[row], "linewidth": 0, "pad": 0.6})
    return named


def _scatter_dots(page: MapPage, axes: Axes, units: np.ndarray, colors: np.ndarray) -> None:
    """Pack each unit's rows like the seeds of a sunflower. `units` is sorted."""
    _, first, inverse, held = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    capacity = int(np.clip((page.points / 3) ** 2, 4, 250))
    per_dot = max(-(-int(held.max()) // capacity), -(-len(units) // _MAX_DOTS))
    seat, skipped = np.divmod(np.arange(len(units)) - first[inverse], per_dot)
    kept = skipped == 0
    seat, dots = seat[kept], -(-held[inverse][kept] // per_dot)
    spacing = 0.44 / (np.sqrt(max(dots.max(), capacity / 16)) + 0.7)
    radius = spacing * np.sqrt(seat + 0.5) * (dots > 1)
    places = (
        page.grid.positions[units[kept]] + geometry.on_circle(seat * _GOLDEN_TURN) * radius[:, None]
    )
    area = (1.5 * spacing * page.points) ** 2
    x, y = places.T
    axes.scatter(x, y, s=area, c=colors[kept], linewidths=0, rasterized=len(places) > 5000)
    page.notes.append(f"A dot is {'up to ' * (per_dot > 1)}{counted(per_dot, 'row')}.")
