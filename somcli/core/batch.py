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
    extent: SumBounds


def train_batch(
    attempt: TrainingState, sum_rows: Callable[[np.ndarray], UnitSums], plan: BatchPlan
) -> Iterator[TrainingState]:
    """Go on from `attempt`, yielding after each epoch. `sum_rows` passes over all the rows."""
    extent = plan.extent
    for radius in plan.radius.values(attempt.step // extent.n_rows, plan.radius.length):
        if attempt.converged:
            return
        sums = sum_rows(attempt.weights)
        smoothed = smooth(sums.totals(extent), plan.grid, plan.neighborhood, radius)
        attempt = replace(
            attempt,
            weights=weighted_means(smoothed, attempt.weights),
            step=attempt.step + extent.n_rows,
            error_sum=sums.distance / extent.distance_factor(attempt.weights),
        ).record_history(extent.n_rows, np.nan, radius, plan.tolerance)
        yield attempt


def weighted_means(totals: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Sums over counts, laid out as in `UnitSums`; `otherwise` where nothing was counted."""
    sums, counts = np.hsplit(totals, [otherwise.shape[1]])
    return np.divide(sums, counts, out=otherwise.copy(), where=counts > 0, casting="same_kind")
