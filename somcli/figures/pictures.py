"""Each unit's weights as a picture, or as gridded fields such as weather maps."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox

from somcli.errors import InputError
from somcli.figures import geometry
from somcli.figures.coastlines import draw_coastlines
from somcli.figures.legends import (
    class_entries,
    marker_entry,
    superclass_entries,
)
from somcli.figures.map_plot import MapPlot, repeated
from somcli.figures.palette import class_colors, numbered_colors
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.selection import first_only
from somcli.figures.style import (
    DIVERGING,
    LEAST_SIZE,
    MUTED,
    RULE,
    RULE_WIDTH,
    TINY_SIZE,
    ColorScale,
    ink_on,
    round_numbers,
    tint,
    varies,
    write,
)
from somcli.figures.text import fitted, recognisable, widest
from somcli.figures.unit_pictures import unit_pictures, upright
from somcli.formats.layout import Field
from somcli.number_text import tick_texts
from somcli.view import Labels, MapView

_MAX_WRITTEN_UNITS = 900
_MAX_FIELD_PANELS = 100
_MAX_MOSAIC_SIDE = 8000
_COASTS_FROM_POINTS = 30

MASKED = "#a9a9a4"

_MAX_FIELDS = 6

Side = Literal["bottom", "left"]
Fields = list[tuple[Field, np.ndarray]]
"""Fields, each with its (units, height, width) values."""


def images(view: MapView, request: Request) -> Plot:
    if view.fields or request.options.variable:
        return _fields(view, request)
    count = 2 if view.labels else 1
    plot = MapPlot(view, request, "Each unit's weights as a picture", 4.6, (0.28, 1.0), count)
    ((_, pictures),) = unit_pictures(view)
    ends = float(view.values.min()), float(view.values.max())
    scale = ColorScale(view.values, "gray_r", plot.options, ends)
    _, height, width = pictures.shape
    image, _ = _mosaic(plot, plot.axes[0], pictures, width / height, scale)
    units = "transformed" if view.transformed else "original"
    plot.colorbar(image, f"Pixel value\n({units} units)", plot.axes[:1])
    if view.labels:
        plot.heading(plot.axes[0], "Weights")
        plot.heading(plot.axes[1], "Unit labels")
        _unit_labels(plot, plot.axes[1], view.labels)
    return plot


def _fields(view: MapView, request: Request) -> Plot:
    """Draw a panel for each unit if the units are few, and otherwise use the map's cells."""
    fields, notes = _chosen_fields(view, request.options.variable)
    title = "Each unit's pattern"
    for composite in view.composites:
        if composite.field.variable == request.options.variable:
            title = f"Each unit's composite of {fitted(composite.field.variable, 1.6)}"
            groups = f"the mean of their {composite.by}" if composite.by else "the overall mean"
            notes.append(f"Colours show how far the unit's rows lie from {groups}, on average.")
            view = replace(view, anomalies=True)
    if view.grid.n_units * len(fields) <= _MAX_FIELD_PANELS:
        plot = _field_panels(view, request, title, fields)
    else:
        plot = MapPlot(view, request, title, 7, (0.5, 1.2), len(fields))
        for ax, (field, pictures) in zip(plot.axes, fields, strict=True):
            heading, scale = _field_scale(view, field, pictures, request)
            plot.heading(ax, heading.replace("\n", " "))
            image, boxes = _mosaic(plot, ax, pictures, _field_shape(field), scale, lift=0.06)
            if plot.points >= _COASTS_FROM_POINTS:
                draw_coastlines(field, [(ax, box) for box in boxes], 0.2)
            plot.colorbar(image, axes=[ax])
            _write_shares(plot, ax)
        plot.notes.append(_extent_text(fields[0][0]))
    if any(np.isnan(pictures).any() for _, pictures in fields):
        plot.legend("", [marker_entry("No data", MASKED)])
    plot.notes += notes
    return plot


def _write_shares(plot: MapPlot, ax: Axes) -> None:
    mass, size = plot.view.mass, min(TINY_SIZE, plot.points / 6)
    if size >= LEAST_SIZE:
        for unit in np.flatnonzero(mass):
            x, y = plot.grid.positions[unit]
            write(ax, x, y + 0.38, f"{100 * mass[unit] / mass.sum():.1f}", size)
        plot.notes[:1] = ["Numbers are each unit's share of the training rows (%)."]


def _aside(plot: MapPlot) -> np.ndarray:
    """Return the offset at which a cross spares the picture and the label."""
    return np.array([0, 0.4]) if plot.grid.hexagonal else np.array([0.36, 0.36])


def _mosaic(
    plot: MapPlot, ax: Axes, pictures: np.ndarray, shape: float, scale: ColorScale, lift: float = 0
) -> tuple[AxesImage, list[Bbox]]:
    """Draw all the pictures as one, which is far faster than a picture for each unit.

    `shape` is a picture's width over its height, and `lift` leaves room for a line under it.
    Return the image, and the box that each picture fills.
    """
    grid = plot.grid
    outline = geometry.corners(grid)
    repeated(ax, outline * (1 + 0.3 / plot.points), grid.positions, facecolors=RULE)
    repeated(ax, outline * (1 - 0.5 / plot.points), grid.positions, facecolors="white")
    per_step = min(plot.pitch * plot.options.dpi, _MAX_MOSAIC_SIDE / max(plot.high - plot.low))
    side = (0.94 * geometry.inner_square(grid) - 2 * lift) * per_step
    down = _resampled(pictures.shape[1], side / max(shape, 1))
    across = _resampled(pictures.shape[2], side * min(shape, 1))
    tiles = _tiles_of(pictures[:, down][:, :, across], scale)

    middles = (grid.positions - (0, lift) - plot.low) * per_step
    corners = np.rint(middles - np.array([len(across), len(down)]) / 2).astype(int).clip(0)
    canvas = np.zeros((*((plot.high - plot.low)[::-1] * per_step + 2).astype(int), 4), np.uint8)
    for (left, top), tile in zip(corners.tolist(), tiles, strict=True):
        canvas[top : top + len(down), left : left + len(across)] = tile
    right, bottom = plot.low + np.array(canvas.shape[1::-1]) / per_step
    extent = (plot.low[0], right, bottom, plot.low[1])
    image = ax.imshow(canvas, colorizer=scale, extent=extent, interpolation="none", zorder=1)
    plot.cross(ax, plot.view.hits == 0, "white", _aside(plot))
    size = np.array([len(across), len(down)]) / per_step
    return image, [Bbox([corner, corner + size]) for corner in plot.low + corners / per_step]


def _resampled(length: int, new_length: float) -> np.ndarray:
    """Return which of `length` pixels each pixel of the resized picture shows."""
    count = max(1, int(new_length))
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _unit_labels(plot: MapPlot, ax: Axes, labels: Labels) -> None:
    """Colour each unit by its label, and write that too if it fits."""
    palette = tint(class_colors(len(labels.classes)), 0.6)
    colors = palette[labels.of_units]
    plot.paint(ax, colors)
    plot.cross(ax, plot.view.hits == 0, colors, _aside(plot))
    plot.legend("Class", class_entries(labels.classes, list(palette)))
    room = 0.85 * plot.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    size = min(0.4 * plot.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
    if (
        len(colors) <= _MAX_WRITTEN_UNITS
        and size >= LEAST_SIZE
        and recognisable(labels.classes, names)
    ):
        plot.write(ax, slice(None), [names[n] for n in labels.of_units], size, ink_on(colors))


def _chosen_fields(view: MapView, variable: str | None) -> tuple[Fields, list[str]]:
    """Return the named field or those that there is room for, and a note of any others."""
    fields = [(field, pictures) for field, pictures in unit_pictures(view) if field]
    if variable:
        fields = [upright(each.field, each.anomalies) for each in view.composites] + fields
        names = [field.variable for field, _ in fields]
        if variable not in names:
            hint = f"it has {', '.join(names) or 'none'}; data.describe adds others"
            raise InputError(f"the map has no gridded variable {variable!r}: {hint}")
        return [fields[names.index(variable)]], []
    return fields[:_MAX_FIELDS], first_only(len(fields), _MAX_FIELDS, "fields")


def _field_panels(view: MapView, request: Request, title: str, fields: Fields) -> Plot:
    """Draw a panel for each unit, at its row and column, and each further field below."""
    plot = Plot(request, title, describe(view))
    grid, found = view.grid, view.superclasses
    side, stretch = np.clip(7 / grid.cols, 1.2, 2.4), math.sqrt(_field_shape(fields[0][0]))
    size = side * stretch, side / stretch
    axes = plot.subplots(len(fields) * grid.n_units, size, grid.cols, keep_shape=True)
    plot.least_zoom = 0.9
    edges, edge_width = [MUTED] * grid.n_units, RULE_WIDTH
    if found and view.has_regions and request.options.borders:
        palette = numbered_colors(found.numbers)
        edges, edge_width = [palette[label - 1] for label in found.labels], 2.5
    numbered = found and found.k > 1 and not view.has_regions and request.options.borders
    for number, (field, pictures) in enumerate(fields):
        label, scale = _field_scale(view, field, pictures, request)
        own = axes[number * grid.n_units :][: grid.n_units]
        name = f"{fitted(field.variable, 0.6)}, unit" if len(fields) > 1 else "Unit"
        for unit, (ax, tile) in enumerate(zip(own, _tiles_of(pictures, scale), strict=True)):
            image = ax.imshow(tile, colorizer=scale, aspect="auto", interpolation="none")
            ax.set(box_aspect=1 / _field_shape(field), xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color=edges[unit], linewidth=edge_width)
            if unit >= grid.n_units - grid.cols:
                _mark_coordinates(ax.xaxis, field, "bottom")
            if unit % grid.cols == 0:
                _mark_coordinates(ax.yaxis, field, "left")
            alone = f" (S{found.unit_numbers[unit]})" if found and numbered else ""
            share = 100 * view.mass[unit] / view.mass.sum()
            plot.heading(ax, f"{name} {unit}{alone}: {share:.1f} %")
        box = Bbox.from_bounds(-0.5, -0.5, len(field.x), len(field.y))
        draw_coastlines(field, [(ax, box) for ax in own], 0.5)
        plot.colorbar(image, label, own)
    number_note = "its superclass (S) and " if numbered else ""
    plot.notes.append(f"Above each unit is {number_note}its share of the training rows.")
    if edge_width > RULE_WIDTH:
        plot.legend("Superclass", superclass_entries(view, plot.title_room, palette))
        plot.notes.append("Its frame has the colour of its superclass.")
    return plot


def _field_scale(
    view: MapView, field: Field, pictures: np.ndarray, request: Request
) -> tuple[str, ColorScale]:
    """Return a label and one scale for all units, which diverges if values lie around zero."""
    # The strongest pattern is the point of the figure, so the scale is never cut short.
    low, high = np.fmin.reduce(pictures, axis=None), np.fmax.reduce(pictures, axis=None)
    around_zero = view.anomalies or min(-low, high) > 0.25 * max(-low, high)
    scale = ColorScale(
        pictures, DIVERGING if around_zero else "viridis", request.options, (low, high)
    )
    name = fitted(field.variable, 1.6) + (" anomaly" if view.anomalies else "")
    units = "transformed" if view.transformed and not view.anomalies else fitted(field.units, 1.6)
    return f"{name}\n({units})" if units else name, scale


def _tiles_of(pictures: np.ndarray, scale: ColorScale) -> np.ndarray:
    tiles = np.asarray(scale.cmap(scale.norm(pictures), bytes=True))
    tiles[np.isnan(pictures)] = (*bytes.fromhex(MASKED[1:]), 255)
    return tiles


def _field_shape(field: Field) -> float:
    """Return width over height. A degree of longitude shortens towards the poles."""
    shape = len(field.x) / len(field.y)
    if field.geographic and len(field.x) > 1 and len(field.y) > 1:
        wide, tall = (
            np.abs(np.diff(_coordinates(field, side))).mean() for side in ("bottom", "left")
        )
        shape *= wide * math.cos(math.radians(np.mean(field.y))) / tall
    return float(np.clip(shape, 1 / 3, 3))


def _extent_text(field: Field) -> str:
    west, east = _coordinate_names(field, "bottom", _coordinates(field, "bottom")[[0, -1]])
    north, south = _coordinate_names(field, "left", _coordinates(field, "left")[[0, -1]])
    return (
        f"In each, {fitted(field.x_name, 2)} runs from {west} at the left to {east}, and "
        f"{fitted(field.y_name, 2)} from {south} at the bottom to {north}."
    )


def _coordinates(field: Field, side: Side) -> np.ndarray:
    if side == "left":
        return np.array(field.y)
    return np.unwrap(field.x, period=360) if field.geographic else np.array(field.x)


def _mark_coordinates(axis: Axis, field: Field, side: Side) -> None:
    """Put round coordinates on an axis that counts cells, which need not be evenly spaced."""
    values = _coordinates(field, side)
    low, high, order = values.min(), values.max(), np.argsort(values)
    ticks = round_numbers(low, high, 3) if varies(low, high) else [low]
    if field.geographic and high - low >= 90:
        step = 30 * math.ceil((high - low) / 120)
        ticks = list(np.arange(math.ceil(low / step), high // step + 1) * step)
    names = _coordinate_names(field, side, np.array(ticks))
    axis.set_ticks(np.interp(ticks, values[order], order), names, size=TINY_SIZE)
    if not field.geographic:
        axis.set_label_text(fitted(field.x_name if side == "bottom" else field.y_name, 1.2))


def _coordinate_names(field: Field, side: Side, values: np.ndarray) -> list[str]:
    if not field.geographic:
        return tick_texts(values)
    degrees, (positive, negative) = values, "NS"
    if side == "bottom":
        degrees, (positive, negative) = (values + 180) % 360 - 180, "EW"
    letters = np.select([degrees % 180 == 0, degrees > 0], ["", positive], negative)
    return [f"{abs(each):g}°{letter}" for each, letter in zip(degrees, letters, strict=True)]
