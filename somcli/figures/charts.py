"""A small chart in each unit. A kind only says how one chart's marks follow from its heights."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.legends import (
    NAME_ROOM,
    marker_entry,
)
from somcli.figures.map_plot import MapPlot, polygons, segments
from somcli.figures.palette import class_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.selection import by_position, named, select
from somcli.figures.style import (
    INK,
    MUTED,
    RULE,
    tint,
    varies,
)
from somcli.figures.text import fitted
from somcli.number_text import tick_texts
from somcli.view import MapView

_RADIUS = 0.45
_FLOOR = 0.12
"""The height of a feature's lowest value, so that it does not look like a blank."""
_DETAIL_FROM_POINTS = 16


@dataclass(frozen=True)
class Marks:
    """Shapes in grid steps around a unit's centre. One with a NaN in it is not drawn."""

    points: np.ndarray
    """(units, shapes, points, 2)."""
    colors: np.ndarray | str | None = None
    """By default there is a shape for each feature, in that feature's colour."""
    stroke: float = 0
    """The width of open lines, in 50ths of a cell; 0 for filled shapes."""


Design = Callable[[np.ndarray, float, bool], list[Marks]]
"""A design takes (..., units, features) heights in [0, 1], the side of the square that fits a
cell, and whether cells are large enough to show detail."""


def circular(view: MapView, request: Request) -> Plot:
    reading = "Sectors run clockwise from the top. A sector's radius is the mean of the unit's rows"
    return _charts(view, request, _sectors, 8, "Circular bar charts", reading)


def radar(view: MapView, request: Request) -> Plot:
    reading = "Spokes run clockwise from the top. Each point is the mean of the unit's rows"
    return _charts(view, request, _web, 8, "Radar charts", reading)


def bars(view: MapView, request: Request) -> Plot:
    reading = "Bars run from left to right. A bar's height is the mean of the unit's rows"
    return _charts(view, request, _bars, 8, "Bar charts", reading)


def lines(view: MapView, request: Request) -> Plot:
    shared = request.options.shared_axis
    if _in_one_unit(view, request.options.features) if shared is None else shared:
        return _series(view, request)
    reading = "Features run from left to right. Each point is the mean of the unit's rows"
    return _charts(view, request, _line, 12, "Line charts", reading)


def boxes(view: MapView, request: Request) -> Plot:
    reading = "Boxes run from left to right, with the rows' rounded median, quartiles and extremes"
    return _charts(view, request, _boxes, 6, "Box plots", reading)


def _charts(
    view: MapView, request: Request, design: Design, room: int, title: str, reading: str
) -> Plot:
    """Draw a chart in each unit, of the features that the user names or else up to `room`."""
    selection = select(view, request.options.features, room)
    plot = MapPlot(view, request, f"{title} of each unit's rows", side=5, cell=(0.3, 1.0))
    (ax,) = plot.axes
    plot.backdrop(ax)
    units = np.flatnonzero(view.hits)
    statistic = view.profiled.quantiles if design is _boxes else view.profiled.means
    values = statistic[..., selection.columns][..., units, :].astype(np.float64)
    flat = values.reshape(-1, values.shape[-1])
    low, high = np.fmin.reduce(flat), np.fmax.reduce(flat)
    shares = np.divide(values - low, high - low, out=values * 0 + 0.5, where=varies(low, high))
    palette = class_colors(len(selection.columns))

    side = _chart_side(view)
    for marks in design(_FLOOR + (1 - _FLOOR) * shares, side, plot.points >= _DETAIL_FROM_POINTS):
        points = view.grid.positions[units, None, None] + marks.points
        drawn = np.isfinite(points).all(axis=(2, 3))
        colors = to_rgba_array(palette if marks.colors is None else marks.colors)
        colors = np.broadcast_to(colors, (*drawn.shape, 4))[drawn]
        if marks.stroke:
            segments(ax, points[drawn], colors, _width(plot, marks.stroke))
        else:
            polygons(ax, points[drawn], colors)

    names = [fitted(name, NAME_ROOM) for name in selection.names]
    spans = map(_span, low, high)
    entries = [
        marker_entry(f"{n}: {span}", c) for n, span, c in zip(names, spans, palette, strict=True)
    ]
    plot.legend("Feature and range", entries)
    plot.notes += [f"{reading}, on the range in the legend (original units).", *selection.notes]
    plot.advice += selection.advice
    return plot


def _series_columns(view: MapView, features: Sequence[str]) -> list[int]:
    """Return the named columns, or else all the features."""
    if not features:
        return list(range(len(view.columns.names)))
    stats = view.profiled.stats
    variables = np.array(stats.variables)
    levels = {n: np.flatnonzero(variables == n).tolist() for n in set(variables[stats.is_level])}
    return named(features, by_position(stats.names) | levels, "feature")


def _in_one_unit(view: MapView, features: Sequence[str]) -> bool:
    """Return whether the columns are unscaled, or numbered like t1, t2 with ranges that overlap."""
    stats, columns = view.profiled.stats, _series_columns(view, features)
    if len(columns) < 2 or view.image or view.fields or stats.is_level[columns].any():
        return False
    stems = {re.sub(r"[\d.]+", "", stats.names[column]) for column in columns}
    low, high = stats.minimum[columns], stats.maximum[columns]
    overlap = (low[1:] <= high[:-1]) & (low[:-1] <= high[1:])
    unscaled = view.scale == "none" and max(columns) < len(view.columns.names)
    return unscaled or (len(stems) == 1 and overlap.mean() > 0.5)


def _series(view: MapView, request: Request) -> Plot:
    """Draw each unit's means as one curve, with the same axis for all columns and units."""
    columns = _series_columns(view, request.options.features)
    plot = MapPlot(view, request, "Line charts of each unit's rows", side=5, cell=(0.3, 1.0))
    (ax,) = plot.axes
    plot.backdrop(ax)
    units = np.flatnonzero(view.hits)
    values = view.profiled.means[units][:, columns].astype(np.float64)
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    shares = (values - low) / (high - low) if varies(low, high) else values * 0 + 0.5
    side, centres = _chart_side(view), view.grid.positions[units, None]
    polygons(ax, centres + _card(side).points, "white")
    segments(ax, centres + _in_square(shares, 0, side), INK, _width(plot, 0.8))
    first, last = (fitted(view.profiled.stats.names[columns[at]], NAME_ROOM) for at in (0, -1))
    plot.notes.append(
        f"Each line is the mean of the unit's rows in {len(columns):,} columns, from {first} at "
        f"the left to {last}. All share one axis: {_span(low, high)} (original units)."
    )
    return plot


def _chart_side(view: MapView) -> float:
    return min(0.84, 0.93 * geometry.inner_square(view.grid))


def _width(plot: MapPlot, stroke: float) -> float:
    return max(0.4, stroke * min(plot.points, 60) / 50)


def _span(low: float, high: float) -> str:
    if np.isnan(low):
        return "blank"
    return (
        " to ".join(tick_texts([low, high]))
        if varies(low, high)
        else f"always {tick_texts([low])[0]}"
    )


def _sectors(heights: np.ndarray, side: float, detailed: bool) -> list[Marks]:
    count = heights.shape[-1]
    turns = np.arange(count) / count
    corners = 2 + (48 if detailed else 12) // count
    sectors = Marks(geometry.wedges(turns, turns + 1 / count, _RADIUS * heights, corners))
    return [_disc(), sectors] if detailed else [sectors]


def _web(heights: np.ndarray, side: float, detailed: bool) -> list[Marks]:
    count = heights.shape[-1]
    ends = _RADIUS * 0.92 * geometry.on_circle(np.arange(count) / count)
    tips = heights[..., None] * ends
    if not detailed:
        return [Marks(np.nan_to_num(tips)[:, None], MUTED)]
    return [
        _disc(),
        Marks(np.stack([0 * ends, ends], axis=1), RULE, stroke=0.5),
        Marks(np.nan_to_num(tips)[:, None], tint(MUTED, 0.3)),
        Marks(np.stack([tips, np.roll(tips, -1, axis=1)], axis=2), INK, stroke=0.7),
        _dots(tips),
    ]


def _bars(heights: np.ndarray, side: float, detailed: bool) -> list[Marks]:
    rectangles = Marks(_rectangles(0 * heights, heights, 0.86, side))
    return [_card(side), rectangles] if detailed else [rectangles]


def _line(heights: np.ndarray, side: float, detailed: bool) -> list[Marks]:
    tips = _in_square(heights, 0, side)
    steps = Marks(np.stack([tips[:, :-1], tips[:, 1:]], axis=2), INK, stroke=0.8)
    return [_card(side), steps, _dots(tips)] if detailed or tips.shape[1] == 1 else [steps]


def _boxes(heights: np.ndarray, side: float, detailed: bool) -> list[Marks]:
    lowest, lower, median, upper, highest = heights
    whiskers = np.stack([_in_square(lowest, 0, side), _in_square(highest, 0, side)], axis=2)
    medians = np.stack([_in_square(median, shift, side) for shift in (-0.4, 0.4)], axis=2)
    # The box of a single row has no height, but should still show its colour.
    bodies = _rectangles(
        np.minimum(lower, median - 0.025), np.maximum(upper, median + 0.025), 0.8, side
    )
    plots = [Marks(whiskers, INK, stroke=0.5), Marks(bodies)]
    return [_card(side), *plots, Marks(medians, INK, stroke=0.5)] if detailed else plots


def _in_square(heights: np.ndarray, shift: float, side: float) -> np.ndarray:
    """Return (units, features, 2) each height above its feature's slot, `shift` slots aside."""
    count = heights.shape[-1]
    x = (np.arange(count) + 0.5 + shift) / count - 0.5
    return side * np.stack(np.broadcast_arrays(x, 0.5 - heights), axis=-1)


def _rectangles(bottom: np.ndarray, top: np.ndarray, width: float, side: float) -> np.ndarray:
    corners = ((bottom, -0.5), (top, -0.5), (top, 0.5), (bottom, 0.5))
    return np.stack([_in_square(level, edge * width, side) for level, edge in corners], axis=2)


def _card(side: float) -> Marks:
    return Marks(0.73 * side * geometry.on_circle((np.arange(4) + 0.5) / 4), "white")


def _disc() -> Marks:
    return Marks(_RADIUS * geometry.on_circle(np.linspace(0, 1, 48)), "white")


def _dots(centres: np.ndarray) -> Marks:
    radius = min(0.045, 0.3 / centres.shape[1])
    return Marks(centres[:, :, None] + radius * geometry.on_circle(np.arange(12) / 12))
