"""Training the weights: each restart in turn, keeping the best."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from somcli.analysis.quality import score_map
from somcli.config.training import ScheduleSettings, Training
from somcli.core.batch import BatchPlan, train_batch
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.initialization import Initializer
from somcli.core.online import OnlinePlan, train_online
from somcli.core.schedules import Schedule
from somcli.core.state import HistoryLine, TrainingState
from somcli.dataset.engine import Engine
from somcli.dataset.passes import store_rows
from somcli.dataset.sampling import INIT_STREAM, ORDER_STREAM
from somcli.dataset.training_set import TrainingSet
from somcli.errors import RunError
from somcli.pipeline.checkpoint import Checkpoints, RestartProgress

Advance = Callable[[float], None]
Restart = Callable[[TrainingState, int, Advance], Iterator[TrainingState]]
"""Goes on with an attempt of a given restart, telling of the steps that it takes."""


@dataclass(frozen=True)
class Learned:
    weights: np.ndarray
    initial_weights: np.ndarray
    history: tuple[HistoryLine, ...]
    converged: bool
    restart_scores: tuple[float, ...]
    seconds: float
    """Initialisation, training, history and the choice among restarts."""
    seconds_resumed: float
    """The part of `seconds` that was spent before an interruption."""
    started: float
    """`time.perf_counter()` when the rows were ready."""


def train_weights(
    training_set: TrainingSet,
    training: Training,
    grid: Grid,
    initializer: Initializer,
    given_weights: np.ndarray | None,
    engine: Engine,
    checkpoints: Checkpoints,
) -> Learned:
    """`initializer.sample` also judges the restarts."""
    metric = Metric(training.metric, training_set.encoding.shares)

    def initial(restart: int) -> np.ndarray:
        if given_weights is not None:
            return given_weights
        random = np.random.default_rng([training_set.seed, INIT_STREAM, restart])
        return initializer.weights(str(training.init), grid, random, turned=restart > 0)

    trainer, n_steps = _trainer(training_set, training, grid, metric, engine)
    sample, n_restarts = initializer.sample, training.restarts or 1
    standing = checkpoints.load((grid.n_units, sample.shape[1]), training.precision)
    started, resumed = time.perf_counter(), standing.seconds
    left = n_steps * (n_restarts - len(standing.scores))
    left -= standing.current.step if standing.current else 0
    try:
        with engine.listener.task("Training", left) as advance:
            for restart in range(len(standing.scores), n_restarts):
                attempt = standing.current or TrainingState.starting_from(initial(restart))
                for attempt in trainer(attempt, restart, advance):  # noqa: B020
                    seconds = resumed + time.perf_counter() - started
                    standing = replace(standing, current=attempt, seconds=seconds)
                    checkpoints.save_if_due(standing)
                advance(n_steps - attempt.step)
                score = 0.0
                if n_restarts > 1:
                    score = score_map(sample, attempt.weights, grid, metric)
                best = attempt if score < min(standing.scores, default=np.inf) else standing.best
                standing = RestartProgress((*standing.scores, score), best, None, standing.seconds)
    except (KeyboardInterrupt, RunError):
        checkpoints.save(standing)
        raise
    assert standing.best is not None
    return Learned(
        standing.best.weights,
        initial(standing.best_restart),
        standing.best.history,
        standing.best.converged,
        standing.scores,
        resumed + time.perf_counter() - started,
        resumed,
        started,
    )


def _trainer(
    training_set: TrainingSet, training: Training, grid: Grid, metric: Metric, engine: Engine
) -> tuple[Restart, int]:
    """The trainer, and the steps in one attempt."""
    dataset, neighborhood = training_set.dataset, str(training.neighborhood)
    rows, epochs = training_set.rows(training.sample), training.epochs or 0
    n_steps = training.steps or epochs * rows.count
    extent = training_set.sum_bounds(rows.count)
    if training.algorithm == "batch":
        radius = _schedule(training.radius, epochs)
        batch = BatchPlan(grid, neighborhood, radius, training.tolerance, extent)
        sum_rows = engine.passes.row_summer(dataset, rows, grid.n_units, metric, extent)
        return lambda attempt, _, advance: train_batch(
            attempt, lambda weights: sum_rows(weights, advance), batch
        ), n_steps

    store = store_rows(engine.passes, engine.storage, dataset, rows)
    rate, radius = _schedule(training.learning_rate, n_steps), _schedule(training.radius, n_steps)
    replaces = training.sampling == "replace"
    online = OnlinePlan(
        grid, metric, neighborhood, rate, radius, replaces, training.tolerance, extent.gaps
    )

    def train(attempt: TrainingState, restart: int, advance: Advance) -> Iterator[TrainingState]:
        seed = (training_set.seed, ORDER_STREAM, restart)
        for later in train_online(attempt, store, online, seed):
            advance(later.step - attempt.step)
            yield (attempt := later)

    return train, n_steps


def _schedule(settings: ScheduleSettings | None, length: int) -> Schedule:
    assert settings is not None
    return Schedule(**settings.model_dump(), length=length)
