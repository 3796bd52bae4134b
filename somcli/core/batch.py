"""In each epoch of batch training, every unit becomes a neighborhood-weighted mean of all rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from somcli.core.grid import Grid
from somcli.core.neighborhoods import smooth
from somcli.core.schedules import Schedule
from somcli.core.state import TrainingState
from somcli.core.threads import Threads
from somcli.core.unit_sums import SumBounds, UnitSums

_COLUMNS_AT_ONCE = 111  # Few enough to stay in the cache.


@dataclass(frozen=True)
class BatchPlan:
    grid: Grid
    neighborhood: str
    radius: Schedule
    tolerance: float | None
    bounds: SumBounds


def train_batch(
    state: TrainingState,
    sum_rows: Callable[[np.ndarray], UnitSums],
    plan: BatchPlan,
    threads: Threads,
) -> Iterator[TrainingState]:
    """Go on from `state`, yielding after each epoch. `sum_rows` passes over all the rows."""
    bounds = plan.bounds
    for radius in plan.radius.values(state.step // bounds.n_rows, plan.radius.length):
        if state.converged:
            return
        sums = sum_rows(state.weights)
        state = updated(state, sums, bounds, plan.grid, plan.neighborhood, radius, threads)
        yield (state := state.record_history(bounds.n_rows, np.nan, radius, plan.tolerance))


def updated(
    state: TrainingState,
    sums: UnitSums,
    bounds: SumBounds,
    grid: Grid,
    neighborhood: str,
    radius: float,
    threads: Threads,
) -> TrainingState:
    """Return the state after one batch update from the rows in `sums`."""
    return replace(
        state,
        weights=weighted_means(sums, bounds, state.weights, grid, neighborhood, radius, threads),
        step=state.step + sums.n_rows,
        error_sum=sums.distance / bounds.distance_factor(state.weights),
    )


def weighted_means(
    sums: UnitSums,
    bounds: SumBounds,
    otherwise: np.ndarray,
    grid: Grid,
    neighborhood: str,
    radius: float,
    threads: Threads,
) -> np.ndarray:
    """Return each unit's neighborhood-weighted mean of the summed rows, or else `otherwise`."""
    means, n_features = otherwise.copy(), otherwise.shape[1]

    def fill(starts: Iterator[int]) -> None:
        for start in starts:
            columns = slice(start, min(start + _COLUMNS_AT_ONCE, n_features))
            smoothed = smooth(sums.totals(bounds, columns), grid, neighborhood, radius)
            totals, counts = np.hsplit(smoothed, [columns.stop - start])
            np.divide(totals, counts, out=means[:, columns], where=counts > 0, casting="same_kind")

    threads.share(fill, range(0, n_features, _COLUMNS_AT_ONCE))
    return means
