"""A small chart in each unit that has rows."""

import re
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures.maps import Maps, inner_height, on_circle, polygons, segments, wedges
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


class _Charts:
    """Shapes are (units, shapes, points, 2), in grid steps around their unit's centre."""

    def __init__(self, view: MapView, plot: Plot, title: str, *, is_round: bool = False) -> None:
        self.maps = Maps(view, plot, f"{title} of each unit's rows", side=5, cell=(0.3, 1.0))
        self.centres = view.grid.positions[view.hits > 0, None, None]
        self.side = min(0.84, 0.93 * inner_height(view.grid))
        self.detailed = self.maps.points >= 16
        self.maps.backdrop()
        if self.detailed:
            card = 0.73 * self.side * on_circle((np.arange(4) + 0.5) / 4)
            self.fill(_RADIUS * on_circle(np.arange(48) / 48) if is_round else card, "white")

    def fill(self, shapes: np.ndarray, color: Any = None) -> None:
        """Fill the shapes that have no blank. Without a `color`, each has that of its feature."""
        points = self.centres + shapes
        drawn = np.isfinite(points).all(axis=(2, 3))
        colors = to_rgba_array(class_colors(drawn.shape[1]) if color is None else color)
        polygons(self.maps.ax, points[drawn], np.broadcast_to(colors, (*drawn.shape, 4))[drawn])

    def stroke(self, shapes: np.ndarray, width: float, color: str = INK) -> None:
        """Draw open lines, with a gap at each blank. Their `width` is in 50ths of a cell."""
        width = max(0.4, width * min(self.maps.points, 60) / 50)
        segments(self.maps.ax, np.concatenate(self.centres + shapes), color, width)

    def dots(self, places: np.ndarray) -> None:
        count = places.shape[1]
        if self.detailed or count == 1:
            self.fill(places[:, :, None] + min(0.045, 0.3 / count) * on_circle(np.arange(12) / 12))

    def at(self, heights: np.ndarray, shift: float = 0) -> np.ndarray:
        """Return (units, features, 2) each height above its feature's slot, `shift` slots aside."""
        x = (np.arange(heights.shape[1]) + 0.5 + shift) / heights.shape[1] - 0.5
        return self.side * np.stack(np.broadcast_arrays(x, 0.5 - heights), axis=-1)

    def bars(self, bottom: np.ndarray, top: np.ndarray, width: float) -> None:
        corners = ((bottom, -0.5), (top, -0.5), (top, 0.5), (bottom, 0.5))
        self.fill(np.stack([self.at(level, edge * width) for level, edge in corners], axis=2))


def circular(view: MapView, plot: Plot) -> None:
    reading = "Sectors run clockwise from the top. A sector's radius is the mean of the unit's rows"
    radii = _RADIUS * _heights(view, plot, view.profiled.means, 8, reading)
    turns = np.linspace(0, 1, radii.shape[1] + 1)
    charts = _Charts(view, plot, "Circular bar charts", is_round=True)
    charts.fill(wedges(turns[:-1], turns[1:], radii, 2 + 48 // radii.shape[1]))


def radar(view: MapView, plot: Plot) -> None:
    reading = "Spokes run clockwise from the top. Each point is the mean of the unit's rows"
    heights = _heights(view, plot, view.profiled.means, 8, reading)
    ends = _RADIUS * 0.92 * on_circle(np.arange(heights.shape[1]) / heights.shape[1])
    tips, charts = heights[..., None] * ends, _Charts(view, plot, "Radar charts", is_round=True)
    if charts.detailed:
        charts.stroke(np.stack([0 * ends, ends], axis=1), 0.5, RULE)
    charts.fill(np.nan_to_num(tips)[:, None], tint(MUTED, 0.3))
    charts.stroke(np.hstack([tips, tips[:, :1]])[:, None], 0.7)
    charts.dots(tips)


def bars(view: MapView, plot: Plot) -> None:
    reading = "Bars run from left to right. A bar's height is the mean of the unit's rows"
    heights = _heights(view, plot, view.profiled.means, 8, reading)
    _Charts(view, plot, "Bar charts").bars(0 * heights, heights, 0.86)


def boxes(view: MapView, plot: Plot) -> None:
    reading = "Boxes run from left to right, with the rows' rounded median, quartiles and extremes"
    least, lower, median, upper, most = _heights(view, plot, view.profiled.quantiles, 6, reading)
    charts = _Charts(view, plot, "Box plots")
    charts.stroke(np.stack([charts.at(least), charts.at(most)], axis=2), 0.5)
    # The box of a single row has no height, but should still show its colour.
    charts.bars(np.minimum(lower, median - 0.025), np.maximum(upper, median + 0.025), 0.8)
    if charts.detailed:
        charts.stroke(np.stack([charts.at(median, -0.4), charts.at(median, 0.4)], axis=2), 0.5)


def lines(view: MapView, plot: Plot) -> None:
    stats, means, shared = view.profiled.stats, view.profiled.means, plot.options.shared_axis
    columns = named(plot.options.features, stats.names, "feature", stats.variables)
    columns = columns or list(range(len(view.columns.names)))
    shared = _in_one_unit(view, columns) if shared is None else shared
    if shared:
        heights, (span,) = _spread_out(means[view.hits > 0][:, columns], 1)
        first, last = (fitted(stats.names[columns[at]], NAME_ROOM) for at in (0, -1))
        plot.notes.append(
            f"Each line is the mean of the unit's rows in {len(columns):,} columns, from {first} "
            f"at the left to {last}. All share one axis: {span} (original units)."
        )
    else:
        reading = "Features run from left to right. Each point is the mean of the unit's rows"
        heights = _heights(view, plot, means, 12, reading)
    charts = _Charts(view, plot, "Line charts")
    charts.stroke(charts.at(heights)[:, None], 0.8)
    if not shared:
        charts.dots(charts.at(heights))


def _in_one_unit(view: MapView, columns: list[int]) -> bool:
    """Return whether the columns are unscaled, or numbered like t1, t2 with ranges that overlap."""
    stats = view.profiled.stats
    if len(columns) < 2 or view.has_pictures or stats.is_level[columns].any():
        return False
    stems = {re.sub(r"[\d.]+", "", stats.names[column]) for column in columns}
    low, high = stats.minimum[columns], stats.maximum[columns]
    overlap = (low[1:] <= high[:-1]) & (low[:-1] <= high[1:])
    unscaled = view.scale == "none" and max(columns) < len(view.columns.names)
    return unscaled or (len(stems) == 1 and overlap.mean() > 0.5)


def _heights(view: MapView, plot: Plot, values: np.ndarray, room: int, reading: str) -> np.ndarray:
    """Return the heights of the features that the user names, or else of up to `room`."""
    columns = select_columns(view, plot, room)
    heights, spans = _spread_out(values[..., columns][..., view.hits > 0, :], len(columns))
    names = [fitted(view.profiled.stats.names[column], NAME_ROOM) for column in columns]
    labels = map("{}: {}".format, names, spans)
    plot.legend("Feature and range", map(marker_entry, labels, class_colors(len(columns))))
    plot.notes.append(f"{reading}, on the range in the legend (original units).")
    return _FLOOR + (1 - _FLOOR) * heights


def _spread_out(values: np.ndarray, n_ranges: int) -> tuple[np.ndarray, list[str]]:
    """Spread values from 0 to 1, all on one range or each column on its own. Word each range."""
    flat = values.reshape(-1, n_ranges).astype(np.float64)
    low, high = np.fmin.reduce(flat), np.fmax.reduce(flat)
    heights = np.divide(flat - low, high - low, out=flat * 0 + 0.5, where=varies(low, high))
    return heights.reshape(values.shape), list(map(_span, low, high))


def _span(low: float, high: float) -> str:
    if np.isnan(low):
        return "blank"
    if not varies(low, high):
        return f"always {tick_texts([low])[0]}"
    return " to ".join(tick_texts([low, high]))
