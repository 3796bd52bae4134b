"""Everything that figures and the report may know about a run. Arrays only: no files."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.core.grid import Grid
from somcli.formats.layout import Field
from somcli.superclasses.profiles import Profile, profile_superclasses
from somcli.superclasses.result import Superclasses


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
    step: float = 0
    """What the rows' places are rounded to. Formats 1 and 2 hold them exactly."""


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
    outliers: np.ndarray | None = None
    predicted: list[str | None] | None = None
    """Each row's predicted class."""
    groups: np.ndarray | None = None
    """(rows,) index into `Groups.names`, or -1."""
    times: list[str] | None = None
    """As typed."""
    time_ranks: np.ndarray | None = None
    """(rows,) sorting by these puts the rows in the order of time; -1 where a row has none."""
    estimates: np.ndarray | None = None
    """(rows, targets) predicted numbers, in the order of `MapView.predictions`. They are
    rounded unless there are `values`."""
    described: np.ndarray | None = None
    """Like `values`, for the columns of `MapView.described`, among which are the targets."""


@dataclass(frozen=True)
class Groups:
    """The rows of every split, counted by `data.group`."""

    column: str
    names: tuple[str, ...]
    counts: np.ndarray
    """(groups, units)."""


@dataclass(frozen=True)
class Transitions:
    """Moves between the units of consecutive rows. Each array is (distinct moves,)."""

    column: str
    within_groups: bool
    """Whether each group has a sequence of its own; if not, all rows form one."""
    origins: np.ndarray
    destinations: np.ndarray
    counts: np.ndarray

    def between(self, labels: np.ndarray) -> np.ndarray:
        """(from, to) counts, for (units,) superclasses counted from 1."""
        counts = np.zeros((labels.max(), labels.max()), np.int64)
        np.add.at(counts, (labels[self.origins] - 1, labels[self.destinations] - 1), self.counts)
        return counts


@dataclass(frozen=True)
class Prediction:
    """A capped sample of one target's true and predicted values, which names no row."""

    target: str
    split: str
    """test, else validation, else train."""
    true: np.ndarray
    predicted: np.ndarray
    step: float = 0
    """What both are rounded to. Format 2 holds them exactly."""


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
    """(5, units, columns) minimum, quartiles and maximum, rounded; from a sample if large."""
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
    described: UnitColumns | None = None
    """The columns of `data.describe` and `data.target`."""
    groups: Groups | None = None
    transitions: Transitions | None = None
    predictions: tuple[Prediction, ...] = ()
    map_confusion: Confusion | None = None
    """That of the map's own unit labels, where `confusion` is of the refined weights."""
    pixels: np.ndarray | None = None
    """(columns,) each column's place in the flattened picture or fields. A place with no column
    is blank in every row, as land is. None if the columns are the pixels in order."""
    fields: tuple[Field, ...] = ()
    transformed: tuple[str, ...] = ()
    """The columns whose `values` are in transformed units, as a step cannot be undone. Their
    means and quantiles are in original units all the same."""
    anomalies: bool = False
    """Whether `values` are departures from a group's mean."""

    @cached_property
    def profiled(self) -> UnitColumns:
        """The features, and then the described columns that are not features."""
        features = UnitColumns(self.columns, self.unit_means, self.unit_counts, self.unit_quantiles)
        return features.joined(self.described) if self.described else features

    @cached_property
    def profiles(self) -> list[Profile]:
        """Of each superclass. Their columns are those of `profiled`."""
        if self.superclasses is None:
            return []
        label_counts = self.labels.counts if self.labels else None
        return profile_superclasses(
            self.superclasses.labels, self.hits, self.profiled, label_counts
        )

    def label_mix(self, profile: Profile, most: int | None = None) -> str:
        counts = profile.label_counts
        if counts is None or self.labels is None:
            return ""
        present = [at for at in np.argsort(-counts, kind="stable") if counts[at]]
        mix = [
            f"{self.labels.classes[at]} {counts[at] / counts.sum():.0%}" for at in present[:most]
        ]
        return "; ".join([*mix, "…"] if len(mix) < len(present) else mix)
