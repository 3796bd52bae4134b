"""Rows are chosen by seed one block at a time, so that no step needs the whole table."""

import numpy as np

TRAIN, VALIDATION, TEST, DROPPED, BLANK = range(5)
SPLIT_NAMES = ("train", "validation", "test", "dropped", "")
SCORED_SPLITS = (TRAIN, VALIDATION, TEST)


class HeldOutShare:
    """This takes one row at random from each stretch of 1 / share rows of a class.

    So every class gives its share to within a row. Whether a row is taken depends only on the seed,
    its class and how many of that class came before it, and not on the blocks or the features.
    """

    def __init__(self, share: float, seed: tuple[int, ...]) -> None:
        self._share, self._seen = max(share, 1e-15), np.zeros(0, np.int64)
        self._key = np.random.SeedSequence(seed).generate_state(1, np.uint64)

    def choose(self, classes: np.ndarray) -> np.ndarray:
        """Return the positions to take from the next rows, whose `classes` count from 0."""
        counts = np.bincount(classes, minlength=len(self._seen))
        seen = np.pad(self._seen, (0, len(counts) - len(self._seen)))
        self._seen = seen + counts
        by_class = np.argsort(classes, kind="stable")
        rank = np.arange(len(classes)) + np.repeat(seen - counts.cumsum() + counts, counts)
        stretch = np.floor(rank * self._share)
        stretch += self._start(stretch + 1) <= rank  # In case the product rounded down.
        first, length = self._start(stretch), self._start(stretch + 1) - self._start(stretch)
        draws = _scrambled(
            _scrambled(self._key + classes[by_class].astype("u8")) + stretch.astype("u8")
        )
        return np.sort(by_class[rank == first + draws % length.astype("u8")])

    def _start(self, stretch: np.ndarray) -> np.ndarray:
        return np.ceil(stretch / self._share - 1e-6)


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """Hash counters with SplitMix64, since a Generator gives its numbers only in turn."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))


def sample_of(
    rows: np.ndarray, before: int, wanted: int, total: int, seed: tuple[int, ...]
) -> np.ndarray:
    """Return one block's part of a sample of `wanted` rows out of `total`.

    The block holds `rows`, and earlier blocks hold `before` rows.
    """
    if wanted >= total:
        return rows
    count = (before + len(rows)) * wanted // total - before * wanted // total
    random = np.random.default_rng([*seed, before])
    return np.sort(random.choice(rows, count, replace=False))
