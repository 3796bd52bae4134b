"""From numbers to colours, and the round numbers that mark a bar or an axis."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, Normalize
from matplotlib.ticker import MaxNLocator

from somcli.errors import InputError, suggestion
from somcli.figures.clipping import color_range
from somcli.figures.options import Options
from somcli.figures.style import BLANK
from somcli.figures.text import numbers

DIVERGING = "RdBu_r"


def varies(low: Any, high: Any) -> Any:
    """Whether the ends differ by more than rounding."""
    return high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))


def round_numbers(low: float, high: float, most: int, *, whole: bool = False) -> list[float]:
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 3)
    slack = 0.005 * (high - low)  # Weights only approach ends such as 0 and 1.
    return [tick for tick in locator.tick_values(low, high) if low - slack <= tick <= high + slack]


class Scale:
    """Colours for `values`, from `ends[0]` to `ends[1]`. The user's colormap and range win.

    Without `ends`, a few extreme values are clipped. A `DIVERGING` scale is centred on zero.
    """

    def __init__(
        self,
        values: np.ndarray,
        colormap: str | Colormap,
        options: Options,
        ends: tuple[float, float] | None = None,
        marks: int = 5,
    ) -> None:
        low, high = ends or color_range(values)
        if colormap == DIVERGING:
            low, high = min(low, -high), max(high, -low)
        low, high = options.range or (low, high)
        if varies(low, high):
            self.ticks = round_numbers(low, high, marks)
            low, high = min(low, *self.ticks), max(high, *self.ticks)
        else:
            self.ticks = [low]
            low, high = low - (abs(low) or 1), high + (abs(low) or 1)
        self.labels = numbers(self.ticks)
        self.low, self.high = low, high
        slack = 0.005 * (high - low)
        self.clipped = bool((values < low - slack).any()), bool((values > high + slack).any())
        """Whether values lie below its low end, and above its high end."""
        self.colormap = _colormap(options.colormap or colormap).with_extremes(bad=BLANK)

    @property
    def norm(self) -> Normalize:
        return Normalize(self.low, self.high)

    def colors(self, values: np.ndarray, *, as_bytes: bool = False) -> np.ndarray:
        """(..., 4) RGBA. NaN is blank."""
        shares = (np.asarray(values, dtype=np.float64) - self.low) / (self.high - self.low)
        return np.asarray(self.colormap(shares, bytes=as_bytes))


def _colormap(name: str | Colormap) -> Colormap:
    if isinstance(name, str) and name not in colormaps:
        hint = suggestion(name, colormaps) or "; try viridis, magma, Greys or RdBu_r"
        raise InputError(f"Matplotlib has no colormap {name!r}{hint}")
    return colormaps.get_cmap(name)
