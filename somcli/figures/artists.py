"""A page as Matplotlib's own objects: a whole figure, or one panel in a user's axes."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxTransformFrom, ScaledTranslation, Transform

from somcli.figures.layout import BAR_POINT, Box, Sheet, bar_axis
from somcli.figures.marks import DASHES, Picture
from somcli.figures.page import Entry, Page
from somcli.figures.panel import NAME_SPACE, TICK_LENGTH, Axis, Panel
from somcli.figures.scale import Scale
from somcli.figures.style import (
    BODY_SIZE,
    MUTED,
    POINTS_PER_INCH,
    RULE_WIDTH,
    SMALL_SIZE,
    house_style,
)
from somcli.figures.text import families_for, fitted, font_of

_CENTRED_ON_ANCHOR: dict[str, Any] = {"va": "center_baseline", "rotation_mode": "anchor"}
_MAX_TITLE_WIDTH = 8
_EXTEND = {
    (False, False): "neither",
    (True, False): "min",
    (False, True): "max",
    (True, True): "both",
}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Notebooks show Matplotlib's figures only once pyplot has been used."""
        with house_style():
            self.savefig(buffer := BytesIO(), format="png")
        return buffer.getvalue()


def figure_of(sheet: Sheet) -> Figure:
    figure = _Figure(sheet.inches, dpi=sheet.page.options.dpi)
    FigureCanvasAgg(figure)
    to_fractions = BboxTransformFrom(
        Bbox(np.transpose([sheet.overlay.x.limits, sheet.overlay.y.limits]))
    )

    def axes_at(box: Box) -> Axes:
        corners = to_fractions.transform([(box.x, box.y + box.height), (box.x + box.width, box.y)])
        return figure.add_axes(Bbox(corners).bounds)

    for panel, box in zip(sheet.page.panels, sheet.boxes, strict=True):
        _fill(axes_at(box), panel, sheet.shrink)
    for scale, box in sheet.bars:
        _style_bar(Colorbar(axes_at(box), **_bar_settings(scale)), scale, sheet.shrink)
    places = to_fractions + figure.transFigure
    for artist in _artists(sheet.overlay, places, figure.dpi_scale_trans, sheet.shrink):
        figure.add_artist(artist)
    return figure


def draw_into(axes: Axes, page: Page) -> None:
    """The page's one panel, with Matplotlib's own title, colour bar and legend."""
    (panel,), figure = page.panels, axes.figure
    _fill(axes, panel, shrink=1)
    if panel.keeps_shape:
        spans = np.abs(np.diff([panel.x.limits, panel.y.limits])).ravel()
        axes.set_aspect(panel.height / spans[1] / (panel.width / spans[0]))
    if not page.options.bare:
        own = panel.heading if page.options.title is None else ""
        title = fitted(own or page.title, _MAX_TITLE_WIDTH)
        axes.set_title(title, **_plain_text(title, BODY_SIZE))
    bars = [(key.heading, key.shows) for key in page.keys if isinstance(key.shows, Scale)]
    bars += [("", panel.scale)] if panel.scale else []
    for heading, scale in bars:
        bar = figure.colorbar(ax=axes, shrink=0.7, **_bar_settings(scale))
        _style_bar(bar, scale, shrink=1)
        bar.set_label(heading, **_plain_text(heading, SMALL_SIZE))
    _add_legend(axes, page, below=bool(bars))


def _add_legend(axes: Axes, page: Page, *, below: bool) -> None:
    entries: list[Entry] = []
    for key in page.keys:
        if not isinstance(key.shows, Scale) and not key.to_scale:
            entries += [Entry(key.heading, "none"), *key.shows] if key.heading else key.shows
    if not entries:
        return
    labels = [entry.label for entry in entries]
    legend = axes.legend(
        list(map(_handle, entries)),
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0) if below else (1, 1),
        ncols=2 if below else -(-len(entries) // 20),
        prop=font_of(families_for("".join(labels)), SMALL_SIZE),
        frameon=False,
    )
    root = axes.get_figure(root=True)
    if root and not root.get_layout_engine():  # Then nothing else keeps it off the next axes.
        left, bottom, width, height = axes.get_position(original=True).bounds
        wide, tall = np.divide(legend.get_window_extent().size, axes.figure.bbox.size)
        wide, tall = (0, min(tall, height / 2)) if below else (min(wide, width / 2), 0)
        axes.set_position((left, bottom + tall, width - wide, height - tall))
        axes.set_in_layout(True)


def _handle(entry: Entry) -> Line2D:
    return Line2D(
        [],
        [],
        color=entry.color,
        linewidth=entry.width,
        linestyle=DASHES if entry.dashed else "-",
        marker=entry.marker,
        markersize=entry.size,
        markerfacecolor="white" if entry.hollow else entry.color,
        markeredgewidth=RULE_WIDTH if entry.hollow or entry.marker == "x" else 0,
    )


def _fill(axes: Axes, panel: Panel, shrink: float) -> None:
    for artist in _artists(panel, axes.transData, axes.figure.dpi_scale_trans, shrink):
        if isinstance(artist, Collection):
            axes.add_collection(artist, autolim=False)
        else:
            axes.add_artist(artist)
    for depth, mark in enumerate(panel.marks):
        if isinstance(mark, Picture):
            look = {"aspect": "auto", "interpolation": "none", "zorder": _zorder(depth)}
            axes.imshow(mark.pixels, extent=mark.extent, **look)  # type: ignore[arg-type]
    axes.grid(False)
    axes.patch.set_visible(False)
    axes.spines[:].set_visible(False)
    for axis in (panel.x, panel.y):
        _set_axis(axes, axis, shrink)
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits)


def _plain_text(text: str, size: float) -> dict[str, Any]:
    """For text objects that a user's axes made, under the user's settings."""
    font = font_of(families_for(text), size)
    return {"fontproperties": font, "parse_math": False, "usetex": False}


def _zorder(depth: int) -> float:
    return 1 + depth / 1000


def _artists(panel: Panel, places: Transform, inches: Transform, shrink: float) -> Iterator[Artist]:
    points = Affine2D().scale(1 / POINTS_PER_INCH) + inches
    for depth, mark in enumerate(panel.marks):
        if not isinstance(mark, Picture):
            collection = mark.collection(places, points, shrink)
            collection.set_zorder(_zorder(depth))
            yield collection
    for label in panel.labels:
        font = font_of(families_for(label.text), shrink * label.size, label.bold)
        look = {"ha": label.align, "rotation": label.angle, **_CENTRED_ON_ANCHOR}
        yield Text(*label[:3], color=label.color, fontproperties=font, transform=places, **look)


def _set_axis(axes: Axes, axis: Axis, shrink: float) -> None:
    theirs: Any = axes.xaxis if axis.horizontal else axes.yaxis
    theirs.set_ticks_position(axis.side)
    theirs.set_label_position(axis.side)
    axes.spines[axis.side].set(visible=axis.ruled, color=MUTED, linewidth=shrink * RULE_WIDTH)
    theirs.set_tick_params(
        length=shrink * TICK_LENGTH * POINTS_PER_INCH if axis.ruled else 0,
        pad=shrink * NAME_SPACE * POINTS_PER_INCH,
        width=shrink * RULE_WIDTH,
        color=MUTED,
        labelcolor=axis.color,
    )
    look = {"ha": axis.align, "rotation": axis.angle, **_CENTRED_ON_ANCHOR} if axis.angle else {}
    look |= _plain_text("".join(axis.names), shrink * axis.size)
    theirs.set_ticks(axis.places, axis.names or [""] * len(axis.places), **look)
    if axis.title:
        look = _plain_text(axis.title, shrink * axis.title_size) | _CENTRED_ON_ANCHOR
        theirs.set_label_text(axis.title, color=axis.title_color, **look)
        middle = {"left": (0, 0.5), "top": (0.5, 1), "bottom": (0.5, 0)}[axis.side]
        x, y = shrink * axis.title_at * (2 * np.array(middle) - 1)
        outwards = ScaledTranslation(x, y, axes.figure.dpi_scale_trans)
        theirs.set_label_coords(*middle, transform=axes.transAxes + outwards)


def _bar_settings(scale: Scale) -> dict[str, Any]:
    mappable = ScalarMappable(scale.norm, scale.colormap)
    return {"mappable": mappable, "extend": _EXTEND[scale.clipped], "extendfrac": BAR_POINT}


def _style_bar(bar: Colorbar, scale: Scale, shrink: float) -> None:
    bar.ax.spines["outline"].set_visible(False)
    _set_axis(bar.ax, bar_axis(scale), shrink)
