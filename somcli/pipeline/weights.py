"""The weights are trained once for each restart, with checkpoints, and the best are kept."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from somcli.analysis.quality import score_map
from somcli.archives import open_archive, save_archive
from somcli.config.schema import Config, ScheduleSettings, Training
from somcli.core.auto import AutoPlan, pool_size, train_auto
from somcli.core.batch import BatchUpdate, UnitSums, sum_by_winner, train_batch
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.initialization import Initializer
from somcli.core.online import OnlinePlan, train_online
from somcli.core.schedules import Schedule
from somcli.core.search import Search
from somcli.core.state import HistoryLine, TrainingState
from somcli.dataset.budget import Engine, summary_rows
from somcli.dataset.passes import INIT_STREAM, ORDER_STREAM
from somcli.dataset.training_set import TrainingSample, TrainingSet
from somcli.errors import RunError
from somcli.model import Model
from somcli.pipeline.prepare import Inputs, dropped_labels

SECONDS_BETWEEN = 5.0
# Waiting this many times as long as a save took keeps the cost near one per cent.
_WAIT_PER_SAVE = 100
Advance = Callable[[float], None]
Restart = Callable[[TrainingState, int, Advance], Iterator[TrainingState]]
"""This trains one restart onwards from a state, and reports the steps that it takes."""


@dataclass(frozen=True)
class RestartProgress:
    scores: tuple[float, ...] = ()
    """Each finished restart has a score."""
    best: TrainingState | None = None
    current: TrainingState | None = None
    seconds: float = 0.0


class Checkpoints:
    """Checkpoints are saved to one file. Without a path, nothing is saved."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._due = path, time.monotonic() + SECONDS_BETWEEN

    def save_if_due(self, progress: RestartProgress) -> None:
        if time.monotonic() >= self._due:
            self.save(progress)

    def save(self, progress: RestartProgress) -> None:
        if self._path is None:
            return
        started, arrays, meta = time.monotonic(), {}, {}
        for name, state in (("best", progress.best), ("current", progress.current)):
            if state:
                weights = (state.weights, state.weights_at_line, state.weights_at_epoch)
                arrays[name] = np.stack(weights)
                arrays[f"{name}_history"] = np.array(state.history, np.float64)
                meta[name] = (state.step, state.error_sum, state.converged)
        whole = {"scores": progress.scores, "seconds": progress.seconds, "attempts": meta}
        save_archive(self._path, arrays, whole)
        now = time.monotonic()
        self._due = now + max(SECONDS_BETWEEN, _WAIT_PER_SAVE * (now - started))

    def load(self, shape: tuple[int, int], dtype: str) -> RestartProgress:
        if self._path is None or not self._path.exists():
            return RestartProgress()
        with open_archive(self._path) as (arrays, meta):
            states = {}
            for name, (step, error_sum, converged) in meta["attempts"].items():
                if arrays[name].shape != (3, *shape) or arrays[name].dtype != dtype:
                    raise ValueError("its weights do not fit config.yaml")
                lines = arrays[f"{name}_history"].tolist()
                history = tuple(HistoryLine(line[0], int(line[1]), *line[2:]) for line in lines)
                weights, at_line, at_epoch = arrays[name].copy()
                states[name] = TrainingState(
                    weights, at_line, at_epoch, step, error_sum, history, converged
                )
            return RestartProgress(tuple(meta["scores"]), seconds=meta["seconds"], **states)


@dataclass(frozen=True)
class Learned:
    best: TrainingState
    initial_weights: np.ndarray
    restart_scores: tuple[float, ...]
    seconds: float
    """This covers initialisation, training, history and the choice among restarts."""
    seconds_resumed: float
    """This part of `seconds` was spent before an interruption."""
    started: float
    """This was `time.perf_counter()` when the rows were ready."""


@dataclass(frozen=True)
class Trained:
    """This holds a map that can place rows, and what it was made from."""

    config: Config
    """Every setting in it is resolved."""
    inputs: Inputs
    sample: TrainingSample
    initializer: Initializer
    learned: Learned
    model: Model


def fit_map(config: Config, inputs: Inputs, engine: Engine, checkpoints: Checkpoints) -> Trained:
    """Train every restart, and keep the one that scores best on a sample of the rows."""
    training, training_set, encoding = config.training, inputs.training, inputs.training.encoding
    grid, metric = Grid(**config.grid.model_dump()), Metric(training.metric, encoding.shares)
    sample = training_set.sample(engine.passes, summary_rows(len(encoding.columns)))
    initializer, n_restarts = training_set.initializer(sample), training.restarts or 1

    def initial(restart: int) -> np.ndarray:
        if inputs.given_weights is not None:
            return inputs.given_weights
        random = np.random.default_rng([training_set.seed, INIT_STREAM, restart])
        return initializer.weights(str(training.init), grid, random, turned=restart > 0)

    trainer, n_steps = _TRAINERS[training.algorithm](training, training_set, grid, metric, engine)
    progress = checkpoints.load((grid.n_units, len(encoding.columns)), training.precision)
    started, resumed = time.perf_counter(), progress.seconds
    left = n_steps * (n_restarts - len(progress.scores))
    left -= progress.current.step if progress.current else 0
    try:
        with engine.listener.task("Training", left) as advance:
            for restart in range(len(progress.scores), n_restarts):
                state = progress.current or TrainingState.starting_from(initial(restart))
                for state in trainer(state, restart, advance):  # noqa: B020
                    seconds = resumed + time.perf_counter() - started
                    progress = replace(progress, current=state, seconds=seconds)
                    checkpoints.save_if_due(progress)
                advance(n_steps - state.step)
                score = score_map(sample.rows, state.weights, grid, metric) if n_restarts > 1 else 0
                best = state if score < min(progress.scores, default=np.inf) else progress.best
                progress = RestartProgress((*progress.scores, score), best, None, progress.seconds)
    except (KeyboardInterrupt, RunError):
        checkpoints.save(progress)
        raise
    assert progress.best is not None
    first_weights = initial(int(np.argmin(progress.scores)))
    seconds = resumed + time.perf_counter() - started
    learned = Learned(progress.best, first_weights, progress.scores, seconds, resumed, started)
    missing, dropped = config.data.missing, dropped_labels(config.data)
    model = Model(grid, learned.best.weights, training.metric, encoding, missing, dropped)
    return Trained(config, inputs, sample, initializer, learned, model)


def _auto(
    training: Training, training_set: TrainingSet, grid: Grid, metric: Metric, engine: Engine
) -> tuple[Restart, int]:
    dataset, rows = training_set.dataset, training_set.rows(training.sample)
    pooled = training_set.drawn(rows, pool_size(grid.n_units))
    pool = engine.passes.store_rows(dataset, pooled)
    plan = AutoPlan(grid, metric, training_set.sum_bounds(rows.count), len(pool))

    def train(state: TrainingState, restart: int, advance: Advance) -> Iterator[TrainingState]:
        def sum_all_rows(search: Search) -> UnitSums:
            if len(pool) == rows.count and not rows.carry_weights:
                return sum_by_winner(pool, search, plan.bounds, engine.threads, advance=advance)
            total = UnitSums.empty(grid.n_units, plan.bounds)
            for sums in engine.passes.map(dataset, partial(rows.unit_sums, search, plan.bounds)):
                total = total.merged(sums)
                advance(sums.n_rows)
            return total

        seed = (training_set.seed, ORDER_STREAM, restart)
        return train_auto(state, pool, sum_all_rows, plan, seed, engine.threads, advance)

    return train, plan.n_steps


def _batch(
    training: Training, training_set: TrainingSet, grid: Grid, metric: Metric, engine: Engine
) -> tuple[Restart, int]:
    assert training.epochs is not None and training.neighborhood
    rows = training_set.rows(training.sample)
    bounds, radii = training_set.sum_bounds(rows.count), _schedule(training.radius, training.epochs)
    update = BatchUpdate(grid, training.neighborhood, bounds, engine.threads)
    sum_rows = engine.passes.row_summer(training_set.dataset, rows, grid.n_units, metric, bounds)

    def train(state: TrainingState, _: int, advance: Advance) -> Iterator[TrainingState]:
        return train_batch(state, lambda w: sum_rows(w, advance), update, radii, training.tolerance)

    return train, training.epochs * rows.count


def _online(
    training: Training, training_set: TrainingSet, grid: Grid, metric: Metric, engine: Engine
) -> tuple[Restart, int]:
    assert training.neighborhood
    rows = training_set.rows(training.sample)
    store = engine.passes.store_rows(training_set.dataset, training_set.drawn(rows))
    n_steps = training.steps or (training.epochs or 0) * rows.count
    plan = OnlinePlan(
        grid,
        metric,
        training.neighborhood,
        _schedule(training.learning_rate, n_steps),
        _schedule(training.radius, n_steps),
        training.sampling == "replace",
        training.tolerance,
        training_set.sum_bounds(rows.count).missing,
        rows.count,
    )

    def train(state: TrainingState, restart: int, advance: Advance) -> Iterator[TrainingState]:
        for later in train_online(state, store, plan, (training_set.seed, ORDER_STREAM, restart)):
            advance(later.step - state.step)
            yield (state := later)

    return train, n_steps


_TRAINERS = {"auto": _auto, "batch": _batch, "online": _online}
"""Each makes the rows ready, and returns the trainer and the steps in one restart."""


def _schedule(settings: ScheduleSettings | None, length: int) -> Schedule:
    return Schedule(**dict(settings or ()), length=length)
