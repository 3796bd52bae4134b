"""Superclasses are declared apart from their methods, so that opening a run compiles nothing."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from somcli.core.grid import Grid
from somcli.number_text import percent

DISTINCT, OVERLAPPING, DIVISION = "distinct", "overlapping", "only a division of the map"
STABLE, DISSOLVED = 0.75, 0.6
"""Hennig's (2007) readings of the mean Jaccard index."""


@dataclass(frozen=True)
class Earlier:
    """This is all that a run keeps of the run that it follows."""

    numbers: list[int]
    names: list[str | None]
    last_number: int
    """No superclass of that run, or of those that it followed, had a higher number."""
    counts: np.ndarray
    """This run's rows are counted as (earlier superclasses, this map's units)."""
    mass: np.ndarray
    """These are their weights in the same shape, or else the counts."""

    def shared(self, labels: np.ndarray, *, weighed: bool = True) -> np.ndarray:
        """Add up the rows as (earlier superclasses, superclasses in the units' `labels`)."""
        by_unit = self.mass if weighed else self.counts
        return np.array([np.bincount(labels - 1, own) for own in by_unit], by_unit.dtype)

    def continued(self, labels: np.ndarray) -> dict[int, int]:
        """Return the index of the earlier superclass that each one continues, by its own index.

        The two share most of the rows that are in either, so no superclass has a second match.
        """
        shared = self.shared(labels)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        return {new: old for old, new in np.argwhere(2 * shared > either).tolist()}

    def changes(self, labels: np.ndarray, numbers: tuple[int, ...]) -> list[dict[str, Any]]:
        """Return each `change`, with the numbers that it goes `from` and `to`, and its `text`."""
        shared, changes = self.shared(labels), list[dict[str, Any]]()
        old_sizes, new_sizes = shared.sum(axis=1), shared.sum(axis=0)
        called = [f"{n} {self.names[at] or ''}".strip() for at, n in enumerate(self.numbers)]

        def add(change: str, olds: Any, news: Any, text: str) -> None:
            ends = {"from": [self.numbers[at] for at in olds], "to": [numbers[at] for at in news]}
            text = text.format(_listed([called[at] for at in olds]), _listed(ends["to"]))
            changes.append({"change": change, **ends, "text": text})

        def unmentioned(end: str, among: Any) -> list[int]:
            mentioned = {number for change in changes for number in change[end]}
            return [at for at, number in enumerate(among) if number not in mentioned]

        for new, old in self.continued(labels).items():
            alias = "" if numbers[new] == self.numbers[old] else " as {1}"
            kept = percent(shared[old, new] / old_sizes[old])
            add("survived", [old], [new], f"{{0}} survived{alias}, with {kept} of its rows")
        for old, rows in enumerate(shared):
            if parts := _parts(rows, new_sizes):
                add("split", [old], parts, "{0} split into {1}")
        for new, rows in enumerate(shared.T):
            if parts := _parts(rows, old_sizes):
                add("merged", parts, [new], "{0} merged into {1}")
        for old in unmentioned("from", self.numbers):
            most = shared[old].argmax()
            share = percent(shared[old, most] / (old_sizes[old] or 1))
            fate = f"{share} of its rows are in {numbers[most]}" if old_sizes[old] else "no rows"
            add("gone", [old], [], f"{{0}} is gone ({fate})")
        for new in unmentioned("to", numbers):
            add("new", [], [new], "{1} is new")
        return changes


def _parts(shared: np.ndarray, sizes: np.ndarray) -> list[int]:
    """Return the groups that lie mostly in one other, if they are several and make most of it."""
    (parts,) = np.nonzero(2 * shared > sizes)
    return parts.tolist() if len(parts) > 1 and 2 * shared[parts].sum() > shared.sum() else []


def _listed(items: list[Any]) -> str:
    words = list(map(str, items))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


class TrainedMap(Protocol):
    """This is what superclasses need of a `Model`, which lies in a higher layer."""

    @property
    def grid(self) -> Grid: ...
    @property
    def weights(self) -> np.ndarray: ...
    @property
    def values(self) -> np.ndarray: ...
    @property
    def metric(self) -> Any: ...
    @property
    def encoding(self) -> Any: ...


@dataclass(frozen=True)
class ScreeRow:
    k: int
    unexplained_variance_percent: float
    silhouette: float | None
    mean_within_distance: float
    score: float | None = None
    """`k: auto` takes the k with the highest score. A k that it rules out has none."""


@dataclass(frozen=True)
class Superclasses:
    method: str
    distance: str
    k: int
    labels: np.ndarray
    """Each unit has the place of its superclass in `numbers`, counted from 1.

    In what `Run.superclass` returns, it has the number itself.
    """
    scree: tuple[ScreeRow, ...]
    reason: str
    """This sentence says why there are k."""
    silhouettes: np.ndarray
    """Each unit has a silhouette, which is NaN if k is 1 or the unit was not sampled."""
    linkage: np.ndarray | None
    """The methods that build a tree give SciPy's linkage matrix."""
    leaves: np.ndarray
    """Each unit has its leaf in `linkage`, which it may share with others."""
    notes: tuple[str, ...]
    names: tuple[str | None, ...] = ()
    """The user's names are empty until one superclass has a name."""
    stability: np.ndarray | None = None
    """Each superclass has a stability from 0 to 1, unless the run is of format 1."""
    patches: np.ndarray | None = None
    """Each superclass lies on the grid in this many separate pieces."""
    runner_up: int | None = None
    """This is the next best k."""
    verdict: str | None = None
    """The groups are distinct, overlapping, or only a division of the map."""
    fill_empty: bool = False
    """Each empty unit was clustered as a copy of the nearest unit with rows."""
    suggested: tuple[int, ...] = ()
    """Up to three values of k are suggested, in rising order. `k: auto` takes one of them."""
    renumbered: tuple[int, ...] = ()
    """The numbers are these, and may have gaps, in a run that follows another."""
    earlier: Earlier | None = None

    @property
    def numbers(self) -> tuple[int, ...]:
        """Users know the superclasses by these rising numbers."""
        return self.renumbered or tuple(range(1, self.k + 1))

    @property
    def unit_numbers(self) -> np.ndarray:
        return np.array(self.numbers)[self._places - 1]

    @property
    def _places(self) -> np.ndarray:
        return np.unique(self.labels, return_inverse=True)[1] + 1

    def at(self, number: int) -> int:
        """Return a superclass's index in `names`, `stability` and the like."""
        return self.numbers.index(number)

    @property
    def changes(self) -> list[dict[str, Any]]:
        """These say what became of the superclasses of the run that this one follows."""
        return self.earlier.changes(self._places, self.numbers) if self.earlier else []
