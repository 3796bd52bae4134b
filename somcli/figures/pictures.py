"""Each unit's weights as a picture, or as gridded fields with their coordinates and coasts."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox, TransformedBbox
from PIL import Image

from somcli.errors import InputError
from somcli.figures.maps import Maps, corners, inner_height, repeated
from somcli.figures.plot import Plot, marker_entry
from somcli.figures.style import (
    DIVERGING,
    INK,
    MUTED,
    RULE,
    RULE_WIDTH,
    ColorScale,
    round_numbers,
    write_on,
)
from somcli.figures.text import LEAST_SIZE, TINY_SIZE, fitted, recognisable, widest
from somcli.figures.wording import class_legend, superclass_legend, superclass_notes
from somcli.formats.layout import Field
from somcli.number_text import percent, tick_texts
from somcli.view import MapView, upright

MASKED = "#a9a9a4"

_MAX_WRITTEN_UNITS = 900
_MAX_FIELDS = 6
_MAX_PANELS = 100
_MAX_MOSAIC_SIDE = 8000
_COASTS_FROM_POINTS = 30


class _Pattern(NamedTuple):
    """A field has (units, height, width) values, and one scale for all units."""

    field: Field
    values: np.ndarray
    label: str
    scale: ColorScale


def images(view: MapView, plot: Plot) -> None:
    if view.fields or plot.options.variable:
        return _fields(view, plot)
    count = 2 if view.labels else 1
    maps = Maps(view, plot, "Each unit's weights as a picture", 4.6, (0.28, 1.0), count)
    ((_, pictures),) = view.pictures()
    ends = float(view.values.min()), float(view.values.max())
    scale = ColorScale(view.values, "gray_r", plot.options, ends)
    _, height, width = pictures.shape
    image, _ = _mosaic(maps, maps.ax, pictures, width / height, scale)
    plot.colorbar(image, f"Pixel value\n({view.value_units})", [maps.ax])
    if not (labels := view.labels):
        return

    ax, colors = plot.axes[1], class_legend(view, plot, strength=0.6)[labels.of_units]
    plot.heading(maps.ax, "Weights")
    plot.heading(ax, "Unit labels")
    maps.fill(ax, colors, empty=False)
    _cross_aside(maps, ax, colors)
    room = 0.85 * maps.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    size = min(0.4 * maps.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
    if len(colors) <= _MAX_WRITTEN_UNITS and recognisable(labels.classes, names):
        write_on(ax, maps.grid.positions, [names[n] for n in labels.of_units], size, colors)


def _fields(view: MapView, plot: Plot) -> None:
    """Draw a panel for each unit if the units are few, and otherwise use the map's cells."""
    plot.title, anomalies, variable = "Each unit's pattern", view.anomalies, plot.options.variable
    fields = [(field, values) for field, values in view.pictures() if field]
    composites = {each.field.variable: each for each in view.composites}
    if variable in composites:
        found = composites[variable]
        fields, anomalies = [upright(found.field, found.anomalies)], True
        plot.title = f"Each unit's composite of {fitted(variable, 1.6)}"
        mean = f"the mean of their {found.by}" if found.by else "the overall mean"
        plot.notes.append(f"Colours show how far the unit's rows lie from {mean}, on average.")
    elif variable:
        names = [field.variable for field, _ in fields]
        if variable not in names:
            hint = f"it has {', '.join([*composites, *names]) or 'none'}; data.describe adds others"
            raise InputError(f"the map has no gridded variable {variable!r}: {hint}")
        fields = [fields[names.index(variable)]]

    patterns = []
    for field, values in plot.first(fields, _MAX_FIELDS, "fields"):
        # The strongest pattern is the point of the figure, so the scale is never cut short.
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        colormap = DIVERGING if anomalies or min(-low, high) > 0.25 * max(-low, high) else "viridis"
        label = fitted(field.variable, 1.6) + " anomaly" * anomalies
        label += f"\n({fitted(field.units, 1.6)})" if field.units else ""
        scale = ColorScale(values, colormap, plot.options, (low, high))
        patterns.append(_Pattern(field, values, label, scale))
    draw = _in_panels if view.grid.n_units * len(patterns) <= _MAX_PANELS else _in_cells
    draw(view, plot, patterns)
    if any(np.isnan(each.values).any() for each in patterns):
        plot.legend("", [marker_entry("No data", MASKED)])


def _in_panels(view: MapView, plot: Plot, fields: list[_Pattern]) -> None:
    """Draw a panel for each unit, at its row and column, and each further field below."""
    grid, found = view.grid, view.superclasses
    side, stretch = np.clip(7 / grid.cols, 1.2, 2.4), math.sqrt(_shape(fields[0].field))
    size = side * stretch, side / stretch
    axes = plot.subplots(len(fields) * grid.n_units, size, grid.cols, keep_shape=True)
    plot.least_zoom = 0.9
    frames, tags = [(MUTED, RULE_WIDTH)] * grid.n_units, [""] * grid.n_units
    plot.notes.append("Above each unit is its share of the training rows.")
    if found and plot.options.borders and view.has_regions:
        frames = [(color, 2.5) for color in superclass_legend(view, plot)[found.labels - 1]]
        plot.notes.append("Its frame has the colour of its superclass.")
    elif found and plot.options.borders and found.k > 1:
        tags = [f" (S{number})" for number in found.unit_numbers]
        plot.notes.append("S marks its superclass.")
    for number, (field, pictures, label, scale) in enumerate(fields):
        own = axes[number * grid.n_units :][: grid.n_units]
        name = f"{fitted(field.variable, 0.6)}, unit" if len(fields) > 1 else "Unit"
        for unit, (ax, tile) in enumerate(zip(own, _colored(pictures, scale), strict=True)):
            image = ax.imshow(tile, colorizer=scale, aspect="auto", interpolation="none")
            ax.set(box_aspect=1 / _shape(field), xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color=frames[unit][0], linewidth=frames[unit][1])
            share = 100 * view.mass[unit] / view.mass.sum()
            plot.heading(ax, f"{name} {unit}{tags[unit]}: {share:.1f} %")
        for ax in own[-grid.cols :]:
            _mark_coordinates(ax.xaxis, field, "x")
        for ax in own[:: grid.cols]:
            _mark_coordinates(ax.yaxis, field, "y")
        box = Bbox.from_bounds(-0.5, -0.5, len(field.x), len(field.y))
        _draw_coasts(field, [(ax, box) for ax in own], 0.5)
        plot.colorbar(image, label, own)


def _in_cells(view: MapView, plot: Plot, fields: list[_Pattern]) -> None:
    """Draw a map for each field, with each unit's share of the rows under its picture."""
    maps = Maps(view, plot, plot.title, 7, (0.5, 1.2), len(fields))
    used, size = view.mass > 0, min(TINY_SIZE, maps.points / 6)
    shares = [f"{share:.1f}" for share in 100 * view.mass[used] / view.mass.sum()]
    for ax, (field, pictures, label, scale) in zip(plot.axes, fields, strict=True):
        plot.heading(ax, label)
        image, boxes = _mosaic(maps, ax, pictures, _shape(field), scale, lift=0.06)
        if maps.points >= _COASTS_FROM_POINTS:
            _draw_coasts(field, [(ax, box) for box in boxes], 0.2)
        plot.colorbar(image, axes=[ax])
        if write_on(ax, view.grid.positions[used] + (0, 0.38), shares, size, "white"):
            plot.notes.append("Numbers are each unit's share of the training rows (%).")
    field = fields[0].field
    west, east = _coordinate_names(field, "x", np.take(field.x, [0, -1]))
    north, south = _coordinate_names(field, "y", np.take(field.y, [0, -1]))
    plot.notes.append(
        f"In each, {fitted(field.x_name, 2)} runs from {west} at the left to {east}, and "
        f"{fitted(field.y_name, 2)} from {south} at the bottom to {north}."
    )


def _mosaic(
    maps: Maps, ax: Axes, pictures: np.ndarray, shape: float, scale: ColorScale, lift: float = 0
) -> tuple[AxesImage, list[Bbox]]:
    """Draw all the pictures as one, which is far faster than a picture for each unit.

    `shape` is a picture's width over its height, and `lift` leaves room for a line under it.
    Return the image, and the box that each picture fills.
    """
    grid, low, span = maps.grid, maps.low, maps.high - maps.low
    look = {"facecolors": "none", "edgecolors": RULE, "linewidths": 0.5}
    repeated(ax, np.tile(corners(grid), (2, 1)), grid.positions, **look)
    per_step = min(maps.pitch * maps.plot.options.dpi, _MAX_MOSAIC_SIDE / span.max())
    height = min(0.94 * inner_height(grid, shape) - lift, 0.94 - 2 * lift)
    size = np.maximum(height * per_step * np.array([shape, 1]), 1).astype(int)
    origins = np.rint((grid.positions - (0, lift) - low) * per_step - size / 2).astype(int)
    canvas = Image.new("RGBA", (span * per_step + 2).astype(int).tolist())
    for corner, tile in zip(origins.tolist(), _colored(pictures, scale), strict=True):
        canvas.paste(Image.fromarray(tile).resize(size.tolist(), Image.Resampling.NEAREST), corner)
    right, bottom = low + np.array(canvas.size) / per_step
    extent = (low[0], right, bottom, low[1])
    image = ax.imshow(canvas, colorizer=scale, extent=extent, interpolation="none", zorder=1)
    _cross_aside(maps, ax, "white")
    return image, [Bbox(low + np.array([corner, corner + size]) / per_step) for corner in origins]


def _cross_aside(maps: Maps, ax: Axes, colors: np.ndarray | str) -> None:
    """Cross the empty units at a place that spares their picture or label."""
    maps.cross(ax, colors, offset=(0, 0.4) if maps.grid.hexagonal else (0.36, 0.36))


def _colored(pictures: np.ndarray, scale: ColorScale) -> np.ndarray:
    return np.asarray(scale.cmap.with_extremes(bad=MASKED)(scale.norm(pictures), bytes=True))


def _shape(field: Field) -> float:
    """Return width over height. A degree of longitude shortens towards the poles."""
    shape = len(field.x) / len(field.y)
    if field.geographic and len(field.x) > 1 and len(field.y) > 1:
        wide, tall = (np.ptp(along) / (len(along) - 1) for along in (field.x, field.y))
        shape *= wide * math.cos(math.radians(np.mean(field.y))) / tall
    return float(np.clip(shape, 1 / 3, 3))


def _mark_coordinates(axis: Axis, field: Field, along: str) -> None:
    """Put round coordinates on an axis that counts cells, which need not be evenly spaced."""
    values = np.array(getattr(field, along))
    low, high, order = values.min(), values.max(), np.argsort(values)
    ticks = round_numbers(low, high, 3)
    if field.geographic and high - low >= 90:
        step = 30 * math.ceil((high - low) / 120)
        ticks = np.arange(math.ceil(low / step), high // step + 1) * step
    names = _coordinate_names(field, along, ticks)
    axis.set_ticks(np.interp(ticks, values[order], order), names, size=TINY_SIZE)
    if not field.geographic:
        axis.set_label_text(fitted(field.x_name if along == "x" else field.y_name, 1.2))


def _coordinate_names(field: Field, along: str, values: np.ndarray) -> list[str]:
    if not field.geographic:
        return tick_texts(values)
    degrees, (positive, negative) = values, "NS"
    if along == "x":
        degrees, (positive, negative) = (values + 180) % 360 - 180, "EW"
    letters = np.select([degrees % 180 == 0, degrees > 0], ["", positive], negative)
    return [f"{abs(each):g}°{letter}" for each, letter in zip(degrees, letters, strict=True)]


def _draw_coasts(field: Field, pictures: Iterable[tuple[Axes, Bbox]], width: float) -> None:
    """Draw the coasts over each picture of an upright field, which fills a box of its axes."""
    if not field.geographic or min(len(set(field.x)), len(set(field.y))) < 2:
        return
    with np.load(Path(__file__).with_name("coastlines.npz")) as file:  # See data/README.md.
        world = file["points"]  # Longitude and latitude, with NaN between two lines.
    east, north = np.array(field.x), np.array(field.y)
    turns = east[0] // 360 + np.arange(-1, 3)
    points = np.concatenate([world + np.array([360 * turn, 0]) for turn in turns])
    places = np.column_stack([_place(points[:, 0], east), _place(points[:, 1], north)])
    # Leave out the lines that lie wholly past one edge, which would swell a PDF.
    sides = np.hstack([~(places >= 0), ~(places <= 1)])
    crosses = ~(sides[1:] & sides[:-1]).any(axis=1)
    places[~(np.r_[crosses, False] | np.r_[False, crosses])] = np.nan
    for ax, box in pictures:
        x, y = (box.p0 + places * box.size).T
        (line,) = ax.plot(x, y, color=INK, linewidth=width, scalex=False, scaley=False)
        line.set(clip_box=TransformedBbox(box, ax.transData), in_layout=False)


def _place(degrees: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return places from 0 to 1 across the cells, which are drawn in one size."""
    rising, cells = np.unique(centres, return_index=True)
    outside = np.diff(cells)[0] / np.gradient(rising)[[0, -1]]  # The end cells' scales go on.
    below, above = np.minimum(degrees - rising[0], 0), np.maximum(degrees - rising[-1], 0)
    return (np.interp(degrees, rising, cells) + outside @ [below, above] + 0.5) / len(centres)


def scene(view: MapView, plot: Plot) -> None:
    plot.title, found, grid = "The scene by superclass", view.superclasses, view.scene
    assert found and grid
    shape = np.array(grid.units.shape[::-1])
    (ax,) = plot.subplots(1, np.maximum(5 * shape / shape.max(), 1), keep_shape=True)
    palette = superclass_legend(view, plot, [percent(each.share, 1) for each in view.profiles])
    colors = np.vstack([np.zeros(4), palette[found.labels - 1]])
    ax.pcolormesh(grid.x, grid.y, colors[grid.units], shading="nearest", rasterized=True)
    ax.set(xlabel=fitted(grid.x_name, 2), ylabel=fitted(grid.y_name, 2))
    ax.set(aspect="auto", box_aspect=shape[1] / shape[0])
    ax.yaxis.set_inverted(grid.y_name == "pixel_row")
    ax.locator_params(nbins=4)
    plot.notes += superclass_notes(view)
    if not grid.units.all():
        plot.notes.append("Blank places have no data, or were left out.")
    if grid.step > 1:
        plot.notes.append(f"One line and column in {grid.step} is drawn.")
    if grid.n_files > 1:
        plot.notes.append(f"The first of {grid.n_files} files is drawn; the shares are of all.")
