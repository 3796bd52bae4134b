"""The data behind the component planes and the profile of a selection."""

import math
from typing import Any

import numpy as np

from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.packing import PACKED_BYTES, color_scale, packed
from somcli.superclasses.profiles import rank_variables
from somcli.view import MapView

_FACT_BYTES = 500
"""A column's `_facts` take at most this many bytes, apart from its name."""


def has_pictures(view: MapView) -> bool:
    return bool(view.image or view.fields)


def ranked_columns(view: MapView) -> list[int]:
    """Return the columns of `view.profiled`, the described ones before the features.

    Within each kind, those come first that differ most between superclasses, or else between units.
    """
    found, variables = view.superclasses, view.profiled.stats.variables
    shares = rank_variables(view.profiled, found.labels if found and found.k > 1 else None)
    n_features = len(view.columns.names)
    return sorted(range(len(variables)), key=lambda at: (at < n_features, -shares[variables[at]]))


def fitting_columns(
    view: MapView, ranked: list[int], budget: int, left_out: list[str]
) -> list[int]:
    """Return the first `ranked` columns that fit in `budget` bytes, the described ones first."""
    stats, n_features = view.profiled.stats, len(view.columns.names)
    most = limits.MAX_COLUMNS
    if has_pictures(view):
        most = min(most, len(stats.names) - n_features + limits.MAX_PIXEL_PLANES)
    wanted = ranked[:most]
    n_numbers = view.grid.n_units * (1 + _has_blanks(view)[wanted])
    name_bytes = [12 * len(clipped(stats.names[at])) for at in wanted]
    sizes = n_numbers * PACKED_BYTES + name_bytes + _FACT_BYTES
    kept = wanted[: max(1, int(np.searchsorted(sizes.cumsum(), budget)))]
    if len(kept) < len(ranked):
        left_out.append(
            f"The planes and the profile have the {len(kept):,} of {len(ranked):,} columns that "
            "differ most across the map. All are in weights.csv and units.csv."
        )
    return sorted(kept, key=lambda at: (at < n_features, at))


def column_data(view: MapView, kept: list[int]) -> dict[str, Any]:
    """Give each unit one number a column: the mean of its rows, or its weight if it has none."""
    planes, empty = view.profiled.means[:, kept], view.hits == 0
    names, transformed = view.columns.names, set(view.transformed)
    for place, at in enumerate(kept):
        if at < len(names) and names[at] not in transformed:
            planes[empty, place] = view.values[empty, at]

    # Only a column with blank cells needs its own counts, as the others' are the hits.
    blanks = _has_blanks(view)[kept]
    facts = [_facts(view, at, plane) for at, plane in zip(kept, planes.T.copy(), strict=True)]
    for place, column in enumerate(np.flatnonzero(blanks)):
        facts[column]["counts"] = place
    counts = view.profiled.with_each_count.counts[:, kept]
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
