"""The `data` section: what to read, and what each column is for."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from somcli.config.fields import (
    Bound,
    ColumnPatterns,
    Count,
    Number,
    Paths,
    Section,
    Share,
    Text,
    Texts,
    Whole,
    as_list,
)

Scale = Literal["auto", "standard", "robust", "minmax", "none"]
TransformName = Literal[
    "log", "log1p", "sqrt", "arcsinh", "clip", "rank", "row_standardize", "row_sum",
    "subtract_group_mean",
]  # fmt: skip
Weight = Annotated[Number, Field(ge=1e-6, le=1e6)]
_OWNERS = {"cofactor": "arcsinh", "quantiles": "clip", "by": "subtract_group_mean"}
_NEEDED = {
    "cofactor": "a cofactor, such as 150 for flow or 5 for mass cytometry",
    "by": "by, the column of groups, such as time.month",
}


def _separator(text: str) -> str:
    if len(text) != 1 and text not in ("tab", "space", "\\t"):
        raise ValueError("must be one character, tab or space")
    return "tab" if text == "\\t" else text


def _levels(levels: tuple[str, ...]) -> tuple[str, ...]:
    if len(levels) < 2 or len(set(levels)) < len(levels):
        raise ValueError("must list two or more different levels, as in [small, medium, large]")
    return levels


class Condition(Section, frozen=True, serialize_by_alias=True):
    """What a cell must be for its row to be used."""

    min: Bound = None
    """The lowest number or the earliest date."""
    max: Bound = None
    """The highest number or the latest date, which counts to its end."""
    excluded: Texts = Field(default=(), alias="not")
    """Values that the cell must not have."""


def _condition(given: Condition | tuple[str, ...]) -> Condition | tuple[str, ...]:
    if given in ((), Condition()):
        raise ValueError("must give a value, a list of values, min, max or not")
    return given


class TransformStep(Section, frozen=True):
    """One step, fitted on the training rows and replayed on new ones."""

    apply: TransformName
    """What the step does."""
    columns: ColumnPatterns | None = None
    """The features that it changes. Default: every numeric one."""
    cofactor: Annotated[Number, Field(gt=0)] | None = None
    """For arcsinh: the divisor."""
    quantiles: tuple[Number, Number] | None = None
    """For clip: the lowest and highest quantile to keep. Default: 0.01 and 0.99."""
    by: Text | None = None
    """For subtract_group_mean: the column whose groups each lose their mean."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for key, owner in _OWNERS.items():
            if getattr(self, key) is not None and self.apply != owner:
                raise ValueError(f"{key} is for {owner}, not {self.apply}; remove it")
            if getattr(self, key) is None and self.apply == owner and key in _NEEDED:
                raise ValueError(f"{owner} needs {_NEEDED[key]}")
        if self.quantiles and not 0 <= self.quantiles[0] < self.quantiles[1] <= 1:
            raise ValueError("quantiles must rise from 0 to 1, as in [0.01, 0.99]")
        return self


class Layer(Section, frozen=True):
    """A set of features that counts as one, however many columns it has."""

    columns: ColumnPatterns
    """Its features."""
    weight: Weight = 1.0
    """Its total variance after scaling."""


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


class Data(Section, frozen=True, json_schema_extra={"required": ["path"]}):
    """What to read, and what each column is for."""

    # A config file must have it, but rows in memory have none.
    path: Annotated[tuple[Path, ...], BeforeValidator(as_list, list[Path] | Path)] = ()
    """A file, a glob or a list, relative to the config file."""
    features: ColumnPatterns | None = None
    """Columns to train on; a text column listed here is categorical. Default: found."""
    where: Annotated[
        dict[Text, Annotated[Condition | Texts, AfterValidator(_condition)]],
        BeforeValidator(lambda given: {} if given is None else given),
    ] = {}
    """Use only the rows that meet each column's condition: a value, a list, min, max or not."""
    categorical: ColumnPatterns = ()
    """Columns to treat as categorical although they hold numbers, such as postal codes."""
    ordered: dict[Text, Annotated[Texts, AfterValidator(_levels)]] = {}
    """Categories with an order, each with its levels from the lowest. They train as their ranks."""
    exclude: ColumnPatterns = ()
    """Columns to leave out."""
    id: Text | None = None
    """The column of row names."""
    label: Text | None = None
    """The column of known classes. It never moves the map's weights."""
    label_path: Path | None = None
    """A second file that holds the labels."""
    drop_labels: Texts = ()
    """Classes to leave out of training, testing and evaluation."""
    describe: ColumnPatterns = ()
    """Columns to summarise by unit and superclass. They never move the map."""
    target: ColumnPatterns = ()
    """Numbers to predict. They are described too, and never move the map."""
    group: Text | None = None
    """The column that says what a row belongs to: a sample, a patient, a site."""
    time: Text | None = None
    """The column of numbers or dates that orders the rows."""
    weight: Text | None = None
    """The column that says how many cases each row stands for. Only its ratios matter."""
    day_first: bool | None = None
    """Whether 01/02/2024 under data.time is the first of February, if no other date shows it."""
    transform: Literal["auto", "none"] | tuple[TransformStep, ...] | None = None
    """Steps applied in order before scaling. Default: auto, which tames skewed columns."""
    layers: dict[Text, Layer] = {}
    """Named sets of features that count alike, however many columns each has."""
    scale: Scale | None = None
    """How columns are made comparable. Default: auto, or none with the cosine metric."""
    feature_weights: dict[Text, Weight] = {}
    """A factor for each named feature, applied after scaling."""
    missing: Texts | None = None
    """Markers of a missing value, besides blanks and NA. Even [] settles that -9999 is real."""
    header: bool | None = None
    """Whether the first row names the columns."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between cells, `tab`, or `space` for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    skip: Whole | None = None
    """Lines above the header, or above the first row."""
    skip_footer: Whole | None = None
    """Lines to pass over at the end."""
    totals: Literal["drop", "keep"] | None = None
    """What becomes of totals and subtotals, wherever they stand."""
    flags: bool | None = None
    """Whether letters after a number, as in `56.0 p`, are passed over. Default: false."""
    encoding: str | None = None
    """The text encoding, if it is not found by itself."""
    sheet: Text | None = None
    """The sheet of a workbook."""
    key: Text | None = None
    """The array in an .npz or .mat file."""
    label_key: Text | None = None
    """The labels' array in an .npz or .mat file."""
    samples: Text | tuple[Text, ...] | None = None
    """Whether samples are `rows` or `columns`. In NetCDF, the dimensions along which they lie."""
    variable: Texts | None = None
    """The variables of a NetCDF file."""
    area_weights: bool | None = None
    """Weigh each NetCDF cell by the root of its latitude's cosine. Default: false."""
    compensate: bool | None = None
    """Apply an FCS file's spillover matrix. Default: false."""
    value_labels: bool | None = None
    """Read SPSS and Stata codes as their labels. Default: all but those of scales."""
    pixel_order: Literal["rows", "columns"] | None = None
    """How an array's pictures were flattened. Default: columns in a .mat file, else rows."""
    image: tuple[Count, Count] | None = None
    """Rows are pictures of this height and width."""
    test: Share | TestFiles | None = None
    """The share of rows held out for testing, stratified by label, or separate files."""
    validation: Share | None = None
    """The share of the other rows held out for choosing settings."""
    split: Literal["auto", "rows", "groups", "time"] = "auto"
    """What is held out: auto takes the latest rows with a time, else whole groups, else rows."""
    split_seed: Whole = 0
    """Seeds the held-out shares, so runs with different seeds share their test rows."""

    @property
    def markers(self) -> tuple[str, ...]:
        """Return the markers under `missing`, or none if it is not set."""
        return self.missing or ()

    @property
    def named_columns(self) -> set[str]:
        """Return the column names that the roles spell out, without globs."""
        patterns = (*(self.features or ()), *self.exclude, self.id, self.label)
        return {name for name in patterns if isinstance(name, str) and "*" not in name}
