"""Generalised learning vector quantization (Sato and Yamada, 1995) refines a copy of the weights.

Each step pulls the row's nearest unit of its own class towards it and pushes the nearest unit
of another class away, most strongly when the two are about equally near.
"""

import math

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.distances import EUCLIDEAN, first_lowest, has_missing
from somcli.core.lanes import (
    LANES,
    absolute,
    from_tiles,
    if_below,
    load,
    lower,
    lowest,
    splat,
    to_tiles,
)
from somcli.core.online_steps import tile_keys
from somcli.core.schedules import Schedule

EPOCHS = 40
MOST_STEPS = 150_000
RATE = 0.2
SHARPNESS = 6.0
_MOST_WORK = 15_000_000_000  # Steps × units × columns.


def with_every_class(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give a class that names no unit the spare unit that holds most of its rows."""
    labels = labels.copy()
    for missing in np.setdiff1d(np.arange(counts.shape[1]), labels):
        spare = np.bincount(labels)[labels] > 1
        if spare.any():
            labels[np.where(spare, counts[:, missing], -1).argmax()] = missing
    return labels


def refine(
    weights: np.ndarray,
    unit_labels: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Return the refined weights. Rows whose label is negative are skipped."""
    (labelled,) = np.nonzero(labels >= 0)
    n_steps = min(EPOCHS * len(labelled), MOST_STEPS, _MOST_WORK // weights.size)
    epochs = [random.permutation(labelled) for _ in range(math.ceil(n_steps / len(labelled)))]
    rates = Schedule(RATE, 0, "linear", n_steps).values(0, n_steps)
    dtype, order = weights.dtype, np.concatenate(epochs)[:n_steps]
    tiles, observed = to_tiles(weights, dtype), None
    if has_missing(rows):
        rows, observed = np.nan_to_num(rows), (~np.isnan(rows)).astype(dtype)
    classes = np.pad(unit_labels.astype(dtype), (0, -len(weights) % LANES), constant_values=np.nan)
    _steps(tiles, classes, np.ascontiguousarray(rows), observed, labels, order, rates)
    return from_tiles(tiles, len(weights))


@tight_kernel
def _steps(
    tiles: np.ndarray,
    classes: np.ndarray,
    rows: np.ndarray,
    observed: np.ndarray | None,
    labels: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Take the steps. The spare lanes of `classes` are NaN, and so neither right nor wrong."""
    n_features, metric = rows.shape[1], np.intp(EUCLIDEAN)
    zero, half, far = splat(0, tiles), splat(0.5, tiles), splat(np.inf, tiles)
    for step in range(len(order)):
        row, at = order[step], order[step] * n_features
        least_right = least_wrong = far
        right = wrong = zero
        for first in range(0, len(classes), LANES):
            start = splat(first, tiles)
            key = tile_keys(tiles, first * n_features, n_features, zero, rows, observed, at, metric)
            unlike = absolute(load(classes, first) - splat(labels[row], tiles))
            own, rival = if_below(unlike, half, key, far), if_below(half, unlike, key, far)
            right = if_below(own, least_right, start, right)
            wrong = if_below(rival, least_wrong, start, wrong)
            least_right, least_wrong = lower(own, least_right), lower(rival, least_wrong)
        to_right, to_wrong = np.float64(lowest(least_right)), np.float64(lowest(least_wrong))
        both = to_right + to_wrong
        if not 0 < both < np.inf:
            continue
        margin = SHARPNESS * (to_right - to_wrong) / both
        # The slope of a sigmoid that needs no exp, which would round by processor.
        rate = 2 * rates[step] / ((1 + margin * margin) * (1 + margin * margin) * both)
        pulled, pushed = first_lowest(least_right, right), first_lowest(least_wrong, wrong)
        for unit, share in ((pulled, rate * to_wrong), (pushed, -rate * to_right)):
            tile, lane = unit // LANES, unit % LANES
            for feature in range(n_features):
                gap = rows[row, feature] - tiles[tile, feature, lane]
                if observed is not None:
                    gap *= observed[row, feature]
                tiles[tile, feature, lane] += share * gap
