"""Rows that follow one another in time are paired."""

import numpy as np

LONGEST_STEP = 2
"""A wait of more than this many usual steps breaks the sequence."""
_DAY = 86_400


def consecutive(
    groups: np.ndarray, times: np.ndarray, *, dates: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the numbers of each row, of the next in its group, and of rows that repeat a time.

    A row is in no pair if its group is negative, or its time is missing or shared within the group.
    The usual step is the group's median one. With `dates`, times are seconds since 1970.
    """
    import pandas as pd

    order = np.lexsort((times, groups))
    order = order[((groups >= 0) & ~np.isnan(times))[order]]
    groups = groups[order]
    steps = np.diff(_without_weekends(groups, times[order]) if dates else times[order])
    together = groups[:-1] == groups[1:]
    repeats = np.flatnonzero(together & (steps == 0))
    at = np.flatnonzero(together & (steps > 0))
    usual = pd.Series(steps[at]).groupby(groups[at]).transform("median").to_numpy()
    # The margin is for times such as 0.1, 0.2 and 0.4, whose steps are rounded.
    at = at[steps[at] <= LONGEST_STEP * (1 + 1e-9) * usual]
    # Nothing says which of two rows with one time comes first, so neither is linked.
    at = at[~np.isin(at, np.concatenate([repeats - 1, repeats + 1]))]
    return order[at], order[at + 1], order[repeats + 1]


def _without_weekends(groups: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Stop the clock on Saturdays and Sundays, for the groups that have no row on either."""
    weeks, weekdays = np.divmod(seconds // _DAY + 3, 7)  # 1970 began on a Thursday.
    return np.where(np.isin(groups, groups[weekdays >= 5]), seconds, seconds - 2 * _DAY * weeks)
