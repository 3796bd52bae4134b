"""A page of one or more maps: cells, edge numbers, empty units and superclass borders."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.analysis.superclass_result import Superclasses
from somcli.figures import geometry
from somcli.figures.page import Page, stroke, swatch
from somcli.figures.palette import class_colors
from somcli.figures.style import (
    BLANK,
    BODY_SIZE,
    CENTRED,
    INK,
    MUTED,
    SMALL_SIZE,
    TINY_SIZE,
    ink_on,
    tint,
)
from somcli.figures.text import POINTS_PER_INCH, fitted, width_of
from somcli.view import MapView

_MAX_SIDE = 16.0
"""Inches that a map may take, however many units it has."""
_MAX_COLORED_SUPERCLASSES = 12
_MAX_VECTOR_SHAPES = 20_000
_MIN_PANEL = np.array([1.3, 0.8])
_CROSS = np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]])


def describe(view: MapView) -> str:
    grid = view.grid
    shape = f"{grid.rows} × {grid.cols} {grid.topology} {'torus' if grid.toroidal else 'map'}"
    return f"{fitted(view.name, 2.2, BODY_SIZE)} · {shape}"


def weight_units(view: MapView) -> str:
    return "original units" if view.scale == "none" else "scaled units"


class MapPage(Page):
    """`side` is the usual size of a map in inches, and `cell` the least and most for one unit."""

    def __init__(
        self, view: MapView, title: str, side: float = 4.2, cell: tuple[float, float] = (0.1, 0.8)
    ) -> None:
        super().__init__(title, describe(view))
        self.view, self.grid = view, view.grid
        self._low, self._high = geometry.bounds(view.grid)
        span = self._high - self._low
        usual = side / max(math.sqrt(span.prod()), span.max() / 2)
        self.pitch = min(float(np.clip(usual, *cell)), _MAX_SIDE / span.max())
        """Inches from one unit to the next."""
        self.points = self.pitch * POINTS_PER_INCH
        self.size = span * self.pitch
        self.bordered: list[Axes] = []
        """The maps that will get superclass borders."""
        self._marked_empty = self._tinted = False

    @property
    def few_superclasses(self) -> Superclasses | None:
        """The superclasses, if there are several, and few enough to tell by colour alone."""
        found = self.view.superclasses
        return found if found and 1 < found.k <= _MAX_COLORED_SUPERCLASSES else None

    def map(self) -> Axes:
        return self.maps([""])[0]

    def maps(self, headings: Sequence[str], beside: float = 0) -> list[Axes]:
        """A map under each heading, with `beside` inches left free to its right."""
        left = 0.22 + width_of(str(self.grid.rows - 1), TINY_SIZE)
        above = 0.3 + 0.22 * any(headings)
        width, height = np.maximum(self.size, _MIN_PANEL * any(headings))
        step_x, step_y = left + width + beside + 0.15, above + height + 0.18
        across = np.clip(round(math.sqrt(1.8 * len(headings) * step_y / step_x)), 1, len(headings))
        across = math.ceil(len(headings) / math.ceil(len(headings) / across))
        for place, heading in enumerate(headings):
            x, y = left + place % across * step_x, above + place // across * step_y
            axes = self.axes(x, y, *self.size)
            axes.set_axis_off()
            axes.set(xlim=(self._low[0], self._high[0]), ylim=(self._high[1], self._low[1]))
            self._number_edges(x, y, left, named=place == 0)
            if heading:
                self.text(x, y - 0.34, fitted(heading, width + beside, BODY_SIZE))
                self.reserve(x + width + beside, y)
            self.bordered.append(axes)
        return list(self.bordered)

    def shapes(self, axes: Axes, outlines: Any, colors: Any, **look: Any) -> None:
        """Polygons, (shapes, corners, 2) in grid steps."""
        look = {"linewidths": 0, "rasterized": len(outlines) > _MAX_VECTOR_SHAPES, **look}
        shapes = PolyCollection(outlines, facecolors=colors, clip_on=False, **look)
        axes.add_collection(shapes, autolim=False)

    def lines(self, axes: Axes, paths: Any, colors: Any, width: float, **look: Any) -> None:
        """Open paths, (paths, points, 2) in grid steps."""
        lines = LineCollection(paths, colors=colors, linewidths=width, clip_on=False, **look)
        axes.add_collection(lines, autolim=False)

    def fill(self, axes: Axes, colors: Any, empty: np.ndarray | None = None) -> None:
        """Paint the cells and cross the `empty` ones: by default those without training rows."""
        colors = np.broadcast_to(to_rgba_array(colors), (self.grid.n_units, 4))
        self.paint(axes, colors)
        self.cross(axes, self.view.hits == 0 if empty is None else empty, colors)

    def paint(self, axes: Axes, colors: np.ndarray, edge: str = "white") -> None:
        # Outlines would swamp small cells; an edge in the cell's own colour closes the seams.
        edges = edge if self.points >= 10 else "face"
        width = float(np.clip(self.points / 40, 0.3, 1.2))
        self.shapes(axes, geometry.cells(self.grid), colors, edgecolors=edges, linewidths=width)

    def cross(self, axes: Axes, empty: np.ndarray, colors: np.ndarray, offset: Any = 0) -> None:
        """Mark the `empty` units, in an ink that shows on their `colors`."""
        if empty.any():
            strokes = offset + min(0.16, 2.6 / self.points) * _CROSS
            paths = self.grid.positions[empty, None, None] + strokes
            inks = np.repeat(ink_on(colors[empty]), 2)
            self.lines(axes, paths.reshape(-1, 2, 2), inks, min(0.8, self.points / 14), alpha=0.7)
            self._marked_empty = True

    def backdrop(self, axes: Axes, empty: np.ndarray | None = None) -> None:
        """Pale cells to draw in, tinted by superclass."""
        if found := self.few_superclasses:
            self._tinted = True
            self.fill(axes, tint(class_colors(found.k))[found.labels - 1], empty)
        else:
            self.fill(axes, BLANK, empty)

    def write(self, axes: Axes, units: Any, texts: Sequence[str], size: float, inks: Any) -> None:
        """Text in the middle of units."""
        for (x, y), text, ink in zip(self.grid.positions[units], texts, inks, strict=True):
            axes.text(x, y, text, size=size, color=ink, **CENTRED)

    def finish(self) -> Figure:
        found = self.view.superclasses
        entries = []
        if found is not None and found.k > 1:
            paths = geometry.borders(self.grid, found.labels)
            width = float(np.clip(self.points**0.5 / 3, 0.5, 2))
            for axes in self.bordered:
                self.lines(axes, paths, "white", width * 1.7, capstyle="round", zorder=2.5)
                self.lines(axes, paths, INK, width, capstyle="round", zorder=2.5)
            if self._tinted:
                self.superclass_legend(list(tint(class_colors(found.k))))
            entries.append(stroke("Superclass border", INK, linewidth=width))
        if self._marked_empty:
            entries.append(swatch("No rows", MUTED, "x", 5, markeredgewidth=0.8))
        if entries:
            self.legend(None, entries)
        if self.grid.toroidal:
            self.notes.append("Opposite edges of the map are joined.")
        return super().finish()

    def _number_edges(self, x: float, y: float, left: float, *, named: bool) -> None:
        grid = self.grid
        look: dict[str, Any] = {"size": TINY_SIZE, "color": MUTED}
        places = (x, y) + (grid.positions - self._low) * self.pitch
        for col in _spaced(grid.cols, self.pitch):
            self.text(places[col, 0], y - 0.06, str(col), ha="center", **look)
        for row in _spaced(grid.rows, self.pitch * grid.row_spacing):
            middle = places[row * grid.cols, 1]
            self.text(x - 0.06, middle, str(row), ha="right", va="center_baseline", **look)
        if named:
            self.text(x + self.size[0] / 2, y - 0.19, "column", ha="center", **look)
            self.text(x - left, y + self.size[1] / 2, "row", rotation=90, va="center", **look)


def _spaced(count: int, pitch: float) -> range:
    """Every row or column number, or round ones if there is no room for all."""
    room = 0.12 + width_of(str(count - 1), SMALL_SIZE)
    steps = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
    return range(0, count, next(step for step in steps if step * pitch >= room))
