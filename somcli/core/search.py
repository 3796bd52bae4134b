"""One exact winner search serves batch training, mapping, measures and classification."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from somcli.core.bounds import (
    FOLD,
    GROUP,
    INTEGERS_FROM,
    PROJECTED,
    Bounds,
    Scratch,
    bounds_for,
    rough_key,
    score_group,
    scratch_for,
)
from somcli.core.compiling import Constant, inlined, tight_kernel
from somcli.core.distances import COSINE, Metric, first_lowest, has_gaps, has_missing, key_of
from somcli.core.grid import NO_UNIT
from somcli.core.lanes import (
    LANES,
    first_lane,
    if_below,
    item,
    load,
    lower,
    not_above,
    splat,
    store,
)

FEW_PAIRS = 2**15
"""Up to this many row-unit pairs are all measured, if rows have fewer than LANES features."""
# One exact key costs about as much as the plain bounds for this many units.
_RECHECK_COST = 16
_ROUGH_SHARE = 0.3  # A rough key costs this share of that.
_INTEGER_SHARE = 0.6  # A product of integers costs this share of one of floats.
_DIRECTIONS = (16, 32, 64)
_TRIAL_ROWS = 36
_WORK_PER_CALL = 400_000_000
_MOST_CELLS_PER_READ = 2**20
_Keyed = tuple[int, float]  # A unit and its key.


class Found(NamedTuple):
    winners: np.ndarray
    """Each row has its nearest unit, or NO_UNIT if it is wholly blank."""
    distances: np.ndarray
    runners_up: np.ndarray
    """Each row has its second nearest unit, or NO_UNIT if there is none or it was not asked for."""

    @classmethod
    def joined(cls, parts: Iterable["Found"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Search:
    """A search finds what a float64 loop would, with ties to the lowest unit. It is thread-safe."""

    def __init__(self, weights: np.ndarray, metric: Metric, *, missing: bool = True) -> None:
        """Pass `missing=False` if no cell is missing, which saves looking for any."""
        self.missing = missing
        self.weights = np.require(weights, requirements=["C", "W"])  # One type to compile for.
        self.metric = metric
        n_units, n_features = weights.shape
        self.rows_per_call = max(_WORK_PER_CALL // (n_units * (n_features + 4)) // GROUP, 1) * GROUP
        """This many rows take some milliseconds, so threads share evenly and stop promptly."""
        self.rows_per_part = min(self.rows_per_call, max(_MOST_CELLS_PER_READ // n_features, 1))
        """This many rows are also few enough to read at once."""
        self._bounds: dict[tuple[bool, int], Bounds] = {}
        # The ways to bound complete rows, cheapest first: (multiplications a row, directions).
        projected = [(count * (n_features + n_units), count) for count in _DIRECTIONS]
        worthwhile = [way for way in projected if 2 * way[0] < weights.size]
        whole = weights.size * (_INTEGER_SHARE if n_features >= INTEGERS_FROM else 1)
        self._options = [*([] if metric.name == "manhattan" else worthwhile), (whole, 0)]
        self._trials_left = len(self._options) - 1

    def find(self, rows: np.ndarray, *, runners_up: bool = False) -> Found:
        """Find the winners of `rows`, which have NaN for missing cells."""
        rows = np.ascontiguousarray(rows, np.result_type(rows, self.weights))
        two = runners_up and len(self.weights) > 1
        if len(rows) * len(self.weights) <= FEW_PAIRS and rows.shape[1] < LANES:
            return self._find_plainly(rows, two)
        if self.missing and has_missing(rows) and (gaps := has_gaps(rows)).mean() < 0.5:
            # Complete rows are bounded far more quickly on their own.
            parts = [self.find(rows[own], runners_up=two) for own in (~gaps, gaps)]
            places = np.where(gaps, len(parts[0].winners) + gaps.cumsum(), (~gaps).cumsum()) - 1
            return Found(*(column[places] for column in Found.joined(parts)))
        # A few rows at a time first, while they show which way to bound suits these weights.
        trials = range(0, min(len(rows), _TRIAL_ROWS * self._trials_left), _TRIAL_ROWS)
        starts = [*trials, *range(len(trials) * _TRIAL_ROWS, len(rows), self.rows_per_call)]
        self._trials_left = max(self._trials_left - len(trials), 0)
        return Found.joined([self._find(part, two) for part in np.split(rows, starts[1:])])

    def _find_plainly(self, rows: np.ndarray, two: bool) -> Found:
        """Measure every pair, which spares a small run the seconds of compiling the bounds."""
        keys, at = self.metric.keys_between(rows, self.weights), np.arange(len(rows))
        blank, winners = np.isnan(rows).all(axis=1), keys.argmin(axis=1)
        nearest = np.where(blank, np.nan, keys[at, winners])
        keys[at, winners] = np.inf
        return Found(
            np.where(blank, NO_UNIT, winners).astype(np.int32),
            self.metric.distances(nearest, rows if has_missing(rows) else None),
            np.where(blank | (not two), NO_UNIT, keys.argmin(axis=1)).astype(np.int32),
        )

    def _find(self, rows: np.ndarray, two: bool) -> Found:
        missing, options = self.missing and has_missing(rows), self._options
        way, code = (missing, 0 if missing else options[0][1]), self.metric.code
        if not (bounds := self._bounds.get(way)):
            bounds = self._bounds[way] = bounds_for(self.weights, code, *way)
        scratch = scratch_for(bounds, rows.shape[1])
        units, keys = np.full((2, len(rows)), NO_UNIT, np.int32), np.full(len(rows), np.nan)
        rechecks = _nearest_units(
            rows, self.weights, code, bounds.method, bounds, scratch, two, units, keys
        )
        wasted = (rechecks / max(len(rows), 1) - 1 - two) * _RECHECK_COST * rows.shape[1]
        if not missing and len(options) > 1 and wasted > 1.5 * (options[1][0] - options[0][0]):
            self._options = options[1:]  # These bounds are too loose for these weights.
        return Found(units[0], self.metric.distances(keys, rows if missing else None), units[1])


@tight_kernel
def _nearest_units(
    rows: np.ndarray,
    weights: np.ndarray,
    metric: int,
    method: Constant,
    bounds: Bounds,
    scratch: Scratch,
    two: bool,
    units: np.ndarray,
    keys: np.ndarray,
) -> float:
    """Take exact keys of the likeliest units, then of any that their bounds leave in doubt.

    Fill in the two nearest `units` and the winners' `keys`. Return what that cost, counted in exact
    keys. It is rarely more than one or two a row.
    """
    scores, minima, n_units, rechecks = scratch.scores, scratch.minima, len(weights), 0.0
    n_folds, key_scale = minima.shape[1] // LANES, 2.0 if metric == COSINE else 1.0
    for row in range(len(rows)):
        slot = row % GROUP
        if slot == 0:
            score_group(rows, row, metric, method, bounds, scratch)
            _take_guesses(scores, minima, scratch.guesses, 1 + two, n_units)
        if _is_blank(rows, row):
            continue
        first = slot * scores.shape[1]
        best = second = guess = other_guess = int(np.intp(NO_UNIT))
        best_key = second_key = key_to_beat = np.inf
        turn, fold, doubtful = 0, -1, 0
        while True:
            if turn <= two:
                unit, turn = item(scratch.guesses, turn * GROUP + slot), turn + 1
                if unit == guess:
                    continue
                guess, other_guess = unit, guess
            else:
                cutoff = splat(key_scale * key_to_beat - scratch.floors[slot], scores)
                while not doubtful and fold + 1 < n_folds:
                    fold += 1
                    if not_above(load(minima, (slot * n_folds + fold) * LANES), cutoff):
                        for at in range(0, FOLD, LANES):
                            tile = load(scores, first + fold * FOLD + at)
                            doubtful |= not_above(tile, cutoff) << at
                if not doubtful:
                    break
                unit = fold * FOLD + first_lane(doubtful)
                doubtful ^= 1 << (unit - fold * FOLD)
                if unit >= n_units or unit in (guess, other_guess):
                    continue
                if len(method) == PROJECTED and metric != COSINE:
                    rechecks += _ROUGH_SHARE
                    if rough_key(rows, row, weights, unit, bounds.rounding) > key_to_beat:
                        continue
            key = key_of(rows, row, weights, unit, metric, np.bool_(True))
            rechecks += 1
            if _is_nearer(rows, row, weights, metric, (unit, key), (best, best_key)):
                best, best_key, second, second_key = unit, key, best, best_key
            elif two and _is_nearer(rows, row, weights, metric, (unit, key), (second, second_key)):
                second, second_key = unit, key
            key_to_beat = second_key if two else best_key
        units[0, row], units[1, row], keys[row] = best, second if two else NO_UNIT, best_key
    return rechecks


@inlined
def _is_blank(rows: np.ndarray, row: int) -> bool:
    for feature in range(rows.shape[1]):  # noqa: SIM110
        if rows[row, feature] == rows[row, feature]:
            return False
    return True


@inlined
def _take_guesses(
    scores: np.ndarray, minima: np.ndarray, guesses: np.ndarray, turns: int, n_units: int
) -> None:
    """Move the units with each row's lowest scores to `guesses`, and fold the other scores.

    Each step is taken for the whole group, so that the processor can overlap the rows' waits.
    """
    width = scores.shape[1]
    for fold in range(scores.size // FOLD):
        _fold(scores, fold, minima)
    for turn in range(turns):
        for slot in range(GROUP):
            unit = min(_lowest_score(scores, slot, minima), n_units - 1)
            guesses[turn, slot], scores[slot, unit] = unit, np.inf
        for slot in range(GROUP):
            _fold(scores, (slot * width + guesses[turn, slot]) // FOLD, minima)


@inlined
def _fold(scores: np.ndarray, fold: int, minima: np.ndarray) -> None:
    """Store each lane's minimum over four tiles, so that later passes read a quarter as much."""
    at = fold * FOLD
    left = lower(load(scores, at), load(scores, at + LANES))
    right = lower(load(scores, at + 2 * LANES), load(scores, at + 3 * LANES))
    store(minima, fold * LANES, lower(left, right))


@inlined
def _lowest_score(scores: np.ndarray, slot: int, minima: np.ndarray) -> int:
    least, start, first = splat(np.inf, scores), splat(0, scores), slot * scores.shape[1]
    where = start
    for at in range(slot * minima.shape[1], (slot + 1) * minima.shape[1], LANES):
        score = load(minima, at)
        where, least = if_below(score, least, start, where), lower(score, least)
        start += splat(FOLD, scores)
    unit = top = first_lowest(least, where)
    for other in range(top + LANES, top + FOLD, LANES):
        unit = other if item(scores, first + other) < item(scores, first + unit) else unit
    return unit


@inlined
def _is_nearer(
    rows: np.ndarray, row: int, weights: np.ndarray, metric: int, one: _Keyed, other: _Keyed
) -> bool:
    (unit, key), (rival, rival_key) = one, other
    if rival == NO_UNIT:
        return True
    if abs(key - rival_key) <= 1e-10 * (key + (metric == COSINE)):
        # So close that the order of addition could decide, and the plain loop's order is the rule.
        key = key_of(rows, row, weights, unit, metric, np.bool_(False))
        rival_key = key_of(rows, row, weights, rival, metric, np.bool_(False))
    return key < rival_key or (key == rival_key and unit < rival)
