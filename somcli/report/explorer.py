"""This is the data behind the interactive map and its planes, cut to the limits of the page."""

import math
from typing import Any

import numpy as np

from somcli.figures.palette import class_colors, numbered_colors, rgb_channels
from somcli.figures.unit_pictures import unit_pictures
from somcli.formats.layout import Field
from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.markup import PACKED_BYTES, color_scale, in_base64, packed, rounded, size_of
from somcli.report.rows import row_data
from somcli.view import Labels, MapView

_OTHER_CLASS = {"name": "(other classes)", "color": "#8a9099"}
_MOST_FIELDS = 12
_MASKED = 255
"""This level marks a pixel that has no value, such as land in a field of the sea."""
_FACT_BYTES = 500
"""A column's `_facts` take at most this many bytes, apart from its name."""


def explorer_data(view: MapView, left_out: list[str]) -> dict[str, Any] | None:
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
        "masses": rounded(view.mass, view.mass.mean(), 7) if view.weighted else None,
        "neighborDistance": {"values": rounded(distances, scale["high"], 5), "scale": scale},
        "unitColors": _unit_colors(view),
        "superclasses": superclass_data(view),
        "labels": view.labels and _labels(view.labels, left_out),
        "pictures": _pictures(view, left_out),
        "rows": row_data(view, left_out),
    }
    kept = _fitting_columns(view, limits.DATA_BYTES - size_of(data), left_out)
    return data | {"columns": _column_data(view, kept)}


def _unit_colors(view: MapView) -> list[str] | None:
    """Return each unit's own colour, if the features are red, green and blue."""
    if not (channels := rgb_channels(view)):
        return None
    factor = 255 if view.columns.maximum.max() <= 1 else 1
    levels = np.rint(view.values[:, channels] * factor).clip(0, 255).astype(np.uint8)
    return [f"#{unit.tobytes().hex()}" for unit in levels]


def superclass_data(view: MapView) -> dict[str, Any] | None:
    if not (found := view.superclasses):
        return None
    return {
        "ofUnits": found.unit_numbers.tolist(),
        "numbers": found.numbers,
        "colors": list(dict.fromkeys(numbered_colors(found.numbers))),  # They repeat from here on.
        "names": list(map(view.name_of, found.numbers)),
        "titles": [clipped(profile.title, 2 * limits.NAME_LENGTH) for profile in view.profiles],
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


def has_pictures(view: MapView) -> bool:
    return bool(view.image or view.fields)


def ranked_columns(view: MapView) -> list[int]:
    """Return the columns of `view.profiled` by their ranking, the described ones first."""
    shares = [view.ranking[variable] for variable in view.profiled.stats.variables]
    n_features = len(view.columns.names)
    return sorted(range(len(shares)), key=lambda at: (at < n_features, -shares[at]))


def _fitting_columns(view: MapView, budget: int, left_out: list[str]) -> list[int]:
    """Return the best ranked columns that fit in `budget` bytes, the described ones first."""
    stats, n_features = view.profiled.stats, len(view.columns.names)
    most = limits.MAX_COLUMNS
    if has_pictures(view):
        most = min(most, len(stats.names) - n_features + limits.MAX_PIXEL_PLANES)
    wanted = ranked_columns(view)[:most]
    n_numbers = view.grid.n_units * (1 + _has_blanks(view)[wanted])
    name_bytes = [12 * len(clipped(stats.names[at])) for at in wanted]
    sizes = n_numbers * PACKED_BYTES + name_bytes + _FACT_BYTES
    kept = wanted[: max(1, int(np.searchsorted(sizes.cumsum(), budget)))]
    if len(kept) < (total := len(stats.names)):
        left_out.append(
            f"The planes and the profile have the {len(kept):,} of {total:,} columns that "
            "differ most across the map. All are in weights.csv and units.csv."
        )
    return sorted(kept, key=lambda at: (at < n_features, at))


def _column_data(view: MapView, kept: list[int]) -> dict[str, Any]:
    """Give each unit one number a column: the mean of its rows, or its weight if it has none."""
    planes, empty = view.profiled.means[:, kept], view.hits == 0
    names, transformed = view.columns.names, set(view.transformed)
    for place, at in enumerate(kept):
        if at < len(names) and names[at] not in transformed:
            planes[empty, place] = view.values[empty, at]

    # Only a column with blank cells needs its own masses, as the others' are the units'.
    blanks = _has_blanks(view)[kept]
    facts = [_facts(view, at, plane) for at, plane in zip(kept, planes.T.copy(), strict=True)]
    for place, column in enumerate(np.flatnonzero(blanks)):
        facts[column]["counts"] = place
    counts = view.profiled.with_each_count.mass[:, kept]
    return {"facts": facts, "planes": packed(planes), "counts": packed(counts[:, blanks])}


def _has_blanks(view: MapView) -> np.ndarray:
    return (view.profiled.counts != view.hits[:, None]).any(axis=0)


def _facts(view: MapView, at: int, plane: np.ndarray) -> dict[str, Any]:
    stats = view.profiled.stats
    is_feature, is_level = at < len(view.columns.names), bool(stats.is_level[at])
    is_target = any(each.target == stats.names[at] for each in view.predictions)
    scale = color_scale(plane, "viridis", clip=not is_level)
    mean, deviation = (float(each[at]) for each in (stats.mean, stats.deviation))
    if math.isnan(mean + deviation):  # A described column may be blank in every training row.
        mean = deviation = 0.0
    return {
        "variable": clipped(stats.variables[at]),
        "level": clipped(stats.level(at)) if is_level else None,
        "role": "feature" if is_feature else "target" if is_target else "described",
        "mean": mean,
        "deviation": deviation,
        "scale": scale,
        "counts": None,
    }
