"""The features and described columns behind the planes and the live profile."""

import math
from typing import Any

import numpy as np

from somcli.analysis.profiles import rank_variables
from somcli.core.grid import NO_UNIT, Grid
from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.packing import PACKED_BYTES, color_scale, packed
from somcli.view import MapView

_FACT_BYTES = 500
"""Of a column's facts, apart from its name."""


def has_pictures(view: MapView) -> bool:
    return bool(view.image or view.fields)


def telling_columns(view: MapView) -> list[int]:
    """The columns of `view.profiled`: the described ones, then the features; in each, those first
    that set superclasses apart, or else units."""
    found, variables = view.superclasses, view.profiled.stats.variables
    ranked = rank_variables(view.profiled, found.labels if found and found.k > 1 else None)
    n_features = len(view.columns.names)
    return sorted(range(len(variables)), key=lambda at: (at < n_features, -ranked[variables[at]]))


def fitting_columns(
    view: MapView, telling: list[int], budget: int, left_out: list[str]
) -> list[int]:
    """The first of `telling` that fit in `budget` bytes: described ones, then features in order."""
    stats, n_features = view.profiled.stats, len(view.columns.names)
    most = limits.MAX_COLUMNS
    if has_pictures(view):
        most = min(most, len(stats.names) - n_features + limits.MAX_PIXEL_PLANES)
    wanted = telling[:most]
    k = view.superclasses.k if view.superclasses else 0
    numbers = view.grid.n_units * (2 + _has_blanks(view)[wanted]) + k
    name_bytes = [12 * len(clipped(stats.names[at])) for at in wanted]
    sizes = numbers * PACKED_BYTES + name_bytes + _FACT_BYTES
    kept = wanted[: max(1, int(np.searchsorted(sizes.cumsum(), budget)))]
    if len(kept) < len(telling):
        left_out.append(
            f"The planes and the profile have the {len(kept):,} of {len(telling):,} columns that "
            "differ most across the map. All are in weights.csv and units.csv."
        )
    return sorted(kept, key=lambda at: (at < n_features, at))


def column_data(view: MapView, kept: list[int]) -> dict[str, Any]:
    """`kept` has described columns before features."""
    columns, n_features = view.profiled, len(view.columns.names)
    features = [at for at in kept if at < n_features]
    n_described = len(kept) - len(features)
    counts, means = columns.counts[:, kept], columns.means[:, kept]
    weights, transformed = view.values[:, features], set(view.transformed)

    # The mean of one row is that row's own value, which only `output.rows` may reveal.
    single = (counts == 1) & (view.listing.values is None)
    stand_ins = np.hstack([
        _with_neighbors(means[:, :n_described], counts[:, :n_described], view.grid),
        np.where([view.columns.names[at] in transformed for at in features], np.nan, weights),
    ])  # fmt: skip
    means = np.where(single, stand_ins, means)
    planes = np.hstack([means[:, :n_described], weights])

    blanks = _has_blanks(view)[kept]
    facts = [
        _facts(view, at, plane, columns.stats.names[at] in transformed)
        | {"pooled": pooled, "counts": place - 1 if blank else None}
        for at, plane, pooled, blank, place in zip(
            kept,
            np.ascontiguousarray(planes.T),
            single.any(axis=0).tolist(),
            blanks.tolist(),
            blanks.cumsum().tolist(),
            strict=True,
        )
    ]
    of_superclasses = np.array([profile.means[kept] for profile in view.profiles])
    return {
        "facts": facts,
        "planes": packed(planes),
        "means": packed(means),
        "counts": packed(counts[:, blanks]),
        "superclassMeans": packed(of_superclasses.reshape(-1, len(kept))),
    }


def _has_blanks(view: MapView) -> np.ndarray:
    return (view.profiled.counts != view.hits[:, None]).any(axis=0)


def _facts(view: MapView, at: int, plane: np.ndarray, transformed: bool) -> dict[str, Any]:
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
        "transformed": is_feature and transformed,
        "mean": mean,
        "deviation": deviation,
        "spread": (scale["high"] - scale["low"]) / 4 if transformed else deviation,
        "scale": scale,
    }


def _with_neighbors(means: np.ndarray, counts: np.ndarray, grid: Grid) -> np.ndarray:
    """Each unit's mean together with its neighbours' rows; NaN where that is still one row."""
    own = np.nan_to_num(means) * counts
    totals, rows = own.copy(), counts.astype(np.float64)
    for others in grid.neighbors.T:
        present = (others != NO_UNIT)[:, None]
        totals += own[others] * present
        rows += counts[others] * present
    return totals / np.where(rows > 1, rows, np.nan)
