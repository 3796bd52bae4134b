"""Judging what a column holds by its first cells across all files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, pairwise, takewhile

import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.numbers import blank_missing, is_number, plain_values, resembles_number
from somcli.formats.source import Source

Positions = Sequence[int | None]
"""This gives each of the first file's columns its index in another file, or None if absent."""
Located = Sequence[tuple[Source, Positions]]

_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b|\d{1,2}:\d\d|\d{1,2} ?[A-Za-z]{3,9} ?\d{4}")
_ALL_PLAIN = re.compile(r"(?:-?[0-9]++\.?[0-9]*+(?:[eE][-+]?[0-9]+)?(?:\0|$))++")
_LEVELS_LIKE_MISSING = ("None", "none", "NONE", "Na")
_WHOLE = re.compile(r"([0-9]{1,20})([.,]0*)?")


@dataclass(frozen=True)
class ColumnSample:
    """A sample holds the first cells of a column that are not missing, trimmed."""

    cells: list[str]
    n_rows: int
    """This many rows were looked at first, counting those with a missing cell."""
    declared_text: bool = False
    """The file says that the cells are categories, though they may be digits."""

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def values(self) -> list[float]:
        return plain_values(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        """Say if the cells are numbers. A few typos do not count, so that they become errors."""
        if _ALL_PLAIN.fullmatch("\0".join(self.cells)):  # One call settles most columns.
            return not self.declared_text
        others = list(filterfalse(is_number, self.cells))
        if self.declared_text or len(others) == len(self.cells):
            return False
        words = [cell for cell in others if not resembles_number(cell)]
        if len(set(words)) > 10 and 10 * len(words) > len(self.cells):
            return False  # These are codes, some of which happen to be all digits.
        return 2 * len(words) <= len(self.cells) or 2 * len(set(words)) < len(self.distinct)

    @property
    def is_text(self) -> bool:
        return bool(self.cells) and not self.is_numeric

    @property
    def is_whole(self) -> bool:
        return bool(self.cells) and all(map(_WHOLE.fullmatch, self.cells))

    @property
    def has_fractions(self) -> bool:
        return any(not value.is_integer() for value in self.values)

    @property
    def is_distinct(self) -> bool:
        return len(self.distinct) == len(self.cells)

    @property
    def counts_up(self) -> bool:
        """Say if the cells rise like row numbers, allowing for deleted rows and joined files."""
        whole = list(takewhile(bool, map(_WHOLE.fullmatch, self.cells[:100])))
        steps = [b - a for a, b in pairwise(int(match[1]) for match in whole if match)]
        drops = sum(step <= 0 for step in steps)
        return len(whole) == len(self.cells[:100]) and 2 * steps.count(1) > len(steps) > 10 * drops

    def has_few_values(self, most: int) -> bool:
        return 0 < len(self.distinct) <= min(most, len(self.cells) // 2)

    def description(self) -> str:
        """Say what a column holds if not numbers. This is stored, and so quotes no cell."""
        if not self.cells:
            return "no values"
        if {cell.lower() for cell in self.distinct} <= {"true", "false"}:
            return "true or false"
        dates = 2 * sum(_DATE.match(cell) is not None for cell in self.cells) > len(self.cells)
        return "dates or times" if dates else "text"


def _scan(sources: Located, columns: Sequence[int]) -> Iterator[tuple[int, dict[int, pa.Array]]]:
    """Yield each block's number of rows, and its cells in `columns`."""
    for source, positions in sources:
        here = {column: at for column in columns if (at := positions[column]) is not None}
        for block in source.blocks(list(here.values())) if here else ():
            plain = source.number_format.without_flags
            yield block.n_rows, {column: plain(block.column(at)) for column, at in here.items()}


def sample_columns(
    sources: Located, columns: Sequence[int], missing: Sequence[str]
) -> dict[int, ColumnSample]:
    """Return a sample of each column, however the rows are divided into files and blocks."""
    found: dict[int, list[str]] = {column: [] for column in columns}
    rows_left = most = max(20, min(1000, 50_000 // max(1, len(columns))))
    for n_rows, cells in _scan(sources, columns):
        count = min(n_rows, rows_left)
        joined = pa.concat_arrays([arrow.as_text(array[:count]) for array in cells.values()])
        texts = blank_missing(joined, missing).to_pylist()
        for position, column in enumerate(cells):
            found[column] += filter(None, texts[position * count : (position + 1) * count])
        if (rows_left := rows_left - n_rows) <= 0:
            break
    # Only reading on can tell whether a column that begins blank holds numbers, text or nothing.
    blank = [column for column in columns if not found[column]] if rows_left <= 0 else []
    enough = 20
    for _, cells in _scan(sources, blank):
        for column, array in cells.items():
            present = blank_missing(array, missing).drop_null()
            found[column] += present[: enough - len(found[column])].to_pylist()
        if all(len(found[column]) == enough for column in blank):
            break
    declared = set(sources[0][0].declared.text_columns)
    n_seen = most - max(rows_left, 0)
    return {
        column: ColumnSample(cells, n_seen, column in declared) for column, cells in found.items()
    }


def sample_missing_words(sources: Located, column: int, missing: Sequence[str]) -> ColumnSample:
    """Sample words such as `None`, which are missing among numbers but are fine as levels."""
    for n_rows, cells in _scan(sources, [column]):
        words = arrow.trimmed(cells[column]).unique().to_pylist()
        if names := [
            word for word in words if word in _LEVELS_LIKE_MISSING and word not in missing
        ]:
            return ColumnSample(names, n_rows, declared_text=True)
    return ColumnSample([], 0)


def sample_column(source: Source, column: int, missing: Sequence[str] = ()) -> ColumnSample:
    return sample_columns([(source, range(len(source.names)))], [column], missing)[column]
