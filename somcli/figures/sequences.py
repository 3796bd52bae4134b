"""Groups of rows on the map, and how rows move over it in time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgba_array
from matplotlib.patches import FancyArrow

from somcli.analysis.columns import share_of
from somcli.figures.maps import Maps, on_circle, polygons
from somcli.figures.matrices import MAX_CLASSES, add_counts
from somcli.figures.palette import class_colors, color_range
from somcli.figures.plot import Plot, line_entry, marker_entry
from somcli.figures.selection import select_groups
from somcli.figures.style import INK, ColorScale, write, write_on
from somcli.figures.text import BODY_SIZE, TINY_SIZE, fitted, widest
from somcli.figures.wording import superclass_titles
from somcli.number_text import counted
from somcli.view import MapView

_USUAL_GROUPS = 12
_ALL_GROUPS_UP_TO = 24
_USUAL_PATHS = 4
_ALL = "All rows"
_PALE = LinearSegmentedColormap.from_list("pale", ["#fffaf0", "#fbc77f", "#f08a4b"])
_MAX_MOVES = 40
"""More arrows than this, in one path or among the units, cannot be followed."""


def groups(view: MapView, plot: Plot) -> None:
    found = view.groups
    assert found
    sizes = found.counts.sum(axis=1)
    room = _ALL_GROUPS_UP_TO if len(sizes) <= _ALL_GROUPS_UP_TO else _USUAL_GROUPS
    chosen = select_groups(plot, found.names, sizes, room, "with the most rows")
    title = f"Where the rows lie, by {fitted(found.column, 2)}"
    maps = Maps(view, plot, title, cell=(0.01, 0.6), count=len(chosen))
    mass = found.mass[chosen]
    shares = np.where(mass > 0, share_of(100 * mass, mass.sum(axis=1, keepdims=True)), np.nan)
    scale = ColorScale(shares, "YlOrRd", plot.options, ends=(0, color_range(shares)[1]))
    size = min(BODY_SIZE, maps.points / 3.5)
    for ax, group, plane in zip(plot.axes, chosen, shares, strict=True):
        name = found.names[group]
        name = f"{found.column} {name}" if name.isdecimal() else name
        name = fitted(name, 0.6 * plot.panel_size[0], BODY_SIZE)
        plot.heading(ax, f"{name} ({counted(sizes[group], 'row')})")
        cells, units = maps.fill(ax, plane, scale, empty=False), plane >= 0.5
        texts = [f"{share:.0f}" for share in plane[units]]
        write_on(ax, view.grid.positions[units], texts, size, scale.to_rgba(plane)[units])
    plot.colorbar(cells, "Share of the\ngroup's rows (%)")
    plot.notes.append("Grey units hold none of a group's rows.")


def paths(view: MapView, plot: Plot) -> None:
    assert view.transitions
    time = fitted(view.transitions.column, 2)
    maps = Maps(view, plot, f"Paths over the map, by {time}", side=5.5, cell=(0.12, 0.9))
    maps.backdrop()
    ax, routes = maps.ax, _chosen_routes(view, plot)
    units, times = view.listing.units, view.listing.times or []
    if any(len(stops) > _MAX_MOVES + 1 for stops in routes.values()):
        plot.notes.append(f"Of a longer path, the last {_MAX_MOVES} moves are shown.")
    width = min(1.6 / maps.points, 0.2)
    heading = fitted(view.groups.column, 2) if view.groups and _ALL not in routes else ""
    arrivals: dict[int, tuple[str, str]] = {}
    palette = to_rgba_array(class_colors(len(routes)))
    for place, (name, color) in enumerate(zip(routes, palette, strict=True)):
        stops = routes[name][-_MAX_MOVES - 1 :]
        # Each path keeps to its own part of a cell, so that none hides another.
        shift = 0.16 * on_circle(np.array(place / len(routes))) if len(routes) > 1 else 0
        points = view.grid.positions[units[stops]] + shift
        _arrows(ax, points[:-1], points[1:], width, 4 * width, color)
        ax.plot(*points[0], "o", color=color, markersize=6, mfc="white", mew=1.4)
        plot.legend(heading, [line_entry(fitted(name, 2), color, 1.6)])
        for row in (*stops[[0, -1]], *stops):  # A unit has room for one time, so the ends go first.
            arrival = fitted(times[row], 2, TINY_SIZE), to_hex(0.7 * color[:3])
            arrivals.setdefault(units[row], arrival)
    if widest((text for text, _ in arrivals.values()), TINY_SIZE) <= maps.pitch:
        for unit, (text, ink) in arrivals.items():
            place = view.grid.positions[unit] + (0, 0.36)
            write(ax, place, text, TINY_SIZE, "#ffffffc0", color=ink)
        plot.notes.append("A unit shows when a path reached it.")
    plot.legend("", [marker_entry("Start", INK, "o", 6, mfc="white")])
    if len(view.listing.ids) < view.listing.total:
        sample = f"{len(view.listing.ids):,} of {view.listing.total:,}"
        plot.notes.append(f"Drawn from a sample of {sample} rows, so stops may be missing.")


def _chosen_routes(view: MapView, plot: Plot) -> dict[str, np.ndarray]:
    """Return for each group to show the rows with which it enters a unit, in order of time."""
    listing, wanted = view.listing, plot.options.groups
    assert view.transitions and listing.time_ranks is not None
    names: tuple[str, ...] = (_ALL,)
    group = np.zeros(len(listing.units), dtype=int)
    if view.groups and listing.groups is not None and (wanted or view.transitions.within_groups):
        names, group = view.groups.names, listing.groups
    rows = np.lexsort((listing.time_ranks, group))
    rows = rows[(listing.time_ranks[rows] >= 0) & (group[rows] >= 0)]
    moved = np.diff([group[rows], listing.units[rows]], prepend=-1).any(axis=0)
    rows = rows[moved]
    present, starts = np.unique(group[rows], return_index=True)
    routes = np.split(rows, starts[1:])
    names = tuple(names[index] for index in present)
    ends = view.grid.positions[listing.units[[route[[0, -1]] for route in routes]]]
    travelled = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    best = "that end farthest from their start"
    chosen = select_groups(plot, names, travelled, _USUAL_PATHS, best)
    return {names[index]: routes[index] for index in chosen}


def transitions(view: MapView, plot: Plot) -> None:
    """Draw the moves between superclasses or, without those, between units."""
    moves, found = view.transitions, view.superclasses
    assert moves
    plot.title = f"Moves between consecutive rows, by {fitted(moves.column, 2)}"
    if not (found and 1 < found.k <= MAX_CLASSES and plot.options.borders):
        return _unit_transitions(view, plot)
    counts = moves.between(found.labels)
    titles = "From superclass", "To superclass", "Share of the\nmoves from it (%)"
    mass = moves.between(found.labels, weighed=True)
    shares = share_of(mass, mass.sum(axis=1, keepdims=True))
    if add_counts(plot, counts, shares, superclass_titles(view), titles):
        plot.notes.append("Numbers count pairs of consecutive rows.")
    plot.notes.append(f"{counts.trace():,} of {counts.sum():,} stay in their superclass.")


def _unit_transitions(view: MapView, plot: Plot) -> None:
    maps = Maps(view, plot, plot.title, side=5, cell=(0.12, 1.2))
    moves, grid = view.transitions, view.grid
    assert moves
    stays = moves.origins == moves.destinations
    leaving = np.bincount(moves.origins, moves.mass, grid.n_units)
    staying = np.bincount(moves.origins[stays], moves.mass[stays], grid.n_units)
    shares = 100 * staying / np.where(leaving > 0, leaving, np.nan)
    scale = ColorScale(shares, _PALE, plot.options, ends=(0, 100))
    plot.colorbar(maps.fill(maps.ax, shares, scale), "Rows whose next\nrow stays (%)")

    (others,) = np.nonzero(~stays)
    room = min(_MAX_MOVES, 2 * grid.n_units)
    shown = others[plot.highest(moves.counts[others], room, "distinct moves that are commonest")]
    shown = shown[np.argsort(-moves.counts[shown], kind="stable")]
    if len(shown):
        counts = moves.counts[shown]
        start, end = grid.positions[moves.origins[shown]], grid.positions[moves.destinations[shown]]
        along = (end - start) / np.linalg.norm(end - start, axis=1, keepdims=True)
        # Arrows stop short of the middles, and keep right so that both directions show.
        aside, boldest = 0.09 * along[:, ::-1] * (-1, 1), min(5 / maps.points, 0.15)
        start, end = start + 0.22 * along + aside, end - 0.22 * along + aside
        _arrows(maps.ax, start, end, boldest * counts / counts[0], boldest, (INK, 0.8))
        examples = dict.fromkeys(counts[[0, -1]].tolist())
        widths = {count: boldest * maps.points * count / counts[0] for count in examples}
        plot.legend("Moves", [line_entry(f"{n:,}", INK, width) for n, width in widths.items()])


def _arrows(ax: Axes, start: Any, end: Any, widths: Any, head: float, color: Any) -> None:
    """Draw an arrow from each `start` to its `end`, with a head that is at least `head` long."""
    outlines, widths = [], np.broadcast_to(widths, len(end))
    for tail, step, width in zip(start, end - start, widths, strict=True):
        tip = min(head + 1.5 * width, 0.7 * np.hypot(*step))
        shape = {"width": width, "head_length": tip, "head_width": width + 0.6 * tip}
        outlines.append(FancyArrow(*tail, *step, length_includes_head=True, **shape).get_xy())
    polygons(ax, outlines, to_rgba_array(color))
