"""The look that all figures share, whatever the user's matplotlibrc says."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_rgba_array

DPI = 150
FONT = "DejaVu Sans"
INK = "#22262b"
MUTED = "#5f6770"
RULE = "#c5cad0"
BLANK = "#f3f4f6"
ACCENT = "#0072b2"
HIGHLIGHT = "#d55e00"
BODY_SIZE = 9.0
SMALL_SIZE = 8.0
TINY_SIZE = 6.5
LEAST_SIZE = 5.5
"""Text that would have to be smaller than this is left out."""
CENTRED: dict[str, Any] = {"ha": "center", "va": "center_baseline"}

_SETTINGS: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
    "figure.dpi": DPI,
    "font.size": BODY_SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # Text then has the width that layout measured.
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e6e8eb",
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": SMALL_SIZE,
    "ytick.labelsize": SMALL_SIZE,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "svg.hashsalt": "som",
}


@contextmanager
def house_style(texts: Iterable[str] = ()) -> Iterator[None]:
    """Our settings, with fonts that can write `texts`. The user's settings return afterwards."""
    settings = {**_SETTINGS, "font.family": _families(set("".join(texts)))}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _families(characters: set[str]) -> list[str]:
    wanted = {ord(character) for character in characters if character.isprintable()}
    upright = [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight, font.stretch) == ("normal", 400, "normal")
        and not font.name.startswith((".", "Last Resort"))
    ]
    upright.sort(key=lambda font: (font.name != FONT, "Sans" not in font.name, font.name))
    families = [FONT]
    for font in upright:
        if not wanted:
            break
        face = font_manager.get_font(font.fname)
        if covered := {code for code in wanted if face.get_char_index(code)}:
            families.append(font.name)
            wanted -= covered
    return list(dict.fromkeys(families))


def ink_on(colors: Any) -> list[str]:
    """For each background, a colour for marks that stands out from it."""
    brightness = to_rgba_array(colors)[:, :3] @ [0.299, 0.587, 0.114]
    return np.where(brightness > 0.55, INK, "#ffffff").tolist()


def tint(colors: Any, strength: float = 0.22) -> np.ndarray:
    """(colours, 4) pale versions, to lie behind other marks."""
    return 1 - strength * (1 - to_rgba_array(colors))
