"""Fitting names and numbers into the room that they have. Widths are in inches."""

from collections.abc import Iterable, Sequence
from unicodedata import bidirectional

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from somcli.figures.style import SMALL_SIZE

POINTS_PER_INCH = 72
_LONGEST = 200
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_LEFT_TO_RIGHT = "\N{LEFT-TO-RIGHT MARK}"


def width_of(text: str, size: float = SMALL_SIZE) -> float:
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / POINTS_PER_INCH


def widest(texts: Iterable[str], size: float = SMALL_SIZE) -> float:
    return max((width_of(text, size) for text in texts), default=0.0)


def fitted(name: str, room: float, size: float = SMALL_SIZE) -> str:
    """A user's text on one line. If too long it loses its middle: names differ at their ends."""
    name = "".join(c if c.isprintable() or c in _JOINERS else " " for c in name)
    # Without these marks, a right-to-left name would reverse the words and numbers beside it.
    guard = _LEFT_TO_RIGHT * any(bidirectional(c) in ("R", "AL") for c in name)
    kept = min(len(name), _LONGEST)
    while True:
        tail = kept // 2
        shown = name if kept == len(name) else f"{name[: kept - tail]}…{name[len(name) - tail :]}"
        width = width_of(shown, size)
        if width <= room or kept <= 1:
            return f"{guard}{shown}{guard}"
        kept = max(1, min(kept - 1, int(kept * room / width)))


def recognisable(names: Sequence[str], shown: Sequence[str]) -> bool:
    """Whether enough is left of `fitted` names to read them and tell them apart."""
    whole_or_long = all("…" not in text or len(text) > 6 for text in shown)
    return whole_or_long and len(set(shown)) == len(set(names))


def wrapped(text: str, room: float, size: float = SMALL_SIZE) -> list[str]:
    lines: list[str] = []
    left = 0.0
    for word in text.split():
        width = width_of(f"{word} ", size)
        if width > left:
            lines.append(word)
            left = room
        else:
            lines[-1] += f" {word}"
        left -= width
    return lines


def numbers(values: Iterable[float]) -> list[str]:
    """Three significant digits, or as many as show how the values differ."""
    array = np.array(list(values), dtype=np.float64) + 0.0  # Adding zero turns -0 into 0.
    gaps = np.diff(np.unique(array))
    digits = 3
    if len(gaps):
        array[np.abs(array) < 1e-6 * gaps.min()] = 0  # What float32 rounding leaves of a zero.
        digits = int(np.clip(np.log10(np.abs(array).max() / gaps.min()) + 3, 3, 15))
    return [_number(value, digits).replace("-", "−") for value in array]


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:,.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
