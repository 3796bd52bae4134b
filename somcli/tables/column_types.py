"""What a column holds, judged by its first cells across all files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, pairwise

import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.names import folded
from somcli.formats.numbers import blank_missing, is_number, plain_values, resembles_number
from somcli.formats.source import Source

Positions = Sequence[int | None]
"""Where each of the first file's columns lies in some file; None if it is not there."""

_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b|\d{1,2}:\d\d|\d{1,2} [A-Za-z]{3,9} \d{4}")
_WHOLE = re.compile(r"([0-9]{1,20})([.,]0*)?")
_DATE_NAME = re.compile(r"(.*[\W_])?(date|datum|datetime|timestamp)", re.IGNORECASE)
_SURELY_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row\W?(id|names?)|unnamed: 0(\.\d)?|\.\.\.1)"
    r"|.*[a-z](Id|ID)"
)
_PERHAPS_ID = re.compile(
    r"(.*[\W_])?(no|nr|num|number|index|idx)\.?|#|n°|№|row|case|obs|observation|record|sample"
    r"|subject|patient|serial|key|identifier|(sample|customer|user|patient|subject|cell|row)id",
    re.IGNORECASE,
)


def may_be_id(name: str) -> bool:
    return bool(_SURELY_ID.fullmatch(name) or _PERHAPS_ID.fullmatch(name))


@dataclass(frozen=True)
class Sample:
    """The first cells of a column that are not missing, trimmed."""

    cells: list[str]

    @cached_property
    def _others(self) -> list[str]:
        return list(filterfalse(is_number, self.cells))

    @cached_property
    def is_numeric(self) -> bool:
        """True in spite of a few slips, which are then errors rather than reasons to drop it."""
        if len(self._others) == len(self.cells):
            return False
        words = [cell for cell in self._others if not resembles_number(cell)]
        if len(set(words)) > 10 and 10 * len(words) > len(self.cells):
            return False  # Codes, some of which happen to be all digits.
        return 2 * len(words) <= len(self.cells) or 2 * len(set(words)) < len(set(self.cells))

    @property
    def is_distinct(self) -> bool:
        return len(set(self.cells)) == len(self.cells)

    @property
    def is_running(self) -> bool:
        """Whole numbers that go up, mostly by one. Rows may have been deleted, or files joined."""
        whole = [_WHOLE.fullmatch(cell) for cell in self.cells[:100]]
        steps = [b - a for a, b in pairwise(int(match[1]) for match in whole if match)]
        drops = sum(step <= 0 for step in steps)
        return all(whole) and 2 * steps.count(1) > len(steps) > 10 * drops

    def is_id(self, name: str) -> bool:
        if _SURELY_ID.fullmatch(name):
            fractions = any(not value.is_integer() for value in plain_values(self.cells))
            return bool(self.cells) and not fractions
        return _PERHAPS_ID.fullmatch(name) is not None and self.is_running

    def is_date(self, name: str) -> bool:
        """Dates that a spreadsheet or a database wrote as numbers, such as 45293 or 20240102."""
        return _DATE_NAME.fullmatch(name) is not None and all(
            value > 10_000 for value in plain_values(self.cells)
        )

    def description(self) -> str:
        """Of a column that is not numeric."""
        if not self.cells:
            return "no values"
        if {cell.lower() for cell in self.cells} <= {"true", "false"}:
            return "true or false"
        dates = 2 * sum(_DATE.match(cell) is not None for cell in self.cells) > len(self.cells)
        return "dates or times" if dates else "text"


def find_id(source: Source, names: Sequence[str], samples: Mapping[int, Sample]) -> int | None:
    """Among the sampled columns: the file's own row names, or a column that looks like ids."""
    if source.index_column in samples:
        return source.index_column
    for index, sample in samples.items():
        name = names[index]
        if sample.is_id(name) and (sample.is_distinct or sample.is_running or folded(name) == "id"):
            return index
    return None


def _scan(
    sources: Sequence[tuple[Source, Positions]], columns: Sequence[int]
) -> Iterator[tuple[int, dict[int, pa.Array]]]:
    for source, positions in sources:
        here = {column: at for column in columns if (at := positions[column]) is not None}
        for block in source.blocks(list(here.values())) if here else ():
            yield block.n_rows, {column: block.column(at) for column, at in here.items()}


def sample_columns(
    sources: Sequence[tuple[Source, Positions]], columns: Sequence[int], missing: Sequence[str]
) -> dict[int, Sample]:
    """The same samples however the rows are divided into files and blocks."""
    found: dict[int, list[str]] = {column: [] for column in columns}
    rows_left = max(20, min(1000, 50_000 // max(1, len(columns))))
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
    return {column: Sample(cells) for column, cells in found.items()}
