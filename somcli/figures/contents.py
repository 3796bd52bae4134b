"""Maps of the rows that each unit holds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.figures import geometry
from somcli.figures.map_page import MAX_TINTS, MapPage
from somcli.figures.page import class_swatches, swatch
from somcli.figures.palette import class_colors
from somcli.figures.style import ACCENT, BLANK, BODY_SIZE, INK, MUTED, TINY_SIZE, ink_on, tint
from somcli.figures.text import counted, fitted, width_of
from somcli.figures.view import MapView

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
    found = view.superclasses
    palette = class_colors(found.k) if found and 1 < found.k <= MAX_TINTS else []
    units = np.flatnonzero(view.hits)
    colors = to_rgba_array(palette or ACCENT)[
        found.labels[units] - 1 if found and palette else 0 * units
    ]
    most = int(view.hits.max())
    sizes = 0.92 * np.sqrt(view.hits[units] / most)
    outlines = sizes[:, None, None] * geometry.corners(view.grid)
    page.shapes(axes, view.grid.positions[units, None] + outlines, colors)

    # A shape too small to hold its number has it underneath.
    size = min(BODY_SIZE, page.points / 4)
    if size >= TINY_SIZE - 1 and width_of(f"{most:,}", size) < 0.8 * page.pitch:
        for unit, across, ink in zip(units, sizes, ink_on(colors), strict=True):
            text = f"{view.hits[unit]:,}"
            x, y = view.grid.positions[unit]
            if across * page.pitch < max(width_of(text, size), size / 72) + 0.03:
                y, ink = y + min(across * 0.58 + 0.6 * size / page.points, 0.38), INK
            axes.text(x, y, text, size=size, color=ink, ha="center", va="center_baseline")

    # A hexagonal marker's size is from point to point; a square's is its side.
    marker, full = ("h", 2 / 3**0.5) if view.grid.hexagonal else ("s", 1.0)
    full *= 0.92 * page.points
    examples = sorted({most, -(-most // 4), -(-most // 16)}, reverse=True)
    page.legend(
        "Rows", [swatch(f"{n:,}", MUTED, marker, full * (n / most) ** 0.5) for n in examples]
    )
    if palette:
        page.legend(
            "Superclass", class_swatches([str(n + 1) for n in range(len(palette))], palette)
        )
    page.notes.append(
        f"Area is in proportion to the number of training rows, {view.hits.sum():,} in all."
    )
    return page.finish()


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
    hub = max(width_of(f"{totals.max():,}", size), size / 72) / page.pitch + 0.08
    if size >= TINY_SIZE - 1 and hub <= 0.5:
        units = np.flatnonzero(totals)
        disc = geometry.on_circle(np.linspace(0, 1, 48)) * hub / 2
        page.shapes(axes, view.grid.positions[units, None] + disc, "white")
        page.write(axes, units, [f"{n:,}" for n in totals[units]], size, [INK] * len(units))
        page.notes.append("Their number is in the middle.")
    return page.finish()


def mapping(view: MapView) -> Figure:
    listing, grid = view.listing, view.grid
    try_names = listing.named and len(listing.ids) <= _MAX_NAMES and max(grid.rows, grid.cols) <= 20
    page = MapPage(
        view, "Rows in their units", cell=(_NAME_CELL,) * 2 if try_names else (0.14, 0.8)
    )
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
        named[unit] = len(set(names)) == len(set(ids))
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
    capacity = int(np.clip((page.points / 2.5) ** 2, 4, 200))
    per_dot = max(-(-int(held.max()) // capacity), -(-len(units) // _MAX_DOTS))
    seat, skipped = np.divmod(np.arange(len(units)) - first[inverse], per_dot)
    kept = skipped == 0
    seat, dots = seat[kept], -(-held[inverse][kept] // per_dot)
    spacing = 0.42 / np.sqrt(max(dots.max(), 10) + 1)
    radius = spacing * np.sqrt(seat + 0.5) * (dots > 1)
    places = (
        page.grid.positions[units[kept]] + geometry.on_circle(seat * _GOLDEN_TURN) * radius[:, None]
    )
    area = (1.4 * spacing * page.points) ** 2
    axes.scatter(*places.T, s=area, c=colors[kept], linewidths=0, rasterized=len(places) > 5000)
    page.notes.append(f"A dot is {'up to ' * (per_dot > 1)}{counted(per_dot, 'row')}.")
