"""The layout of every figure: a title, panels, keys to their right and notes below.

Parts have fixed sizes and the page grows around them, so nothing is squeezed or clipped, and
no layout engine has to draw the figure twice. Places are in inches from the panels' top left.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation

from somcli.figures.style import BODY_SIZE, FONT, MUTED, SMALL_SIZE
from somcli.figures.text import POINTS_PER_INCH, fitted, numbers, widest, width_of, wrapped

NAME_ROOM = 2.4

_MAX_KEY_ENTRIES = 100
_BAR_WIDTH = 0.13
_MARGIN = 0.2
_HEADER = 0.58
_GAP = 0.22
_LINE = 0.165
_MIN_WIDTH = 4.5
_MAX_SUBTITLE = 7.0
_TITLE_SIZE = 12.0
_KEY_ROWS = 25
_CHART_LEFT = 0.72
_CHART_BELOW = 0.5


def swatch(label: str, color: Any, marker: str = "s", size: float = 8, **look: Any) -> Line2D:
    """A legend entry that shows a marker."""
    look = {"linestyle": "none", "markeredgewidth": 0, **look}
    return Line2D([], [], label=label, color=color, marker=marker, markersize=size, **look)


def stroke(label: str, color: Any, **look: Any) -> Line2D:
    """A legend entry that shows a line."""
    return Line2D([], [], label=label, color=color, **look)


def class_swatches(names: Sequence[str], colors: Sequence[Any], marker: str = "s") -> list[Line2D]:
    room = NAME_ROOM if len(names) <= _KEY_ROWS else 0.6 * NAME_ROOM
    shown = zip(names[:_MAX_KEY_ENTRIES], colors, strict=False)
    entries = [swatch(fitted(name, room), color, marker) for name, color in shown]
    if len(names) > len(entries):
        entries.append(swatch(f"and {len(names) - len(entries):,} more", "none"))
    return entries


class Scale(ScalarMappable):
    """Colours for the range of some values, and the round numbers that mark their bar."""

    def __init__(self, values: Any, colors: str | Colormap, marks: int = 5) -> None:
        low, high = float(np.min(values)), float(np.max(values))
        if high - low > 1e-12 * max(abs(low), abs(high)):
            ticks = MaxNLocator(marks, steps=[1, 2, 5, 10], min_n_ticks=3).tick_values(low, high)
            slack = 0.005 * (high - low)  # Weights only approach ends such as 0 and 1.
            self.ticks = [tick for tick in ticks if low - slack <= tick <= high + slack]
            low, high = min([low, *self.ticks]), max([high, *self.ticks])
        else:
            self.ticks = [low]
            low, high = low - (abs(low) or 1), high + (abs(low) or 1)
        self.labels = numbers(self.ticks)
        self.width = _BAR_WIDTH + 0.1 + widest(self.labels)
        super().__init__(Normalize(low, high), colors)

    def colors(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.to_rgba(np.asarray(values, dtype=np.float64)))


class Page:
    """Add the panels, then their keys, then call `finish`."""

    def __init__(self, title: str, subtitle: str) -> None:
        self.figure = Figure(figsize=(1, 1))
        self.notes: list[str] = []
        self.right = self.bottom = 0.0
        self._title, self._subtitle = title, subtitle
        self.boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._key_corner: tuple[float, float] | None = None
        self._inches = (
            Affine2D().translate(_MARGIN, _MARGIN + _HEADER).scale(1, -1)
            + self.figure.dpi_scale_trans
            + ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        )

    def reserve(self, right: float, bottom: float) -> None:
        self.right, self.bottom = max(self.right, right), max(self.bottom, bottom)

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        axes.set_title("", y=1)  # Else every draw measures the ticks to place an empty title.
        self.boxes[axes] = (x, y, width, height)
        self.reserve(x + width, y + height)
        return axes

    def text(self, x: float, y: float, text: str, size: float = BODY_SIZE, **look: Any) -> None:
        self.figure.text(x, y, text, size=size, transform=self._inches, **look)

    def chart(
        self,
        xlabel: str,
        ylabel: str,
        size: tuple[float, float],
        place: tuple[int, int] = (0, 0),
        heading: str = "",
    ) -> Axes:
        """Ordinary x and y axes, at a (row, column) among charts of the same size."""
        width, height = size
        above = 0.36 if heading else 0.16
        x = _CHART_LEFT + place[1] * (width + _CHART_LEFT + _GAP)
        y = above + place[0] * (height + above + _CHART_BELOW)
        axes = self.axes(x, y, width, height)
        self.reserve(x + width + 0.1, y + height + _CHART_BELOW - 0.05)
        if heading:
            self.text(x, y - 0.2, fitted(heading, width, BODY_SIZE))
        # Labels at fixed places line up, and spare Matplotlib a measurement of every tick.
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.xaxis.set_label_coords(0.5, -0.28 / height)
        axes.yaxis.set_label_coords(-0.58 / width, 0.5)
        axes.locator_params(nbins=round(3 + min(size)), steps=[1, 2, 5, 10])
        axes.grid(axis="y")
        return axes

    def bar(self, scale: Scale, x: float, y: float, height: float) -> Colorbar:
        axes = self.axes(x, y, _BAR_WIDTH, height)
        bar = Colorbar(axes, scale, ticks=scale.ticks)
        bar.set_ticklabels(scale.labels)
        axes.spines["outline"].set_visible(False)
        axes.tick_params(length=2)
        self.reserve(x + scale.width, y + height + 0.06)
        return bar

    def colorbar(self, heading: str, scale: Scale, indent: float = 0) -> Colorbar:
        """A colour bar among the keys."""
        x, y = self._next_key()
        lines = heading.split("\n")
        height = float(np.clip(self.bottom * 0.45, 1.2, 3))
        self.text(x, y, heading, va="top", linespacing=1.3)
        y += _LINE * len(lines) + 0.1
        self._key_ends(x + widest(lines, BODY_SIZE), y + height)
        return self.bar(scale, x + indent, y, height)

    def legend(self, heading: str | None, entries: Sequence[Line2D]) -> None:
        """Placed by hand, as Matplotlib's legend cannot give each marker the room that it needs."""
        x, top = self._next_key()
        if heading:
            self.text(x, top, heading, va="top")
            self.reserve(x + width_of(heading, BODY_SIZE), top)
            top += _LINE
        sizes = [entry.get_markersize() / POINTS_PER_INCH for entry in entries]
        room = max(0.17, *sizes)
        per_column = math.ceil(len(entries) / math.ceil(len(entries) / _KEY_ROWS))
        bottom = top
        for first in range(0, len(entries), per_column):
            column, y = entries[first : first + per_column], top
            for entry, size in zip(column, sizes[first:], strict=False):
                height = max(_LINE, size + 0.05)
                entry.set_data([x, x + room / 2, x + room], [y + height / 2] * 3)
                entry.set(markevery=[1], transform=self._inches)
                self.figure.add_artist(entry)
                label = str(entry.get_label())
                self.text(x + room + 0.07, y + height / 2, label, SMALL_SIZE, va="center_baseline")
                y += height
            x += room + 0.2 + widest(str(entry.get_label()) for entry in column)
            bottom = max(bottom, y)
        self._key_ends(x - 0.1, bottom)

    def superclass_legend(self, colors: Sequence[Any], details: Sequence[str] = ()) -> None:
        names = [str(number) for number in range(1, len(colors) + 1)]
        if details:
            names = [f"{name}: {detail}" for name, detail in zip(names, details, strict=True)]
        self.legend("Superclass", class_swatches(names, colors))

    def finish(self) -> Figure:
        title_width = 1.15 * width_of(self._title, _TITLE_SIZE)  # Bold is wider.
        subtitle = fitted(self._subtitle, max(self.right, _MAX_SUBTITLE), BODY_SIZE)
        room = max(self.right, _MIN_WIDTH, title_width, width_of(subtitle, BODY_SIZE))
        self.text(0, 0.14 - _HEADER, self._title, _TITLE_SIZE, weight="bold", family=FONT)
        self.text(0, 0.36 - _HEADER, subtitle, color=MUTED)
        bottom = self.bottom + 0.1 * bool(self.notes)
        for line in wrapped(" ".join(self.notes), min(room, 9)):
            bottom += 1.35 * SMALL_SIZE / POINTS_PER_INCH
            self.text(0, bottom, line, SMALL_SIZE, color=MUTED)
        self.figure.set_size_inches(room + 2 * _MARGIN, bottom + _HEADER + 2 * _MARGIN)
        to_fractions = self._inches - self.figure.transFigure
        for axes, (x, y, width, height) in self.boxes.items():
            low, high = to_fractions.transform([(x, y + height), (x + width, y)])
            axes.set_position((*low, *(high - low)))
        return self.figure

    def _next_key(self) -> tuple[float, float]:
        self._key_corner = self._key_corner or (self.right + _GAP, 0.16)
        return self._key_corner

    def _key_ends(self, right: float, bottom: float) -> None:
        self._key_corner = (self._next_key()[0], bottom + _LINE)
        self.reserve(right, bottom)
