"""A whole config. Each setting is declared once, with its type, bounds, default and meaning.

`None` means "choose for me"; `somcli.pipeline.defaults` fills those in from the table's shape.
"""

from pathlib import Path
from typing import Annotated, Any, Literal
from unicodedata import category

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter

from somcli.config.data import Data
from somcli.config.fields import Flag, Number, Section, Text, Whole, as_flag
from somcli.config.superclass import Superclass
from somcli.config.training import GridSettings, Training


def _as_section(value: Any) -> Any:
    return {} if as_flag(value) is True else as_flag(value)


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


class Classify(Section, frozen=True):
    """How a map with labelled rows predicts classes."""

    labeling: Literal["majority", "nearest"] = "majority"
    """Name each unit after most of its rows, or after the row nearest to it."""
    refine: Flag = False
    """Predict with a second, supervised copy of the weights."""


class Outliers(Section, frozen=True):
    """Which rows `som map` flags."""

    share: Annotated[Number, Field(gt=0, lt=1)] = 0.01
    """Of ordinary new rows, the share that may be flagged."""


class Output(Section, frozen=True):
    """What is written."""

    dir: Path = Path("outputs")
    """Where run folders go, relative to the working directory."""
    figures: Flag | tuple[str, ...] = True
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
    outliers: Outliers = Outliers()
    output: Output = Output()
    compute: Compute = Compute()
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with the values that `som sweep` tries."""
