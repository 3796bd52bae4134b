"""Find a column by its name, whatever the case or padding."""

import fnmatch
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from somcli.config.fields import ColumnRange
from somcli.errors import InputError, suggestion


def folded(name: str) -> str:
    """Return a name without case, padding, or the apostrophe that guards it in our CSV files."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("'")


def numbered_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def listing(names: Sequence[str], most: int = 12) -> str:
    """Join names for a message, and count those that do not fit."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more


class Names:
    """This looks up the column names of one source."""

    def __init__(self, source: str, names: Sequence[str]) -> None:
        self.source = source
        self.names = list(names)
        self._alike = defaultdict(list)
        for index, name in enumerate(names):
            self._alike[folded(name)].append(index)

    def find(self, name: str | None) -> int | None:
        """Return the column's index. Exact spelling decides only between names such as t and T."""
        alike = [] if name is None else self._alike.get(folded(name), [])
        if len(alike) > 1:
            guarded = all(self.names[index].startswith("'") for index in alike)
            spelling = f"'{name}" if guarded and f"'{name}" in self.names else name
            alike = [index for index in alike if self.names[index] == spelling]
        return alike[0] if alike else None

    def require(self, name: str, wanted_by: str) -> int:
        index = self.find(name)
        if index is None:
            hint = suggestion(name, self.names) or f"; its columns are {listing(self.names)}"
            raise InputError(f"{self.source} has no column {name!r}, which {wanted_by}{hint}")
        return index

    def expand(self, patterns: Iterable[str | ColumnRange], wanted_by: str) -> list[int]:
        """Return the columns that names, globs and ranges match. An exact name is never a glob."""
        return [index for pattern in patterns for index in self._matches(pattern, wanted_by)]

    def spelt_out(self, patterns: Iterable[str | ColumnRange]) -> list[int]:
        """Return the columns that `patterns` name one by one, rather than by a glob or a range."""
        found = (self.find(pattern) for pattern in patterns if isinstance(pattern, str))
        return [index for index in found if index is not None]

    def _matches(self, pattern: str | ColumnRange, wanted_by: str) -> Sequence[int]:
        if isinstance(pattern, ColumnRange):
            first, last = (self.require(name, wanted_by) for name in (pattern.first, pattern.last))
            if first > last:
                raise InputError(
                    f"{wanted_by} the columns from {pattern.first!r} to {pattern.last!r}, but in "
                    f"{self.source} they come the other way round; swap from and to"
                )
            return range(first, last + 1)
        if self.find(pattern) is None and (alike := fnmatch.filter(self._alike, folded(pattern))):
            return sorted(index for name in alike for index in self._alike[name])
        return [self.require(pattern, wanted_by)]
