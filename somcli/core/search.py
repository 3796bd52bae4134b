"""The one exact winner search, behind batch training, mapping, measures and classification."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from somcli.core.compiling import inlined, tight_kernel
from somcli.core.distances import COSINE, MANHATTAN, Metric, first_lowest, has_gaps, key_of
from somcli.core.grid import NO_UNIT
from somcli.core.lanes import LANES, first_lane, if_below, load, not_above, splat
from somcli.core.shortlist import (
    GAPS,
    GROUP,
    PLAIN,
    PROJECTED,
    Bounds,
    Scratch,
    bounds_for,
    score_group,
    scratch_for,
)

# One exact key costs about as much as the plain bounds for this many units.
_RECHECK_COST = 16
_WORK_PER_CALL = 200_000_000


class Found(NamedTuple):
    winners: np.ndarray
    """(rows,) NO_UNIT for a wholly blank row."""
    distances: np.ndarray
    runners_up: np.ndarray
    """(rows,) the second nearest unit, if it was asked for and there is one; else NO_UNIT."""


class Search:
    """Finds what a plain float64 loop would, ties going to the lowest unit. Safe in threads."""

    def __init__(self, weights: np.ndarray, metric: Metric) -> None:
        self.weights = np.ascontiguousarray(weights)
        self.metric = metric
        n_units, n_features = weights.shape
        self.rows_per_call = max(_WORK_PER_CALL // (n_units * (n_features + 4)) // GROUP, 1) * GROUP
        """Rows that take some milliseconds, so that threads share evenly and stop promptly."""
        self._directions = min(n_features // 4 // LANES * LANES, 3 * LANES)
        projected_work = self._directions * (n_features + n_units)
        self._projecting = metric.code != MANHATTAN and 0 < 2 * projected_work < weights.size

    def find(self, rows: np.ndarray, *, runners_up: bool = False) -> Found:
        """`rows` is (rows, features) of the weights' dtype, with NaN for gaps."""
        rows = np.ascontiguousarray(rows)
        units = np.full((2, len(rows)), NO_UNIT, np.int32)
        distances = np.empty(len(rows))
        two = runners_up and len(self.weights) > 1
        for start in range(0, len(rows), self.rows_per_call):
            part = slice(start, start + self.rows_per_call)
            distances[part] = self._find(rows[part], two, units[0, part], units[1, part])
        return Found(units[0], distances, units[1])

    def _find(
        self, rows: np.ndarray, two: bool, winners: np.ndarray, runners_up: np.ndarray
    ) -> np.ndarray:
        gaps = has_gaps(rows)
        bounds = self._with_gaps if gaps else self._projected if self._projecting else self._plain
        keys = np.empty(len(rows))
        scratch = scratch_for(bounds, rows.shape[1])
        rechecks = _nearest_units(
            rows, self.weights, self.metric.code, bounds, scratch, two, winners, runners_up, keys
        )
        if bounds.form == PROJECTED and rechecks * _RECHECK_COST > len(rows) * len(self.weights):
            self._projecting = False  # These weights have too little structure to prune by.
        if gaps:
            keys[winners == NO_UNIT] = np.nan
        return self.metric.distances(keys, rows if gaps else None)

    @cached_property
    def _plain(self) -> Bounds:
        return bounds_for(self.weights, self.metric.code, PLAIN)

    @cached_property
    def _with_gaps(self) -> Bounds:
        return bounds_for(self.weights, self.metric.code, GAPS)

    @cached_property
    def _projected(self) -> Bounds:
        return bounds_for(self.weights, self.metric.code, PROJECTED, self._directions)


@tight_kernel
def _nearest_units(
    rows: np.ndarray,
    weights: np.ndarray,
    metric: int,
    bounds: Bounds,
    scratch: Scratch,
    two: bool,
    winners: np.ndarray,
    runners_up: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Take exact keys of the likeliest units, then of any that their bounds leave in doubt.

    Returns the number of exact keys taken, which is rarely more than one or two a row.
    """
    scores, n_units, rechecks = scratch.scores, len(weights), 0
    width, key_scale = scores.shape[1], 2.0 if metric == COSINE else 1.0
    for row in range(len(rows)):
        slot = row % GROUP
        if slot == 0:
            score_group(rows, row, metric, bounds, scratch)
        if _is_blank(rows, row):
            continue
        best = second = NO_UNIT
        best_key = second_key = limit = np.inf
        guesses, tile, doubtful = 1 + two, -LANES, 0
        guess, other_guess = NO_UNIT, NO_UNIT
        while True:
            if guesses:
                unit = min(_lowest_score(scores, slot), n_units - 1)
                scores[slot, unit], guesses = np.inf, guesses - 1
                if unit == guess:
                    continue
                guess, other_guess = unit, guess
            else:
                cutoff = splat(limit, scores)
                while not doubtful and tile + LANES < width:
                    tile += LANES
                    doubtful = not_above(load(scores, slot * width + tile), cutoff)
                if not doubtful:
                    break
                unit = tile + first_lane(doubtful)
                doubtful &= doubtful - 1
                if unit >= n_units or unit == guess or unit == other_guess:  # noqa: SIM109
                    continue
            key = key_of(rows, row, weights, unit, metric, True)
            rechecks += 1
            if _is_nearer(rows, row, weights, metric, unit, key, best, best_key):
                best, best_key, second, second_key = unit, key, best, best_key
            elif two and _is_nearer(rows, row, weights, metric, unit, key, second, second_key):
                second, second_key = unit, key
            limit = key_scale * (second_key if two else best_key) - scratch.floors[slot]
        winners[row], keys[row] = best, best_key
        if two:
            runners_up[row] = second
    return rechecks


@inlined
def _is_blank(rows: np.ndarray, row: int) -> bool:
    for feature in range(rows.shape[1]):  # noqa: SIM110
        if rows[row, feature] == rows[row, feature]:
            return False
    return True


@inlined
def _lowest_score(scores: np.ndarray, slot: int) -> int:
    least, start = splat(np.inf, scores), splat(0, scores)
    where = start
    for at in range(slot * scores.shape[1], (slot + 1) * scores.shape[1], LANES):
        score = load(scores, at)
        where, least = if_below(score, least, start, where), if_below(score, least, score, least)
        start += splat(LANES, scores)
    return first_lowest(least, where)


@inlined
def _is_nearer(
    rows: np.ndarray,
    row: int,
    weights: np.ndarray,
    metric: int,
    unit: int,
    key: float,
    rival: int,
    rival_key: float,
) -> bool:
    if rival == NO_UNIT:
        return True
    if abs(key - rival_key) <= 1e-10 * (key + (metric == COSINE)):
        # So close that the order of addition could decide, and the plain loop's order is the rule.
        key = key_of(rows, row, weights, unit, metric, False)
        rival_key = key_of(rows, row, weights, rival, metric, False)
    return key < rival_key or (key == rival_key and unit < rival)
