"""How far training has come, saved now and then so that it can be resumed."""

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
    """The score of each finished restart."""
    best: TrainingState | None = None
    current: TrainingState | None = None
    seconds: float = 0.0

    @property
    def best_restart(self) -> int:
        return int(np.argmin(self.scores))


class Checkpoints:
    """Without a path, nothing is saved."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._due = path, time.monotonic() + SECONDS_BETWEEN

    def save_if_due(self, standing: RestartProgress) -> None:
        if time.monotonic() >= self._due:
            self.save(standing)

    def save(self, standing: RestartProgress) -> None:
        if self._path is None:
            return
        started, arrays, meta = time.monotonic(), {}, {}
        for name, attempt in (("best", standing.best), ("current", standing.current)):
            if attempt:
                weights = (attempt.weights, attempt.weights_at_line, attempt.weights_at_epoch)
                arrays[name] = np.stack(weights)
                arrays[f"{name}_history"] = np.array(attempt.history, np.float64)
                meta[name] = (attempt.step, attempt.error_sum, attempt.converged)
        whole = {"scores": standing.scores, "seconds": standing.seconds, "attempts": meta}
        save_archive(self._path, arrays, whole)
        now = time.monotonic()
        self._due = now + max(SECONDS_BETWEEN, _WAIT_PER_SAVE * (now - started))

    def load(self, shape: tuple[int, int], dtype: str) -> RestartProgress:
        if self._path is None or not self._path.exists():
            return RestartProgress()
        with open_archive(self._path) as (arrays, meta):
            attempts = {}
            for name, (step, error_sum, converged) in meta["attempts"].items():
                if arrays[name].shape != (3, *shape) or arrays[name].dtype != dtype:
                    raise ValueError("its weights do not fit config.yaml")
                lines = arrays[f"{name}_history"].tolist()
                history = tuple(HistoryLine(line[0], int(line[1]), *line[2:]) for line in lines)
                weights, at_line, at_epoch = arrays[name].copy()
                attempts[name] = TrainingState(
                    weights, at_line, at_epoch, step, error_sum, history, converged
                )
            best, current = attempts.get("best"), attempts.get("current")
            return RestartProgress(tuple(meta["scores"]), best, current, meta["seconds"])
