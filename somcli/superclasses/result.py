"""What clustering the units yields, apart from the methods: opening a run compiles nothing."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from somcli.core.grid import Grid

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
    """What `k: auto` maximises."""


@dataclass(frozen=True)
class Superclasses:
    method: str
    distance: str
    k: int
    labels: np.ndarray
    """(units,) counted from 1, in the order of each superclass's lowest unit."""
    scree: tuple[ScreeRow, ...]
    reason: str
    """Why this k, as a sentence."""
    silhouettes: np.ndarray
    """(units,) each unit's silhouette at this k; NaN if k is 1 or the unit was not sampled."""
    linkage: np.ndarray | None
    """SciPy's linkage matrix, for the methods that build a tree."""
    leaves: np.ndarray
    """(units,) each unit's leaf in `linkage`: itself, or on a large map its k-means centre."""
    notes: tuple[str, ...]
    """The shortcuts taken on a large map."""
    names: tuple[str | None, ...] = ()
    """(k,) what the user calls each superclass; empty until one is named."""
    stability: np.ndarray | None = None
    """(k,) from 0 to 1; None where the run lacks what that takes."""
    patches: np.ndarray | None = None
    """(k,) separate pieces on the grid."""
    runner_up: int | None = None
    """The next best k."""
    verdict: str | None = None
    """distinct, overlapping, or only a division of the map."""

    fill_empty: bool = False
    """Whether each empty unit was clustered as a copy of the nearest unit with rows."""

    def title(self, superclass: int) -> str:
        """Its number, and its name if it has one."""
        name = self.names[superclass - 1] if self.names else None
        return f"{superclass} {name}" if name else str(superclass)
