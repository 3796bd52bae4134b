"""The data behind the interactive map, cut to size. Whatever is cut is added to `left_out`."""

from typing import Any

import numpy as np

from somcli.figures.palette import class_colors, superclass_colors
from somcli.figures.rgb import rgb_channels
from somcli.report import limits
from somcli.report.columns import column_data, fitting_columns
from somcli.report.limits import clipped
from somcli.report.packing import color_scale, rounded, size_of
from somcli.report.pictures import picture_data
from somcli.report.rows import row_data
from somcli.superclasses.result import Superclasses
from somcli.view import Labels, MapView

OTHER_CLASS = {"name": "(other classes)", "color": "#8a9099"}


def explorer_data(view: MapView, telling: list[int], left_out: list[str]) -> dict[str, Any] | None:
    """What script/data.js reads, or None for a map too large to hold."""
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
        "pictures": picture_data(view, left_out),
        "rows": row_data(view, left_out),
    }
    kept = fitting_columns(view, telling, limits.DATA_BYTES - size_of(data), left_out)
    return data | {"columns": column_data(view, kept)}


def _unit_colors(view: MapView) -> list[str] | None:
    if not (channels := rgb_channels(view)):
        return None
    factor = 255 if view.columns.maximum.max() <= 1 else 1
    levels = np.rint(view.values[:, channels] * factor).clip(0, 255).astype(np.uint8)
    return [f"#{unit.tobytes().hex()}" for unit in levels]


def _superclasses(found: Superclasses) -> dict[str, Any]:
    return {
        "ofUnits": found.labels.tolist(),
        "colors": list(dict.fromkeys(superclass_colors(found.k))),  # Up to where they repeat.
        "names": [name or "" for name in found.names or [None] * found.k],
    }


def _labels(labels: Labels, left_out: list[str]) -> dict[str, Any]:
    kept = np.sort(np.argsort(-labels.counts.sum(axis=0), kind="stable")[: limits.MAX_CLASSES])
    colors = class_colors(len(labels.classes))
    classes = [{"name": clipped(labels.classes[each]), "color": colors[each]} for each in kept]
    if len(kept) < len(labels.classes):
        classes.append(OTHER_CLASS)
        left_out.append(
            f"The map names the {len(kept)} commonest of {len(labels.classes):,} classes. "
            "Every unit's label is in units.csv."
        )
    position = np.full(len(labels.classes), len(kept))
    position[kept] = np.arange(len(kept))
    return {"classes": classes, "ofUnits": position[labels.of_units].tolist()}
