"""A Matplotlib figure with a title, panels, colour bars, a legend and a caption.

A kind makes a `Plot`, asks it for axes, draws on them and returns it. The plot chooses a size for
the figure, and Matplotlib's constrained layout places the parts. Lengths are in inches.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from somcli.errors import InputError
from somcli.figures.legends import LEGEND_ROWS, text_entry
from somcli.figures.options import Options
from somcli.figures.style import (
    BODY_SIZE,
    GRID,
    MUTED,
    SMALL_SIZE,
    TITLE_SIZE,
    house_style,
    use_round_ticks,
)
from somcli.figures.text import fitted, make_plain, width_of, wrapped
from somcli.view import MapView

ROWS_OF = {"train": "training rows", "validation": "validation rows", "test": "test rows"}

_MAX_PIXELS = 100_000_000
_MARGIN = 0.13
_PAD = 0.07
_BAR_WIDTH = 0.13
_MIN_WIDTH = 4.5
_MAX_TEXT_WIDTH = 8.0
_BOLD_TITLE_SIZE = 1.15 * TITLE_SIZE  # Bold letters are as wide as plain ones of this size.


class TooManyPanelsError(Exception):
    """A kind needs `args[0]` panels, but was given the user's one axes."""


@dataclass(frozen=True)
class Request:
    """How and where a kind is to draw."""

    options: Options
    ax: Axes | None = None
    """The user's axes, in place of a new figure."""
    zoom: tuple[float, float] = (1, 1)
    """The panels' width and height relative to the text, as multiples of the usual."""
    text_scale: float = 1
    """Text shrinks by this factor when `options.size` is too small to hold it."""


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Show in a notebook, which a plain figure does only once pyplot has been used."""
        with house_style():
            self.savefig(buffer := BytesIO(), format="png")
        return buffer.getvalue()


def describe(view: MapView) -> str:
    """Return the usual subtitle: the run's name and the shape of its map."""
    grid = view.grid
    shape = f"{grid.rows} × {grid.cols} {grid.topology} {'torus' if grid.toroidal else 'map'}"
    return f"{fitted(view.name, 2.2, BODY_SIZE)} · {shape}{' · weighted rows' * view.weighted}"


def weight_units(view: MapView) -> str:
    return "original units" if view.scale == "none" else "scaled units"


class Plot:
    def __init__(self, request: Request, title: str, subtitle: str) -> None:
        self.request, self.options = request, request.options
        self.title = title if self.options.title is None else self.options.title
        self.subtitle = subtitle
        self.notes: list[str] = []
        """The sentences of the caption: how to read the figure, and what it leaves out."""
        self.advice: list[str] = []
        """Hints for the terminal."""
        self.least_zoom = 0.55
        """Panels smaller than this share of their usual size would not hold their text."""
        self.title_room = 1.2 if request.ax else 4.0
        """A superclass's title may be this wide in the legend."""
        self._entries: list[Line2D] = []
        self._legend_title = ""
        self._legend: Legend | None = None
        self._bars_width = 0.0
        self._users_texts = set(request.ax.texts) if request.ax else set()

    def subplots(
        self, count: int, size: Any, across: int | None = None, *, keep_shape: bool = False
    ) -> list[Axes]:
        """Return `count` axes, `across` in a row. Their usual `size` is zoomed to `panel_size`."""
        across = min(across or self._suitable_across(count, size), count)
        self._grid = np.array([across, -(-count // across)])
        zoom = np.array(self.request.zoom)
        if ax := self.request.ax:
            if count > 1:
                raise TooManyPanelsError(count)
            figure = ax.get_figure(root=True)
            assert figure
            self.figure, self.axes = figure, [ax]
            zoom = self._inches(ax.bbox) * (0.75, 0.9) / size  # This leaves room for a legend.
        else:
            self._layout = ConstrainedLayoutEngine(wspace=0, hspace=0, compress=keep_shape)
            inches = tuple(np.minimum(self._grid * size * zoom, self.options.size or np.inf))
            # Measuring a text allocates every pixel, so check their number first.
            _check_pixels(self.options.size or inches, self.options.dpi)
            self.figure = _NotebookFigure(inches, dpi=self.options.dpi, layout=self._layout)
            FigureCanvasAgg(self.figure)
            slots = self.figure.add_gridspec(*self._grid[::-1])
            self.axes = [self.figure.add_subplot(slots[place]) for place in range(count)]
        self.panel_size = np.multiply(size, zoom.min() if keep_shape else zoom)
        return self.axes

    def charts(
        self, count: int, size: Any, across: int | None = None, *, keep_shape: bool = False
    ) -> list[Axes]:
        """Return `subplots` with round numbers on both axes, and with faint level lines."""
        for ax in self.subplots(count, size, across, keep_shape=keep_shape):
            use_round_ticks(ax.xaxis)
            use_round_ticks(ax.yaxis)
            if keep_shape:
                ax.set_aspect("equal")
            else:
                ax.grid(axis="y", color=GRID)
        return self.axes

    def _suitable_across(self, count: int, size: Any) -> int:
        """Return the number of panels in a row that best fills the figure's shape."""
        width, height = self.options.size or (1.8, 1)

        def excess(across: int) -> float:
            wide, tall = across * (size[0] + 0.6), math.ceil(count / across) * (size[1] + 0.35)
            return float(max((wide + 0.7) / width, (tall + 1) / height))

        return min(range(1, count + 1), key=excess)

    def heading(self, ax: Axes, text: str) -> None:
        """Title one panel."""
        ax.set_title(fitted(text, self.panel_size[0] + 0.05, BODY_SIZE), loc="left", y=1)

    def colorbar(self, artist: Any, label: str = "", axes: Sequence[Axes] = ()) -> None:
        """Show the `ColorScale` of an artist beside `axes`, which are by default all the panels."""
        axes, scale = list(axes or self.axes), artist.colorizer
        across = min(len(axes), self._grid[0])
        width, height = self.panel_size * (across, -(-len(axes) // across))
        length = min(height, 3)
        shape = {"shrink": length / height, "aspect": length / _BAR_WIDTH, "pad": 0.04 / width}
        beside = axes if len(axes) > 1 else axes[0]  # Only one axes keeps its place in a grid.
        bar = axes[0].figure.colorbar(artist, ax=beside, extend=scale.extend, label=label, **shape)
        bar.outline.set_visible(False)
        use_round_ticks(bar.long_axis, 5 if length > 2 else 4)
        if scale.only_value is not None:
            bar.set_ticks([scale.only_value])
        width = self._inches(bar.ax.get_tightbbox())[0] + 2 * _PAD
        self._bars_width = max(self._bars_width, width * self._grid[0] / across)
        clipped = "Where a bar ends in a point, some values lie beyond it."
        if scale.extend != "neither" and clipped not in self.notes:
            self.notes.append(clipped)

    def legend(self, heading: str, entries: Sequence[Line2D]) -> None:
        """Add a section to the figure's one legend."""
        if not self._entries:
            self._legend_title = heading
        elif entries:
            self._entries += [text_entry(""), *[text_entry(heading)] * bool(heading)]
        self._entries += entries

    def complete(self) -> None:
        """Make the legend and settle the fonts, once the kind has drawn everything."""
        ax, scale = self.request.ax, self.request.text_scale
        if ax and not self.options.bare:
            own = ax.get_title("left") if self.options.title is None else ""
            ax.set_title("", loc="left")
            ax.set_title(own or fitted(self.title, _MAX_TEXT_WIDTH))
        drawn: list[Any] = [self.figure]
        if ax:
            bars = [each.colorbar for each in (*ax.collections, *ax.images)]
            drawn = [ax, *(bar.ax for bar in bars if bar)]
        for text in {text for part in drawn for text in part.findobj(Text)} - self._users_texts:
            make_plain(text, scale)
        if self._entries:
            self._legend = self._make_legend()
            for text in self._legend.findobj(Text):
                make_plain(text)
        if ax and self._legend and not self.figure.get_layout_engine():
            # Nothing else would keep the legend off the user's next axes.
            left, bottom, width, height = ax.get_position(original=True).bounds
            room = self._legend_room() / self._inches(ax.figure.bbox)
            wide, tall = np.minimum(room, (width / 2, height / 2))
            ax.set_position((left, bottom + tall, width - wide, height - tall))
            ax.set_in_layout(True)

    @property
    def _legend_is_below(self) -> bool:
        return bool(self._bars_width and (self.request.ax or len(self._entries) <= 2))

    def _make_legend(self) -> Legend:
        below, size = self._legend_is_below, SMALL_SIZE * self.request.text_scale
        look: dict[str, Any] = {
            "handles": self._entries,
            "labels": [entry.get_label() for entry in self._entries],
            "title": self._legend_title,
            "ncols": 2 if below else -(-len(self._entries) // LEGEND_ROWS),
            "fontsize": size,
            "title_fontsize": size * BODY_SIZE / SMALL_SIZE,
            "markerscale": self.request.text_scale,
            "alignment": "left",
        }
        if ax := self.request.ax:
            return ax.legend(loc="upper left", bbox_to_anchor=(0, 0) if below else (1, 1), **look)
        return self.figure.legend(loc="lower left" if below else "upper right", **look)

    def _inches(self, box: Any) -> np.ndarray:
        return np.divide(box.size, self.figure.dpi)

    def _legend_size(self) -> np.ndarray:
        if not self._legend:
            return np.zeros(2)
        return self._inches(self._legend.get_window_extent()) + 2 * _PAD * self.request.text_scale

    def _legend_room(self) -> np.ndarray:
        """Return the width or the height that the legend takes from the panels."""
        return self._legend_size() * ((0, 1) if self._legend_is_below else (1, 0))

    def _room_around_panels(self) -> np.ndarray:
        """Estimate the width and height of all but the panels, title and caption."""
        labels = [
            self._inches(ax.get_tightbbox(for_layout_only=True)) - self._inches(ax.bbox)
            for ax in dict.fromkeys([self.axes[0], self.axes[-1]])
        ]
        # Labels that only one end of the grid has are counted once.
        inches = np.max(labels, axis=0) + (self._grid - 1) * np.min(labels, axis=0)
        padding = 2 * _PAD * self._grid + (self._bars_width + 2 * _MARGIN, 2 * _MARGIN)
        return inches + padding + self._legend_room()

    def _words(self, width: float) -> tuple[list[list[str]], np.ndarray]:
        """Return the lines of the title, subtitle and caption, and the height of each part."""
        if self.options.bare:
            return [[], [], []], np.zeros(3)
        room = width - 2 * _MARGIN
        lines = [
            wrapped(self.title, room, _BOLD_TITLE_SIZE),
            wrapped(self.subtitle, room, BODY_SIZE),
            wrapped(" ".join(self.notes), min(room, _MAX_TEXT_WIDTH)),
        ]
        counts = np.array(list(map(len, lines)))
        return lines, counts * (0.22, 0.17, 0.14) + (counts > 0) * (0, 0.1, 0.08)

    def _usual_size(self) -> tuple[float, float]:
        width, height = self._grid * self.panel_size + self._room_around_panels()
        if not self.options.bare:
            header = max(width_of(self.title, _BOLD_TITLE_SIZE), width_of(self.subtitle, BODY_SIZE))
            width = max(width, np.clip(header, _MIN_WIDTH, _MAX_TEXT_WIDTH) + 2.1 * _MARGIN)
        height = max(height, self._legend_size()[1] + 2 * _MARGIN)
        return width, height + self._words(width)[1].sum()

    def request_for(self, size: tuple[float, float]) -> Request:
        """Return the request that draws this plot again so that it fills a figure of `size`."""
        around, legend = self._room_around_panels(), self._legend_size() + 2 * _MARGIN
        names = [(width_of(ax.get_xlabel()), width_of(ax.get_ylabel())) for ax in self.axes]
        least = np.maximum(self.least_zoom, np.max(names, axis=0) / self.panel_size)
        for scale in 0.95 ** np.arange(100):
            room = np.divide(size, scale)
            room[1] -= self._words(room[0])[1].sum()
            zoom = (room - around) / (self._grid * self.panel_size)
            if (zoom >= least).all() and (room >= legend).all():
                break
        return replace(self.request, zoom=tuple(zoom), text_scale=scale)

    def lay_out(self) -> Figure:
        """Size the figure, write its title and caption, and leave the rest to Matplotlib."""
        figure, scale = self.figure, self.request.text_scale
        width, height = self.options.size or self._usual_size()
        _check_pixels((width, height), figure.dpi)
        figure.set_size_inches(width, height)
        (title, subtitle, caption), heights = self._words(width / scale)
        margin, (first, second, last) = scale * _MARGIN, scale * heights
        parts: list[tuple[Any, list[str], int, float, dict[str, Any]]] = [
            (figure.suptitle, title, 1, -margin, {"size": TITLE_SIZE, "weight": "bold"}),
            (figure.text, subtitle, 1, -margin - first, {"size": BODY_SIZE, "color": MUTED}),
            (
                figure.text,
                caption,
                0,
                margin + last - 0.1 * scale,
                {"size": SMALL_SIZE, "color": MUTED},
            ),
        ]
        for write, lines, edge, offset, look in parts:
            if lines:
                moved = figure.transFigure + ScaledTranslation(
                    margin, offset, figure.dpi_scale_trans
                )
                place = {"x": 0, "y": edge, "transform": moved, "ha": "left", "va": "top"}
                words = {"t" if write == figure.suptitle else "s": "\n".join(lines)}
                make_plain(write(**words, **place, **look), scale)

        size = np.array([width, height])
        corner = np.array([margin, margin + last]) / size
        extent = 1 - np.array([2 * margin, 2 * margin + first + second + last]) / size
        if self._legend:
            # A legend that Matplotlib places outside the panels would cover the title or caption.
            self._legend.set_bbox_to_anchor((*corner, *extent))
            room = self._legend_room() / size
            corner, extent = corner + room * (0, 1), extent - room
        self._layout.set(rect=(*corner, *extent), w_pad=scale * _PAD, h_pad=scale * _PAD)
        return figure


def _check_pixels(inches: Any, dpi: float) -> None:
    width, height = (round(side * dpi) for side in inches)
    if width * height > _MAX_PIXELS:
        raise InputError(
            f"the figure would have {width:,} × {height:,} pixels, over the limit of "
            f"{_MAX_PIXELS:,}; choose a lower dpi or a smaller size"
        )
