"""Numbers as text."""

import math

import numpy as np

from somcli.analysis.columns import ColumnStats


def decimals(spread: float, digits: int = 3) -> int:
    """Places that resolve `digits` digits of a spread, however far from zero its values lie."""
    return max(0, digits - 1 - math.floor(math.log10(spread))) if spread > 0 else digits + 1


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def mean_text(means: np.ndarray, stats: ColumnStats, at: int) -> str:
    mean = float(means[at])
    if np.isnan(mean):
        return "n/a"
    if stats.is_level[at]:
        return f"{100 * mean:z.0f} %"
    places = decimals(stats.deviation[at], 2 if stats.deviation[at] < 1 else 3)
    if places > 6 or abs(mean) >= 1e15:
        return f"{mean:z.7g}"
    # Four digits take no comma, as they may be a year.
    return f"{mean:z{',' if abs(mean) >= 10_000 else ''}.{places}f}"
