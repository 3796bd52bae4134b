"""The types that settings are made of, which take values as people type them."""

from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, Strict, StrictInt


def _plain(value: Any) -> Any:
    """Take Python's dates and NumPy's numbers as YAML would give them."""
    return str(value) if isinstance(value, date) or getattr(value, "shape", None) == () else value


def _as_text(value: Any) -> Any:
    """Turn a name back into text, as YAML reads `2020` as a number and `true` as a boolean."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else _plain(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _as_whole(value: Any) -> Any:
    """Let `steps: 1e4` and `seed: 007` through the strict check that keeps `true` out."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, str) and value.removeprefix("-").isdecimal():
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


Text = Annotated[str, BeforeValidator(_as_text, str | float | bool)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list, list[Text] | Text | None)]
Paths = Annotated[
    tuple[Path, ...], Field(min_length=1), BeforeValidator(as_list, list[Path] | Path)
]
WHOLE = BeforeValidator(_as_whole)
Whole = Annotated[int, Field(strict=True, ge=0, lt=2**63), WHOLE]
Count = Annotated[int, Field(strict=True, ge=1, lt=2**63), WHOLE]
Number = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Bound = Annotated[StrictInt | Number | str | None, BeforeValidator(_plain)]
Share = Annotated[Number, Field(ge=0, lt=1)]


class Section(BaseModel, extra="forbid", frozen=True, defer_build=True):
    def updated(self, **changes: Any) -> Self:
        """Return a copy with these settings, which are not checked again."""
        return self.model_copy(update=changes)


class ColumnRange(Section, frozen=True, serialize_by_alias=True):
    """The columns from one to another in file order, both included."""

    first: Text = Field(alias="from")
    last: Text = Field(alias="to")


ColumnPatterns = Annotated[
    tuple[Text | ColumnRange, ...],
    BeforeValidator(as_list, list[Text | ColumnRange] | Text | ColumnRange | None),
]
"""A list of columns may hold names, globs and ranges."""
