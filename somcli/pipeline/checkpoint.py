"""The state of training is saved now and then, so that it can be resumed."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from somcli.archives import open_archive, save_archive
from somcli.core.state import HistoryLine, TrainingState

SECONDS_BETWEEN = 5.0
# Waiting this many times as long as a save took keeps the cost near one per cent.
_WAIT_PER_SAVE = 100


@dataclass(frozen=True)
class RestartProgress:
    scores: tuple[float, ...] = ()
    """Each finished restart has a score."""
    best: TrainingState | None = None
    current: TrainingState | None = None
    seconds: float = 0.0

    @property
    def best_restart(self) -> int:
        return int(np.argmin(self.scores))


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
            best, current = states.get("best"), states.get("current")
            return RestartProgress(tuple(meta["scores"]), best, current, meta["seconds"])
