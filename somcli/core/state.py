"""Every trainer takes rows and a state, which holds all that is needed to go on from a pause."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np


class Rows(Protocol):
    """Scaled training rows are an array, or are sliced like one from wherever they are kept."""

    def __len__(self) -> int: ...

    def __getitem__(self, place: slice, /) -> np.ndarray: ...


class StoredRows(Rows, Protocol):
    def take(self, numbers: np.ndarray, /, axis: int) -> np.ndarray: ...


class HistoryLine(NamedTuple):
    epoch: float
    step: int
    learning_rate: float
    radius: float
    quantization_error: float
    weight_change: float


@dataclass(frozen=True)
class TrainingState:
    """A state never changes, so the latest one is sound whenever training is interrupted."""

    weights: np.ndarray
    weights_at_line: np.ndarray
    weights_at_epoch: np.ndarray
    step: int = 0
    """This counts the rows presented so far."""
    error_sum: float = 0.0
    """This sums the distances of the rows met since the last line of the history."""
    history: tuple[HistoryLine, ...] = ()
    converged: bool = False

    @classmethod
    def starting_from(cls, weights: np.ndarray) -> Self:
        return cls(weights, weights, weights)

    def record_history(
        self, n_rows: int, rate: float, radius: float, tolerance: float | None
    ) -> Self:
        """Close a line of the history and, at the end of an epoch, test for the early stop."""
        mean_error = self.error_sum / (self.step - (self.history[-1].step if self.history else 0))
        change = weight_change(self.weights_at_line, self.weights)
        line = HistoryLine(self.step / n_rows, self.step, rate, radius, mean_error, change)
        history = (*self.history, line)
        closed = replace(self, weights_at_line=self.weights, error_sum=0.0, history=history)
        if tolerance is None or self.step % n_rows:
            return closed
        converged = weight_change(self.weights_at_epoch, self.weights) < tolerance
        return replace(closed, weights_at_epoch=self.weights, converged=converged)


def weight_change(before: np.ndarray, after: np.ndarray) -> float:
    """Return the root mean square change of a weight."""
    change = np.subtract(after, before, dtype=np.float64).ravel()
    change *= change
    return float(np.sqrt(change.sum() / len(change)))
