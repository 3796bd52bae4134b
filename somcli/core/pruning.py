"""Rows are sorted once into tight clusters, or bunches, so batch epochs can skip most units.

A row x within ρ of a centre c is nearer to unit a than to unit u whenever
|c − u|² − |c − a|² > 2ρ·|u − a| (after the filtering of Kanungo and others, 2002). Sums by
winner do not depend on the order of the rows, so none of this can change a result.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from somcli.core.distances import Metric, at_length_one, has_missing
from somcli.core.kmeans import kmeans
from somcli.core.search import Search
from somcli.core.threads import Threads

PIECE_BYTES = 2**26
"""Rows are sorted within pieces of this size, which bounds the memory that it takes."""

_ROWS_PER_BUNCH = 4096
_FEWEST_BUNCHES, _MOST_BUNCHES = 16, 64
_FEWEST_UNITS = 256
_SAMPLE_PER_BUNCH = 48
_SHARE_INSIDE = 0.98  # A few far rows would otherwise widen every bunch.
_EUCLIDEAN = Metric()


class Bunch(NamedTuple):
    """The rows from `start` to `stop` all lie within `radius` of `centre`."""

    start: int
    stop: int
    centre: np.ndarray | None = None
    """This is None for rows that could be anywhere."""
    radius: float = np.inf

    def possible_winners(self, weights: np.ndarray, metric: Metric) -> np.ndarray | None:
        """Return the units that could win any of these rows, in order, or None if most could."""
        if self.centre is None:
            return None
        slack = 0.0
        if metric.name == "cosine":
            if not weights.any(axis=1).all():
                return None
            weights, slack = at_length_one(weights), 1e-5  # For the rounding of that.
        first = np.zeros(len(weights), np.intp)
        to_centre = _EUCLIDEAN.to_units(weights, self.centre[None], first)
        nearest = int(to_centre.argmin())
        to_nearest = _EUCLIDEAN.to_units(weights, weights, first + nearest)
        margin = (1e-9 + slack) * (to_centre + self.radius + bool(slack)) ** 2
        lead = to_centre**2 - to_centre[nearest] ** 2 - 2 * self.radius * to_nearest
        (possible,) = np.nonzero(lead <= margin)
        return possible if len(possible) < 0.8 * len(weights) else None


def bunch_up(
    rows: Any, n_units: int, metric: Metric, threads: Threads, weighted: bool = False
) -> list[Bunch]:
    """Sort stored rows by bunch, in place, and return the bunches.

    With `weighted`, the last column holds the rows' weights.
    """
    n_pieces = math.ceil(math.prod(rows.shape) * rows.dtype.itemsize / PIECE_BYTES) or 1
    bunches = []
    for start, stop in pairwise(len(rows) * at // n_pieces for at in range(n_pieces + 1)):
        piece = rows[start:stop]
        order, own = _bunches(piece, n_units, metric, threads, weighted)
        if order is not None:
            at, fetch = start, partial(piece.take, axis=0)
            for part in list(threads.map(fetch, np.array_split(order, _FEWEST_BUNCHES))):
                rows[at : (at := at + len(part))] = part
        bunches += [b._replace(start=start + b.start, stop=start + b.stop) for b in own]
        del piece  # Before the next is read.
    return bunches


def _bunches(
    rows: np.ndarray, n_units: int, metric: Metric, threads: Threads, weighted: bool
) -> tuple[np.ndarray | None, list[Bunch]]:
    """Return the rows' order by bunch, and the bunches. If that would not pay, there is one."""
    n_bunches, unsorted = min(len(rows) // _ROWS_PER_BUNCH, _MOST_BUNCHES), [Bunch(0, len(rows))]
    too_small = n_bunches < _FEWEST_BUNCHES or n_units < _FEWEST_UNITS
    if too_small or metric.name == "manhattan" or has_missing(rows):
        return None, unsorted

    def as_compared(part: np.ndarray) -> np.ndarray:
        return metric.comparable(np.ascontiguousarray(part[:, :-1]) if weighted else part)

    sampled = np.random.default_rng(0).integers(len(rows), size=n_bunches * _SAMPLE_PER_BUNCH)
    sample = as_compared(rows[sampled])
    centres, labels = kmeans(sample, sample[:n_bunches], rounds=3)
    width = np.quantile(_EUCLIDEAN.to_units(sample, centres, labels), 0.9)
    if width**2 >= 0.3 * sample.var(axis=0).sum():  # They are nearly as wide as the data.
        return None, unsorted
    search = Search(centres, _EUCLIDEAN, missing=False)

    def nearest_centres(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        winners, distances, _ = search.find(as_compared(part))
        if metric.name == "cosine":  # A row of zeros has no direction.
            winners[~part[:, : centres.shape[1]].any(axis=1)] = n_bunches
        return winners.astype(np.uint8), distances

    found = threads.map(nearest_centres, np.array_split(rows, n_bunches // 8))
    bunch_of, distances = map(np.concatenate, zip(*found, strict=True))
    *members, outside = np.split(
        np.argsort(bunch_of, kind="stable"),
        np.bincount(bunch_of, minlength=n_bunches).cumsum()[:n_bunches],
    )
    order, far, bunches, start = [], [outside], [], 0
    for centre, near in zip(centres, members, strict=True):
        if len(near):
            rank = int(_SHARE_INSIDE * len(near))
            radius = np.partition(distances[near], rank)[rank]
            inside = distances[near] <= radius
            order.append(near[inside])
            far.append(near[~inside])
            bunches.append(Bunch(start, start := start + len(order[-1]), centre, radius))
    return np.concatenate(order + far), [*bunches, Bunch(start, len(rows))]
