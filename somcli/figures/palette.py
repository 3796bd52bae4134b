"""The choices of colour that the figures and the report share. This needs no Matplotlib."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from somcli.view import MapView

# Okabe and Ito's set for colour-blind readers, less its black.
_CLASSES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
# Chosen to differ from those and from each other, so that no superclass is taken for a class.
_SUPERCLASSES = (
    "#9b87d9", "#a9d17a", "#f2877a", "#8ee3e0", "#ab8f03",
    "#9d3b73", "#038f9d", "#eaa4ff", "#427303", "#0ac0b2",
)  # fmt: skip
_DISTINCT = 128

# Linear RGB as seen with full colour vision, protanopia, deuteranopia and tritanopia
# (Machado, Oliveira and Fernandes, 2009).
_VISIONS = np.array([
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
])  # fmt: skip
# Ottosson's Oklab, in which equal distances look equally different.
_TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
_TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])

_FAR = 3
"""Interquartile ranges beyond a quartile: Tukey's outer fence."""
_MOST_CLIPPED = 0.05

_CHANNEL_NAMES = (("r", "g", "b"), ("red", "green", "blue"))
_BRIGHTEST = 260  # A run stores a maximum of 255 rounded up.


def class_colors(n: int) -> list[str]:
    """Return `n` hex colours. A longer list starts with the shorter one; past 128 they repeat."""
    return list(_extended(_CLASSES, n, lowest_level=0, darkest=0.4))


def numbered_colors(numbers: Sequence[int]) -> list[str]:
    """Return the hex colours of these superclasses, alike in every run, and those of no class."""
    colors = _extended(_SUPERCLASSES, max(numbers), lowest_level=8, darkest=0.5)
    return [colors[number - 1] for number in numbers]


def appearance(rgb: np.ndarray) -> np.ndarray:
    """Return (4 kinds of vision, colours, 3) Oklab coordinates of (colours, 3) sRGB in [0, 1]."""
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = np.clip(linear @ _VISIONS.transpose(0, 2, 1), 0, 1)
    return np.cbrt(seen @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def _extended(first: tuple[str, ...], n: int, lowest_level: int, darkest: float) -> tuple[str, ...]:
    """Extend `first` to `n` colours, each farthest from the rest in every kind of vision."""
    if n <= len(first):
        return first[:n]
    levels = slice(lowest_level, 256, 17)
    lattice = np.mgrid[levels, levels, levels].reshape(3, -1).T
    lightness, *hue = appearance(lattice / 255)[0].T
    # Not so dark, pale or grey as to pass for text or an empty unit, and not garish.
    usable = (lightness > darkest) & (lightness < 0.88) & (np.abs(np.hypot(*hue) - 0.11) < 0.06)
    rgb = np.vstack([[list(bytes.fromhex(color[1:])) for color in first], lattice[usable]])
    looks = appearance(rgb / 255)
    nearest = np.full(len(rgb), np.inf)
    colors = []
    for place in range(min(n, _DISTINCT)):
        pick = place if place < len(first) else int(nearest.round(9).argmax())
        colors.append("#" + bytes(rgb[pick].tolist()).hex())
        nearest = np.minimum(nearest, np.linalg.norm(looks - looks[:, [pick]], axis=2).min(axis=0))
    return tuple(colors[place % _DISTINCT] for place in range(n))


def color_range(values: np.ndarray) -> tuple[float, float]:
    """Return the lowest and highest value, leaving out a few that lie far from the rest."""
    ordered = np.sort(values[np.isfinite(values)], axis=None)
    if not len(ordered):
        return 0.0, 0.0
    lower, upper = np.interp([0.25, 0.75], np.linspace(0, 1, len(ordered)), ordered)
    reach, few = _FAR * (upper - lower), int(np.ceil(_MOST_CLIPPED * (len(ordered) - 1)))
    first = min(int(np.searchsorted(ordered, lower - reach)), few)
    last = max(int(np.searchsorted(ordered, upper + reach, "right")), len(ordered) - few) - 1
    low, high = ordered[[first, last] if ordered[first] < ordered[last] else [0, -1]].tolist()
    return low, high


def rgb_channels(view: MapView) -> list[int] | None:
    """Return the red, green and blue columns: named so, or unscaled and spanning 0 to 255."""
    columns = view.columns
    names = [name.strip().lower() for name in columns.names]
    if len(names) != 3 or not np.all((columns.minimum >= 0) & (columns.maximum <= _BRIGHTEST)):
        return None
    for channels in _CHANNEL_NAMES:
        if set(names) == set(channels):
            return [names.index(channel) for channel in channels]
    spans_bytes = np.all(columns.maximum - columns.minimum >= 240)
    return [0, 1, 2] if view.scale == "none" and spans_bytes else None


def own_colors(view: MapView, values: np.ndarray) -> np.ndarray:
    """Return the (units, 3) colours from 0 to 1 of a view that has `rgb_channels`."""
    return values[:, rgb_channels(view)] / (1 if view.columns.maximum.max() <= 1 else 255)
