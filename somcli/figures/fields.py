"""Gridded data, such as pressure over a region: each unit's pattern, with its coordinates."""

import math
from typing import Literal

import numpy as np
from matplotlib.axis import Axis

from somcli.figures.clipping import color_range
from somcli.figures.legends import (
    superclass_entries,
)
from somcli.figures.palette import superclass_colors
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.selection import first_only
from somcli.figures.style import (
    DIVERGING,
    MUTED,
    RULE_WIDTH,
    TINY_SIZE,
    ColorScale,
    round_numbers,
    varies,
)
from somcli.figures.text import fitted
from somcli.figures.unit_pictures import unit_pictures
from somcli.formats.layout import Field
from somcli.number_text import tick_texts
from somcli.view import MapView

MASKED = "#a9a9a4"

_MAX_FIELDS = 6

Side = Literal["bottom", "left"]
Fields = list[tuple[Field, np.ndarray]]
"""Fields, each with its (units, height, width) values."""


def chosen_fields(view: MapView) -> tuple[Fields, list[str]]:
    """Return the fields that there is room for, and a note of any others."""
    fields = [(field, pictures) for field, pictures in unit_pictures(view) if field]
    return fields[:_MAX_FIELDS], first_only(len(fields), _MAX_FIELDS, "fields")


def field_panels(view: MapView, request: Request, fields: Fields) -> Plot:
    """Draw a panel for each unit, at its row and column, and each further field below."""
    plot = Plot(request, "Each unit's pattern", describe(view))
    grid, found = view.grid, view.superclasses
    side, stretch = np.clip(7 / grid.cols, 1.2, 2.4), math.sqrt(field_shape(fields[0][0]))
    size = side * stretch, side / stretch
    axes = plot.subplots(len(fields) * grid.n_units, size, grid.cols, keep_shape=True)
    plot.least_zoom = 0.9
    edges, edge_width = [MUTED] * grid.n_units, RULE_WIDTH
    if found and found.k > 1 and request.options.borders:
        palette = superclass_colors(found.k)
        edges, edge_width = [palette[label - 1] for label in found.labels], 2.5
    for number, (field, pictures) in enumerate(fields):
        label, scale = field_scale(view, field, pictures, request)
        own = axes[number * grid.n_units :][: grid.n_units]
        name = f"{fitted(field.variable, 0.6)}, unit" if len(fields) > 1 else "Unit"
        for unit, (ax, tile) in enumerate(zip(own, tiles_of(pictures, scale), strict=True)):
            image = ax.imshow(tile, colorizer=scale, aspect="auto", interpolation="none")
            ax.set(box_aspect=1 / field_shape(field), xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color=edges[unit], linewidth=edge_width)
            if unit >= grid.n_units - grid.cols:
                _mark_coordinates(ax.xaxis, field, "bottom")
            if unit % grid.cols == 0:
                _mark_coordinates(ax.yaxis, field, "left")
            plot.heading(ax, f"{name} {unit}: {100 * view.hits[unit] / view.hits.sum():.1f} %")
        plot.colorbar(image, label, own)
    plot.notes.append("Above each unit is its share of the training rows.")
    if edge_width > RULE_WIDTH:
        plot.legend("Superclass", superclass_entries(view, palette))
        plot.notes.append("Its frame has the colour of its superclass.")
    return plot


def field_scale(
    view: MapView, field: Field, pictures: np.ndarray, request: Request
) -> tuple[str, ColorScale]:
    """Return a label and one scale for all units, which diverges if values lie around zero."""
    low, high = color_range(pictures)
    around_zero = view.anomalies or min(-low, high) > 0.25 * max(-low, high)
    scale = ColorScale(
        pictures, DIVERGING if around_zero else "viridis", request.options, (low, high)
    )
    name = fitted(field.variable, 1.6) + (" anomaly" if view.anomalies else "")
    units = "transformed" if view.transformed and not view.anomalies else fitted(field.units, 1.6)
    return f"{name}\n({units})" if units else name, scale


def tiles_of(pictures: np.ndarray, scale: ColorScale) -> np.ndarray:
    tiles = np.asarray(scale.cmap(scale.norm(pictures), bytes=True))
    tiles[np.isnan(pictures)] = (*bytes.fromhex(MASKED[1:]), 255)
    return tiles


def field_shape(field: Field) -> float:
    """Return width over height. A degree of longitude shortens towards the poles."""
    shape = len(field.x) / len(field.y)
    if field.geographic and len(field.x) > 1 and len(field.y) > 1:
        wide, tall = (
            np.abs(np.diff(_coordinates(field, side))).mean() for side in ("bottom", "left")
        )
        shape *= wide * math.cos(math.radians(np.mean(field.y))) / tall
    return float(np.clip(shape, 1 / 3, 3))


def extent_text(field: Field) -> str:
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
