"""The learning rate and the radius follow schedules, computed alike on every processor."""

from dataclasses import dataclass
from decimal import Context, Decimal
from functools import cached_property

import numpy as np

from somcli.core.logarithm import exp

_STRIDE = 1024


@dataclass(frozen=True)
class Schedule:
    """The value is `start` on step 0 and `end` on step `length - 1`."""

    start: float
    end: float
    decay: str
    length: int

    def values(self, first: int, stop: int) -> np.ndarray:
        """Return the values from step `first` to `stop`. Each depends on its step alone."""
        steps = np.arange(first, stop)
        if self.decay == "exponential":
            # Two short tables multiplied together cost far less than an exp for each step.
            strides = np.arange(first // _STRIDE, stop // _STRIDE + 1) * _STRIDE
            coarse = self.start * exp(strides * self._growth)
            values = np.outer(coarse, self._fine).ravel()[first - strides[0] :][: len(steps)]
        elif self.decay == "inverse":
            share = steps / max(self.length - 1, 1)
            values = 1 / ((1 - share) / self.start + share / self.end)
        else:
            values = self.start + steps * ((self.end - self.start) / max(self.length - 1, 1))
        if stop == self.length > first:
            values[-1] = self.end
        if first == 0 < stop:
            values[0] = self.start
        return values

    @cached_property
    def _growth(self) -> float:
        ratio = Decimal(self.end / self.start)
        return float(ratio.ln(Context(prec=30))) / max(self.length - 1, 1)

    @cached_property
    def _fine(self) -> np.ndarray:
        return exp(np.minimum(np.arange(_STRIDE), self.length) * self._growth)
