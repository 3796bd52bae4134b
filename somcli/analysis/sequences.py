"""Which rows follow one another in time, and the moves between their units."""

import numpy as np

LONGEST_STEP = 2
"""In usual steps. A longer wait breaks the sequence."""


def consecutive(groups: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each row and of the next in its group, which may have the same time.

    Rows with a negative group or no time are in no pair. The usual step is the median one.
    """
    order = np.lexsort((times, groups))
    earlier, later = order[:-1], order[1:]
    steps = times[later] - times[earlier]
    paired = (groups[earlier] == groups[later]) & (groups[earlier] >= 0) & ~np.isnan(steps)
    if (paired & (steps > 0)).any():
        # The margin is for times such as 0.1, 0.2 and 0.4, whose steps are rounded.
        paired &= steps <= LONGEST_STEP * np.median(steps[paired & (steps > 0)]) * (1 + 1e-9)
    return earlier[paired], later[paired]


def count_moves(origins: np.ndarray, destinations: np.ndarray, n_units: int) -> np.ndarray:
    """(3, distinct moves) origin, destination and count, leaving out rows without a unit."""
    placed = (origins >= 0) & (destinations >= 0)
    codes = origins[placed].astype(np.int64) * n_units + destinations[placed]
    moves, counts = np.unique(codes, return_counts=True)
    return np.stack([*np.divmod(moves, n_units), counts])
