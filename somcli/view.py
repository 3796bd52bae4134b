"""Everything that figures and the report may know about a run. Arrays only: no files."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from somcli.analysis.superclass_result import Superclasses
from somcli.core.grid import Grid


@dataclass(frozen=True)
class ColumnStats:
    """The training rows' statistics in original units, each (columns,).

    A categorical feature has a column per level, named `feature=level`, that holds shares.
    """

    names: tuple[str, ...]
    is_level: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray


@dataclass(frozen=True)
class Labels:
    classes: tuple[str, ...]
    counts: np.ndarray
    """(units, classes) training rows."""
    of_units: np.ndarray
    """(units,) index into `classes`."""


@dataclass(frozen=True)
class Confusion:
    split: str
    """test, else validation, else train: the rows that were counted."""
    refined: bool
    classes: tuple[str, ...]
    counts: np.ndarray
    """(true class, predicted class)."""


@dataclass(frozen=True)
class Projection:
    """A capped sample of training rows, and the units, on the first two principal components."""

    rows: np.ndarray
    """(sampled rows, 2)."""
    row_labels: np.ndarray
    """(sampled rows,) index into `Labels.classes`, or -1."""
    units: np.ndarray
    """(units, 2)."""
    explained_percent: np.ndarray
    """(2,)."""


@dataclass(frozen=True)
class Listing:
    """The rows of every split that have a unit, in input order: all, or a sample of 100,000."""

    total: int
    """How many there are in all."""
    named: bool
    """False if the ids are only row numbers."""
    ids: list[str]
    units: np.ndarray
    labels: list[str | None] | None
    splits: list[str] | None
    values: np.ndarray | None
    """(rows, columns) in original units, for the first of these rows, only with `output.rows`."""


@dataclass(frozen=True)
class MapView:
    name: str
    grid: Grid
    metric: str
    scale: str
    columns: ColumnStats
    weights: np.ndarray
    """(units, columns) in scaled units. With `scale: none` an offset has been taken off."""
    values: np.ndarray
    """The weights in original units."""
    initial_weights: np.ndarray
    initial_values: np.ndarray
    hits: np.ndarray
    """(units,) training rows."""
    neighbor_distance: np.ndarray
    """(units,) the U-matrix; NaN on a map of one unit."""
    unit_means: np.ndarray
    """(units, columns) of each unit's training rows, in original units; NaN where it has none."""
    unit_counts: np.ndarray
    """(units, columns) the observed cells behind each mean."""
    unit_quantiles: np.ndarray
    """(5, units, columns) minimum, quartiles and maximum, likewise; from a sample if large."""
    history: dict[str, np.ndarray]
    """The columns of history.csv. `epoch` may be fractional, `learning_rate` is NaN for batch
    training, and all are empty after 0 epochs."""
    projection: Projection
    listing: Listing
    labels: Labels | None
    confusion: Confusion | None
    superclasses: Superclasses | None
    image: tuple[int, int] | None
    metrics: dict[str, dict[str, Any]]
    """The content of metrics.json; a measure may be None."""
    config_text: str
