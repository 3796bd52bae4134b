"""Seeded choices of rows, made one block at a time so that no step needs the whole table."""

import numpy as np

TRAIN, VALIDATION, TEST, DROPPED, BLANK = range(5)
SPLIT_NAMES = ("train", "validation", "test", "dropped", "")
SCORED_SPLITS = (TRAIN, VALIDATION, TEST)


class HeldOutShare:
    """Takes a share of every class, carrying each one's rounding over to the next block."""

    def __init__(self, share: float, seed: tuple[int, ...]) -> None:
        self._share, self._random = share, np.random.default_rng(seed)
        self._owed = np.zeros(0)

    def choose(self, classes: np.ndarray) -> np.ndarray:
        """Positions among the next rows, whose `classes` count from 0."""
        counts = np.bincount(classes, minlength=len(self._owed))
        owed = np.pad(self._owed, (0, len(counts) - len(self._owed))) + self._share * counts
        quota = np.clip(np.floor(owed + 1e-9), 0, counts).astype(np.intp)
        most_owed = np.argsort(quota - owed, kind="stable")
        can_give = most_owed[(quota < counts)[most_owed]]
        quota[can_give[: max(int(owed.sum() + 0.5) - quota.sum(), 0)]] += 1
        self._owed = owed - quota
        shuffled = self._random.permutation(len(classes))
        by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
        rank = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
        return by_class[rank < np.repeat(quota, counts)]


def sample_of(
    rows: np.ndarray, before: int, wanted: int, total: int, seed: tuple[int, ...]
) -> np.ndarray:
    """The part of a sample of `wanted` in `total` that falls on `rows`, with `before` ahead."""
    if wanted >= total:
        return rows
    count = (before + len(rows)) * wanted // total - before * wanted // total
    random = np.random.default_rng([*seed, before])
    return np.sort(random.choice(rows, count, replace=False))
