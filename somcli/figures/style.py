"""The look that all figures share, whatever the user's matplotlibrc says."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorizer import Colorizer
from matplotlib.colors import Colormap, Normalize, to_rgba_array
from matplotlib.ticker import Formatter, MaxNLocator

from somcli.errors import InputError, suggestion
from somcli.figures.options import Options
from somcli.figures.palette import color_range
from somcli.figures.text import BODY_SIZE, FONT, LEAST_SIZE, SMALL_SIZE, widest
from somcli.number_text import tick_texts

INK = "#22262b"
MUTED = "#5f6770"
FAINT = "#a3abb4"
RULE = "#c5cad0"
GRID = "#e6e8eb"
BLANK = "#f3f4f6"
ACCENT = "#0072b2"
HIGHLIGHT = "#d55e00"
DIVERGING = "RdBu_r"
RULE_WIDTH = 0.6
GUIDE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (3, 2))}
"""The look of a dashed line that marks a value in a chart."""

_SETTINGS: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
    "font.size": BODY_SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Text then has the width that `width_of` gives.
    "font.family": FONT,
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": RULE_WIDTH,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": BODY_SIZE,
    "axes.titlepad": 4,
    "grid.linewidth": RULE_WIDTH,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1,
    "legend.frameon": False,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 3,
    "svg.hashsalt": "som",
    "xtick.color": MUTED,
    "xtick.labelsize": SMALL_SIZE,
    "xtick.major.width": RULE_WIDTH,
    "ytick.color": MUTED,
    "ytick.labelsize": SMALL_SIZE,
    "ytick.major.width": RULE_WIDTH,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Apply our settings, and restore the user's afterwards. They are global to the process."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def is_dark(colors: Any) -> np.ndarray:
    return to_rgba_array(colors)[:, :3] @ [0.299, 0.587, 0.114] <= 0.55


def tint(colors: Any, strength: float) -> np.ndarray:
    """Return (colours, 4) pale versions, to lie behind other marks."""
    return 1 - strength * (1 - to_rgba_array(colors))


def write(ax: Axes, place: Any, text: str, size: float, behind: Any = None, **look: Any) -> None:
    """Write a text centred on a place. It takes no part in the layout, which saves time."""
    if behind is not None:
        look["bbox"] = {"boxstyle": "square,pad=0.1", "facecolor": behind, "linewidth": 0}
    x, y = place
    ax.text(x, y, text, size=size, ha="center", va="center_baseline", in_layout=False, **look)


def write_on(ax: Axes, places: Any, texts: Sequence[str], size: float, colors: Any) -> bool:
    """Write texts so that they show on `colors`. Return False if they are too small to write."""
    if size < LEAST_SIZE:
        return False
    inks = np.broadcast_to(np.where(is_dark(colors), "#ffffff", INK), len(texts))
    for place, text, ink in zip(places, texts, inks.tolist(), strict=True):
        write(ax, place, text, size, color=ink)
    return True


def varies(low: Any, high: Any) -> Any:
    """Return whether the ends differ by more than rounding."""
    return high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))


class _RoundTicks(MaxNLocator):
    """These ticks are round and in view. Matplotlib would also make one beyond each end."""

    def __init__(self, most: int, *, whole: bool = False) -> None:
        super().__init__(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 3)

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks, reach = np.array(super().tick_values(vmin, vmax)), abs(vmax - vmin) / 2
        # Weights only approach ends such as 0 and 1, so a little beyond still counts.
        return ticks[np.abs(ticks - (vmin + vmax) / 2) <= 1.01 * reach]


def round_numbers(low: float, high: float, most: int) -> np.ndarray:
    return _RoundTicks(most).tick_values(low, high) if varies(low, high) else np.array([low])


class _WholeValues(Formatter):
    """Labels that give each value in full, where Matplotlib's would share an offset or a power."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_texts([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_texts(values)


def use_round_ticks(axis: Axis, most: int = 5, *, whole: bool = False) -> None:
    axis.set_major_locator(_RoundTicks(most, whole=whole))
    axis.set_major_formatter(_WholeValues())


def limits_with_zero(values: Any) -> tuple[float, float]:
    finite = np.extract(np.isfinite(values), values)
    return 1.05 * finite.min(initial=0), 1.05 * finite.max(initial=0) or 1


class ColorScale(Colorizer):
    """Colours for `values`, from `ends[0]` to `ends[1]`. The user's colormap and range win.

    Without `ends`, a few extreme values are clipped. A `DIVERGING` scale is centred on zero.
    """

    def __init__(
        self,
        values: np.ndarray,
        colormap: str | Colormap,
        options: Options,
        ends: tuple[float, float] | None = None,
    ) -> None:
        low, high = ends or color_range(values)
        if colormap == DIVERGING:
            low, high = min(low, -high), max(high, -low)
        low, high = options.range or (low, high)
        self.only_value = None if varies(low, high) else low
        ticks = round_numbers(low, high, 5)
        self.numbers_width = widest(tick_texts(ticks))
        if self.only_value is None:
            low, high = min(low, *ticks), max(high, *ticks)
        else:
            low, high = low - (abs(low) or 1), high + (abs(low) or 1)
        slack = 0.005 * (high - low)
        below, above = (values < low - slack).any(), (values > high + slack).any()
        self.extend = ("neither", "min", "max", "both")[int(below) + 2 * int(above)]
        """The ends of the colour bar beyond which some values lie."""
        if (name := options.colormap) and name not in matplotlib.colormaps:
            hint = suggestion(name, matplotlib.colormaps) or "; try viridis, magma, Greys or RdBu_r"
            raise InputError(f"Matplotlib has no colormap {name!r}{hint}")
        colors = matplotlib.colormaps.get_cmap(name or colormap).with_extremes(bad=BLANK)
        super().__init__(colors, Normalize(low, high))
