"""Generalised learning vector quantization (Sato and Yamada, 1995) refines a copy of the weights.

Each step pulls the row's nearest unit of its own class towards it and pushes the nearest unit
of another class away, most strongly when the two are about equally near.
"""

import math

import numpy as np

from somcli.core.compiling import inlined, tight_kernel
from somcli.core.distances import at_length_one
from somcli.core.lanes import LANES, aligned_zeros, if_below, load, padded, splat, store, total
from somcli.core.schedules import Schedule

EPOCHS = 40
MOST_STEPS = 150_000
RATE = 0.2
SHARPNESS = 6.0
_MOST_WORK = 15_000_000_000  # Steps × units × columns.


def comparable(vectors: np.ndarray, metric: str) -> np.ndarray:
    """Return vectors for Euclidean refinement: those of a cosine map are scaled to length 1."""
    return at_length_one(vectors) if metric == "cosine" else vectors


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
    refined = aligned_zeros((len(weights), padded(weights.shape[1])), weights.dtype)
    refined[:, : weights.shape[1]] = weights
    (labelled,) = np.nonzero(labels >= 0)
    n_steps = min(EPOCHS * len(labelled), MOST_STEPS, _MOST_WORK // weights.size)
    epochs = [random.permutation(labelled) for _ in range(math.ceil(n_steps / len(labelled)))]
    rates = Schedule(RATE, 0, "linear", n_steps).values(0, n_steps)
    row = aligned_zeros((refined.shape[1],), weights.dtype)
    _steps(refined, unit_labels, rows, labels, np.concatenate(epochs)[:n_steps], rates, row)
    return refined[:, : weights.shape[1]].copy()


@tight_kernel
def _steps(
    weights: np.ndarray,
    unit_labels: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    row: np.ndarray,
) -> None:
    for step in range(len(order)):
        for feature in range(rows.shape[1]):
            row[feature] = rows[order[step], feature]
        right = wrong = -1
        to_right = to_wrong = np.inf
        for unit in range(len(weights)):
            zero = squares = splat(0, row)
            for at in range(0, len(row), LANES):
                gap = load(row, at) - load(weights, unit * len(row) + at)
                squares += if_below(zero, gap * gap, gap * gap, zero)
            distance = np.float64(total(squares))
            if unit_labels[unit] == labels[order[step]]:
                if distance < to_right:
                    right, to_right = unit, distance
            elif distance < to_wrong:
                wrong, to_wrong = unit, distance
        both = to_right + to_wrong
        if not 0 < both < np.inf:
            continue
        margin = SHARPNESS * (to_right - to_wrong) / both
        # The slope of a sigmoid that needs no exp, which would round by processor.
        slope = 1 / ((1 + margin * margin) * (1 + margin * margin))
        _move(weights, right, row, rates[step] * slope * 2 * to_wrong / both)
        _move(weights, wrong, row, -rates[step] * slope * 2 * to_right / both)


@inlined
def _move(weights: np.ndarray, unit: int, row: np.ndarray, share: float) -> None:
    for at in range(0, len(row), LANES):
        before = load(weights, unit * len(row) + at)
        after = before + splat(share, row) * (load(row, at) - before)
        is_a_number = splat(np.inf, row)
        store(weights, unit * len(row) + at, if_below(after, is_a_number, after, before))
