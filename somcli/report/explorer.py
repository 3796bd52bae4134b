"""The data behind the interactive map, cut to size. Whatever is cut is added to `left_out`."""

from itertools import repeat
from typing import Any

import numpy as np

from somcli.figures.palette import class_colors
from somcli.report import limits
from somcli.report.limits import as_json, clipped, decimals, rounded, while_they_fit
from somcli.view import Labels, Listing, MapView

CLASSES_PER_UNIT = 4
OTHER_CLASS = {"name": "(other classes)", "color": "#8a9099"}


def explorer_data(view: MapView, left_out: list[str]) -> dict[str, Any] | None:
    """What report.js draws from, or None for a map too large to hold."""
    grid = view.grid
    if grid.n_units > limits.MAX_UNITS:
        left_out.append(
            f"The interactive map, which holds at most {limits.MAX_UNITS:,} units. See units.csv."
        )
        return None
    features = _features(view, left_out)
    places = decimals(np.nan_to_num(view.neighbor_distance).max(), 4)
    found = view.superclasses
    return {
        "grid": {"rows": grid.rows, "cols": grid.cols, "hexagonal": grid.hexagonal},
        "hits": view.hits.tolist(),
        "neighborDistance": rounded(view.neighbor_distance, repeat(places)),
        "features": features,
        "superclasses": found and {"ofUnits": found.labels.tolist(), "colors": _colors(found.k)},
        "labels": view.labels and _labels(view.labels, left_out),
        "rows": _rows(view, [feature["column"] for feature in features], left_out),
    }


def _colors(k: int) -> list[str]:
    """The palette up to where it repeats."""
    return list(dict.fromkeys(class_colors(k)))


def _features(view: MapView, left_out: list[str]) -> list[dict[str, Any]]:
    columns = view.columns

    def feature(column: int) -> dict[str, Any]:
        places = decimals(columns.deviation[column])
        return {
            "column": column,
            "name": clipped(columns.names[column]),
            "values": rounded(view.values[:, column], repeat(places)),
        }

    kept = while_they_fit(map(feature, limits.telling_columns(view)), limits.FEATURE_BYTES)
    if len(kept) < len(columns.names):
        left_out.append(
            f"The map offers the {len(kept):,} of {len(columns.names):,} features that vary most "
            "across it. All are in weights.csv."
        )
    return sorted(kept, key=lambda each: each["column"])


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
    counts = labels.counts[:, kept]
    commonest = np.argsort(-counts, axis=1, kind="stable")[:, :CLASSES_PER_UNIT]
    pairs = np.dstack([commonest, np.take_along_axis(counts, commonest, axis=1)]).tolist()
    return {
        "classes": classes,
        "ofUnits": position[labels.of_units].tolist(),
        "mix": [[pair for pair in unit if pair[1]] for unit in pairs],
    }


def _rows(view: MapView, columns: list[int], left_out: list[str]) -> dict[str, Any]:
    listing, step = view.listing, 1
    rows = _every(listing, step)
    # Thinning evenly keeps some rows of every part of a sorted table.
    while (size := len(as_json(rows))) > limits.ROW_BYTES:
        step *= size // limits.ROW_BYTES + 1
        rows = _every(listing, step)
    listed = len(rows["ids"])
    if listed < listing.total:
        left_out.append(
            f"Lists and the search cover a sample of {listed:,} of the {listing.total:,} rows. "
            "The run's assignments file has every row."
        )
    values = []
    if listing.values is not None:
        places = [decimals(view.columns.deviation[column], 6) for column in columns]
        lines = (rounded(line[columns], places) for line in listing.values[::step])
        values = while_they_fit(lines, limits.ROW_VALUE_BYTES)
        if len(values) < listed:
            left_out.append(f"Only the first {len(values):,} listed rows show their own values.")
    return rows | {"values": values, "total": listing.total, "named": listing.named}


def _every(listing: Listing, step: int) -> dict[str, Any]:
    return {
        "ids": [clipped(name, 1000) for name in listing.ids[::step]],
        "units": listing.units[::step].tolist(),
        "labels": listing.labels and _coded([label or "" for label in listing.labels[::step]]),
        "splits": listing.splits and _coded(listing.splits[::step]),
    }


def _coded(texts: list[str]) -> dict[str, Any]:
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return {"names": [clipped(text) for text in codes], "codes": [codes[text] for text in texts]}
