"""The `grid` and `training` sections."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from somcli.config.fields import WHOLE, Count, Flag, Number, Section, Whole

MAX_UNITS = 1_000_000

MetricName = Literal["euclidean", "manhattan", "cosine"]
Neighborhood = Literal["gaussian", "truncated_gaussian", "bubble"]
Decay = Literal["linear", "exponential", "inverse"]
ONLINE_ONLY_KEYS = ("learning_rate", "steps", "sampling")
SCHEDULE_KEYS = ("epochs", "neighborhood", "radius", "tolerance", *ONLINE_ONLY_KEYS)


class GridSettings(Section, frozen=True):
    """The shape of the map."""

    rows: Count | None = None
    """Rows of units. Default: about 5·√n units in all for n rows, and at most 900."""
    cols: Count | None = None
    """Columns of units."""
    topology: Literal["hexagonal", "rectangular"] = "hexagonal"
    """Six neighbours to a unit, or eight."""
    toroidal: Flag = False
    """Join opposite edges."""
    distance: Literal["euclidean", "chebyshev"] = "euclidean"
    """The distance between places on the grid; chebyshev needs a rectangular one."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        hexagonal = self.topology == "hexagonal"
        if hexagonal and self.distance == "chebyshev":
            raise ValueError("distance: chebyshev needs grid.topology: rectangular")
        if hexagonal and self.toroidal and self.rows and self.rows % 2:
            raise ValueError(
                f"a hexagonal torus needs an even number of rows, but grid.rows is {self.rows}; "
                f"use {self.rows + 1}"
            )
        if (units := (self.rows or 1) * (self.cols or 1)) > MAX_UNITS:
            raise ValueError(
                f"{units:,} units is past the limit of {MAX_UNITS:,}; lower grid.rows or grid.cols"
            )
        return self


class ScheduleSettings(Section, frozen=True):
    """A value that changes as training goes on."""

    start: Annotated[Number, Field(ge=0, le=1e6)] | None = None
    """The value on the first step."""
    end: Annotated[Number, Field(ge=-1e6, le=1e6)] | None = None
    """The value on the last step."""
    decay: Decay | None = None
    """The path between them."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        for name, value in (("start", self.start), ("end", self.end)):
            if self.decay in ("exponential", "inverse") and value is not None and value < 1e-12:
                raise ValueError(
                    f"decay: {self.decay} needs positive ends, but {name} is {value:g}; "
                    "raise it, or use decay: linear"
                )
        return self


class RateSettings(ScheduleSettings, frozen=True):
    """The share of the way to a row that its winner moves."""

    start: Annotated[Number, Field(gt=0, le=1)] | None = None
    """The rate on the first step."""
    end: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The rate on the last step."""


class InitFile(Section, frozen=True):
    """Initial weights from a file like a run's weights.csv."""

    path: Path


class Training(Section, frozen=True):
    """How the weights are learned."""

    algorithm: Literal["auto", "online", "batch"] = "auto"
    """Row by row, or all rows at once; auto narrows the radius while the map stays in order."""
    epochs: Annotated[int, Field(strict=True, ge=0, le=1_000_000), WHOLE] | None = None
    """Whole passes over the rows; 0 keeps the initial weights."""
    steps: Whole | None = None
    """Single rows to present, in place of epochs. Online only."""
    init: Literal["pca", "pca_sample", "sample", "normal", "uniform"] | InitFile = "pca"
    """Where the weights start."""
    metric: MetricName = "euclidean"
    """The distance between a row and a unit."""
    neighborhood: Neighborhood | None = None
    """How a winner's pull falls off across the grid."""
    learning_rate: RateSettings | None = None
    """Online only."""
    radius: ScheduleSettings | None = None
    """The neighborhood's width in grid steps; at 0 or less only the winner moves."""
    sampling: Literal["shuffle", "replace"] | None = None
    """Each row once an epoch, or drawn with replacement. Online only."""
    tolerance: Annotated[Number, Field(gt=0)] | None = None
    """Stop once a whole epoch's weight_change is below this. Default: never."""
    restarts: Annotated[int, Field(strict=True, ge=1, le=1000), WHOLE] | None = None
    """Train this many seeded maps and keep the best."""
    precision: Literal["float32", "float64"] = "float32"
    """The number type of scaled rows and weights."""
    sample: Count | None = None
    """Train on a seeded sample of this many rows; every row is still mapped and scored."""

    @property
    def online_keys(self) -> list[str]:
        return [key for key in ONLINE_ONLY_KEYS if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.epochs is not None and self.steps is not None:
            raise ValueError("epochs and steps are both set; keep one, or set the other to null")
        if self.algorithm == "batch" and self.online_keys:
            raise ValueError(
                f"{' and '.join(self.online_keys)} cannot be used with algorithm: batch; "
                "remove the setting (or set it to null), or use algorithm: online"
            )
        return self


class FullSchedule(ScheduleSettings, frozen=True):
    start: float
    end: float
    decay: Decay


class FullRate(FullSchedule, RateSettings, frozen=True):
    pass


class AutoTraining(Training, frozen=True):
    restarts: int


class BatchTraining(Training, frozen=True):
    epochs: int
    neighborhood: Neighborhood
    radius: FullSchedule
    restarts: int


class OnlineTraining(Training, frozen=True):
    neighborhood: Neighborhood
    learning_rate: FullRate
    radius: FullSchedule
    restarts: int

    def n_steps(self, n_rows: int) -> int:
        return self.steps or (self.epochs or 0) * n_rows


ResolvedTraining = AutoTraining | BatchTraining | OnlineTraining
"""Each of these is `Training` with every setting that its algorithm needs filled in."""
