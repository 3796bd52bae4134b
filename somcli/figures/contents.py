"""Maps of what each unit holds: how many rows, of which classes, and in which superclass."""

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.badges import add_badges
from somcli.figures.map_page import MapPage
from somcli.figures.page import Entry, Frame, Page, class_entries, superclass_notes
from somcli.figures.palette import class_colors, superclass_colors
from somcli.figures.panel import Panel
from somcli.figures.style import (
    ACCENT,
    BLANK,
    BODY_SIZE,
    INK,
    LEAST_SIZE,
    RULE,
    SMALL_SIZE,
    ink_on,
)
from somcli.figures.text import counted, fitted, width_of
from somcli.view import MapView

_FULL_CELL = 0.92


def hits(view: MapView, frame: Frame) -> Page:
    page = MapPage(view, frame, "Rows per unit")
    panel = page.map()
    page.fill(panel, BLANK)
    sizes = _sizes(page, view.hits, "h" if view.grid.hexagonal else "s")
    colors = to_rgba_array([ACCENT]).repeat(view.grid.n_units, axis=0)
    if found := page.few_superclasses:
        colors = page.superclass_colors()[found.labels - 1]
    outlines = view.grid.positions[:, None] + sizes[:, None, None] * geometry.corners(view.grid)
    panel.shapes(outlines[view.hits > 0], colors[view.hits > 0])
    _write_counts(page, panel, sizes, colors)
    page.notes.append(
        f"Area is in proportion to the number of training rows, {view.hits.sum():,} in all."
    )
    return page.finish()


def labels(view: MapView, frame: Frame) -> Page:
    assert view.labels
    classes, counts = view.labels.classes, view.labels.counts
    page = MapPage(view, frame, "Classes in each unit", cell=(0.11, 0.8))
    panel, palette = page.map(), class_colors(len(classes))
    page.fill(panel, BLANK)
    page.key("Class", class_entries(classes, palette))
    totals = counts.sum(axis=1)
    sizes = _sizes(page, totals, "o")
    unit, label = np.nonzero(counts)
    held = counts[unit, label]
    end = (held.cumsum() - (totals.cumsum() - totals)[unit]) / totals[unit]
    corners = int(np.clip(1.5 * page.points, 8, 48))
    slices = geometry.wedges(end - held / totals[unit], end, sizes[unit] / 2, corners)
    panel.shapes(view.grid.positions[unit, None] + slices, to_rgba_array(palette)[label])
    page.notes.append(
        "Each pie divides a unit's labelled training rows by class. Its area is in proportion to "
        "their number."
    )
    return page.finish()


def _sizes(page: MapPage, counts: np.ndarray, marker: str) -> np.ndarray:
    """(units,) widths in grid steps, for areas in proportion to `counts`. Adds their key."""
    most = max(int(counts.max()), 1)
    # A hexagonal marker's size is from point to point; that of the others is their width.
    full = _FULL_CELL * page.points * (2 / 3**0.5 if marker == "h" else 1)
    examples = sorted({most, -(-most // 4), -(-most // 16)}, reverse=True)
    entries = [Entry(f"{n:,}", RULE, marker, full * (n / most) ** 0.5) for n in examples]
    page.key("Rows", entries, to_scale=True)
    return _FULL_CELL * np.sqrt(counts / most)


def _write_counts(page: MapPage, panel: Panel, sizes: np.ndarray, colors: np.ndarray) -> None:
    """Each count inside its shape, or under one that is too small. None, if cells are too small."""
    hits = page.view.hits
    size = min(BODY_SIZE, page.points / 4)
    if size < LEAST_SIZE or width_of(f"{hits.max():,}", size) > 0.8 * page.pitch:
        return
    line, inks = size / page.points, ink_on(colors)
    for unit in np.flatnonzero(hits):
        text, (x, y), ink = f"{hits[unit]:,}", page.grid.positions[unit], inks[unit]
        if sizes[unit] < max(width_of(text, size) / page.pitch, 0.8 * line) + 0.03:
            y, ink = y + min(0.58 * sizes[unit] + 0.6 * line, 0.38), INK
        panel.write(x, y, text, size, color=ink)


def superclasses(view: MapView, frame: Frame) -> Page:
    found = view.superclasses
    assert found
    page = MapPage(view, frame, "Superclasses", side=4.2 if found.k <= 20 else 6.5)
    page.superclasses = None  # They are this figure's subject, with or without `borders`.
    panel, palette = page.map(), superclass_colors(found.k)
    page.fill(panel, to_rgba_array(palette)[found.labels - 1])
    page.outline(found.labels)
    size = float(np.clip(page.points / 3.5, 7, 10))
    badges = add_badges(panel, view, size)
    if found.names:
        _write_names(page, panel, badges, size, ink_on(palette))
    page.superclass_key(view, palette, [counted(profile.rows, "row") for profile in view.profiles])
    page.notes += superclass_notes(found)
    return page.finish()


def _write_names(
    page: MapPage, panel: Panel, badges: list[tuple[int, np.ndarray]], size: float, inks: list[str]
) -> None:
    """Each superclass's name under its first badge, if it lies on that superclass alone there."""
    found = page.view.superclasses
    assert found
    for number, place in dict(reversed(badges)).items():
        name = fitted(found.names[number - 1] or "", 1.5)
        middle = place + np.array([0, (size + 0.6 * SMALL_SIZE) / page.points])
        reach = np.array([width_of(name) / page.pitch, SMALL_SIZE / page.points]) / 2
        probes = middle + reach * [(x, y) for x in (-1, -0.5, 0, 0.5, 1) for y in (-1, 1)]
        distances = np.linalg.norm(probes[:, None] - page.grid.positions, axis=2)
        on_the_map = distances.min(axis=1).max() <= np.linalg.norm(geometry.corners(page.grid)[0])
        if name and on_the_map and (found.labels[distances.argmin(axis=1)] == number).all():
            panel.write(middle[0], middle[1], name, color=inks[number - 1])
