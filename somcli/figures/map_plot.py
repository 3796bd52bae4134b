"""A plot of one or more maps, with their cells, edge numbers, empty units and borders."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import AffineDeltaTransform

from somcli.figures import geometry
from somcli.figures.badges import add_badges
from somcli.figures.legends import (
    line_entry,
    marker_entry,
    superclass_entries,
    superclass_titles,
    text_entry,
)
from somcli.figures.palette import numbered_colors
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.style import (
    BLANK,
    INK,
    MUTED,
    POINTS_PER_INCH,
    TINY_SIZE,
    ColorScale,
    is_dark,
    tint,
    write,
)
from somcli.figures.text import width_of
from somcli.view import MapView

_MAX_SIDE = 12.0
"""The inches that a map may take, however many units it has. Several maps share that area."""
_MAX_COLORED_SUPERCLASSES = 12
_MIN_CELL_POINTS = 3
"""A cell smaller than this shows neither its shape nor a mark."""
_MAX_VECTOR_SHAPES = 20_000


def polygons(ax: Axes, outlines: Any, colors: Any) -> None:
    """Fill (polygons, corners, 2) outlines."""
    _add(ax, PolyCollection(outlines, closed=False, fc=colors, lw=0), len(outlines))


def segments(ax: Axes, paths: Any, colors: Any, width: float) -> None:
    """Draw (paths, points, 2) open lines."""
    _add(ax, LineCollection(paths, colors=colors, lw=width, capstyle="round"), len(paths))


def repeated(ax: Axes, outline: np.ndarray, places: np.ndarray, **look: Any) -> Collection:
    """Fill one outline at many places, which is far quicker than a polygon for each."""
    # With one of every property, Matplotlib would snap the shapes to whole pixels.
    look |= {"linewidths": 0, "antialiaseds": [True, True]}
    shapes = PathCollection([Path(outline)], offsets=places, offset_transform=ax.transData, **look)
    shapes.set_transform(AffineDeltaTransform(ax.transData))  # type: ignore[arg-type]
    return _add(ax, shapes, len(places))


def _add(ax: Axes, shapes: Collection, count: int) -> Collection:
    shapes.set(zorder=1, rasterized=count > _MAX_VECTOR_SHAPES, clip_on=False, in_layout=False)
    return ax.add_collection(shapes, autolim=False)


class MapPlot(Plot):
    """A plot of `count` maps of about `side` inches, with a unit's width kept within `cell`."""

    def __init__(
        self,
        view: MapView,
        request: Request,
        title: str,
        side: float = 4.2,
        cell: tuple[float, float] = (0.07, 0.8),
        count: int = 1,
    ) -> None:
        super().__init__(request, title, describe(view))
        self.view, self.grid = view, view.grid
        self.low, self.high = geometry.bounds(view.grid)
        span = self.high - self.low
        usual = side / max(math.sqrt(span.prod()), span.max() / 2)
        pitch = min(float(np.clip(usual, *cell)), _MAX_SIDE / math.sqrt(count) / span.max())
        # The panel of a thin map still has room for a heading and a colour bar.
        size = np.maximum(span * pitch, (1.6, 1.6 if count == 1 else 1))
        right, bottom = self.low + size / pitch
        for ax in self.subplots(count, size, keep_shape=True):
            ax.set(xlim=(self.low[0], right), ylim=(bottom, self.low[1]), aspect="equal")
            ax.set(frame_on=False, xticks=[], yticks=[])
            ax.grid(False)
        for ax in self.axes[1:]:
            ax.set_axis_off()
        self.pitch = pitch * self.panel_size[0] / size[0]
        """The inches from one unit to the next."""
        self.points = self.pitch * POINTS_PER_INCH
        self.superclasses = view.superclasses if view.has_regions and self.options.borders else None
        """The superclasses to outline, if any."""
        self.bordered = list(self.axes)
        self._marked_empty = False
        self._legend_colors: list[Any] = []
        self._number_edges(self.axes[0])
        across, down = span * pitch / size / 2  # The titles are centred on the map, not the panel.
        self.axes[0].xaxis.label.set_x(across)
        self.axes[0].yaxis.label.set_y(1 - down)

    def _number_edges(self, ax: Axes) -> None:
        """Number every row and column, or only round ones if there is no room for all."""
        grid = self.grid
        ax.xaxis.set_label_position("top")
        ax.tick_params(length=0, labelsize=TINY_SIZE, labeltop=True, labelbottom=False)
        for axis, title, places, pitch in (
            (ax.xaxis, "column", grid.positions[: grid.cols, 0], self.pitch),
            (ax.yaxis, "row", grid.positions[:: grid.cols, 1], self.pitch * grid.row_spacing),
        ):
            room = 0.14 + width_of(str(len(places) - 1), TINY_SIZE)
            steps = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
            step = next(step for step in steps if step * pitch >= room)
            axis.set_ticks(places[::step], list(map(str, range(0, len(places), step))))
            axis.set_label_text(title, size=TINY_SIZE, color=MUTED)

    def heading(self, ax: Axes, text: str) -> None:
        """Title a map. The columns' numbers go below it, so that the titles of maps align."""
        super().heading(ax, text)
        if not self.request.ax:
            ax.xaxis.set_label_position("bottom")
            ax.tick_params(labeltop=False, labelbottom=True)

    def paint(self, ax: Axes, values: Any, scale: ColorScale | None = None) -> Any:
        """Colour the cells by `values` on a scale, or else with the colours that they are."""
        if not scale:
            values = np.broadcast_to(to_rgba_array(values), (self.grid.n_units, 4))
        if self.points < _MIN_CELL_POINTS:
            extent = (self.low[0], self.high[0], self.high[1], self.low[1])
            pixels = values[geometry.bricks(self.grid)]
            return ax.imshow(pixels, colorizer=scale, extent=extent, interpolation="none")
        look = {"array": values, "colorizer": scale} if scale else {"facecolors": values}
        return repeated(ax, self.cell(), self.grid.positions, **look)

    def fill(
        self, ax: Axes, values: Any, scale: ColorScale | None = None, empty: Any = None
    ) -> Any:
        """Paint the cells and cross the `empty` ones: by default those without training rows."""
        cells = self.paint(ax, values, scale)
        empty = self.view.hits == 0 if empty is None else empty
        self.cross(ax, empty, scale.to_rgba(values) if scale else values)
        return cells

    def cell(self, share: float = 1) -> np.ndarray:
        """Return the outline of a cell of `share` of the usual size. Large cells leave a seam."""
        points = share * self.points
        seam = np.clip(points / 40, 0.3, 1.2) if points >= 10 else -0.4
        return geometry.corners(self.grid) * (points - seam) / self.points

    def cross(self, ax: Axes, empty: np.ndarray, colors: Any, offset: Any = 0) -> None:
        """Mark the `empty` units, in an ink that shows on their `colors`."""
        if empty.any() and self.points >= _MIN_CELL_POINTS:
            outline = geometry.cross(min(0.16, 2.6 / self.points))
            dark = np.broadcast_to(is_dark(colors), empty.shape)[empty]
            inks = to_rgba_array([INK, "white"], 0.7)[dark.astype(int)]
            repeated(ax, outline, self.grid.positions[empty] + offset, facecolors=inks)
            self._marked_empty = True

    def unit_colors(self, otherwise: str, strength: float = 1) -> np.ndarray:
        """Return (units, 4) the colours of their superclasses, if these are few enough to tell."""
        found = self.superclasses
        if not found or found.k > _MAX_COLORED_SUPERCLASSES:
            return to_rgba_array(otherwise).repeat(self.grid.n_units, axis=0)
        colors = tint(numbered_colors(found.numbers), strength)
        self._legend_colors = list(colors)
        return colors[found.labels - 1]

    def backdrop(self, ax: Axes, empty: np.ndarray | None = None) -> None:
        """Paint pale cells to draw in, tinted by superclass."""
        self.fill(ax, self.unit_colors(BLANK, 0.3), empty=empty)

    def write(self, ax: Axes, units: Any, texts: Sequence[str], size: float, inks: Any) -> None:
        """Write a text in the middle of each of `units`."""
        for (x, y), text, ink in zip(self.grid.positions[units], texts, inks, strict=True):
            write(ax, x, y, text, size, color=ink)

    def outline(self, labels: np.ndarray) -> float:
        """Draw the borders between `labels`, and return their width."""
        paths = geometry.borders(self.grid, labels)
        width = float(np.clip(self.points**0.5 / 3.3, 0.5, 1.8))
        for ax in self.bordered:
            segments(ax, paths, "white", width * 1.7 * self.request.text_scale)
            segments(ax, paths, INK, width * self.request.text_scale)
        return width

    def complete(self) -> None:
        entries = []
        if found := self.superclasses:
            entries.append(line_entry("Superclass border", INK, self.outline(found.labels)))
            if self._legend_colors:
                self.legend(
                    "Superclass",
                    superclass_entries(self.view, self.title_room, self._legend_colors),
                )
            elif any(found.names):
                add_badges(self.bordered[0], self.view, TINY_SIZE, self.points, in_corners=True)
                titles = zip(superclass_titles(self.view), found.names, strict=True)
                self.legend("Superclass", [text_entry(title) for title, name in titles if name])
        if self._marked_empty:
            entries.append(marker_entry("No rows", MUTED, "x", 5))
        self.legend("", entries)
        if self.grid.toroidal:
            self.notes.append("Opposite edges of the map are joined.")
        super().complete()


def highlight(text: Text, color: Any) -> None:
    text.set_bbox({"boxstyle": "square,pad=0.1", "facecolor": color, "linewidth": 0})
