"""Superclasses are declared apart from their methods, so that opening a run compiles nothing."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from somcli.core.grid import Grid
from somcli.superclasses.lineage import Earlier

DISTINCT, OVERLAPPING, DIVISION = "distinct", "overlapping", "only a division of the map"
STABLE, DISSOLVED = 0.75, 0.6
"""Hennig's (2007) readings of the mean Jaccard index."""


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
