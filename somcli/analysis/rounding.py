"""Stored numbers are rounded, to drop the noise of arithmetic and to hide single rows' values."""

from collections.abc import Callable

import numpy as np

_STEPS_PER_DEVIATION = 5
# They are read from text, since the last digit of a power depends on the platform.
_ROUND_NUMBERS = np.array([0, *(float(f"{n}e{e}") for e in range(-300, 301) for n in (1, 2, 5))])
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


def rounded(value: float | None) -> float | None:
    """Round to 10 digits, since the last few of a sum only tell in what order the rows came."""
    return None if value is None else float(f"{value:.10g}")


def without_noise(values: np.ndarray, digits: int = 14) -> np.ndarray:
    """Round to about `digits` significant digits, past which a mean holds only rounding noise."""
    decimals = digits - np.ceil(np.frexp(values)[1] * 0.30103).astype(int)
    power = _POWERS_OF_TEN[np.clip(decimals, 0, 22)]
    return np.where(decimals > 22, values, np.rint(values * power) / power)


def round_step(deviation: np.ndarray | float) -> np.ndarray:
    """Return the largest of ..., 0.5, 1, 2, 5, 10, ... within a fifth of `deviation`, or 0."""
    most = np.nan_to_num(deviation) / _STEPS_PER_DEVIATION
    return _ROUND_NUMBERS[np.searchsorted(_ROUND_NUMBERS, most, side="right") - 1]


def to_step(values: np.ndarray, step: np.ndarray | float, way: Callable = np.rint) -> np.ndarray:
    """Return multiples of `step`. Where that is 0, the values stay as they are."""
    steps = without_noise(np.asarray(values, np.float64) / np.where(step, step, 1))
    return np.where(step, without_noise(way(steps) * step) + 0.0, values)


def round_range(low: np.ndarray, high: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Return (2, ...) multiples of `step` that enclose the range."""
    return np.stack([to_step(low, step, np.floor), to_step(high, step, np.ceil)])
