"""These are the types of the public functions' arguments."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class DataFrame(Protocol):
    """This protocol matches a pandas or Polars data frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


FilePath: TypeAlias = str | PathLike[str]
Rows: TypeAlias = FilePath | Sequence[FilePath] | DataFrame | ArrayLike
"""Rows are given as a file, a glob or a list of them, or as a data frame or an array."""
Settings: TypeAlias = Mapping[str, object]
"""Settings are dotted config keys with their values, such as `{"grid.rows": 8}`."""


def as_paths(data: Any) -> list[Path] | None:
    """Return the paths that `data` names, or None if it holds the rows themselves."""
    items = data if isinstance(data, list | tuple) else [data]
    are_paths = len(items) and all(isinstance(item, str | PathLike) for item in items)
    return [Path(item) for item in items] if are_paths else None
