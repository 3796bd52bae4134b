"""Logarithms and exponentials are built from + - * /, as NumPy's and C's round by processor."""

import numpy as np

from somcli.core.compiling import tight_kernel

_LN2 = 0.6931471805599453
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


def log(x: np.ndarray) -> np.ndarray:
    """Return the logarithms of positive numbers, within a few last bits. NaN stays NaN."""
    result = np.array(x, np.float64, order="C")
    _log_in_place(result.reshape(-1))
    return result


def log1p(x: np.ndarray) -> np.ndarray:
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded  # Puts back what the rounding lost.


def arcsinh(x: np.ndarray) -> np.ndarray:
    size = np.abs(x)
    capped = np.minimum(size, 1e150)  # Its square must not overflow.
    return np.copysign(log1p(size + size * (capped / (1 + np.sqrt(1 + capped * capped)))), x)


def exp(x: np.ndarray) -> np.ndarray:
    x = np.clip(x, -700, 700)
    doublings = np.rint(x / _LN2_HIGH)
    rest = (x - doublings * _LN2_HIGH) - doublings * _LN2_LOW
    series = np.ones_like(rest)
    for term in range(13, 0, -1):
        series = 1 + series * rest / term
    return np.ldexp(series, doublings.astype(np.int32))


def expm1(x: np.ndarray) -> np.ndarray:
    return np.where(np.abs(x) < 1e-5, x + x * x / 2, exp(x) - 1)


def sinh(x: np.ndarray) -> np.ndarray:
    return (expm1(x) - expm1(-x)) / 2


@tight_kernel
def _log_in_place(values: np.ndarray) -> None:
    for at in range(len(values)):
        subnormal = values[at] < 1e-300
        bits = np.float64(values[at] * (2.0**100 if subnormal else 1.0)).view(np.int64)
        # x = 2**doublings × m, with m within a factor of √2 of 1, where the series is quick.
        doublings = (bits - _ROOT_HALF_BITS) >> 52
        m = np.int64(bits - (doublings << 52)).view(np.float64)
        ratio = (m - 1) / (m + 1)
        square, series = ratio * ratio, 0.0
        for term in range(21, 0, -2):
            series = series * square + 1 / term
        result = (doublings - 100 * subnormal) * _LN2 + 2 * ratio * series
        values[at] = result if values[at] == values[at] else values[at]
