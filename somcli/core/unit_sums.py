"""Rows added up by their winner, in integers.

Integer addition is exact, so the sums are the same bytes however the rows are divided among
blocks, threads, files and workers, and in whatever order the parts arrive.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Self

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.core.distances import Metric
from somcli.core.pruning import Bunch
from somcli.core.search import Search
from somcli.core.shuffling import Rows
from somcli.core.threads import Threads

# Adding this to a float under 2**51 leaves its nearest integer in the low bits, and vectorises.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_MOST_CELLS_PER_READ = 2**19


@dataclass(frozen=True)
class SumBounds:
    """What must be known of all training rows before any are added."""

    n_rows: int
    largest: np.ndarray
    """(features,) at least each column's largest magnitude."""
    gaps: bool

    @cached_property
    def column_factors(self) -> np.ndarray:
        return self._factors(self.largest)

    def _factors(self, largest: np.ndarray) -> np.ndarray:
        """The largest powers of two that keep a sum over all rows within 63 bits."""
        bits = min(50, 62 - self.n_rows.bit_length())
        return np.ldexp(1.0, np.minimum(bits - np.frexp(largest)[1], 1000))

    def distance_factor(self, weights: np.ndarray) -> float:
        spans = self.largest + np.abs(weights).max(axis=0)
        farthest = max(len(spans) * float(spans.max()), 2.0)
        return float(self._factors(np.array(farthest)))


@dataclass
class UnitSums:
    cells: np.ndarray
    """(units, features + counts) int64: sums, then one count, or with gaps a count per feature."""
    distance: int = 0

    @classmethod
    def empty(cls, n_units: int, extent: SumBounds) -> Self:
        n_features = len(extent.largest)
        return cls(np.zeros((n_units, n_features + (n_features if extent.gaps else 1)), np.int64))

    def add_rows(self, rows: np.ndarray, winners: np.ndarray, extent: SumBounds) -> None:
        _add_rows(rows, winners, extent.column_factors, extent.gaps, self.cells)

    def merged(self, other: Self) -> Self:
        """The two together; `other` is left as it was."""
        return type(self)(self.cells + other.cells, self.distance + other.distance)

    def totals(self, extent: SumBounds) -> np.ndarray:
        """`cells` as float64, with the sums back in scaled units."""
        totals = self.cells.astype(np.float64)
        totals[:, : len(extent.largest)] /= extent.column_factors
        return totals


def sum_by_winner(
    rows: Rows,
    weights: np.ndarray,
    metric: Metric,
    extent: SumBounds,
    threads: Threads,
    bunches: Sequence[Bunch] = (),
    advance: Callable[[int], None] = lambda _: None,
) -> UnitSums:
    """The pass over the rows that a batch epoch makes. `advance` hears of each few rows done."""
    search_among = partial(Search, metric=metric, gaps=extent.gaps)
    everywhere, distance_factor = search_among(weights), extent.distance_factor(weights)
    most = min(everywhere.rows_per_call, max(_MOST_CELLS_PER_READ // weights.shape[1], 1))
    # Sharing out less than this would cost more than it saves.
    n_threads = threads.count if len(rows) * 32 > everywhere.rows_per_call else 1
    parts = [part for b in bunches or [Bunch(0, len(rows))] for part in _cut(b, most, n_threads)]

    def add_parts(numbers: Iterator[int]) -> UnitSums:
        sums = UnitSums.empty(len(weights), extent)
        for part in map(parts.__getitem__, numbers):
            values, units = rows.read(part.start, part.stop), part.possible_winners(weights, metric)
            found = (everywhere if units is None else search_among(weights[units])).find(values)
            winners = found.winners if units is None else units.astype(np.int32)[found.winners]
            sums.add_rows(values, winners, extent)
            sums.distance += int((found.distances * distance_factor).astype(np.int64).sum())
            advance(len(values))
        return sums

    return reduce(UnitSums.merged, threads.share(add_parts, range(len(parts))))


def _cut(bunch: Bunch, most: int, n_threads: int) -> Iterator[Bunch]:
    """Into even parts. Those of a tight bunch are longer, as each of their rows costs less."""
    length = bunch.stop - bunch.start
    count = math.ceil(length / (most if bunch.centre is None else 4 * most))
    count += -count % n_threads if bunch.centre is None else 0
    edges = sorted({bunch.start + length * at // max(count, 1) for at in range(count + 1)})
    return (bunch._replace(start=start, stop=stop) for start, stop in pairwise(edges))


@tight_kernel
def _add_rows(
    rows: np.ndarray, winners: np.ndarray, factors: np.ndarray, gaps: bool, cells: np.ndarray
) -> None:
    n_features = rows.shape[1]
    for row in range(len(rows)):
        values, sums = rows[row], cells[winners[row]]
        for feature in range(n_features):
            value = values[feature] if values[feature] == values[feature] else 0.0
            rounded = np.float64(value * factors[feature] + _ROUNDER)
            sums[feature] += rounded.view(np.int64) - _ROUNDER_BITS
        if gaps:
            counts = sums[n_features:]
            for feature in range(n_features):
                counts[feature] += values[feature] == values[feature]
        else:
            sums[n_features] += 1
