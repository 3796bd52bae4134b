"""Online training gives each step its row, learning rate and radius, and records the history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.online_steps import OnlineMap
from somcli.core.schedules import Schedule
from somcli.core.state import StoredRows, TrainingState

_FEWEST_LINES = 25
_ROWS_TO_JUDGE_SPARSITY = 500
_WORK_PER_STRETCH = 2_000_000_000
_SHUFFLED_WHOLE_UP_TO = 2**17
_RUN_ROWS = 32
_LOAD_CELLS = 2**21
_FEWEST_RUNS = 256


@dataclass(frozen=True)
class OnlinePlan:
    grid: Grid
    metric: Metric
    neighborhood: str
    rate: Schedule
    radius: Schedule
    with_replacement: bool
    tolerance: float | None
    missing: bool = False
    epoch_rows: int | None = None
    """An epoch has this many steps. Default: one for each stored row."""


def train_online(
    state: TrainingState, rows: StoredRows, plan: OnlinePlan, seed: tuple[int, ...]
) -> Iterator[TrainingState]:
    """Go on from `state`, yielding after each stretch of at most some tenths of a second."""
    n_rows, n_steps = plan.epoch_rows or len(rows), plan.radius.length
    n_units, n_features = state.weights.shape
    longest = max(_WORK_PER_STRETCH // (n_units * (n_features + 4)), 1)
    sparse = _is_sparse(rows[: min(n_rows, _ROWS_TO_JUDGE_SPARSITY)])
    som = OnlineMap(state.weights, plan.grid, plan.metric, plan.neighborhood, plan.missing, sparse)
    while state.step < n_steps and not state.converged:
        epoch, met = divmod(state.step, len(rows))
        loads = epoch_loads(rows, n_features, plan.with_replacement, (*seed, epoch), met)
        for load, order in loads:
            while len(order) and state.step < n_steps and not state.converged:
                start, line_end = state.step, _next_line(state.step, n_rows, n_steps)
                stop = min(start + longest, start + len(order), line_end)
                rates, radii = plan.rate.values(start, stop), plan.radius.values(start, stop)
                distances = som.present(load, order[: stop - start], rates, radii)
                error_sum = state.error_sum + float(distances.sum())
                state = replace(state, weights=som.weights, step=stop, error_sum=error_sum)
                if stop == line_end:
                    state = state.record_history(n_rows, rates[-1], radii[-1], plan.tolerance)
                order = order[stop - start :]
                yield state
            if state.step == n_steps or state.converged:
                return


def _is_sparse(rows: np.ndarray) -> bool:
    """Tell whether some column has many zeros, in rows whose other values are not all tiny."""
    return bool((rows == 0).mean(axis=0).max() > 0.25 and (np.abs(rows) > 1e-6).any())


def _next_line(step: int, n_rows: int, n_steps: int) -> int:
    """Return the step of the next history line: an epoch's end, or sooner if epochs are few."""
    lines_per_epoch = -(-_FEWEST_LINES * n_rows // n_steps)
    spacing = -(-n_rows // lines_per_epoch)
    epoch_start = step - step % n_rows
    within = ((step - epoch_start) // spacing + 1) * spacing
    return min(epoch_start + min(within, n_rows), n_steps)


def epoch_loads(
    rows: StoredRows, n_features: int, replace: bool, seed: tuple[int, ...], skip: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield an epoch after its first `skip` steps, as batches of rows, each with its order.

    A large table is shuffled in two stages, so that it can be read from disk: short runs of
    rows are drawn from all over it, and the rows of thousands of runs are then mixed. The order
    is the same in memory.
    """
    n_rows, random = len(rows), np.random.default_rng(seed)
    load_rows = max(_LOAD_CELLS // n_features, _FEWEST_RUNS * _RUN_ROWS)
    if n_rows <= min(load_rows, _SHUFFLED_WHOLE_UP_TO):
        yield rows[:n_rows], _draw(random, n_rows, replace)[skip:]
        return
    length = 1 if n_rows <= _SHUFFLED_WHOLE_UP_TO else _RUN_ROWS
    runs = np.arange(-(-n_rows // length), dtype=np.uint32)
    random.shuffle(runs)
    if replace and length == 1:
        runs = _draw(random, n_rows, replace)
    for number, drawn in enumerate(np.array_split(runs, -(-n_rows // load_rows))):
        drawn = drawn.astype(np.int64)
        count = int(np.minimum(length, n_rows - drawn * length).sum())
        if skip < count:
            mixer = np.random.default_rng([*seed, number + 1])
            order = np.arange(count) if length == 1 else _draw(mixer, count, replace)
            numbers = (drawn[:, None] * length + np.arange(length)).ravel()
            yield rows.take(numbers[numbers < n_rows], axis=0), order[skip:]
        skip = max(skip - count, 0)


def _draw(random: np.random.Generator, count: int, replace: bool) -> np.ndarray:
    return random.integers(count, size=count) if replace else random.permutation(count)
