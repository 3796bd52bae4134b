"""A page of one or more maps: cells, edge numbers, empty units and superclass borders."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.badges import add_badges
from somcli.figures.marks import Picture
from somcli.figures.page import Entry, Frame, Page, describe, line_entry, superclass_titles
from somcli.figures.palette import superclass_colors
from somcli.figures.panel import Axis, Panel
from somcli.figures.scale import Scale
from somcli.figures.style import BLANK, INK, MUTED, POINTS_PER_INCH, TINY_SIZE, is_dark, tint
from somcli.figures.text import width_of
from somcli.superclasses.result import Superclasses
from somcli.view import MapView

_MAX_SIDE = 12.0
"""Inches that a map may take, however many units it has. Several maps share that area."""
_MAX_COLORED_SUPERCLASSES = 12
_SHAPELESS_POINTS = 3
"""A cell smaller than this shows neither its shape nor a mark."""
_TINT = 0.3


class MapPage(Page):
    """For `count` maps, usually of `side` inches. `cell` is the least and most for one unit."""

    def __init__(
        self,
        view: MapView,
        frame: Frame,
        title: str,
        side: float = 4.2,
        cell: tuple[float, float] = (0.07, 0.8),
        count: int = 1,
    ) -> None:
        super().__init__(frame, title, describe(view))
        self.view, self.grid = view, view.grid
        self.low, self.high = geometry.bounds(view.grid)
        span = self.high - self.low
        usual = side / max(math.sqrt(span.prod()), span.max() / 2)
        pitch = min(float(np.clip(usual, *cell)), _MAX_SIDE / math.sqrt(count) / span.max())
        self._size = tuple(span * pitch)
        self.pitch = pitch * min(self.zoom)
        """Inches from one unit to the next."""
        self.points = self.pitch * POINTS_PER_INCH
        found = view.superclasses
        self.superclasses = found if found and found.k > 1 and self.options.borders else None
        """Those to outline."""
        self.bordered: list[Panel] = []
        self._marked_empty = False
        self._key_colors: list[Any] = []

    @property
    def few_superclasses(self) -> Superclasses | None:
        """The superclasses, if they are few enough to tell by colour alone."""
        found = self.superclasses
        return found if found and found.k <= _MAX_COLORED_SUPERCLASSES else None

    def map(self, heading: str = "", scale: Scale | None = None) -> Panel:
        """Only the first has its rows and columns numbered."""
        grid, (left, top), (right, bottom) = self.grid, self.low, self.high
        x, y = Axis("top", (left, right)), Axis("left", (bottom, top))
        if not self.panels:
            x = _numbered(x, "column", grid.positions[: grid.cols, 0], self.pitch)
            y = _numbered(y, "row", grid.positions[:: grid.cols, 1], self.pitch * grid.row_spacing)
        panel = self.panel(self._size, x, y, heading=heading, scale=scale, keeps_shape=True)
        self.bordered.append(panel)
        return panel

    def fill(self, panel: Panel, colors: Any, empty: np.ndarray | None = None) -> None:
        """Paint the cells and cross the `empty` ones: by default those without training rows."""
        colors = np.broadcast_to(to_rgba_array(colors), (self.grid.n_units, 4))
        self.paint(panel, colors)
        self.cross(panel, self.view.hits == 0 if empty is None else empty, colors)

    def paint(self, panel: Panel, colors: Any) -> None:
        if self.points < _SHAPELESS_POINTS:
            pixels = geometry.bricks(
                self.grid, np.rint(255 * to_rgba_array(colors)).astype(np.uint8)
            )
            panel.marks.append(Picture(pixels, (*panel.x.limits, *panel.y.limits)))
        else:
            panel.stamps(self.grid.positions, colors, self.cell())

    def cell(self, share: float = 1) -> np.ndarray:
        """The outline of a cell of `share` of the usual size. Large cells leave a white seam."""
        points = share * self.points
        seam = np.clip(points / 40, 0.3, 1.2) if points >= 10 else -0.4
        return geometry.corners(self.grid) * (points - seam) / self.points

    def cross(self, panel: Panel, empty: np.ndarray, colors: np.ndarray, offset: Any = 0) -> None:
        """Mark the `empty` units, in an ink that shows on their `colors`."""
        if empty.any() and self.points >= _SHAPELESS_POINTS:
            outline = geometry.cross(min(0.16, 2.6 / self.points))
            inks = to_rgba_array([INK, "white"], 0.7)[is_dark(colors[empty]).astype(int)]
            panel.stamps(self.grid.positions[empty] + offset, inks, outline)
            self._marked_empty = True

    def backdrop(self, panel: Panel, empty: np.ndarray | None = None) -> None:
        """Pale cells to draw in, tinted by superclass."""
        if found := self.few_superclasses:
            self.fill(panel, self.superclass_colors(_TINT)[found.labels - 1], empty)
        else:
            self.fill(panel, BLANK, empty)

    def superclass_colors(self, strength: float = 1) -> np.ndarray:
        """(k, 4). The key will explain them."""
        assert self.superclasses
        colors = tint(superclass_colors(self.superclasses.k), strength)
        self._key_colors = list(colors)
        return colors

    def write(self, panel: Panel, units: Any, texts: Sequence[str], size: float, inks: Any) -> None:
        """Text in the middle of units."""
        for (x, y), text, ink in zip(self.grid.positions[units], texts, inks, strict=True):
            panel.write(x, y, text, size, color=ink)

    def highlight(self, panel: Panel, colors: Any) -> None:
        """A box behind each text that the panel has."""
        sizes = [
            (width_of(text, size) / self.pitch + 0.02, 1.2 * size / self.points)
            for _, _, text, size, *_ in panel.labels
        ]
        middles = np.reshape([label[:2] for label in panel.labels], (-1, 1, 2))
        panel.shapes(middles + np.reshape(sizes, (-1, 1, 2)) * geometry.SQUARE, colors)

    def outline(self, labels: np.ndarray) -> Entry:
        """Draw the borders between `labels`."""
        paths = geometry.borders(self.grid, labels)
        width = float(np.clip(self.points**0.5 / 3.3, 0.5, 1.8))
        for panel in self.bordered:
            panel.lines(paths, "white", width * 1.7)
            panel.lines(paths, INK, width)
        return line_entry("Superclass border", INK, width)

    def finish(self) -> Self:
        entries = []
        if found := self.superclasses:
            entries.append(self.outline(found.labels))
            if self._key_colors:
                self.superclass_key(self.view, self._key_colors)
            elif any(found.names):
                add_badges(self.bordered[0], self.view, TINY_SIZE, in_corners=True)
                titles = zip(superclass_titles(self.view), found.names, strict=True)
                self.key("Superclass", [Entry(title, "none", "") for title, name in titles if name])
        if self._marked_empty:
            entries.append(Entry("No rows", MUTED, "x", 5))
        if entries:
            self.key("", entries)
        if self.grid.toroidal:
            self.notes.append("Opposite edges of the map are joined.")
        return self


def _numbered(axis: Axis, title: str, places: np.ndarray, pitch: float) -> Axis:
    """With every row's or column's number, or round ones if there is no room for all."""
    room = 0.14 + width_of(str(len(places) - 1), TINY_SIZE)
    steps = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
    step = next(step for step in steps if step * pitch >= room)
    names = list(map(str, range(0, len(places), step)))
    look: dict[str, Any] = {"size": TINY_SIZE, "title_size": TINY_SIZE, "title_color": MUTED}
    return Axis(axis.side, axis.limits, places[::step].tolist(), names, title, **look)
