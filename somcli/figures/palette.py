"""Colours for classes, shared by the figures and the report."""

from functools import cache
from itertools import cycle, islice

import numpy as np

# Okabe and Ito's set for colour-blind readers, less its black.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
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


def class_colors(n: int) -> list[str]:
    """`n` hex colours. A longer list starts with the shorter one; past 128 they repeat."""
    return list(islice(cycle(_FIRST if n <= len(_FIRST) else _extended()), n))


def appearance(rgb: np.ndarray) -> np.ndarray:
    """(4 kinds of vision, colours, 3) Oklab coordinates of (colours, 3) sRGB in [0, 1]."""
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = np.clip(linear @ _VISIONS.transpose(0, 2, 1), 0, 1)
    return np.cbrt(seen @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def _extended() -> tuple[str, ...]:
    """Each further colour is the one that its worst-placed reader finds least like the others."""
    lattice = np.mgrid[0:256:17, 0:256:17, 0:256:17].reshape(3, -1).T
    lightness, *hue = appearance(lattice / 255)[0].T
    # Not so dark, pale or grey as to pass for text or an empty unit, and not garish.
    usable = (lightness > 0.4) & (lightness < 0.88) & (np.abs(np.hypot(*hue) - 0.11) < 0.06)
    rgb = np.vstack([[list(bytes.fromhex(color[1:])) for color in _FIRST], lattice[usable]])
    looks = appearance(rgb / 255)
    gap = np.full(len(rgb), np.inf)
    colors = []
    for place in range(_DISTINCT):
        pick = place if place < len(_FIRST) else int(gap.round(9).argmax())
        colors.append("#" + bytes(rgb[pick].tolist()).hex())
        gap = np.minimum(gap, np.linalg.norm(looks - looks[:, [pick]], axis=2).min(axis=0))
    return tuple(colors)
