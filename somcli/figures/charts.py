"""A small chart in each unit. A kind only says how one chart's marks follow from its heights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.figures import geometry
from somcli.figures.map_page import MapPage
from somcli.figures.page import NAME_ROOM, swatch
from somcli.figures.palette import class_colors
from somcli.figures.selection import Selection
from somcli.figures.style import INK, MUTED, RULE, tint
from somcli.figures.text import fitted, numbers
from somcli.view import MapView

_RADIUS = 0.45
_FLOOR = 0.12
"""The height of a feature's lowest value, so that it does not look like a blank."""
_GUIDES_FROM_POINTS = 22


@dataclass(frozen=True)
class Marks:
    """Shapes in grid steps around a unit's centre. One with a NaN in it is not drawn."""

    points: np.ndarray
    """(units, shapes, points, 2)."""
    colors: np.ndarray | str | None = None
    """Default: a shape per feature, in that feature's colour."""
    stroke: float = 0
    """The width of open lines, in 50ths of a cell; 0 for filled shapes."""
    guide: bool = False
    """Left out of cells too small for it."""


Design = Callable[[np.ndarray, float], list[Marks]]
"""From (..., units, features) heights in [0, 1], and the side of the square that fits a cell."""


def circular(view: MapView, selection: Selection) -> Figure:
    reading = "Sectors run clockwise from the top. A sector's radius is the mean of the unit's rows"
    return _charts(view, selection, view.unit_means, _sectors, "Circular bar charts", reading)


def radar(view: MapView, selection: Selection) -> Figure:
    reading = "Spokes run clockwise from the top. Each point is the mean of the unit's rows"
    return _charts(view, selection, view.unit_means, _web, "Radar charts", reading)


def bars(view: MapView, selection: Selection) -> Figure:
    reading = "Bars run from left to right. A bar's height is the mean of the unit's rows"
    return _charts(view, selection, view.unit_means, _bars, "Bar charts", reading)


def lines(view: MapView, selection: Selection) -> Figure:
    reading = "Features run from left to right. Each point is the mean of the unit's rows"
    return _charts(view, selection, view.unit_means, _line, "Line charts", reading)


def boxes(view: MapView, selection: Selection) -> Figure:
    reading = "Boxes run from left to right, with the median, quartiles and extremes of the rows"
    return _charts(view, selection, view.unit_quantiles, _boxes, "Box plots", reading)


def _charts(
    view: MapView,
    selection: Selection,
    statistic: np.ndarray,
    design: Design,
    title: str,
    reading: str,
) -> Figure:
    page = MapPage(view, f"{title} of each unit's rows", side=5, cell=(0.4, 1.0))
    axes = page.map()
    page.backdrop(axes)
    units = np.flatnonzero(view.hits)
    values = statistic[..., units, :][..., selection.columns].astype(np.float64)
    flat = values.reshape(-1, values.shape[-1])
    low, high = np.fmin.reduce(flat), np.fmax.reduce(flat)
    varies = high - low > 1e-12 * np.abs(high)
    shares = np.divide(values - low, high - low, out=values * 0 + 0.5, where=varies)
    palette = class_colors(len(selection.columns))

    side = min(0.84, 0.93 * geometry.inner_square(view.grid))
    for order, marks in enumerate(design(_FLOOR + (1 - _FLOOR) * shares, side)):
        if marks.guide and page.points < _GUIDES_FROM_POINTS:
            continue
        points = view.grid.positions[units, None, None] + marks.points
        drawn = np.isfinite(points).all(axis=(2, 3))
        colors = to_rgba_array(palette if marks.colors is None else marks.colors)
        colors = np.broadcast_to(colors, (*drawn.shape, 4))[drawn]
        depth = 1.1 + order / 10
        if marks.stroke:
            width = max(0.4, marks.stroke * min(page.points, 60) / 50)
            page.lines(axes, points[drawn], colors, width, zorder=depth)
        else:
            page.shapes(axes, points[drawn], colors, zorder=depth)

    names = [fitted(name, NAME_ROOM) for name in selection.names]
    spans = map(_span, low, high, varies)
    entries = [swatch(f"{n}: {span}", c) for n, span, c in zip(names, spans, palette, strict=True)]
    page.legend("Feature and range", entries)
    page.notes.append(f"{reading}, on the range in the key (original units).")
    page.notes += selection.notes
    return page.finish()


def _span(low: float, high: float, varies: bool) -> str:
    if np.isnan(low):
        return "blank"
    return " to ".join(numbers([low, high])) if varies else f"always {numbers([low])[0]}"


def _sectors(heights: np.ndarray, side: float) -> list[Marks]:
    count = heights.shape[-1]
    turns = np.broadcast_to(np.arange(count) / count, heights.shape)
    outlines = geometry.wedges(turns, turns + 1 / count, _RADIUS * heights, 3 + 48 // count)
    return [_disc(), Marks(outlines)]


def _web(heights: np.ndarray, side: float) -> list[Marks]:
    count = heights.shape[-1]
    ends = _RADIUS * 0.92 * geometry.on_circle(np.arange(count) / count)
    tips = heights[..., None] * ends
    sides = np.stack([tips, np.roll(tips, -1, axis=1)], axis=2)
    return [
        _disc(),
        Marks(np.stack([0 * ends, ends], axis=1), RULE, stroke=0.5, guide=True),
        Marks(np.nan_to_num(tips)[:, None], tint(MUTED, 0.3)),
        Marks(sides, INK, stroke=0.7),
        _dots(tips),
    ]


def _bars(heights: np.ndarray, side: float) -> list[Marks]:
    return [_card(side), Marks(_rectangles(0 * heights, heights, 0.86, side))]


def _line(heights: np.ndarray, side: float) -> list[Marks]:
    tips = _in_square(heights, 0, side)
    steps = np.stack([tips[:, :-1], tips[:, 1:]], axis=2)
    return [_card(side), Marks(steps, INK, stroke=0.8), _dots(tips)]


def _boxes(heights: np.ndarray, side: float) -> list[Marks]:
    lowest, lower, median, upper, highest = heights
    whiskers = np.stack([_in_square(lowest, 0, side), _in_square(highest, 0, side)], axis=2)
    medians = np.stack([_in_square(median, shift, side) for shift in (-0.4, 0.4)], axis=2)
    # The box of a single row has no height, but should still show its colour.
    bodies = _rectangles(
        np.minimum(lower, median - 0.025), np.maximum(upper, median + 0.025), 0.8, side
    )
    return [
        _card(side),
        Marks(whiskers, INK, stroke=0.5),
        Marks(bodies),
        Marks(medians, INK, stroke=0.5, guide=True),
    ]


def _in_square(heights: np.ndarray, shift: float, side: float) -> np.ndarray:
    """(units, features, 2) each height above its feature's slot, `shift` slots to the right."""
    count = heights.shape[-1]
    x = (np.arange(count) + 0.5 + shift) / count - 0.5
    return side * np.stack(np.broadcast_arrays(x, 0.5 - heights), axis=-1)


def _rectangles(bottom: np.ndarray, top: np.ndarray, width: float, side: float) -> np.ndarray:
    corners = ((bottom, -0.5), (top, -0.5), (top, 0.5), (bottom, 0.5))
    return np.stack([_in_square(level, edge * width, side) for level, edge in corners], axis=2)


def _card(side: float) -> Marks:
    return Marks(0.73 * side * geometry.on_circle((np.arange(4) + 0.5) / 4), "white", guide=True)


def _disc() -> Marks:
    return Marks(_RADIUS * geometry.on_circle(np.linspace(0, 1, 48)), "white", guide=True)


def _dots(centres: np.ndarray) -> Marks:
    radius = min(0.045, 0.3 / centres.shape[1])
    return Marks(centres[:, :, None] + radius * geometry.on_circle(np.arange(12) / 12))
