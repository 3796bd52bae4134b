"""The data behind the interactive map, cut to the limits of the page."""

import math
from typing import Any

import numpy as np

from somcli.figures.palette import class_colors, rgb_channels, superclass_colors
from somcli.figures.unit_pictures import unit_pictures
from somcli.formats.layout import Field
from somcli.report import limits
from somcli.report.columns import column_data, fitting_columns
from somcli.report.limits import clipped
from somcli.report.packing import color_scale, in_base64, rounded, size_of
from somcli.report.rows import row_data
from somcli.superclasses.result import Superclasses
from somcli.view import Labels, MapView

_OTHER_CLASS = {"name": "(other classes)", "color": "#8a9099"}
_MOST_FIELDS = 12
_MASKED = 255
"""This level marks a pixel that has no value, such as land in a field of the sea."""


def explorer_data(view: MapView, ranked: list[int], left_out: list[str]) -> dict[str, Any] | None:
    """Return what script/data.js reads, or None if the map has too many units."""
    grid, distances = view.grid, view.neighbor_distance
    if grid.n_units > limits.MAX_UNITS:
        left_out.append(
            f"The interactive map, which holds at most {limits.MAX_UNITS:,} units. See units.csv."
        )
        return None
    scale = color_scale(distances, "yellowToBlue")
    data = {
        "title": view.name,
        "grid": {key: getattr(grid, key) for key in ("rows", "cols", "hexagonal", "toroidal")},
        "hits": view.hits.tolist(),
        "neighborDistance": {"values": rounded(distances, scale["high"], 5), "scale": scale},
        "unitColors": _unit_colors(view),
        "superclasses": view.superclasses and _superclasses(view.superclasses),
        "labels": view.labels and _labels(view.labels, left_out),
        "pictures": _pictures(view, left_out),
        "rows": row_data(view, left_out),
    }
    kept = fitting_columns(view, ranked, limits.DATA_BYTES - size_of(data), left_out)
    return data | {"columns": column_data(view, kept)}


def _unit_colors(view: MapView) -> list[str] | None:
    """Return each unit's own colour, if the features are red, green and blue."""
    if not (channels := rgb_channels(view)):
        return None
    factor = 255 if view.columns.maximum.max() <= 1 else 1
    levels = np.rint(view.values[:, channels] * factor).clip(0, 255).astype(np.uint8)
    return [f"#{unit.tobytes().hex()}" for unit in levels]


def _superclasses(found: Superclasses) -> dict[str, Any]:
    return {
        "ofUnits": found.labels.tolist(),
        "colors": list(dict.fromkeys(superclass_colors(found.k))),  # They repeat from here on.
        "names": [name or "" for name in found.names or [None] * found.k],
    }


def _labels(labels: Labels, left_out: list[str]) -> dict[str, Any]:
    kept = np.sort(np.argsort(-labels.counts.sum(axis=0), kind="stable")[: limits.MAX_CLASSES])
    colors = class_colors(len(labels.classes))
    classes = [{"name": clipped(labels.classes[each]), "color": colors[each]} for each in kept]
    if len(kept) < len(labels.classes):
        classes.append(_OTHER_CLASS)
        left_out.append(
            f"The map names the {len(kept)} commonest of {len(labels.classes):,} classes. "
            "Every unit's label is in units.csv."
        )
    position = np.full(len(labels.classes), len(kept))
    position[kept] = np.arange(len(kept))
    return {"classes": classes, "ofUnits": position[labels.of_units].tolist()}


def _pictures(view: MapView, left_out: list[str]) -> list[dict[str, Any]]:
    """Return the units' weights as pictures or gridded fields, at one byte to a pixel."""
    every = unit_pictures(view)
    kept = every[:_MOST_FIELDS]
    if len(kept) < len(every):
        left_out.append(f"The map shows the first {len(kept)} of {len(every):,} fields.")
    step, room = 1, limits.PICTURE_BYTES * 3 // 4
    while sum(pictures[:, ::step, ::step].size for _, pictures in kept) > room:
        step += 1
    if step > 1:
        left_out.append(f"Pictures have 1 in {step} of their lines and columns.")
    return [_picture(view, field, pictures[:, ::step, ::step]) for field, pictures in kept]


def _picture(view: MapView, field: Field | None, pictures: np.ndarray) -> dict[str, Any]:
    scale = color_scale(pictures, "viridis" if field else "grey", clip=False)
    if view.anomalies:
        reach = max(-scale["low"], scale["high"])
        scale = color_scale(np.array([-reach, reach]), "blueToRed", clip=False)
    span = scale["high"] - scale["low"] or math.inf
    levels = np.nan_to_num(np.rint((pictures - scale["low"]) / span * (_MASKED - 1)), nan=_MASKED)
    return {
        "title": clipped(field.variable) if field else "Pictures",
        "caption": _caption(view, field, bool((levels == _MASKED).any())),
        "scale": scale,
        "height": pictures.shape[1],
        "width": pictures.shape[2],
        "levels": in_base64(levels.astype(np.uint8)),
    }


def _caption(view: MapView, field: Field | None, masked: bool) -> str:
    caption = "Each unit's weights as a picture."
    if field:
        what = "anomaly" if view.anomalies else "pattern"
        is_original = view.anomalies or not view.transformed
        units = clipped(field.units) if is_original else "transformed units"
        extent = ", and ".join(
            f"{clipped(name)} {min(places):zg} to {max(places):zg}"
            for name, places in ((field.y_name, field.y), (field.x_name, field.x))
        )
        caption = f"Each unit's {what}{f' in {units}' if units else ''}, over {extent}."
        if field.geographic:
            caption += " North is up."
    return f"{caption} Grey cells have no values." if masked else caption
