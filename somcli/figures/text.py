"""Fonts, and fitting names and numbers into the room that they have. Widths are in inches."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from unicodedata import bidirectional

from matplotlib.font_manager import FontEntry, fontManager, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.text import Text

FONT = "DejaVu Sans"
POINTS_PER_INCH = 72
BODY_SIZE = 9.0
SMALL_SIZE = 8.0
TINY_SIZE = 6.5
LEAST_SIZE = 5.5
"""Text that would have to be smaller than this is left out."""
NAME_ROOM = 2.4
"""A name may take this many inches."""

_LONGEST = 200
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_LEFT_TO_RIGHT = "\N{LEFT-TO-RIGHT MARK}"


@cache
def _upright_fonts() -> list[FontEntry]:
    upright = [
        font
        for font in fontManager.ttflist
        if (font.style, font.weight, font.stretch) == ("normal", 400, "normal")
        and not font.name.startswith((".", "Last Resort"))
    ]
    return sorted(upright, key=lambda font: (font.name != FONT, "Sans" not in font.name, font.name))


@cache
def _glyph(character: str) -> tuple[str, float]:
    """Return the first font that has a character, and its width as a share of the font's size."""
    for font in _upright_fonts():
        face = get_font(font.fname)
        if index := face.get_char_index(ord(character)):
            face.set_size(100, POINTS_PER_INCH)
            advance = face.load_glyph(index, LoadFlags.NO_HINTING).linearHoriAdvance
            return font.name, advance / 2**16 / 100
    return FONT, 1.15  # A box of this width stands in for it.


def make_plain(text: Text, scale: float = 1) -> None:
    """Show a text as it was typed, in fonts that have its characters, and scale its size."""
    families = list(dict.fromkeys([FONT, *(_glyph(c)[0] for c in text.get_text() if c != "\n")]))
    text.set_fontfamily(families)
    text.set_fontsize(scale * float(text.get_fontsize()))
    text.set_parse_math(False)
    text.set_usetex(False)
    if len(families) > 1:
        text.set_fontweight("normal")  # The other fonts may have no bold face.


def width_of(text: str, size: float = SMALL_SIZE) -> float:
    """Return a text's width without kerning, which would make it a little narrower at most."""
    return sum(_glyph(character)[1] for character in text) * size / POINTS_PER_INCH


def widest(texts: Iterable[str], size: float = SMALL_SIZE) -> float:
    return max((width_of(text, size) for text in texts), default=0.0)


def fitted(name: str, room: float, size: float = SMALL_SIZE) -> str:
    """Return a name on one line. A long one loses its middle, as names differ at their ends."""
    name = "".join(c if c.isprintable() or c in _JOINERS + _LEFT_TO_RIGHT else " " for c in name)
    # Without these marks, a right-to-left name would reverse the words and numbers beside it.
    guard = _LEFT_TO_RIGHT if any(bidirectional(c) in ("R", "AL") for c in name) else ""
    kept = min(len(name), _LONGEST)
    while True:
        tail = kept // 2
        shown = name if kept == len(name) else f"{name[: kept - tail]}…{name[len(name) - tail :]}"
        width = width_of(shown, size)
        if width <= room or kept <= 1:
            return f"{guard}{shown}{guard}"
        kept = max(1, min(kept - 1, int(kept * room / width)))


def recognisable(names: Sequence[str], shown: Sequence[str]) -> bool:
    """Return whether enough is left of `fitted` names to read them and tell them apart."""
    whole_or_long = all("…" not in text or len(text) > 6 for text in shown)
    return whole_or_long and len(set(shown)) == len(set(names))


def wrapped(text: str, room: float, size: float = SMALL_SIZE) -> str:
    length = 2 + int(len(text) * room / (width_of(text, size) or 1))
    while widest(lines := textwrap.wrap(text, length), size) > room and length > 1:
        length -= 1
    return "\n".join(fitted(line, room, size) for line in lines)
