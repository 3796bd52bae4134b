"""The columns that a map was trained on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Extra(NamedTuple):
    """A named value that rides with each row, and never moves the map.

    One column may ride in several roles. `time` rides twice: as a number that orders the rows
    (seconds, for dates), and as text to show.
    """

    role: Literal["id", "label", "source_file", "group", "time", "describe", "target", "by"]
    name: str
    kind: Literal["text", "level", "number"]
    """Text is only passed on, levels are counted, and numbers are added up."""


@dataclass(frozen=True)
class Field:
    """A gridded variable, whose cells are consecutive features, a line of the grid at a time."""

    variable: str
    units: str
    first_feature: int
    y_name: str
    x_name: str
    y: tuple[float, ...]
    x: tuple[float, ...]


@dataclass(frozen=True)
class Layout:
    """The columns that a map was trained on, which new data must supply."""

    features: tuple[str, ...]
    categorical: tuple[str, ...] = ()
    named: bool = True
    """False if the data had no column names, so that new data is matched by position."""
    id_column: str | None = None
    label_column: str | None = None
    columns: tuple[str, ...] = ()
    """Every column of the training table in order, used or not."""
    extras: tuple[Extra, ...] = ()
    fields: tuple[Field, ...] = ()
