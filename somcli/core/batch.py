"""In each epoch of batch training, every unit becomes a neighborhood-weighted mean of all rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Self

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.grid import Grid
from somcli.core.lanes import aligned_zeros
from somcli.core.neighborhoods import smooth
from somcli.core.pruning import Bunch
from somcli.core.schedules import Schedule
from somcli.core.search import Search
from somcli.core.state import Rows, TrainingState
from somcli.core.threads import Threads

_COLUMNS_AT_ONCE = 111  # Few enough to stay in the cache.
_CELLS_PER_LINE = 8
_LIGHTEST = 2.0**-30  # Of the heaviest row's weight. Any less would be lost in the integers.
# Adding this to a float under 2**51 leaves its nearest integer in the low bits, and vectorises.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@dataclass(frozen=True)
class SumBounds:
    """These facts about all training rows fix the scale of the integers, so no sum overflows."""

    n_rows: int
    largest: np.ndarray
    """Each value is at least the largest magnitude in its column."""
    missing: bool
    """This is true if any cell is missing."""
    heaviest: float = 1.0
    """No row weighs more than this."""

    @cached_property
    def count_factor(self) -> float:
        """Return the integer that stands for a weight of 1. Unweighted rows are simply counted."""
        return 1.0 if self.heaviest == 1 else float(self._factors(np.ones(())))

    @cached_property
    def column_factors(self) -> np.ndarray:
        return self._factors(self.largest)

    def _factors(self, largest: np.ndarray) -> np.ndarray:
        """Return the largest powers of two that keep a sum over all rows within 63 bits."""
        bits = min(50, 62 - self.n_rows.bit_length())
        return np.ldexp(1.0, np.minimum(bits - np.frexp(largest * self.heaviest)[1], 1000))

    def distance_factor(self, weights: np.ndarray) -> float:
        spans = self.largest + np.abs(weights).max(axis=0)
        farthest = max(len(spans) * float(spans.max()), 2.0)
        return float(self._factors(np.array(farthest)))


@dataclass
class UnitSums:
    cells: np.ndarray
    """Each unit has int64 sums and then a count, or one per feature if cells are missing.

    Zeros then fill the cache line, so that each unit starts on one.
    """
    distance: int = 0
    n_rows: int = 0

    @classmethod
    def empty(cls, n_units: int, bounds: SumBounds) -> Self:
        n_features = len(bounds.largest)
        width = n_features + (n_features if bounds.missing else 1)
        return cls(aligned_zeros((n_units, width + -width % _CELLS_PER_LINE), np.int64))

    def merged(self, other: Self) -> Self:
        """Return the sum of the two, and leave both as they were."""
        return type(self)(
            self.cells + other.cells, self.distance + other.distance, self.n_rows + other.n_rows
        )

    def totals(self, bounds: SumBounds, columns: slice) -> np.ndarray:
        """Return the sums of these columns in scaled units, and then their counts, in float64."""
        sums, counts = np.hsplit(self.cells, [len(bounds.largest)])
        counts = counts[:, columns] if bounds.missing else counts[:, :1]
        return np.hstack(
            [sums[:, columns] / bounds.column_factors[columns], counts / bounds.count_factor]
        )


def sum_by_winner(
    rows: Rows,
    search: Search,
    bounds: SumBounds,
    threads: Threads,
    bunches: Sequence[Bunch] = (),
    advance: Callable[[int], None] = lambda _: None,
) -> UnitSums:
    """Make a batch epoch's pass over the rows, and tell `advance` how many are done as it goes.

    Rows with one more column than the map has carry their weights in it.
    """
    weights, metric = search.weights, search.metric
    distance_factor = bounds.distance_factor(weights)
    # Sharing out less than this would cost more than it saves.
    n_threads = threads.count if len(rows) * 64 > search.rows_per_call else 1
    bunches = bunches or [Bunch(0, len(rows))]
    parts = [part for bunch in bunches for part in _cut(bunch, search.rows_per_part, n_threads)]

    def add_parts(numbers: Iterator[int]) -> UnitSums:
        sums = UnitSums.empty(len(weights), bounds)
        for part in map(parts.__getitem__, numbers):
            values, units = rows[part.start : part.stop], part.possible_winners(weights, metric)
            row_weights = np.ones(len(values))
            if values.shape[1] > weights.shape[1]:
                row_weights *= np.maximum(values[:, -1], _LIGHTEST * bounds.heaviest)
                values = np.ascontiguousarray(values[:, :-1])
            among = search if units is None else Search(weights[units], metric, missing=False)
            found = among.find(values)
            winners = found.winners if units is None else units.astype(np.int32)[found.winners]
            factors = bounds.count_factor, bounds.column_factors
            _add_rows(values, winners, row_weights, *factors, bounds.missing, sums.cells)
            distances = found.distances * distance_factor * row_weights
            sums.distance += int(distances.astype(np.int64).sum())
            sums.n_rows += len(values)
            advance(len(values))
        return sums

    return reduce(UnitSums.merged, threads.share(add_parts, range(len(parts))))


def _cut(bunch: Bunch, most: int, n_threads: int) -> Iterator[Bunch]:
    """Cut a bunch into even parts. A tight bunch gets longer ones, as its rows cost less."""
    length = bunch.stop - bunch.start
    count = math.ceil(length / (most if bunch.centre is None else 4 * most))
    count += -count % n_threads if bunch.centre is None else 0
    edges = sorted({bunch.start + length * at // max(count, 1) for at in range(count + 1)})
    return (bunch._replace(start=start, stop=stop) for start, stop in pairwise(edges))


@tight_kernel
def _add_rows(
    rows: np.ndarray,
    winners: np.ndarray,
    row_weights: np.ndarray,
    count_factor: float,
    factors: np.ndarray,
    missing: bool,
    cells: np.ndarray,
) -> None:
    n_features = rows.shape[1]
    for row in range(len(rows)):
        values, sums = rows[row], cells[winners[row]]
        weight, count = row_weights[row], int(row_weights[row] * count_factor + 0.5)
        for feature in range(n_features):
            value = values[feature] if values[feature] == values[feature] else 0.0
            rounded = np.float64(value * weight * factors[feature] + _ROUNDER)
            sums[feature] += rounded.view(np.int64) - _ROUNDER_BITS
        if missing:
            counts = sums[n_features:]
            for feature in range(n_features):
                counts[feature] += count if values[feature] == values[feature] else 0
        else:
            sums[n_features] += count


@dataclass(frozen=True)
class BatchUpdate:
    """An update moves every unit to the neighborhood-weighted mean of some summed rows."""

    grid: Grid
    neighborhood: str
    bounds: SumBounds
    threads: Threads

    def __call__(
        self, state: TrainingState, sums: UnitSums, radius: float, tolerance: float | None = None
    ) -> TrainingState:
        """Return the state after the update, with a new line of history."""
        weights, step = self.means(sums, radius, state.weights), state.step + sums.n_rows
        error_sum = sums.distance / self.bounds.distance_factor(state.weights)
        state = replace(state, weights=weights, step=step, error_sum=error_sum)
        return state.record_history(self.bounds.n_rows, np.nan, radius, tolerance)

    def means(self, sums: UnitSums, radius: float, otherwise: np.ndarray) -> np.ndarray:
        """Return the new weights. A unit that no row pulls has those in `otherwise`."""
        means, n_features = aligned_zeros(otherwise.shape, otherwise.dtype), otherwise.shape[1]
        means[:] = otherwise

        def fill(starts: Iterator[int]) -> None:
            for start in starts:
                at = slice(start, min(start + _COLUMNS_AT_ONCE, n_features))
                pulls = smooth(sums.totals(self.bounds, at), self.grid, self.neighborhood, radius)
                totals, counts = np.hsplit(pulls, [at.stop - start])
                pulled = bool(counts.min() > 0) or counts > 0  # All but `True` halve the speed.
                np.divide(totals, counts, out=means[:, at], where=pulled, casting="same_kind")

        self.threads.share(fill, range(0, n_features, _COLUMNS_AT_ONCE))
        return means


def train_batch(
    state: TrainingState,
    sum_rows: Callable[[np.ndarray], UnitSums],
    update: BatchUpdate,
    radii: Schedule,
    tolerance: float | None,
) -> Iterator[TrainingState]:
    """Go on from `state`, yielding after each epoch. `sum_rows` passes over all the rows."""
    for radius in radii.values(state.step // update.bounds.n_rows, radii.length):
        if state.converged:
            return
        yield (state := update(state, sum_rows(state.weights), radius, tolerance))
