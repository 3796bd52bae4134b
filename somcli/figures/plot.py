"""A Matplotlib figure with a title, panels, colour bars, a legend and a caption, and its file.

A kind asks its `Plot` for axes, draws on them, and adds legend entries and notes. The plot then
chooses a size, and Matplotlib's constrained layout places the parts. Lengths are in inches.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from io import BytesIO
from typing import Any, TypeVar

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

from somcli.errors import InputError
from somcli.figures.options import Options
from somcli.figures.style import GRID, MUTED, house_style, use_round_ticks
from somcli.figures.text import BODY_SIZE, SMALL_SIZE, fitted, make_plain, width_of, wrapped

Item = TypeVar("Item")
LEGEND_ROWS = 27

_MAX_ENTRIES = 100
_MAX_PIXELS = 100_000_000
_MARGIN = 0.13
_PAD = 0.07
_BAR_WIDTH = 0.13
_MIN_WIDTH = 4.5
_MAX_TEXT_WIDTH = 8.0
_TITLE_SIZE = 12.0
_BOLD_TITLE_SIZE = 1.15 * _TITLE_SIZE  # Bold letters are as wide as plain ones of this size.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_type": zlib.Z_RLE}},
    "svg": {"metadata": {"Creator": None, "Date": None}},
    "pdf": {"metadata": {"Creator": None, "Producer": None, "CreationDate": None}},
}


def marker_entry(label: str, color: Any, marker: str = "s", size: float = 8, **look: Any) -> Line2D:
    return Line2D([], [], label=label, color=color, marker=marker, ms=size, ls="none", **look)


def line_entry(label: str, color: Any, width: float) -> Line2D:
    return Line2D([], [], label=label, color=color, linewidth=width, solid_capstyle="butt")


def text_entry(label: str) -> Line2D:
    return marker_entry(label or " ", "none", "")


class _Figure(Figure):
    def draw(self, renderer: Any) -> None:
        with rc_context({"text.hinting": "no_hinting"}):  # Hinting would widen the wrapped lines.
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        """Show in a notebook, which a plain figure does only once pyplot has been used."""
        with house_style():
            self.savefig(buffer := BytesIO(), format="png")
        return buffer.getvalue()


class _Layout(ConstrainedLayoutEngine):
    """Matplotlib measures an axes up to six times, as its ticks may change with its size.

    Ours do not, so this measures each once, which saves a tenth of the time of a figure.
    """

    def execute(self, fig: Figure) -> Any:
        for ax in fig.axes:
            vars(ax)["get_tightbbox"] = partial(_box_around, ax, _overhang(ax))
        try:
            return super().execute(fig)
        finally:
            for ax in fig.axes:
                del vars(ax)["get_tightbbox"]


def _overhang(ax: Axes, renderer: RendererAgg | None = None) -> np.ndarray:
    """Return the pixels from the corners of an axes to those of the box that holds its labels."""
    box = ax.get_tightbbox(renderer, for_layout_only=True) or ax.bbox
    return box.get_points() - ax.bbox.get_points()


def _box_around(ax: Axes, overhang: np.ndarray, renderer: Any, **_: Any) -> Bbox:
    locator: Any = ax.get_axes_locator()
    ax.apply_aspect(locator and locator(ax, renderer))
    return Bbox(ax.bbox.get_points() + overhang)


class Plot:
    """A plot draws in the user's `ax`, or else in a new figure.

    `zoom` stretches the panels' usual width and height, and `text_scale` shrinks everything,
    so that the figure has the size in `options`.
    """

    def __init__(
        self,
        options: Options,
        subtitle: str,
        ax: Axes | None = None,
        zoom: Any = (1, 1),
        text_scale: float = 1,
    ) -> None:
        if ax and (options.size or "dpi" in options.stored):
            raise InputError("size= and dpi= cannot apply with ax=; set them on its figure")
        self.options, self.users_axes, self.text_scale = options, ax, text_scale
        self.title, self.subtitle = "", subtitle
        self.notes: list[str] = []
        """The caption starts with these sentences, which say how to read the figure."""
        self.omissions: list[str] = []
        """It ends with these, which say what the figure leaves out."""
        self.advice = ""
        """This is a hint for the terminal."""
        self.least_zoom = 0.55
        """Panels smaller than this share of their usual size would not hold their text."""
        self.last_steps: list[Callable[[], None]] = []
        """These run once the kind has drawn everything."""
        self._zoom = np.array(zoom)
        self._sections: dict[str, list[Line2D]] = {}
        self._bars: list[Axes] = []
        self._bars_width = 0.0
        self._users_texts = set(ax.texts) if ax else set()

    def subplots(
        self, count: int, size: Any, across: int | None = None, *, keep_shape: bool = False
    ) -> list[Axes]:
        """Return `count` axes, `across` in a row. Their usual `size` is zoomed to `panel_size`.

        They have round ticks, and either one scale for x and y, or else faint level lines.
        """
        width, height = np.divide(self.options.size or (1.8, 1), np.add(size, (0.6, 0.35)))
        down = max(1, round((count * height / width) ** 0.5))  # This best fills the figure's shape.
        across = min(across or -(-count // down), count)
        self._grid, zoom = np.array([across, -(-count // across)]), self._zoom
        if ax := self.users_axes:
            if count > 1:
                raise InputError(
                    f"the figure has {count} panels here, but ax= holds one; choose one with "
                    "features= or groups= if it takes them, or else leave ax= out"
                )
            self.figure, self.axes = ax.figure.figure, [ax]
            zoom = self._inches(ax.bbox) * (0.75, 0.9) / size  # This leaves room for a legend.
        else:
            self._layout = _Layout(wspace=0, hspace=0, compress=keep_shape)
            self.figure = _Figure(
                tuple(self._grid * size), dpi=self.options.dpi, layout=self._layout
            )
            FigureCanvasAgg(self.figure)
            slots = self.figure.add_gridspec(*self._grid[::-1])
            self.axes = [self.figure.add_subplot(slots[place]) for place in range(count)]
        # The figure's own renderer would allocate every pixel, only to measure a text.
        self._ruler = RendererAgg(1, 1, self.figure.dpi)
        self.panel_size = np.multiply(size, zoom.min() if keep_shape else zoom)
        for ax in self.axes:
            ax.spines[:].set_in_layout(False)  # Measuring one would work out every tick.
            use_round_ticks(ax.xaxis)
            use_round_ticks(ax.yaxis)
            if keep_shape:
                ax.set_aspect("equal")
            else:
                ax.grid(axis="y", color=GRID)
        return self.axes

    def first(self, items: list[Item], most: int, nouns: str) -> list[Item]:
        """Return the first `most` items, and say so in the caption if there are more."""
        if len(items) > most:
            self.omissions.append(f"Shown: the first {most} of {len(items):,} {nouns}.")
        return items[:most]

    def highest(self, scores: np.ndarray, most: int, which: str) -> np.ndarray:
        """Return the places of the `most` highest scores, in their own order, and say the same."""
        if len(scores) > most:
            self.omissions.append(f"Shown: the {most} of {len(scores):,} {which}.")
        return np.sort(np.argsort(-scores, kind="stable")[:most])

    def heading(self, ax: Axes, text: str) -> None:
        """Title one panel."""
        ax.set_title(fitted(text, self.panel_size[0] + 0.05, BODY_SIZE), loc="left", y=1)

    def colorbar(self, artist: Any, label: str = "", axes: Sequence[Axes] = ()) -> None:
        """Show the `ColorScale` of an artist beside `axes`, which are by default all the panels."""
        axes, scale = list(axes or self.axes), artist.colorizer
        across = min(len(axes), self._grid[0])
        width, height = self.panel_size * (across, -(-len(axes) // across))
        length = min(height, 3)
        shape = {"shrink": length / height, "aspect": length / _BAR_WIDTH, "pad": _PAD / width}
        beside = axes if len(axes) > 1 else axes[0]  # Only one axes keeps its place in a grid.
        bar = axes[0].figure.colorbar(artist, ax=beside, extend=scale.extend, label=label, **shape)
        bar.outline.set_visible(False)
        bar.ax.xaxis.set_visible(False)  # It is empty, but would be measured and drawn.
        use_round_ticks(bar.long_axis, 5 if length > 2 else 4)
        if scale.only_value is not None:
            bar.set_ticks([scale.only_value])
        self._bars.append(bar.ax)
        width = _BAR_WIDTH + 3.5 * _PAD + scale.numbers_width + 0.18 * len(label.splitlines())
        self._bars_width = max(self._bars_width, width * self._grid[0] / across)
        if scale.extend != "neither":
            self.omissions.append("Where a bar ends in a point, some values lie beyond it.")

    def legend(self, heading: str, entries: Iterable[Line2D]) -> None:
        """Add to a section of the figure's one legend. The section with no heading comes last."""
        listed = list(entries)
        if len(listed) > _MAX_ENTRIES:
            listed[_MAX_ENTRIES:] = [text_entry(f"and {len(listed) - _MAX_ENTRIES:,} more")]
        if listed:
            self._sections.setdefault(heading, []).extend(listed)

    def finish(self) -> Figure:
        """Add the legend, title and caption, and settle the fonts and the size."""
        for step in self.last_steps:
            step()
        ax, title = self.users_axes, self.options.title
        if ax and not self.options.bare:
            own = ax.get_title("left") or self.title
            ax.set_title("", loc="left")
            ax.set_title(fitted(own if title is None else title, _MAX_TEXT_WIDTH))
        self.title = self.title if title is None else title
        for part in (*self.axes, *self._bars):
            for text in set(part.findobj(Text)) - self._users_texts:
                make_plain(text, self.text_scale)
        self._add_legend()
        if not ax:
            self._lay_out()
        elif self._sections and not self.figure.get_layout_engine():
            # Nothing else would keep the legend off the user's next axes.
            left, bottom, width, height = ax.get_position(original=True).bounds
            room = self._legend_room / self._inches(ax.figure.bbox)
            wide, tall = np.minimum(room, (width / 2, height / 2))
            ax.set_position((left, bottom + tall, width - wide, height - tall))
            ax.set_in_layout(True)
        return self.figure

    def _add_legend(self) -> None:
        """Make the legend, and note its size and the room that it takes from the panels."""
        self._legend_size = self._legend_room = np.zeros(2)
        if not self._sections:
            return
        title, *others = sorted(self._sections, key=lambda heading: not heading)
        entries = self._sections[title]
        for heading in others:
            entries += [text_entry(""), *[text_entry(heading)] * bool(heading)]
            entries += self._sections[heading]
        ax, scale = self.users_axes, self.text_scale
        below = self._bars and (ax or len(entries) <= 2)
        look: dict[str, Any] = {
            "handles": entries,
            "labels": [entry.get_label() for entry in entries],
            "title": title,
            "ncols": 2 if below else -(-len(entries) // LEGEND_ROWS),
            "fontsize": scale * SMALL_SIZE,
            "title_fontsize": scale * BODY_SIZE,
            "markerscale": scale,
        }
        if ax:
            legend = ax.legend(loc="upper left", bbox_to_anchor=(0, 0) if below else (1, 1), **look)
        else:
            legend = self.figure.legend(loc="lower left" if below else "upper right", **look)
        legend.set_alignment("left")
        for text in (legend.get_title(), *legend.get_texts()):
            make_plain(text)
        self._legend_size = self._inches(legend.get_window_extent(self._ruler)) + 2 * _PAD * scale
        self._legend_room = self._legend_size * ((0, 1) if below else (1, 0))

    def _lay_out(self) -> None:
        """Size the figure, write its title and caption, and leave the rest to Matplotlib."""
        figure, scale = self.figure, self.text_scale
        size = np.array(self.options.size or self._usual_size())
        across, down = pixels = np.rint(size * figure.dpi)
        if across * down > _MAX_PIXELS:
            raise InputError(
                f"the figure would have {across:,.0f} × {down:,.0f} pixels, over the limit of "
                f"{_MAX_PIXELS:,}; choose a lower dpi or a smaller size"
            )
        # In floats 4.1 × 110 is under 451, and Matplotlib before 3.11.1 rounds it down.
        figure.set_size_inches(*size + 1e-12 * (size * figure.dpi < pixels))
        (title, subtitle, caption), heights = self._words(size[0] / scale)
        margin, (first, second, last) = scale * _MARGIN, scale * heights

        def hung(edge: int, rise: float) -> dict[str, Any]:
            """Place a text's top left corner `rise` above the bottom (0) or top (1) edge."""
            moved = figure.transFigure + ScaledTranslation(margin, rise, figure.dpi_scale_trans)
            return {"x": 0, "y": edge, "transform": moved, "ha": "left", "va": "top"}

        figure.suptitle(title, size=_TITLE_SIZE, weight="bold", **hung(1, -margin))
        figure.text(s=subtitle, size=BODY_SIZE, color=MUTED, **hung(1, -margin - first))
        figure.text(s=caption, size=SMALL_SIZE, color=MUTED, **hung(0, margin + last - 0.1 * scale))
        for text in figure.texts:
            make_plain(text, scale)

        corner = np.array([margin, margin + last]) / size
        extent = 1 - np.array([2 * margin, 2 * margin + first + second + last]) / size
        for legend in figure.legends:
            # A legend that Matplotlib places outside the panels would cover the title or caption.
            legend.set_bbox_to_anchor((*corner, *extent))
        room = self._legend_room / size
        rect = (*(corner + room * (0, 1)), *(extent - room))
        self._layout.set(rect=rect, w_pad=scale * _PAD, h_pad=scale * _PAD)

    def _words(self, width: float) -> tuple[list[str], np.ndarray]:
        """Return the title, subtitle and caption broken into lines, and the height of each."""
        if self.options.bare:
            return ["", "", ""], np.zeros(3)
        room, caption = width - 2 * _MARGIN, " ".join(dict.fromkeys(self.notes + self.omissions))
        parts = [
            wrapped(self.title, room, _BOLD_TITLE_SIZE),
            wrapped(self.subtitle, room, BODY_SIZE),
            wrapped(caption, min(room, _MAX_TEXT_WIDTH)),
        ]
        counts = np.array([len(part.splitlines()) for part in parts])
        return parts, counts * (0.22, 0.17, 0.14) + (counts > 0) * (0, 0.1, 0.08)

    def _room_around_panels(self) -> np.ndarray:
        """Estimate the width and height of all but the panels, title and caption."""
        ends = dict.fromkeys([self.axes[0], self.axes[-1]])
        labels = [np.ptp(_overhang(ax, self._ruler), axis=0) / self.figure.dpi for ax in ends]
        # Labels that only one end of the grid has are counted once.
        inches = np.max(labels, axis=0) + (self._grid - 1) * np.min(labels, axis=0)
        padding = 2 * _PAD * self._grid + (self._bars_width + 2 * _MARGIN, 2 * _MARGIN)
        return inches + padding + self._legend_room

    def _usual_size(self) -> tuple[float, float]:
        width, height = self._grid * self.panel_size + self._room_around_panels()
        if not self.options.bare:
            header = max(width_of(self.title, _BOLD_TITLE_SIZE), width_of(self.subtitle, BODY_SIZE))
            width = max(width, np.clip(header, _MIN_WIDTH, _MAX_TEXT_WIDTH) + 2.1 * _MARGIN)
        height = max(height, self._legend_size[1] + 2 * _MARGIN)
        return width, height + self._words(width)[1].sum()

    def zoom_for(self, size: tuple[float, float]) -> tuple[np.ndarray, float]:
        """Return the `zoom` and `text_scale` with which this plot would fill a figure of `size`."""
        around, legend = self._room_around_panels(), self._legend_size + 2 * _MARGIN
        names = [(width_of(ax.get_xlabel()), width_of(ax.get_ylabel())) for ax in self.axes]
        least = np.maximum(self.least_zoom, np.max(names, axis=0) / self.panel_size)
        for scale in 0.95 ** np.arange(100):
            room = np.divide(size, scale)
            room[1] -= self._words(room[0])[1].sum()
            zoom = (room - around) / (self._grid * self.panel_size)
            if (zoom >= least).all() and (room >= legend).all():
                break
        return zoom, scale

    def _inches(self, box: Any) -> np.ndarray:
        return np.divide(box.size, self.figure.dpi)


@house_style()
def render(figure: Figure, format: str) -> bytes:
    """Return a file's content, with the same bytes every time. This fixes the figure's layout."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if not axis.get_label_text():  # Placing an empty label would measure every tick.
            axis.set_label_coords(0, 0)
    # While a figure has a layout engine, saving draws it twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    # Journals ask for TrueType (42), but Matplotlib embeds other outlines wrongly as that.
    texts = figure.findobj(Text) if format == "pdf" else []
    has_fallback_fonts = any(len(text.get_fontfamily()) > 1 for text in texts)
    with rc_context({"pdf.fonttype": 3 if has_fallback_fonts else 42}):
        figure.savefig(buffer := BytesIO(), format=format, **_SAVING[format])
    return buffer.getvalue()
