"""How far a winner's pull reaches, and how it fades, for a given radius."""

import numpy as np

EPANECHNIKOV = "epanechnikov"
"""h = 1 − g²/r², for `algorithm: auto`. Without a Gaussian's tail, order costs less detail."""


def reach(neighborhood: str, radii: np.ndarray, negligible: float) -> np.ndarray:
    """The largest squared grid distance that is pulled at all.

    A Gaussian is cut where it falls below exp(-`negligible`). Squared grid distances are whole
    quarters, so rounding to one makes "up to and including r" safe from the rounding of r.
    """
    if neighborhood == EPANECHNIKOV:  # It is 0 at r, and rounding must not let that in.
        return np.floor(np.maximum(radii, 0) ** 2 * (4 * (1 - 1e-9))) / 4
    widths = 2 * negligible if neighborhood == "gaussian" else 1
    return np.floor(np.maximum(radii, 0) ** 2 * (4 * widths * (1 + 1e-9))) / 4


def fade(neighborhood: str, radii: np.ndarray) -> np.ndarray:
    """c in exp(-c g²): 1 / 2r², or 0 for a bubble."""
    if neighborhood == "bubble":
        return np.zeros(len(radii))
    return 0.5 / np.maximum(radii, 1e-3) ** 2
