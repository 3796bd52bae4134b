"""Every setting, declared once: its type, bounds, default and meaning.

`None` means "choose for me"; `somcli.pipeline.defaults` fills those in from the table's shape.
"""

from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from unicodedata import category

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    Field,
    Strict,
    TypeAdapter,
    model_validator,
)

MAX_UNITS = 1_000_000

Metric = Literal["euclidean", "manhattan", "cosine"]
Neighborhood = Literal["gaussian", "truncated_gaussian", "bubble"]
Decay = Literal["linear", "exponential", "inverse"]
Scale = Literal["standard", "minmax", "none"]
SuperclassMethod = Literal["ward", "complete", "average", "single", "pam", "kmeans", "contiguous"]
SuperclassDistance = Literal["euclidean", "manhattan", "braycurtis"]
FigureKind = Literal[
    "training", "umatrix", "hits", "components", "circular", "radar", "bars", "lines", "boxes",
    "mapping", "labels", "colors", "norm", "superclasses", "scree", "dendrogram", "silhouette",
    "projection", "images", "confusion",
]  # fmt: skip

EUCLIDEAN_ONLY_METHODS = ("ward", "kmeans", "contiguous")
ONLINE_ONLY_KEYS = ("learning_rate", "steps", "sampling")


def _as_text(value: Any) -> Any:
    """YAML reads the column `2020` as a number and the class `true` as a boolean."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _as_whole(value: Any) -> Any:
    """Lets `steps: 1e4` and `seed: 007` through the strict check that keeps `true` out."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, str) and value.removeprefix("-").isdecimal():
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_flag(value: Any) -> Any:
    words = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
    return words.get(str(value).lower(), value)


def _as_section(value: Any) -> Any:
    return {} if _as_flag(value) is True else _as_flag(value)


def _folder_name(name: str) -> str:
    if (
        any(category(c) == "Cc" for c in name)
        or name.strip(". ") == ""
        or any(c in name for c in "/\\:")
    ):
        raise ValueError("must be a plain folder name, without /, \\, : or control characters")
    if len(name.encode(errors="replace")) > 200:
        raise ValueError("must be at most 200 bytes long")
    return name


def _separator(text: str) -> str:
    if len(text) != 1 and text not in ("tab", "space", "\\t"):
        raise ValueError("must be one character, tab or space")
    return "tab" if text == "\\t" else text


def byte_size(text: str) -> int:
    return int(TypeAdapter(ByteSize).validate_python(text))


def _memory(text: str) -> str:
    try:
        enough = byte_size(text) >= 500_000_000
    except ValueError:
        enough = False
    if not enough:
        raise ValueError("must be a size of at least 500MB, such as 2GB")
    return text


Text = Annotated[str, BeforeValidator(_as_text, str | float | bool)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list, list[Text] | Text | None)]
Paths = Annotated[
    tuple[Path, ...], Field(min_length=1), BeforeValidator(_as_list, list[Path] | Path)
]
_WHOLE = BeforeValidator(_as_whole)
Whole = Annotated[int, Field(strict=True, ge=0, lt=2**63), _WHOLE]
Count = Annotated[int, Field(strict=True, ge=1, lt=2**63), _WHOLE]
Number = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Flag = Annotated[bool, Strict(), BeforeValidator(_as_flag)]
Share = Annotated[Number, Field(ge=0, lt=1)]


class Section(BaseModel, extra="forbid", frozen=True, use_attribute_docstrings=True):
    pass


class TestFiles(Section, frozen=True):
    """Test rows kept apart from the training rows, and read with the same settings."""

    path: Paths
    """A file, a glob or a list."""
    label_path: Path | None = None
    """Their labels, where a second file holds them."""
    key: Text | None = None
    """Their array in an .npz or .mat file. Default: data.key."""
    label_key: Text | None = None
    """Their labels' array. Default: data.label_key."""
    sheet: Text | None = None
    """Their sheet in a workbook. Default: data.sheet."""


class Data(Section, frozen=True):
    """What to read, and what each column is for."""

    path: Paths
    """A file, a glob or a list, relative to the config file."""
    features: Texts | None = None
    """Columns to train on; a text column listed here is categorical. Default: all numeric ones."""
    categorical: Texts = ()
    """Features to treat as categorical although they hold numbers, such as postal codes."""
    exclude: Texts = ()
    """Columns to leave out."""
    id: Text | None = None
    """The column of row names."""
    label: Text | None = None
    """The column of known classes. It never moves the map's weights."""
    label_path: Path | None = None
    """A second file that holds the labels."""
    drop_labels: Texts = ()
    """Classes to leave out of training, testing and evaluation."""
    scale: Scale | None = None
    """How columns are made comparable. Default: standard, or none with the cosine metric."""
    feature_weights: dict[Text, Annotated[Number, Field(ge=1e-6, le=1e6)]] = {}
    """A factor for each named feature, applied after scaling."""
    missing: Texts = ()
    """Markers of a missing value, besides blanks and the usual spellings of NA."""
    header: Flag | None = None
    """Whether the first row names the columns."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between cells, `tab`, or `space` for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    skip: Whole | None = None
    """Lines above the header, or above the first row."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: Text | None = None
    """The sheet of a workbook."""
    key: Text | None = None
    """The array in an .npz or .mat file."""
    label_key: Text | None = None
    """The labels' array in an .npz or .mat file."""
    samples: Literal["rows", "columns"] | None = None
    """Whether an array's samples lie along its first axis (rows) or its last (columns)."""
    image: tuple[Count, Count] | None = None
    """Rows are pictures of this height and width."""
    test: Share | TestFiles | None = None
    """The share of rows held out for testing, stratified by label, or separate files."""
    validation: Share | None = None
    """The share of the other rows held out for choosing settings."""
    split_seed: Whole = 0
    """Seeds the held-out shares, so runs with different seeds share their test rows."""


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
    """Row by row, or all rows at once; auto chooses from the table's shape."""
    epochs: Annotated[int, Field(strict=True, ge=0, le=1_000_000), _WHOLE] | None = None
    """Whole passes over the rows; 0 keeps the initial weights."""
    steps: Whole | None = None
    """Single rows to present, in place of epochs. Online only."""
    init: Literal["pca", "pca_sample", "sample", "normal", "uniform"] | InitFile = "pca"
    """Where the weights start."""
    metric: Metric = "euclidean"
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
    restarts: Annotated[int, Field(strict=True, ge=1, le=1000), _WHOLE] | None = None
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


class Superclass(Section, frozen=True):
    """How units are grouped after training."""

    method: SuperclassMethod = "ward"
    """The clustering method."""
    k: Count | Literal["auto"] = "auto"
    """The number of superclasses."""
    distance: SuperclassDistance = "euclidean"
    """The distance between units; braycurtis is taken in original units."""
    max_k: Annotated[int, Field(strict=True, ge=1, le=100), _WHOLE] = 10
    """The largest k in the scree table, and for k: auto."""

    @model_validator(mode="after")
    def _allowed(self) -> Self:
        if self.distance != "euclidean" and self.method in EUCLIDEAN_ONLY_METHODS:
            raise ValueError(
                f"method {self.method} is defined for the euclidean distance only; "
                f"with {self.distance} use complete, average, single or pam"
            )
        return self


class Classify(Section, frozen=True):
    """How a map with labelled rows predicts classes."""

    labeling: Literal["majority", "nearest"] = "majority"
    """Name each unit after most of its rows, or after the row nearest to it."""
    refine: Flag = False
    """Predict with a second, supervised copy of the weights."""


class Output(Section, frozen=True):
    """What is written."""

    dir: Path = Path("outputs")
    """Where run folders go, relative to the working directory."""
    figures: Flag | tuple[FigureKind, ...] = True
    """The usual figures, none, or a list of kinds."""
    report: Flag = True
    """Write report.html."""
    rows: Flag = False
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
    output: Output = Output()
    compute: Compute = Compute()
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with the values that `som sweep` tries."""
