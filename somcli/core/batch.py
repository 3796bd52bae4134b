"""Batch training: each epoch, every unit becomes the h-weighted mean of all rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from somcli.core.grid import Grid
from somcli.core.schedules import Schedule
from somcli.core.smoothing import smooth
from somcli.core.state import TrainingState
from somcli.core.unit_sums import SumBounds, UnitSums


@dataclass(frozen=True)
class BatchPlan:
    grid: Grid
    neighborhood: str
    radius: Schedule
    tolerance: float | None
    bounds: SumBounds


def train_batch(
    state: TrainingState, sum_rows: Callable[[np.ndarray], UnitSums], plan: BatchPlan
) -> Iterator[TrainingState]:
    """Go on from `state`, yielding after each epoch. `sum_rows` passes over all the rows."""
    bounds = plan.bounds
    for radius in plan.radius.values(state.step // bounds.n_rows, plan.radius.length):
        if state.converged:
            return
        sums = sum_rows(state.weights)
        state = updated(state, sums, bounds, plan.grid, plan.neighborhood, radius)
        yield (state := state.record_history(bounds.n_rows, np.nan, radius, plan.tolerance))


def updated(
    state: TrainingState,
    sums: UnitSums,
    bounds: SumBounds,
    grid: Grid,
    neighborhood: str,
    radius: float,
) -> TrainingState:
    """Each unit moves to the h-weighted mean of the rows that were added up."""
    smoothed = smooth(sums.totals(bounds), grid, neighborhood, radius)
    return replace(
        state,
        weights=weighted_means(smoothed, state.weights),
        step=state.step + sums.n_rows,
        error_sum=sums.distance / bounds.distance_factor(state.weights),
    )


def weighted_means(totals: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Sums over counts, laid out as in `UnitSums`; `otherwise` where nothing was counted."""
    sums, counts = np.hsplit(totals, [otherwise.shape[1]])
    return np.divide(sums, counts, out=otherwise.copy(), where=counts > 0, casting="same_kind")
