"""Bisecting k-means: compact divisions of a map whose rows have no gaps to follow."""

from typing import NamedTuple

import numpy as np

from somcli.superclasses.link_tree import Divisions

_POWER_STEPS, _LLOYD_ROUNDS = 6, 12
# Empty units have no say, yet can be divided when nothing else is left.
_EMPTY_UNIT = 1e-9


class _Split(NamedTuple):
    fair: bool
    gain: float
    """The sum of squares that it explains."""
    leaving: np.ndarray


def bisect(weights: np.ndarray, hits: np.ndarray, k: int, least: float) -> Divisions:
    """Split the group that gains most, up to k groups. Parts under `least` rows come last."""
    points, counts = weights.astype(np.float64), hits + _EMPTY_UNIT
    labels, gains = [np.zeros(len(points), np.intp)], []
    parents: list[int] = []
    splits: dict[int, _Split] = {}
    for new in range(1, k):
        for group in {*parents[-1:], new - 1}:
            if len(units := np.flatnonzero(labels[-1] == group)) > 1:
                split = _split(points[units], counts[units], least)
                splits[group] = split._replace(leaving=units[split.leaving])
        parents.append(max(sorted(splits), key=lambda group: splits[group][:2]))
        _, gain, leaving = splits.pop(parents[-1])
        gains.append(gain)
        labels.append(labels[-1].copy())
        labels[-1][leaving] = new
    return Divisions(np.array(labels), np.array(parents, np.intp), np.sqrt(gains))


def _split(points: np.ndarray, counts: np.ndarray, least: float) -> _Split:
    """Lloyd's rounds from a cut through the median row, for as long as both parts keep `least`."""
    centred = points - (points * counts[:, None]).sum(axis=0) / counts.sum()
    weighted = centred * counts[:, None]
    scores = (centred * centred[(weighted * centred).sum(axis=1).argmax()]).sum(axis=1)
    for _ in range(_POWER_STEPS):
        direction = (weighted * scores[:, None]).sum(axis=0)
        scores = (centred * (direction / (np.abs(direction).max() or 1))).sum(axis=1)
    order = np.argsort(scores, kind="stable")
    middle = np.abs(counts[order].cumsum()[:-1] - counts.sum() / 2).argmin()
    leaving = order.argsort() > middle

    def smaller_part(leaving: np.ndarray) -> float:
        return min(counts[leaving].sum(), counts[~leaving].sum())

    def centres(leaving: np.ndarray) -> list[np.ndarray]:
        return [weighted[part].sum(axis=0) / counts[part].sum() for part in (~leaving, leaving)]

    for _ in range(_LLOYD_ROUNDS):
        one, other = centres(leaving)
        nearer = (centred * (other - one)).sum(axis=1) > ((other - one) * (other + one)).sum() / 2
        if (nearer == leaving).all() or smaller_part(nearer) < least:
            break
        leaving = nearer
    one, other = centres(leaving)
    sizes = counts[leaving].sum() * counts[~leaving].sum() / counts.sum()
    return _Split(smaller_part(leaving) >= least, sizes * np.square(other - one).sum(), leaving)
