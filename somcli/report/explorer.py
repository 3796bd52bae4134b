"""The data behind the interactive map and the table of rows, cut to the limits of the page."""

import json
import math
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.analysis.rounding import without_noise
from somcli.figures.palette import (
    class_colors,
    color_range,
    numbered_colors,
    own_colors,
    rgb_channels,
)
from somcli.formats.layout import Field
from somcli.number_text import decimals
from somcli.report import limits
from somcli.report.limits import LeftOut, clipped
from somcli.view import Labels, Listing, MapView

_OTHER_CLASS = {"name": "(other classes)", "color": "#8a9099"}
_MOST_FIELDS = 12
_MASKED = 255
"""This level marks a pixel that has no value, such as land in a field of the sea."""
_LEAST_VALUE_BYTES = 4
_PLANE_VALUE_BYTES = 6
"""A float32 in base64 takes this many bytes, with its share of the column's facts."""


def explorer_data(view: MapView, left_out: LeftOut) -> dict[str, Any] | None:
    """Return what script/data.js reads, or None if the map has too many units."""
    grid, distances = view.grid, view.neighbor_distance
    if grid.n_units > limits.MAX_UNITS:
        left_out.append(
            f"The interactive map, which holds at most {limits.MAX_UNITS:,} units. See units.csv."
        )
        return None
    scale = _color_scale(distances, "yellowToBlue")
    data = {
        "title": view.name,
        "grid": {key: getattr(grid, key) for key in ("rows", "cols", "hexagonal", "toroidal")},
        "hits": view.hits.tolist(),
        "masses": _rounded(view.mass, view.mass.mean(), 7) if view.weighted else None,
        "neighborDistance": {"values": _rounded(distances, scale["high"], 5), "scale": scale},
        "unitColors": _unit_colors(view),
        "superclasses": superclass_data(view),
        "labels": view.labels and _labels(view.labels, left_out),
        "pictures": _pictures(view, left_out),
        "rows": _row_data(view, left_out),
    }
    return data | {"columns": _columns(view, limits.DATA_BYTES - _size_of(data), left_out)}


def _fitting(part: Callable[[int], dict], count: int, budget: int) -> tuple[dict[str, Any], int]:
    """Return `part(n)` and n, for about the largest n up to `count` that fits in `budget` bytes."""
    while count:
        made = part(count)
        if (size := _size_of(made)) <= budget:
            return made, count
        count = int(0.95 * count * budget / size)
    return {}, 0


def _unit_colors(view: MapView) -> list[str] | None:
    """Return each unit's own colour, if the features are red, green and blue."""
    if not rgb_channels(view):
        return None
    levels = np.rint(255 * own_colors(view, view.values)).clip(0, 255).astype(np.uint8)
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


def _labels(labels: Labels, left_out: LeftOut) -> dict[str, Any]:
    sentence = "The map names the {} commonest of {} classes. Every unit's label is in units.csv."
    commonest = np.argsort(-labels.counts.sum(axis=0), kind="stable")
    kept = np.sort(left_out.cut(commonest, limits.MAX_CLASSES, sentence))
    colors = class_colors(len(labels.classes))
    classes = [{"name": clipped(labels.classes[each]), "color": colors[each]} for each in kept]
    if len(kept) < len(labels.classes):
        classes.append(_OTHER_CLASS)
    position = np.full(len(labels.classes), len(kept))
    position[kept] = np.arange(len(kept))
    return {"classes": classes, "ofUnits": position[labels.of_units].tolist()}


def _pictures(view: MapView, left_out: LeftOut) -> list[dict[str, Any]]:
    """Return the units' weights as pictures or gridded fields, at one byte to a pixel."""
    kept = left_out.cut(view.pictures(), _MOST_FIELDS, "The map shows the first {} of {} fields.")
    step, room = 1, limits.PICTURE_BYTES * 3 // 4
    while sum(pictures[:, ::step, ::step].size for _, pictures in kept) > room:
        step += 1
    if step > 1:
        left_out.append(f"Pictures have 1 in {step} of their lines and columns.")
    return [_picture(view, field, pictures[:, ::step, ::step]) for field, pictures in kept]


def _picture(view: MapView, field: Field | None, pictures: np.ndarray) -> dict[str, Any]:
    scale = _color_scale(pictures, "viridis" if field else "grey", clip=False)
    if view.anomalies:
        reach = max(-scale["low"], scale["high"])
        scale = _color_scale(np.array([-reach, reach]), "blueToRed", clip=False)
    span = scale["high"] - scale["low"] or math.inf
    levels = np.nan_to_num(np.rint((pictures - scale["low"]) / span * (_MASKED - 1)), nan=_MASKED)
    caption = "Each unit's weights as a picture."
    if field:
        units = f" in {clipped(field.units)}" if field.units else ""
        extent = ", and ".join(
            f"{clipped(name)} {min(places):zg} to {max(places):zg}"
            for name, places in ((field.y_name, field.y), (field.x_name, field.x))
        )
        caption = f"Each unit's {'anomaly' if view.anomalies else 'pattern'}{units}, over {extent}."
        caption += " North is up." * field.geographic
    return {
        "title": clipped(field.variable) if field else "Pictures",
        "caption": caption + " Grey cells have no values." * (_MASKED in levels),
        "scale": scale,
        "height": pictures.shape[1],
        "width": pictures.shape[2],
        "levels": _in_base64(levels.astype(np.uint8)),
    }


def ranked_columns(view: MapView) -> list[int]:
    """Return the columns of `view.profiled` by their ranking, the described ones first."""
    shares = [view.ranking[variable] for variable in view.profiled.stats.variables]
    n_features = len(view.columns.names)
    return sorted(range(len(shares)), key=lambda at: (at < n_features, -shares[at]))


def _columns(view: MapView, budget: int, left_out: LeftOut) -> dict[str, Any]:
    """Return the best ranked columns that fit in `budget` bytes."""
    ranked = ranked_columns(view)
    most = min(len(ranked), limits.MAX_COLUMNS, budget // (_PLANE_VALUE_BYTES * view.grid.n_units))
    if view.has_pictures:
        most = min(most, len(ranked) - len(view.columns.names) + limits.MAX_PIXEL_PLANES)
    columns, count = _fitting(lambda count: _column_data(view, ranked[:count]), most, budget)
    sentence = "The planes and the profile have the {} of {} columns that differ most"
    left_out.cut(ranked, count, f"{sentence} across the map. All are in weights.csv and units.csv.")
    return columns


def _column_data(view: MapView, kept: list[int]) -> dict[str, Any]:
    """Give each unit one number a column: the mean of its rows, or its weight if it has none."""
    names, transformed = view.columns.names, set(view.transformed)
    kept = sorted(kept, key=lambda at: (at < len(names), at))  # The described ones come first.
    planes, empty = view.profiled.means[:, kept], view.hits == 0
    for place, at in enumerate(kept):
        if at < len(names) and names[at] not in transformed:
            planes[empty, place] = view.values[empty, at]

    # Only a column with blank cells needs its own masses, as the others' are the units'.
    blanks = (view.profiled.counts != view.hits[:, None]).any(axis=0)[kept]
    facts = [_facts(view, at, plane) for at, plane in zip(kept, planes.T.copy(), strict=True)]
    for place, column in enumerate(np.flatnonzero(blanks)):
        facts[column]["counts"] = place
    counts = view.profiled.with_each_count.mass[:, kept]
    return {"facts": facts, "planes": _packed(planes), "counts": _packed(counts[:, blanks])}


def _facts(view: MapView, at: int, plane: np.ndarray) -> dict[str, Any]:
    stats = view.profiled.stats
    is_feature, is_level = at < len(view.columns.names), bool(stats.is_level[at])
    is_target = any(each.target == stats.names[at] for each in view.predictions)
    scale = _color_scale(plane, "viridis", clip=not is_level)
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


def _row_data(view: MapView, left_out: LeftOut) -> dict[str, Any]:
    """Return the rows' ids, units and columns. `cells` are numbers, or indices into `names`."""
    total = view.listing.total
    rows, count = _fitting(partial(_table, view), len(view.listing.ids), limits.ROW_BYTES)
    listing = _thinned(view.listing, count)
    if (listed := len(listing.ids)) < total:
        left_out.append(
            f"The table and the search cover a sample of {listed:,} of the {total:,} rows. "
            "The run's assignments file has every row."
        )
    own, with_values = _own_values(view, listing)
    if listing.values is not None and with_values < listed:
        left_out.append(f"Only the first {with_values:,} listed rows show their own values.")
    left_out.cut(view.predictions, limits.MAX_TARGETS, "The page has the first {} of {} targets.")
    columns = []
    for column in rows["columns"]:
        if column["role"] == "estimate" and column["name"] in own:
            columns.append(own.pop(column["name"]))  # A target goes beside its prediction.
        columns.append(column)
    return rows | {"columns": [*columns, *own.values()]}


def _thinned(listing: Listing, most: int) -> Listing:
    """Keep up to `most` rows at even steps, and so some rows of every part of a sorted table."""
    step = -(-len(listing.ids) // most)
    by_row = (name for name, value in vars(listing).items() if isinstance(value, Sized))
    return replace(listing, **{name: getattr(listing, name)[::step] for name in by_row})


def _table(view: MapView, most: int) -> dict[str, Any]:
    listing = _thinned(view.listing, most)
    groups, moves, ids, ranks = view.groups, view.transitions, listing.ids, listing.time_ranks
    if max(map(len, ids), default=0) > limits.ID_LENGTH:
        ids = [clipped(name, limits.ID_LENGTH) for name in ids]
    refined = " (refined)" if any(each.refined for each in view.confusions) else ""
    texts = {
        "group": (groups and groups.column, groups and _named(groups.names, listing.groups)),
        "time": (moves.column if moves else "Time", listing.times),
        "label": ("Label", listing.labels),
        "predicted": (f"Predicted{refined}", listing.predicted),
        "split": ("Split", listing.splits),
        "outlier": ("Outlier", _named(("", "yes"), listing.outliers)),
    }
    columns = [
        {"role": role, "title": clipped(title or "")} | _coded(cells)
        for role, (title, cells) in texts.items()
        if cells and any(cells)
    ]
    return {
        "total": listing.total,
        "named": listing.named,
        "ids": ids,
        "units": _indices(listing.units),
        "columns": [*columns, *_predictions(view, listing)],
        "timeRanks": None if ranks is None else _indices(ranks),
        "paths": bool(moves and moves.within_groups and ranks is not None),
        "filters": _filters(listing),
    }


def _named(names: Sequence[str], codes: np.ndarray | None) -> list[str | None]:
    """Return the name of each code, and None for -1."""
    return [] if codes is None else np.array([*names, None], object)[codes.astype(int)].tolist()


def _coded(texts: Sequence[str | None]) -> dict[str, Any]:
    """Return the distinct texts, and each cell's index among them, or -1 if it is blank."""
    names = list(filter(None, dict.fromkeys(texts)))
    codes = {None: -1, "": -1} | {name: code for code, name in enumerate(names)}
    cells = np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))
    return {"names": list(map(clipped, names)), "cells": _indices(cells)}


def _filters(listing: Listing) -> dict[str, Any]:
    """Return the rows that pass each filter, by its button's value. Omit those that none pass."""
    splits = np.array(listing.splits or ["train"], object)
    passing = {"outliers": np.array(listing.outliers), "held-out": splits != "train"}
    if listing.labels and listing.predicted:
        true, predicted = np.array(listing.labels, object), np.array(listing.predicted, object)
        passing["wrong"] = true.astype(bool) & predicted.astype(bool) & (true != predicted)
        # The map was never taught a dropped class, and no measure counts its rows.
        passing["wrong"] &= splits != "dropped"
    return {key: _indices(np.flatnonzero(each)) for key, each in passing.items() if each.any()}


def _predictions(view: MapView, listing: Listing) -> Iterator[dict[str, Any]]:
    if (estimates := listing.estimates) is None:
        return
    caveat = " (rounded)" if listing.values is None else ""
    for each, values in zip(view.predictions[: limits.MAX_TARGETS], estimates.T, strict=False):
        spread = float(np.nan_to_num(each.true).std()) if len(each.true) else 0.0
        yield {
            "role": "estimate",
            "name": each.target,
            "title": f"Predicted {clipped(each.target)}{caveat}",
            "cells": _rounded(values, spread, 3),
        }


def _own_values(view: MapView, listing: Listing) -> tuple[dict[str, Any], int]:
    """Return the columns that `output.rows` adds, by name, and how many rows they hold."""
    if listing.values is None:
        return {}, 0
    sources = [("feature", view.columns, listing.values)]
    if view.described and listing.described is not None:
        sources.insert(0, ("described", view.described.stats, listing.described))
    width = sum(len(set(stats.variables)) for _, stats, _ in sources)
    most = min(len(listing.values), limits.ROW_VALUE_BYTES // _LEAST_VALUE_BYTES // width)

    def columns(count: int) -> dict[str, Any]:
        parts = (_variables(role, stats, values[:count]) for role, stats, values in sources)
        return {column["name"]: column for part in parts for column in part}

    return _fitting(columns, most, limits.ROW_VALUE_BYTES)


def _variables(role: str, stats: ColumnStats, values: np.ndarray) -> Iterator[dict[str, Any]]:
    """Yield a column for each variable. A categorical one holds the level of each row."""
    for name, group in groupby(range(len(stats.names)), stats.variables.__getitem__):
        places = list(group)
        column = {"role": role, "name": name, "title": clipped(name)}
        if stats.is_level[places[0]]:
            is_set = values[:, places] > 0.5
            codes = np.where(is_set.any(axis=1), is_set.argmax(axis=1), -1)
            names = [clipped(stats.level(at)) for at in places]
            yield column | {"names": names, "cells": _indices(codes)}
        else:
            yield column | {"cells": _rounded(values[:, places[0]], stats.deviation[places[0]], 6)}


def as_json(content: Any) -> str:
    """Return JSON that is safe inside a script element."""
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", "\\u003c")


def _size_of(content: Any) -> int:
    return len(as_json(content).encode())


def _in_base64(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()


def _packed(matrix: np.ndarray) -> dict[str, Any]:
    """Pack each column as float32 shares of its span, which keep the digits where values differ."""
    by_column = np.ascontiguousarray(matrix.T, dtype=np.float64)
    lows = np.nan_to_num(np.fmin.reduce(by_column, axis=1, initial=np.nan))
    by_column = by_column - lows[:, None]
    # A power of two leaves whole numbers, such as counts, exact.
    _, bits = np.frexp(np.fmax.reduce(by_column, axis=1, initial=0))
    spans = np.ldexp(1.0, bits)
    shares = (by_column / spans[:, None]).astype("<f4")
    return {"lows": lows.tolist(), "spans": spans.tolist(), "shares": _in_base64(shares)}


def _indices(values: Any) -> dict[str, Any]:
    """Pack whole numbers from -1 up in as few bits as they need."""
    array = np.asarray(values, np.int64)
    dtype = np.min_scalar_type(-1 - int(array.max(initial=0))).newbyteorder("<")
    return {"bits": 8 * dtype.itemsize, "bytes": _in_base64(array.astype(dtype))}


def _rounded(values: np.ndarray, spread: float, digits: int) -> list[float | None]:
    """Keep `digits` digits of the spread, or of a value that is smaller. NaN becomes None."""
    values = values.astype(np.float64)
    short = np.round(values, min(decimals(spread, digits), 100))
    short = np.where(np.abs(values) < spread / 100, without_noise(values, digits), short)
    return np.where(np.isfinite(short), short, np.array(None)).tolist()


def _color_scale(values: np.ndarray, ramp: str, *, clip: bool = True) -> dict[str, Any]:
    """Return a scale whose colours run from `low` to `high`, and values from `least` to `most`."""
    known = values[np.isfinite(values)]
    least, most = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    low, high = color_range(values) if clip else (least, most)
    return {"ramp": ramp, "low": low, "high": high, "least": least, "most": most}
