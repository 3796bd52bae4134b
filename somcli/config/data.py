"""The `data` section: what to read, and what each column is for."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
)

from somcli.config.fields import (
    ColumnPatterns,
    Count,
    Flag,
    Paths,
    Section,
    Share,
    Text,
    Texts,
    Whole,
)
from somcli.config.transform import Layer, TransformStep, Weight

Scale = Literal["standard", "minmax", "none"]


def _separator(text: str) -> str:
    if len(text) != 1 and text not in ("tab", "space", "\\t"):
        raise ValueError("must be one character, tab or space")
    return "tab" if text == "\\t" else text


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
    describe: ColumnPatterns = ()
    """Columns to summarise by unit and superclass. They never move the map."""
    target: ColumnPatterns = ()
    """Numbers to predict. They are described too, and never move the map."""
    group: Text | None = None
    """The column that says what a row belongs to: a sample, a patient, a site."""
    time: Text | None = None
    """The column of numbers or dates that orders the rows."""
    transform: Literal["auto", "none"] | tuple[TransformStep, ...] | None = None
    """Steps applied in order before scaling. Default: auto, which tames skewed columns."""
    layers: dict[Text, Layer] = {}
    """Named sets of features that count alike, however many columns each has."""
    scale: Scale | None = None
    """How columns are made comparable. Default: standard, or none with the cosine metric."""
    feature_weights: dict[Text, Weight] = {}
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
    skip_footer: Whole | None = None
    """Lines to pass over at the end."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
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
    area_weights: Flag | None = None
    """Weigh each NetCDF cell by the root of its latitude's cosine. Default: false."""
    compensate: Flag | None = None
    """Apply an FCS file's spillover matrix. Default: false."""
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
