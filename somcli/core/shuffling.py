"""Online training meets its rows in the same order, whether they are in memory or on disk."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

_SHUFFLED_WHOLE_UP_TO = 2**17
_RUN_ROWS = 32
_LOAD_CELLS = 2**21
_FEWEST_RUNS = 256


class Rows(Protocol):
    """This gives access to scaled training rows, wherever they are kept."""

    def __len__(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray: ...


class StoredRows(Rows, Protocol):
    def take_runs(self, runs: np.ndarray, length: int) -> np.ndarray:
        """Return `length` rows from each `run * length` in turn. The last run may be short."""
        ...


def epoch_loads(
    rows: StoredRows, n_features: int, replace: bool, seed: tuple[int, ...], skip: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield an epoch after its first `skip` steps, as batches of rows, each with its order.

    A large table is shuffled in two stages, so that it can be read from disk: short runs of
    rows are drawn from all over it, and the rows of thousands of runs are then mixed.
    """
    n_rows, random = len(rows), np.random.default_rng(seed)
    load_rows = max(_LOAD_CELLS // n_features, _FEWEST_RUNS * _RUN_ROWS)
    if n_rows <= min(load_rows, _SHUFFLED_WHOLE_UP_TO):
        yield rows.read(0, n_rows), _draw(random, n_rows, replace)[skip:]
        return
    length = 1 if n_rows <= _SHUFFLED_WHOLE_UP_TO else _RUN_ROWS
    runs = np.arange(-(-n_rows // length), dtype=np.uint32)
    random.shuffle(runs)
    if replace and length == 1:
        runs = _draw(random, n_rows, replace)
    for number, drawn in enumerate(np.array_split(runs, -(-n_rows // load_rows))):
        drawn = drawn.astype(np.int64)
        count = int(np.minimum(length, n_rows - drawn * length).sum())
        if skip < count:
            mixer = np.random.default_rng([*seed, number + 1])
            order = np.arange(count) if length == 1 else _draw(mixer, count, replace)
            yield rows.take_runs(drawn, length), order[skip:]
        skip = max(skip - count, 0)


def _draw(random: np.random.Generator, count: int, replace: bool) -> np.ndarray:
    return random.integers(count, size=count) if replace else random.permutation(count)
