"""These are the types of the public functions' arguments."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike


class DataFrame(Protocol):
    """This protocol matches a pandas or Polars data frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


FilePath: TypeAlias = str | PathLike[str]
Rows: TypeAlias = FilePath | Sequence[FilePath] | DataFrame | ArrayLike
"""Rows are given as a file, a glob or a list of them, or as a data frame or an array."""
Settings: TypeAlias = Mapping[str, object]
"""Settings are dotted config keys with their values, such as `{"grid.rows": 8}`."""
