"""A view is all that figures and the report may know about a run. It holds arrays, and no files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from somcli.analysis.columns import ColumnStats, UnitColumns, Weighed, share_of
from somcli.core.grid import Grid
from somcli.formats.layout import Field
from somcli.number_text import counted
from somcli.superclasses.profiles import (
    Profile,
    profile_superclasses,
    rank_variables,
    repeated_variables,
)
from somcli.superclasses.result import Superclasses

if TYPE_CHECKING:  # Their modules load the kernels, which drawing does not need.
    from somcli.analysis.classification import ClassCounts
    from somcli.analysis.drift import Bins

_ODDEST_NAMED = 5


@dataclass(frozen=True)
class Panel:
    """The `markers` are columns on one logarithmic scale, to which `transform` takes values."""

    markers: list[int]
    scale: str
    transform: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Labels(Weighed):
    classes: tuple[str, ...]
    counts: np.ndarray
    """The training rows are counted as (units, classes)."""
    of_units: np.ndarray
    """Each unit's label is an index into `classes`."""
    masses: np.ndarray | None = None


@dataclass(frozen=True)
class Confusion:
    split: str
    """The rows counted are those of test, else of validation, else of train."""
    refined: bool
    classes: tuple[str, ...]
    counts: np.ndarray
    """The rows are counted as (true class, predicted class)."""

    @property
    def wrong(self) -> str:
        total, right = self.counts.sum(), self.counts.trace()
        return f"{total - right:,} of {total:,} rows are wrong ({100 * (1 - right / total):.1f} %)"


@dataclass(frozen=True)
class Projection:
    """The units and a sample of training rows lie on the first two principal components."""

    rows: np.ndarray
    """The sampled rows' places are (rows, 2)."""
    row_labels: np.ndarray
    """Each sampled row has an index into `Labels.classes`, or -1."""
    units: np.ndarray
    """The units' places are (units, 2)."""
    explained_percent: np.ndarray
    """Each of the two components explains this much of the variance."""
    step: float = 0
    """The rows' places are rounded to this step. Formats 1 and 2 hold them exactly."""


@dataclass(frozen=True)
class Listing:
    """A listing holds up to 100,000 placed rows of the assignments, in input order."""

    total: int
    """This many rows have a unit, whether listed or not."""
    named: bool
    """This is False if the ids are only row numbers."""
    ids: list[str]
    units: np.ndarray
    labels: list[str | None] | None
    splits: list[str] | None
    values: np.ndarray | None
    """With `output.rows`, the first rows have their (rows, columns) in original units."""
    outliers: np.ndarray | None = None
    predicted: list[str | None] | None = None
    """Each row has its predicted class."""
    groups: np.ndarray | None = None
    """Each row has an index into `Groups.names`, or -1."""
    times: list[str] | None = None
    """The times are as they were typed."""
    time_ranks: np.ndarray | None = None
    """Sorting by these puts the rows in order of time. A row with no time has -1."""
    estimates: np.ndarray | None = None
    """The (rows, targets) predictions are rounded, unless there are `values`."""
    described: np.ndarray | None = None
    """This is like `values`, for the described columns and the targets."""


@dataclass(frozen=True)
class OddRows:
    """These are the outliers among the training rows."""

    counts: np.ndarray
    """Each unit has this many."""
    ids: tuple[str, ...]
    """These name the oddest, from the highest score down."""
    units: np.ndarray
    """The named rows lie on these units."""


@dataclass(frozen=True)
class Groups(Weighed):
    """The rows of every split are counted by `data.group`."""

    column: str
    names: tuple[str, ...]
    counts: np.ndarray
    """The counts are (groups, units)."""
    masses: np.ndarray | None = None


@dataclass(frozen=True)
class Contrast:
    """The groups' shares of the superclasses are tested by condition. No run stores this."""

    by: str
    paired: str | None
    levels: tuple[str, ...]
    """A trend has none."""
    places: np.ndarray
    """Each group has an index into `levels`, or its number in a trend."""
    pairs: np.ndarray
    shares: np.ndarray
    """These are (groups, superclasses), and `means` are (levels, superclasses)."""
    means: np.ndarray
    effects: np.ndarray
    p: np.ndarray
    q: np.ndarray

    @property
    def test(self) -> str:
        kind = "moderated " * (len(self.p) > 3) + ("t" if len(self.levels) == 2 else "F")
        test = f"{kind}-test of logit shares" if self.levels else "Mann-Kendall test"
        across = f"{len(self.places):,} samples" + f", paired by {self.paired}" * bool(self.paired)
        return f"p is from a {test} across {across}, and q is by Benjamini and Hochberg."

    @property
    def effect(self) -> str:
        if not self.levels:
            return f"The effect is Sen's slope: the change in share for each 1 of {self.by}."
        low, high = self.levels if len(self.levels) == 2 else ("the lowest", "the highest level")
        return f"The effect is the log odds ratio of {high} against {low}."


@dataclass(frozen=True)
class Transitions(Weighed):
    """Consecutive rows move between units. The arrays have an entry for each distinct move."""

    column: str
    within_groups: bool
    """Each group has a sequence of its own, or else all rows form one."""
    origins: np.ndarray
    destinations: np.ndarray
    counts: np.ndarray
    masses: np.ndarray | None = None
    """A move has the weight of the row that it starts from."""

    def between(self, labels: np.ndarray, *, weighed: bool = False) -> np.ndarray:
        """Return (from, to) counts or masses between superclasses, whose `labels` start at 1."""
        sizes = self.mass if weighed else self.counts
        counts = np.zeros((labels.max(), labels.max()), sizes.dtype)
        np.add.at(counts, (labels[self.origins] - 1, labels[self.destinations] - 1), sizes)
        return counts


@dataclass(frozen=True)
class Prediction:
    """This is a sample of one target's true and predicted values, which names no row."""

    target: str
    split: str
    """The rows are those of test, else of validation, else of train."""
    true: np.ndarray
    predicted: np.ndarray
    step: float = 0
    """Both values are rounded to this step. Format 2 holds them exactly."""


@dataclass(frozen=True)
class Composite:
    """A composite is the mean anomaly of a described field on each unit."""

    field: Field
    anomalies: np.ndarray
    """These are (units, cells), and NaN where a unit has no training row with a value."""
    by: str | None
    """The anomalies are from the means of this column's groups, or else from the overall mean."""


def upright(field: Field, values: np.ndarray) -> tuple[Field, np.ndarray]:
    """Return a field and its (units, height, width) values, with north up and west at the left."""
    x = tuple(np.unwrap(field.x, period=360)) if field.geographic else field.x
    down, across = -1 if field.y[0] < field.y[-1] else 1, -1 if x[0] > x[-1] else 1
    cells = values.reshape(-1, len(field.y), len(x))[:, ::down, ::across]
    return replace(field, y=field.y[::down], x=x[::across]), cells


@dataclass(frozen=True)
class Scene:
    """A scene is the first file's raster at every `step`, if the rows are pixels or cells."""

    units: np.ndarray
    """Each place has its unit plus 1, or 0 for none."""
    y_name: str
    x_name: str
    y: np.ndarray
    x: np.ndarray
    step: int
    n_files: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A summary is what tables and figures need to know of the rows, so that they need no data."""

    initial_weights: np.ndarray
    history: dict[str, np.ndarray]
    """These are the columns of history.csv. `learning_rate` is NaN for batch training."""
    hits: np.ndarray
    """Each unit has this many training rows."""
    neighbor_distance: np.ndarray
    """This is the U-matrix, by unit. It is NaN on a map of one unit."""
    features: UnitColumns
    projection: Projection
    listing: Listing
    class_counts: dict[str, "ClassCounts"]
    """Each split that has labels is counted under its name."""
    described: UnitColumns | None = None
    """These are the columns of `data.describe` and `data.target`."""
    composites: tuple[Composite, ...] = ()
    groups: Groups | None = None
    transitions: Transitions | None = None
    predictions: tuple[Prediction, ...] = ()
    odd_rows: OddRows | None = None
    bins: "Bins | None" = None
    """Formats 1 and 2 have None for these two."""
    scene: Scene | None = None
    masses: np.ndarray | None = None
    """With `data.weight`, each unit's training rows weigh this much."""
    effective_rows: float | None = None
    """With `data.weight`, the training rows are as precise as this many equal ones (Kish)."""

    @property
    def weighted(self) -> bool:
        return self.masses is not None

    @property
    def mass(self) -> np.ndarray:
        """Return the weight of each unit's training rows, which without weights is its hits."""
        return self.hits if self.masses is None else self.masses


@dataclass(frozen=True, kw_only=True)
class MapView(Summary):
    """A view adds the map, its settings and its measures to the summary."""

    name: str
    grid: Grid
    metric: str
    scale: str
    weights: np.ndarray
    """These are (units, columns), scaled. With `scale: none` an offset has been taken off."""
    values: np.ndarray
    """These are the weights in original units."""
    initial_values: np.ndarray
    labels: Labels | None
    confusions: list[Confusion]
    """The first is of the predictions. If they are refined, that of the unit labels follows."""
    superclasses: Superclasses | None
    image: tuple[int, int] | None
    metrics: dict[str, dict[str, Any]]
    """This is the content of metrics.json, in which a measure may be None."""
    config_text: str
    pixels: np.ndarray
    """Each column has this place in the flattened picture or fields. Other places are blank."""
    fields: tuple[Field, ...] = ()
    transformed: tuple[str, ...] = ()
    """These columns have `values` in transformed units, as a step cannot be undone.

    Their means and quantiles are in original units all the same.
    """
    anomalies: bool = False
    """This is True if `values` are departures from a group's mean."""
    contrast: Contrast | None = None
    panel: Panel | None = None

    def with_superclasses(self, found: Superclasses) -> Self:
        """Return the view with other superclasses, and with the scores that depend on them."""
        renewed = {
            split: self.metrics[split] | counts.superclass_scores(found.labels)
            for split, counts in self.class_counts.items()
            if "superclass_ari" in self.metrics.get(split, {})
        }
        return replace(self, superclasses=found, metrics=self.metrics | renewed)

    @property
    def columns(self) -> ColumnStats:
        return self.features.stats

    @property
    def weight_units(self) -> str:
        return "original units" if self.scale == "none" else "scaled units"

    @property
    def value_units(self) -> str:
        return "transformed units" if self.transformed else "original units"

    @property
    def has_pictures(self) -> bool:
        return bool(self.image or self.fields)

    def pictures(self) -> list[tuple[Field | None, np.ndarray]]:
        """Return the weights as (units, height, width) for each field, or for the one picture."""
        if not self.fields:
            return [(None, self._cells(0, *self.image))] if self.image else []
        fields = self.fields
        if self.transformed and not self.anomalies:
            fields = tuple(replace(field, units=self.value_units) for field in fields)
        return [upright(f, self._cells(f.first_feature, len(f.y), len(f.x))) for f in fields]

    def _cells(self, first: int, height: int, width: int) -> np.ndarray:
        inside = (self.pixels >= first) & (self.pixels < first + height * width)
        cells = np.full((self.grid.n_units, height * width), np.nan, self.values.dtype)
        cells[:, self.pixels[inside] - first] = self.values[:, inside]
        return cells.reshape(-1, height, width)

    @cached_property
    def profiled(self) -> UnitColumns:
        """Return the features, and then the described columns that are not features."""
        return self.features.joined(self.described) if self.described else self.features

    @cached_property
    def profiles(self) -> list[Profile]:
        """Return each superclass's profile, over the columns of `profiled`."""
        if self.superclasses is None:
            return []
        numbers, width = self.superclasses.unit_numbers, len(self.columns.names)
        by_class = self.labels.mass if self.labels else None
        return profile_superclasses(numbers, self.hits, self.profiled, by_class, width, self.masses)

    @cached_property
    def ranking(self) -> dict[str, float]:
        """Rank the variables by their share of variance between superclasses, or else units."""
        found = self.superclasses
        return rank_variables(self.profiled, found.labels if found and found.k > 1 else None)

    @property
    def has_regions(self) -> bool:
        """Return whether frames and a legend of the superclasses say more than the units do."""
        found, used = self.superclasses, np.count_nonzero(self.hits)
        return bool(found and found.k > 1 and (found.k < used or any(found.names)))

    @cached_property
    def repeats(self) -> list[str]:
        """Return the one or two features that the superclasses only repeat, if they do."""
        found = self.superclasses
        return repeated_variables(found.labels, self.features) if found else []

    @property
    def verdict(self) -> str | None:
        """Return the superclasses' verdict, unless they only repeat columns."""
        if self.repeats:
            return f"only the values of {' and '.join(self.repeats)}"
        return self.superclasses.verdict if self.superclasses else None

    def name_of(self, superclass: int) -> str:
        """Return the name that the user gave a superclass, or nothing."""
        found = self.superclasses
        return (found.names[found.at(superclass)] or "") if found and found.names else ""

    def heading(self, superclass: int) -> str:
        """Return a superclass's number, and its name or else its title."""
        assert self.superclasses
        title = self.profiles[self.superclasses.at(superclass)].title
        return f"{superclass} {self.name_of(superclass) or title}"

    @property
    def weights_text(self) -> str:
        """Say what the weights count in, and how much precision they cost."""
        if self.effective_rows is None:
            return ""
        return (
            "Shares, means and measures are weighted, and numbers of rows are not. The effective "
            f"size is {self.effective_rows:,.0f} of {counted(self.hits.sum(), 'training row')}."
        )

    def outlier_text(self, superclass: int | None = None) -> str:
        """Count the training outliers, or those of one superclass, and name the oddest."""
        own, odd = np.ones(self.grid.n_units, bool), self.odd_rows
        if superclass and self.superclasses:
            own = self.superclasses.unit_numbers == superclass
        if not odd or not (count := odd.counts[own].sum()):
            return ""
        ids = ", ".join(odd.ids[at][:40] for at in np.flatnonzero(own[odd.units])[:_ODDEST_NAMED])
        oddest = f"; oddest{'' if self.listing.named else ' by row number'}: {ids}" if ids else ""
        return f"{count:,} of {self.hits[own].sum():,} rows{oddest}"

    def label_mix(self, profile: Profile) -> str:
        if (counts := profile.label_counts) is None or self.labels is None:
            return ""
        classes, shares = self.labels.classes, share_of(counts, counts.sum())
        present = [at for at in np.argsort(-counts, kind="stable") if counts[at]]
        return "; ".join(f"{classes[at]} {shares[at]:.0%}" for at in present)
