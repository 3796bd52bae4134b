"""Gridded data, such as pressure over a region: each unit's pattern, with its coordinates."""

import math
from dataclasses import replace

import numpy as np

from somcli.figures.clipping import color_range
from somcli.figures.marks import Picture
from somcli.figures.page import Frame, Page, describe
from somcli.figures.palette import superclass_colors
from somcli.figures.panel import Axis, Side
from somcli.figures.scale import DIVERGING, Scale, round_numbers, varies
from somcli.figures.selection import first_only
from somcli.figures.style import MUTED, RULE_WIDTH, TINY_SIZE
from somcli.figures.text import fitted, numbers
from somcli.figures.unit_pictures import unit_pictures
from somcli.formats.layout import Field
from somcli.view import MapView

MASKED = "#a9a9a4"

_MAX_FIELDS = 6

Fields = list[tuple[Field, np.ndarray]]
"""Each with its (units, height, width) values."""


def chosen_fields(view: MapView) -> tuple[Fields, list[str]]:
    """Those that there is room for, and a note of any others."""
    fields = [(field, pictures) for field, pictures in unit_pictures(view) if field]
    return fields[:_MAX_FIELDS], first_only(len(fields), _MAX_FIELDS, "fields")


def field_panels(view: MapView, frame: Frame, fields: Fields) -> Page:
    """A panel for each unit, at its row and column. Each further field has its own below."""
    page, grid, found = (
        Page(frame, "Each unit's pattern", describe(view)),
        view.grid,
        view.superclasses,
    )
    page.across = grid.cols
    edges, edge_width = [MUTED] * grid.n_units, RULE_WIDTH
    if found and found.k > 1 and frame.options.borders:
        palette = superclass_colors(found.k)
        edges, edge_width = [palette[label - 1] for label in found.labels], 2.5
    for field, pictures in fields:
        heading, scale = field_scale(view, field, pictures, frame)
        page.key(heading, scale)
        shape, (height, width) = field_shape(field), pictures.shape[1:]
        side = float(np.clip(7 / grid.cols, 1.2, 2.4))
        size = side * math.sqrt(shape), side / math.sqrt(shape)
        x, y = _axis(field, "bottom"), _axis(field, "left")
        extent = (-0.5, width - 0.5, height - 0.5, -0.5)
        border = np.transpose([np.take(extent, [0, 1, 1, 0, 0]), np.take(extent, [2, 2, 3, 3, 2])])
        for unit, tile in enumerate(tiles_of(pictures, scale)):
            row, column = divmod(unit, grid.cols)
            name = f"{fitted(field.variable, 0.6)}, unit" if len(fields) > 1 else "Unit"
            panel = page.panel(
                size,
                x if row == grid.rows - 1 else replace(x, names=(), title=""),
                y if column == 0 else replace(y, names=(), title=""),
                heading=f"{name} {unit}: {100 * view.hits[unit] / view.hits.sum():.1f} %",
                keeps_shape=True,
            )
            panel.marks.append(Picture(tile, extent))
            panel.lines([border], edges[unit], edge_width)
    page.notes.append("Above each unit is its share of the training rows.")
    if edge_width > RULE_WIDTH:
        page.superclass_key(view, palette)
        page.notes.append("Its frame has the colour of its superclass.")
    return page


def field_scale(
    view: MapView, field: Field, pictures: np.ndarray, frame: Frame
) -> tuple[str, Scale]:
    """One scale for all units, and its heading. It diverges if the values lie around zero."""
    low, high = color_range(pictures)
    around_zero = view.anomalies or min(-low, high) > 0.25 * max(-low, high)
    scale = Scale(pictures, DIVERGING if around_zero else "viridis", frame.options, (low, high))
    name = fitted(field.variable, 1.6) + (" anomaly" if view.anomalies else "")
    units = "transformed" if view.transformed and not view.anomalies else fitted(field.units, 1.6)
    return f"{name}\n({units})" if units else name, scale


def tiles_of(pictures: np.ndarray, scale: Scale) -> np.ndarray:
    tiles = scale.colors(pictures, as_bytes=True)
    tiles[np.isnan(pictures)] = (*bytes.fromhex(MASKED[1:]), 255)
    return tiles


def field_shape(field: Field) -> float:
    """Its width over its height. A degree of longitude shortens towards the poles."""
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


def _axis(field: Field, side: Side) -> Axis:
    """In cells, as the coordinates need not be evenly spaced."""
    values = _coordinates(field, side)
    low, high, order = values.min(), values.max(), np.argsort(values)
    ticks = round_numbers(low, high, 3) if varies(low, high) else [low]
    places = np.interp(ticks, values[order], order).tolist()
    limits = (-0.5, len(values) - 0.5) if side == "bottom" else (len(values) - 0.5, -0.5)
    name = field.x_name if side == "bottom" else field.y_name
    title = "" if field.geographic else fitted(name, 1.2)
    names = _coordinate_names(field, side, np.array(ticks))
    return Axis(side, limits, places, names, title, ruled=True, size=TINY_SIZE)


def _coordinate_names(field: Field, side: Side, values: np.ndarray) -> list[str]:
    if not field.geographic:
        return numbers(values)
    degrees, (positive, negative) = values, "NS"
    if side == "bottom":
        degrees, (positive, negative) = (values + 180) % 360 - 180, "EW"
    letters = np.select([degrees % 180 == 0, degrees > 0], ["", positive], negative)
    return [f"{abs(each):g}°{letter}" for each, letter in zip(degrees, letters, strict=True)]
