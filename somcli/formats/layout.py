"""Describe the columns that a map was trained on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from somcli.formats.names import Names


class Extra(NamedTuple):
    """An extra is a named value that is carried with each row, beside its features.

    One column may be carried in several roles. `time` is carried twice: as a number that orders the
    rows (seconds, for dates), and as text to show.
    """

    role: Literal[
        "id", "label", "source_file", "group", "time", "describe", "target", "by", "weight"
    ]  # fmt: skip
    name: str
    kind: Literal["text", "level", "number"]
    """Text is only passed on, levels are counted, and numbers are added up."""


ID = Extra("id", "id", "text")
LABEL = Extra("label", "label", "level")
SOURCE_FILE = Extra("source_file", "source_file", "level")


@dataclass(frozen=True)
class DecimalMark:
    mark: str = "."
    basis: Literal["guess", "decimals", "firm"] = "decimals"
    """The evidence is firm if thousands are set off too, or if the separator suggests otherwise."""


@dataclass(frozen=True)
class Field:
    """A field is a gridded variable. Its cells are consecutive features, line by line."""

    variable: str
    units: str
    first_feature: int
    y_name: str
    x_name: str
    y: tuple[float, ...]
    x: tuple[float, ...]
    geographic: bool = False
    """Whether y and x are latitude and longitude, in degrees."""
    level: float | None = None
    """The height, depth or pressure, if the variable lies on just one."""


class Choice(NamedTuple):
    """A choice is a condition of `data.where` on a dimension of a grid."""

    dimension: str
    listed: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Reading:
    """These choices in reading the training data also hold for new data of the same format."""

    compensated: bool = False
    labelled: tuple[str, ...] | None = None
    """These variables were read as their value labels. None means that the format has none."""
    variables: tuple[str, ...] = ()
    sample_dimensions: tuple[str, ...] = ()
    pixels_by_column: bool = False
    described: tuple[str, ...] = ()
    """These variables are read beside `variables`, where the data has them."""
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Layout:
    """A layout lists the columns that a map was trained on, which new data must supply."""

    features: tuple[str, ...]
    categorical: tuple[str, ...] = ()
    named: bool = True
    """False if the data had no column names, so that new data is matched by position."""
    id_column: str | None = None
    label_column: str | None = None
    columns: tuple[str, ...] = ()
    """These are all the columns of the training table in order, used or not."""
    extras: tuple[Extra, ...] = ()
    """These are the extras of training, without SOURCE_FILE: one file or ten give the same map."""
    layers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each layer maps to its features. New data may lack a whole layer."""
    day_first: bool | None = None
    """Whether the training data had the day first, in dates such as 01/02/2024."""
    na_levels: tuple[str, ...] = ()
    """In these columns NA is a level, as for North America, and not a missing value."""
    fields: tuple[Field, ...] = ()
    reading: Reading = Reading()
    decimal_mark: DecimalMark = field(default_factory=DecimalMark)
    ordered: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each ordered feature maps to its levels. Its values are their ranks, from 1."""
    described_fields: tuple[Field, ...] = ()
    """Their `first_feature` counts among the described columns of numbers."""
    first_month: int = 1
    """From this month on, a date counts to the next year, unless it is January."""

    @cached_property
    def described_cells(self) -> dict[str, tuple[str, ...]]:
        """Return the columns of each described field, line by line."""
        names = tuple(e.name for e in self.extras if (e.role, e.kind) == ("describe", "number"))
        return {
            own.variable: names[own.first_feature :][: len(own.y) * len(own.x)]
            for own in self.described_fields
        }

    @cached_property
    def column_names(self) -> Names:
        return Names("the data", self.columns)

    @cached_property
    def feature_positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.features)}
