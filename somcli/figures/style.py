"""The look that all figures share, whatever the user's matplotlibrc says."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba_array

FONT = "DejaVu Sans"
INK = "#22262b"
MUTED = "#5f6770"
RULE = "#c5cad0"
GRID = "#e6e8eb"
BLANK = "#f3f4f6"
ACCENT = "#0072b2"
HIGHLIGHT = "#d55e00"
POINTS_PER_INCH = 72
TITLE_SIZE = 12.0
BODY_SIZE = 9.0
SMALL_SIZE = 8.0
TINY_SIZE = 6.5
LEAST_SIZE = 5.5
"""Text that would have to be smaller than this is left out."""
RULE_WIDTH = 0.6

_SETTINGS: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
    "font.size": BODY_SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Text then has the width that layout measured.
    "svg.hashsalt": "som",
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings. The user's return afterwards."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def is_dark(colors: Any) -> np.ndarray:
    return to_rgba_array(colors)[:, :3] @ [0.299, 0.587, 0.114] <= 0.55


def ink_on(colors: Any) -> list[str]:
    """For each background, a colour for marks that stands out from it."""
    return np.where(is_dark(colors), "#ffffff", INK).tolist()


def tint(colors: Any, strength: float = 0.22) -> np.ndarray:
    """(colours, 4) pale versions, to lie behind other marks."""
    return 1 - strength * (1 - to_rgba_array(colors))
