"""A whole config. Each setting is declared once, with its type, bounds, default and meaning.

`None` means "choose for me"; `somcli.pipeline.defaults` fills those in from the table's shape.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    TypeAdapter,
    model_serializer,
    model_validator,
)

from somcli.config.data import Data
from somcli.config.fields import WHOLE, Count, Number, Section, Text, Whole, as_list
from somcli.errors import InputError

MAX_UNITS = 1_000_000

MetricName = Literal["euclidean", "manhattan", "cosine"]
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
    toroidal: bool = False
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
    neighborhood: Literal["gaussian", "truncated_gaussian", "bubble"] | None = None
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


SuperclassMethod = Literal[
    "auto", "ward", "complete", "average", "single", "pam", "kmeans", "contiguous"
]
SuperclassDistance = Literal["euclidean", "manhattan", "braycurtis"]
EUCLIDEAN_ONLY_METHODS = ("auto", "ward", "kmeans", "contiguous")
LONGEST_NAME = 100


def _as_name(text: str) -> str:
    name = text.strip()
    if not 0 < len(name) <= LONGEST_NAME or len(name.splitlines()) > 1:
        raise InputError(f"a name is one line of 1 to {LONGEST_NAME} characters")
    return name


def _as_lists(value: Any) -> Any:
    """Take `merge: [2, 3]` as one merge."""
    value = as_list(value)
    return [value] if any(not isinstance(each, list | tuple) for each in value) else value


MAX_NUMBER = 100_000
"""No superclass has a higher number."""


class Superclass(Section, frozen=True):
    """How units are grouped after training."""

    method: SuperclassMethod = "auto"
    """auto follows the links between neighbouring rows; the others cluster the weights."""
    k: Count | Literal["auto"] = "auto"
    """The number of superclasses, before any are split or merged."""
    distance: SuperclassDistance = "euclidean"
    """The distance between units; braycurtis is taken in original units."""
    max_k: Annotated[int, Field(strict=True, ge=1, le=100), WHOLE] | None = None
    """The largest k in the scree table, and for k: auto. Default: 50 for method auto, else 10."""
    fill_empty: bool = False
    """Whether a named method takes each empty unit as a copy of the nearest unit with rows."""
    split: Annotated[tuple[Count, ...], BeforeValidator(as_list, list[Count] | Count)] = ()
    """Superclasses to divide in two, in turn and before any merge. A new part is numbered last."""
    merge: Annotated[
        tuple[tuple[Count, ...], ...], BeforeValidator(_as_lists, list[list[Count]] | list[Count])
    ] = ()
    """Sets of superclasses that each become one, such as [[2, 3]]. The rest are renumbered."""
    follow: Path | None = None
    """An earlier run. Each group takes the number and name of the one that it continues there."""
    numbers: tuple[Annotated[Count, Field(le=MAX_NUMBER)], ...] = ()
    """The number of each superclass after any merge, as `follow` records it. Default: 1 to k."""
    last_number: Annotated[Count, Field(le=MAX_NUMBER)] | None = None
    """With `numbers`, the highest that was ever used. A new superclass takes the next."""
    names: dict[Count, Annotated[Text, AfterValidator(_as_name)]] = Field(default={})
    """What to call superclasses, by their final numbers."""
    given_to: Text | None = None
    """A fingerprint of the groups that were split, merged, numbered or named. No others are."""

    @property
    def largest_k(self) -> int:
        return self.max_k or (50 if self.method == "auto" else 10)

    @property
    def parts(self) -> int:
        """Count the superclasses after the splits and before the merges, once k is a number."""
        return int(self.k) + len(self.split)

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value}

    @model_validator(mode="after")
    def _allowed(self) -> Self:
        if self.distance != "euclidean" and self.method in EUCLIDEAN_ONLY_METHODS:
            raise ValueError(
                f"method {self.method} is defined for the euclidean distance only; "
                f"with {self.distance} use complete, average, single or pam"
            )
        if self.fill_empty and self.method == "auto":
            raise ValueError("method auto gives empty units no say, so remove fill_empty")
        if len(set(self.numbers)) < len(self.numbers):
            raise ValueError("numbers has a number twice; give each superclass its own")
        if self.given_to:  # Stored names that do not fit k are dropped later, not refused.
            return self
        if self.k != "auto":
            for done, number in enumerate(self.split):
                check_numbers("split", [number], range(1, self.k + done + 1))
            check_merges(self.merge, range(1, self.parts + 1))
            k = self.parts - sum(len(each) - 1 for each in self.merge)
            check_names({} if self.follow else self.names, self.numbers or range(1, k + 1))
        elif self.names or self.split or self.merge:
            raise ValueError(
                "names, split and merge go by the superclasses' numbers, so set k to a number"
            )
        return self


def check_merges(merges: Sequence[Sequence[int]], known: Sequence[int]) -> None:
    numbers = [number for merge in merges for number in merge]
    check_numbers("merge", numbers, known)
    if any(len(merge) < 2 for merge in merges):
        raise InputError("a merge takes two or more superclasses, such as 2,3")
    for number, count in Counter(numbers).items():
        if count > 1:
            raise InputError(f"superclass {number} is merged twice; list it once, in one merge")


def check_names(names: dict[int, str], known: Sequence[int]) -> None:
    check_numbers("name", list(names), known)
    for name, count in Counter(map(_as_name, names.values())).items():
        if count > 1:
            raise InputError(
                f"two superclasses would be called {name}; name them apart, or merge them"
            )


def check_numbers(verb: str, numbers: list[int], known: Sequence[int]) -> None:
    for number in numbers:
        if number not in known:
            listed = f"are {', '.join(map(str, sorted(known)))}"
            valid = listed if max(known) > len(known) else f"go from 1 to {len(known)}"
            raise InputError(f"there is no superclass {number} to {verb}; they {valid}")


def _as_section(value: Any) -> Any:
    """Take `superclass: true` as the defaults, and `no` or `off` as false."""
    with suppress(ValueError):
        return {} if TypeAdapter(bool).validate_python(value) else False
    return value


def _folder_name(name: str) -> str:
    if not name.strip(". ") or re.search(r"[/\\:\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("must be a plain folder name, without /, \\, : or control characters")
    if len(name.encode(errors="replace")) > 200:
        raise ValueError("must be at most 200 bytes long")
    return name


def byte_size(text: str) -> int:
    return int(TypeAdapter(ByteSize).validate_python(text))


def _memory(text: str) -> str:
    with suppress(ValueError):
        if byte_size(text) >= 500_000_000:
            return text
    raise ValueError("must be a size of at least 500MB, such as 2GB")


class Classify(Section, frozen=True):
    """How a map with labelled rows predicts classes."""

    labeling: Literal["majority", "nearest"] = "majority"
    """Name each unit after most of its rows, or after the row nearest to it."""
    refine: bool | Literal["auto"] = "auto"
    """Predict by models fitted to the labels. `auto` does, unless `labeling` is `nearest`."""

    def refines(self, has_labels: bool) -> bool:
        return (has_labels and self.labeling != "nearest") if self.refine == "auto" else self.refine


class Outliers(Section, frozen=True):
    """Which rows `som map` flags."""

    share: Annotated[Number, Field(gt=0, lt=1)] = 0.01
    """Of ordinary new rows, the share that may be flagged."""


class Output(Section, frozen=True):
    """What is written."""

    dir: Path = Path("outputs")
    """Where run folders go, relative to the working directory."""
    figures: bool | tuple[str, ...] = True
    """The usual figures, none, or a list of kinds."""
    report: bool = True
    """Write report.html."""
    rows: bool = False
    """Also put the rows' own values in the report."""


class Compute(Section, frozen=True):
    """Where the work runs. Never changes the result."""

    memory: Annotated[Text, AfterValidator(_memory)] | None = None
    """The most memory to use, such as 2GB. Default: half of what the machine allows."""
    scratch: Path | None = None
    """The folder for rows that do not fit in memory. Default: the system's temporary folder."""
    scheduler: str | None = None
    """`local`, or the address of a Dask scheduler."""


class Config(Section, frozen=True):
    """A som config. Only data.path is required."""

    name: Annotated[Text, AfterValidator(_folder_name)] = "map"
    """The run folders' name. Default: the config file's stem."""
    seed: Whole = 0
    """Seeds initial weights, the order of rows and every sample."""
    data: Data
    grid: GridSettings = GridSettings()
    training: Training = Training()
    superclass: Annotated[
        Superclass | Literal[False], BeforeValidator(_as_section, Superclass | bool)
    ] = Superclass()
    classify: Classify = Classify()
    outliers: Outliers = Outliers()
    output: Output = Output()
    compute: Compute = Compute()
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with the values that `som sweep` tries."""
