"""A small chart in each unit. A kind only says how one chart's marks follow from its heights."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.maps import Maps, polygons, segments
from somcli.figures.palette import class_colors
from somcli.figures.plot import Plot, marker_entry
from somcli.figures.selection import named, select_columns
from somcli.figures.style import INK, MUTED, RULE, tint, varies
from somcli.figures.text import NAME_ROOM, fitted
from somcli.number_text import tick_texts
from somcli.view import MapView

_RADIUS = 0.45
_FLOOR = 0.12
"""The height of a feature's lowest value, so that it does not look like a blank."""
_DETAIL_FROM_POINTS = 16


@dataclass(frozen=True)
class Marks:
    """Shapes in grid steps around a unit's centre."""

    points: np.ndarray
    """(units, shapes, points, 2)."""
    colors: np.ndarray | str | None = None
    """By default there is a shape for each feature, in that feature's colour."""
    stroke: float = 0
    """The width of open lines, in 50ths of a cell; 0 for filled shapes."""
    detail: bool = False
    """Small cells leave a detail out."""


Design = Callable[[np.ndarray, float], list[Marks]]
"""A design takes (..., units, features) heights in [0, 1], and the side of a square in a cell."""


def circular(view: MapView, plot: Plot) -> None:
    reading = "Sectors run clockwise from the top. A sector's radius is the mean of the unit's rows"
    _charts(view, plot, _sectors, 8, "Circular bar charts", reading)


def radar(view: MapView, plot: Plot) -> None:
    reading = "Spokes run clockwise from the top. Each point is the mean of the unit's rows"
    _charts(view, plot, _web, 8, "Radar charts", reading)


def bars(view: MapView, plot: Plot) -> None:
    reading = "Bars run from left to right. A bar's height is the mean of the unit's rows"
    _charts(view, plot, _bars, 8, "Bar charts", reading)


def lines(view: MapView, plot: Plot) -> None:
    stats, features, shared = view.profiled.stats, plot.options.features, plot.options.shared_axis
    columns = named(features, stats.names, "feature", stats.variables)
    columns = columns or list(range(len(view.columns.names)))
    if _in_one_unit(view, columns) if shared is None else shared:
        return _series(view, plot, columns)
    reading = "Features run from left to right. Each point is the mean of the unit's rows"
    _charts(view, plot, _line, 12, "Line charts", reading)


def boxes(view: MapView, plot: Plot) -> None:
    reading = "Boxes run from left to right, with the rows' rounded median, quartiles and extremes"
    _charts(view, plot, _boxes, 6, "Box plots", reading)


def _charts(view: MapView, plot: Plot, design: Design, room: int, title: str, reading: str) -> None:
    """Chart the features that the user names, or else up to `room`, each on its own range."""
    columns = select_columns(view, plot, room)
    statistic = view.profiled.quantiles if design is _boxes else view.profiled.means
    values = statistic[..., columns][..., view.hits > 0, :].astype(np.float64)
    flat = values.reshape(-1, len(columns))
    low, high = np.fmin.reduce(flat), np.fmax.reduce(flat)
    _draw(view, plot, design, _FLOOR + (1 - _FLOOR) * _shares(values, low, high), title)
    names = [fitted(view.profiled.stats.names[column], NAME_ROOM) for column in columns]
    labels = [f"{name}: {_span(*ends)}" for name, *ends in zip(names, low, high, strict=True)]
    plot.legend("Feature and range", map(marker_entry, labels, class_colors(len(columns))))
    plot.notes.append(f"{reading}, on the range in the legend (original units).")


def _series(view: MapView, plot: Plot, columns: list[int]) -> None:
    """Draw each unit's means as one curve, with the same axis for all columns and units."""
    values = view.profiled.means[view.hits > 0][:, columns].astype(np.float64)
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    _draw(view, plot, _curve, _shares(values, low, high), "Line charts")
    first, last = (fitted(view.profiled.stats.names[columns[at]], NAME_ROOM) for at in (0, -1))
    plot.notes.append(
        f"Each line is the mean of the unit's rows in {len(columns):,} columns, from {first} at "
        f"the left to {last}. All share one axis: {_span(low, high)} (original units)."
    )


def _in_one_unit(view: MapView, columns: list[int]) -> bool:
    """Return whether the columns are unscaled, or numbered like t1, t2 with ranges that overlap."""
    stats = view.profiled.stats
    if len(columns) < 2 or view.image or view.fields or stats.is_level[columns].any():
        return False
    stems = {re.sub(r"[\d.]+", "", stats.names[column]) for column in columns}
    low, high = stats.minimum[columns], stats.maximum[columns]
    overlap = (low[1:] <= high[:-1]) & (low[:-1] <= high[1:])
    unscaled = view.scale == "none" and max(columns) < len(view.columns.names)
    return unscaled or (len(stems) == 1 and overlap.mean() > 0.5)


def _draw(view: MapView, plot: Plot, design: Design, heights: np.ndarray, title: str) -> None:
    """Draw a chart in each unit that has rows."""
    maps = Maps(view, plot, f"{title} of each unit's rows", side=5, cell=(0.3, 1.0))
    maps.backdrop()
    side = min(0.84, 0.93 * geometry.inner_height(view.grid))
    for marks in design(heights, side):
        if marks.detail and maps.points < _DETAIL_FROM_POINTS:
            continue
        points = view.grid.positions[view.hits > 0, None, None] + marks.points
        # A line has a gap at a blank, but a filled shape with one is not drawn.
        drawn = np.isfinite(points).all(axis=(2, 3)) | bool(marks.stroke)
        colors = class_colors(heights.shape[-1]) if marks.colors is None else marks.colors
        colors = np.broadcast_to(to_rgba_array(colors), (*drawn.shape, 4))[drawn]
        if marks.stroke:
            width = max(0.4, marks.stroke * min(maps.points, 60) / 50)
            segments(maps.ax, points[drawn], colors, width)
        else:
            polygons(maps.ax, points[drawn], colors)


def _shares(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return how far each value lies from `low` to `high`: halfway if those are the same."""
    return np.divide(values - low, high - low, out=values * 0 + 0.5, where=varies(low, high))


def _span(low: float, high: float) -> str:
    if np.isnan(low):
        return "blank"
    if not varies(low, high):
        return f"always {tick_texts([low])[0]}"
    return " to ".join(tick_texts([low, high]))


def _sectors(heights: np.ndarray, side: float) -> list[Marks]:
    count = heights.shape[-1]
    turns = np.arange(count) / count
    sectors = geometry.wedges(turns, turns + 1 / count, _RADIUS * heights, 2 + 48 // count)
    return [_disc(), Marks(sectors)]


def _web(heights: np.ndarray, side: float) -> list[Marks]:
    count = heights.shape[-1]
    ends = _RADIUS * 0.92 * geometry.on_circle(np.arange(count) / count)
    tips = heights[..., None] * ends
    return [
        _disc(),
        Marks(np.stack([0 * ends, ends], axis=1), RULE, stroke=0.5, detail=True),
        Marks(np.nan_to_num(tips)[:, None], tint(MUTED, 0.3)),
        Marks(np.hstack([tips, tips[:, :1]])[:, None], INK, stroke=0.7),
        _dots(tips),
    ]


def _bars(heights: np.ndarray, side: float) -> list[Marks]:
    return [_card(side), Marks(_rectangles(0 * heights, heights, 0.86, side))]


def _curve(heights: np.ndarray, side: float) -> list[Marks]:
    return [_card(side), Marks(_in_square(heights, 0, side)[:, None], INK, stroke=0.8)]


def _line(heights: np.ndarray, side: float) -> list[Marks]:
    return [*_curve(heights, side), _dots(_in_square(heights, 0, side))]


def _boxes(heights: np.ndarray, side: float) -> list[Marks]:
    lowest, lower, median, upper, highest = heights
    whiskers = np.stack([_in_square(lowest, 0, side), _in_square(highest, 0, side)], axis=2)
    medians = np.stack([_in_square(median, shift, side) for shift in (-0.4, 0.4)], axis=2)
    # The box of a single row has no height, but should still show its colour.
    bottom, top = np.minimum(lower, median - 0.025), np.maximum(upper, median + 0.025)
    bodies = Marks(_rectangles(bottom, top, 0.8, side))
    return [_card(side), Marks(whiskers, INK, 0.5), bodies, Marks(medians, INK, 0.5, detail=True)]


def _in_square(heights: np.ndarray, shift: float, side: float) -> np.ndarray:
    """Return (units, features, 2) each height above its feature's slot, `shift` slots aside."""
    count = heights.shape[-1]
    x = (np.arange(count) + 0.5 + shift) / count - 0.5
    return side * np.stack(np.broadcast_arrays(x, 0.5 - heights), axis=-1)


def _rectangles(bottom: np.ndarray, top: np.ndarray, width: float, side: float) -> np.ndarray:
    corners = ((bottom, -0.5), (top, -0.5), (top, 0.5), (bottom, 0.5))
    return np.stack([_in_square(level, edge * width, side) for level, edge in corners], axis=2)


def _card(side: float) -> Marks:
    return Marks(0.73 * side * geometry.on_circle((np.arange(4) + 0.5) / 4), "white", detail=True)


def _disc() -> Marks:
    return Marks(_RADIUS * geometry.on_circle(np.linspace(0, 1, 48)), "white", detail=True)


def _dots(centres: np.ndarray) -> Marks:
    count = centres.shape[1]
    dot = min(0.045, 0.3 / count) * geometry.on_circle(np.arange(12) / 12)
    return Marks(centres[:, :, None] + dot, detail=count > 1)
