"""Numbers as people read them, in messages, tables, figures and the report."""

import math
from collections.abc import Iterable
from itertools import pairwise

_MOST_DECIMALS = 6
_FLOAT_DIGITS = 15


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float, places: int = 0) -> str:
    """Return a share as a percentage. Only none is 0 %, and only all is 100 %."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(100 * share, 0.1), 99.9):.1f} %"
    return f"{100 * share:z.{places}f} %"


def size_text(n_bytes: float) -> str:
    """Return a size in MB, GB or TB."""
    for unit, size in (("TB", 1e12), ("GB", 1e9)):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes / 1e6:,.0f} MB"


def measure_text(value: float) -> str:
    """Return four significant digits, or the whole number where they would need an exponent."""
    return f"{value:,.0f}" if 9_999.5 <= abs(value) < 1e15 else f"{value:z.4g}"


def decimals(spread: float, digits: int = 3) -> int:
    """Return how many decimal places show `digits` digits of a spread."""
    return max(0, digits - 1 - math.floor(math.log10(spread))) if spread > 0 else digits + 1


def fixed(value: float, places: int) -> str:
    """Return a number to `places` decimals, with an exponent if it is tiny or huge."""
    if abs(value) >= 1e15:
        return f"{value:.7g}"
    if places > _MOST_DECIMALS:
        digits = places + 1 + math.floor(math.log10(abs(value) or 1))
        return f"{value:z.{min(max(digits, 1), _FLOAT_DIGITS)}g}"
    return f"{value:z{_comma(value)}.{places}f}"


def mean_text(mean: float, deviation: float, *, is_share: bool = False) -> str:
    """Return a column's mean to a tenth of the column's standard deviation, or finer."""
    if math.isnan(mean):
        return "n/a"
    if is_share:
        return percent(mean)
    spread = deviation if deviation > 0 else abs(mean) or 1
    return fixed(mean, decimals(spread, 2 if spread < 1 else 3))


def tick_texts(values: Iterable[float]) -> list[str]:
    """Return each value to three significant digits, or to as many as tell the values apart."""
    ticks = [float(value) for value in values]
    largest = max(map(abs, ticks), default=0.0)
    digits = 3
    if step := min((high - low for low, high in pairwise(sorted(set(ticks)))), default=0.0):
        # A value far smaller than the steps is what float32 rounding leaves of a zero.
        ticks = [0.0 if abs(tick) < 1e-6 * step else tick for tick in ticks]
        digits = int(min(max(math.log10(largest / step) + 3, 3), _FLOAT_DIGITS))
    texts = []
    for tick in ticks:
        style = ".0f" if 10 ** (digits - 1) <= abs(tick) < 1e12 else f".{digits}g"
        texts.append(f"{tick:z{_comma(largest)}{style}}".replace("-", "\N{MINUS SIGN}"))
    return texts


def _comma(value: float) -> str:
    """Return the thousands separator. Four digits take none, as they may be a year."""
    return "," if abs(value) >= 10_000 else ""
