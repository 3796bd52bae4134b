"""`algorithm: auto` makes batch updates on samples, at a radius that keeps the map in order.

The radius first shrinks on a schedule. Then it follows the topographic error of some rows that
are held back: it narrows while that is under a target, and widens while it is over. The last
updates take in every row.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somcli.core.batch import BatchUpdate, SumBounds, UnitSums, sum_by_winner
from somcli.core.distances import Metric, has_missing
from somcli.core.grid import Grid
from somcli.core.neighborhoods import EPANECHNIKOV
from somcli.core.search import Search
from somcli.core.state import Rows, StoredRows, TrainingState
from somcli.core.threads import Threads

_ORDERED_RADIUS = 2.0
# Any narrower, and neighbours part company. Any wider, and the error no longer falls.
_RADIUS_RANGE = (1.05, 3.0)
_GAIN, _LARGEST_CHANGE = 1.5, 0.1
_MOST_HELD_BACK = 3000
_ORDERING_ROWS_PER_UNIT, _TUNING_ROWS_PER_UNIT = 3, 10
# Rows × units × columns that take about a millisecond. No sample is cut smaller.
_LEAST_WORK = 2**25
# Past this many weights an update costs more than its search, so there are half as many.
_MANY_WEIGHTS = 2**17


def pool_size(n_units: int) -> int:
    """Return the size of the pool of rows that samples are drawn from, if the table has more."""
    return max(64 * n_units, 2**15)


@dataclass(frozen=True)
class AutoPlan:
    grid: Grid
    metric: Metric
    bounds: SumBounds
    n_pooled: int

    @property
    def n_held_back(self) -> int:
        return min(self.n_pooled // 5, _MOST_HELD_BACK)

    @property
    def target(self) -> float:
        """Aim for a topographic error of 0.14, less about two standard errors of its measure."""
        return 0.14 - min(0.6 / math.sqrt(self.n_held_back), 0.04)

    @cached_property
    def ordering_radii(self) -> list[float]:
        """Return radii that first span the grid, so that every unit starts as a mean of rows."""
        radii, shrink = [_ORDERED_RADIUS], 0.75 if self._is_large else 0.87
        while radii[-1] * radii[-1] < self.grid.rows**2 + self.grid.cols**2:
            radii.append(round(radii[-1] / shrink, 2))
        return radii[::-1]

    @cached_property
    def sample_sizes(self) -> list[int]:
        """Return the number of rows in each update before the last two."""
        n_units, n_features = self.grid.n_units, len(self.bounds.largest)
        least = _LEAST_WORK // (n_units * (n_features + 16))
        per_unit = [_ORDERING_ROWS_PER_UNIT] * len(self.ordering_radii)
        per_unit += [_TUNING_ROWS_PER_UNIT] * (8 if self._is_large else 20)
        return [min(max(n * n_units, least), self.n_pooled - self.n_held_back) for n in per_unit]

    @property
    def n_steps(self) -> int:
        return sum(self.sample_sizes) + self.n_pooled + self.bounds.n_rows

    @property
    def _is_large(self) -> bool:
        return self.grid.n_units * len(self.bounds.largest) > _MANY_WEIGHTS


def train_auto(
    state: TrainingState,
    pool: StoredRows,
    sum_all_rows: Callable[[Search], UnitSums],
    plan: AutoPlan,
    seed: tuple[int, ...],
    threads: Threads,
    advance: Callable[[int], None] = lambda _: None,
) -> Iterator[TrainingState]:
    """Go on from `state`, yielding after each update. `pool` is all the rows, or a sample."""
    shuffled = np.random.default_rng(seed).permutation(len(pool))
    held_back, supply = np.split(shuffled, [plan.n_held_back])
    sizes, radii, bounds = plan.sample_sizes, plan.ordering_radii, plan.bounds
    update = BatchUpdate(plan.grid, EPANECHNIKOV, bounds, threads)
    for turn in range(len(state.history), len(sizes) + 2):
        search = Search(state.weights, plan.metric, missing=bounds.missing)
        radius = radii[turn] if turn < len(radii) else state.history[-1].radius
        if len(radii) <= turn <= len(sizes):
            error = _topographic_error(_SelectedRows(pool, held_back), search, plan.grid, threads)
            radius *= 1 + np.clip(_GAIN * (error - plan.target), -_LARGEST_CHANGE, _LARGEST_CHANGE)
            radius = round(float(np.clip(radius, *_RADIUS_RANGE)), 3)
        if turn < len(sizes):
            drawn = supply.take(np.arange(state.step, state.step + sizes[turn]), mode="wrap")
            sums = sum_by_winner(_SelectedRows(pool, drawn), search, bounds, threads, (), advance)
        elif turn == len(sizes):
            sums = sum_by_winner(pool, search, bounds, threads, (), advance)
        else:
            sums = sum_all_rows(search)
        yield (state := update(state, sums, radius))


def _topographic_error(rows: Rows, search: Search, grid: Grid, threads: Threads) -> float:
    length = min(math.ceil(len(rows) / threads.count), search.rows_per_part)

    def count_apart(starts: Iterator[int]) -> int:
        found = (search.find(rows[at : at + length], runners_up=True) for at in starts)
        return sum(int(grid.are_apart(part.winners, part.runners_up).sum()) for part in found)

    return sum(threads.share(count_apart, range(0, len(rows), length))) / len(rows)


@dataclass(frozen=True)
class _SelectedRows:
    """This selection of stored rows fetches them only when they are read."""

    rows: StoredRows
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, place: slice) -> np.ndarray:
        return self.rows.take(self.numbers[place], axis=0)


def quick_map(
    rows: np.ndarray, start: np.ndarray, radii: Iterable[float], grid: Grid, metric: Metric
) -> np.ndarray:
    """Return the weights after one batch update on all `rows` at each radius, from `start`."""
    largest = np.fmax.reduce(np.abs(rows), axis=0, initial=0).astype(np.float64)
    bounds, weights = SumBounds(len(rows), largest, has_missing(rows)), start
    update = BatchUpdate(grid, EPANECHNIKOV, bounds, Threads())
    for radius in radii:
        search = Search(weights, metric, missing=bounds.missing)
        weights = update.means(sum_by_winner(rows, search, bounds, Threads()), radius, weights)
    return weights
