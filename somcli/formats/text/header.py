"""Finding the header among the first rows of a text file or a sheet.

Our tables are mostly numbers, so the header is the row with words above the numeric columns.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.formats.names import folded
from somcli.formats.numbers import is_missing, is_number, plain_values, resembles_number

_UNIT = re.compile(
    r"[(\[].*[)\]]|%|°[CF]?|deg ?[CF]?|pp[mb]|USD|EUR|GBP|[$€£]|min|h|days?|years?|units?"
    r"|[kcmµμndMG]?(m|g|s|[lL]|Pa|Hz|Wh?|V|mol|bar)[23²³]?(/\w+)?"
)


@dataclass(frozen=True)
class Row:
    line: int
    """Counted from 1. A quoted cell may carry the row on to `last_line`."""
    last_line: int
    cells: list[str]
    """Trimmed, and not all blank."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Header:
    headings: list[str]
    """One for each column in `kept`; blank where there is none."""
    named: bool
    width: int
    """The cells in every row."""
    kept: range
    """The columns without the empty ones to their left and right."""
    first_line: int
    notes: list[str]


def head_rows(width: int) -> int:
    """How many rows are enough to find the header."""
    return max(8, min(200, 10_000 // max(1, width)))


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells in the rows that hold the most numbers, or else in most rows."""
    numbers: Counter[int] = Counter()
    for row in rows:
        numbers[len(row.cells)] += sum(map(is_number, row.cells))
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (numbers[width], counts[width], width))


def _rises(values: Sequence[float]) -> bool:
    return len(values) > 1 and all(a < b for a, b in pairwise(values))


def _whole(values: Sequence[float]) -> bool:
    return all(value.is_integer() for value in values)


def _years(values: Sequence[float]) -> bool:
    return _whole(values) and all(1800 <= value <= 2200 for value in values)


def _counts_up(values: Sequence[float]) -> bool:
    """Rising as years, wavelengths or 0, 1, 2 do, rather than by chance."""
    steps = {b - a for a, b in pairwise(values)}
    even = _whole(values) and len(steps) == 1 and (len(values) > 2 or steps == {1})
    return _rises(values) and (even or _years(values) or len(values) >= 8)


class _Finder:
    def __init__(self, rows: Sequence[Row], place: str, data: Data, layout: Layout | None) -> None:
        self.rows, self.place, self.data, self.layout = rows, place, data, layout
        self.width = usual_width(rows)
        self.body = [row for row in rows if len(row.cells) == self.width]
        columns = list(zip(*(row.cells for row in self.body[len(self.body) // 2 :]), strict=True))
        self.used = [index for index, cells in enumerate(columns) if any(cells)]
        self.numeric = [index for index in self.used if self._is_numeric(columns[index])]

    def _tally(self, cells: Sequence[str]) -> tuple[int, list[str]]:
        """The count of numbers, and the words. Beside numbers, 5.1x is a slip and no word."""
        present = [cell for cell in cells if not is_missing(cell, self.data.markers)]
        words = [cell for cell in present if not is_number(cell)]
        numbers = len(present) - len(words)
        return numbers, [word for word in words if not (numbers and resembles_number(word))]

    def _is_numeric(self, cells: Sequence[str]) -> bool:
        numbers, words = self._tally(cells)
        return numbers >= max(1, len(set(words)))

    def _over_numbers(self, row: Row) -> tuple[int, list[str]]:
        return self._tally([row.cells[index] for index in self.numeric if index < len(row.cells)])

    def _is_record(self, row: Row) -> bool:
        numbers, words = self._over_numbers(row)
        return numbers > len(words)

    def _is_wordy(self, row: Row) -> bool:
        numbers, words = self._over_numbers(row)
        return len(words) >= max(1, numbers) or not self.numeric

    def _is_sparse(self, row: Row) -> bool:
        """As titles and notes are. A blank above the first column may be that of row names."""
        blank_first = len(row.cells) > self.used[0] and not row.cells[self.used[0]]
        return 2 * (len(row.filled) + blank_first) <= len(self.used)

    def _merit(self, row: Row) -> tuple[bool, int]:
        return abs(len(row.cells) - self.width) <= 1, len(set(row.filled))

    def _after(self, row: Row) -> Row | None:
        return next((other for other in self.rows if other.line > row.line), None)

    def _above_records(self) -> Sequence[Row]:
        """The rows down to the first complete record, which may itself be a header of numbers."""
        records = [row for row in self.body if self._is_record(row)]
        if self.data.skip is not None:
            return self.rows[:1]
        if not records:
            return self.rows[:30]
        fullest = max(records, key=lambda row: len(row.filled))
        return self.rows[: self.rows.index(fullest) + 1]

    def _with_known_names(self, rows: Sequence[Row]) -> Row | None:
        if self.layout:
            known = set(self.layout.features if self.layout.named else ())
        else:
            known = set(self.data.named_columns)
        known = set(map(folded, known)) - {""}

        def matches(row: Row) -> int:
            return len(known.intersection(map(folded, row.cells)))

        best = max(rows, key=lambda row: (matches(row), self._merit(row)[0]))
        # A number that names a column may also turn up in the data.
        needed = len(known) if any(map(is_number, known)) else len(known) / 2
        return best if known and matches(best) >= needed and self._merit(best)[0] else None

    def header_row(self) -> Row | None:
        if self.data.header is False:
            return None
        above = self._above_records()
        if known := self._with_known_names(above):
            return known
        if wordy := [row for row in above if self._is_wordy(row) and not self._is_sparse(row)]:
            return self._best_of(wordy)
        top = next((row for row in above if not self._is_sparse(row)), above[-1])
        before = above[: above.index(top)]
        # Too short for a header, but no title either: the parser will report the mismatch.
        if before and 1 < len(before[-1].cells) < self.width and self._is_wordy(before[-1]):
            return None if before[-1].cells[0].startswith("#") else before[-1]
        return top if self.data.header or self._has_numbers_for_names(top) else None

    def _best_of(self, wordy: Sequence[Row]) -> Row:
        best = max(wordy, key=self._merit)
        if not self.numeric:
            return next(row for row in wordy if len(row.filled) >= len(best.filled) - 1)
        for rival in wordy[wordy.index(best) + 1 :]:
            is_data = self._over_numbers(rival)[0] > 0
            if is_data or self._merit(rival) < self._merit(best) or self.is_units(rival):
                continue
            previous = self.rows[self.rows.index(rival) - 1]
            if rival.line > previous.last_line + 1 or previous.cells[0].startswith("#"):
                best = rival  # Set apart from what lies above by a blank line, or by comments.
            elif previous is best:
                word = self._over_numbers(rival)[1][0]
                column = dict(zip(rival.cells, best.cells, strict=False)).get(word, "")
                raise InputError(
                    f"{self.place} {rival.line}, column {column!r}: {word!r} is not a number; "
                    "correct it, delete the row if it holds units, or, if it is the header, "
                    f"set data.skip to {rival.line - 1}"
                )
        return best

    def _has_numbers_for_names(self, top: Row) -> bool:
        values, words = plain_values(top.cells), self._over_numbers(top)[1]
        below = self._after(top)
        following = plain_values(below.cells)[-len(values) :] if below and values else []
        alike = _rises(following) and (_whole(following) or not _whole(values))
        if words and _rises(values):
            return True
        if _counts_up(values) and below:
            beside_text = len(values) < len(top.filled) or not top.cells[self.used[0]]
            from_zero = values[0] == 0 and (len(values) > 2 or not top.cells[self.used[0]])
            if beside_text and (_years(values) or from_zero) and not _counts_up(following):
                return True
        if words or (_counts_up(values) and below and not alike):
            raise InputError(
                f"{self.place} {top.line}: {', '.join(top.filled[:5])[:80]} could be column names "
                "or data; set data.header to true or false"
            )
        return False

    def is_units(self, row: Row) -> bool:
        numbers, words = self._over_numbers(row)
        # Dashes count only if they fill the row; beside an id they may mark missing values.
        dashes = not "".join(row.cells).strip("-")
        return numbers == 0 and bool(words) and (dashes or all(map(_UNIT.fullmatch, words)))

    def first_record(self) -> Row:
        """Where a table without a header begins: below any titles."""
        for row in self._above_records():
            fits = len(row.cells) == self.width
            if is_number(row.filled[0]) or (
                fits and (self._is_record(row) or not self._is_sparse(row))
            ):
                return row
        return self.rows[0]

    def aligned(self, header: Row, below: Sequence[Row]) -> list[str]:
        """The header's cells, one for each cell of the rows where that can be had."""
        cells = header.cells
        extra = len(cells) - self.width
        if not below or extra == 0:
            return cells
        if extra == 1 and cells[0] == "#":  # As numpy.savetxt writes it.
            return cells[1:]
        if extra > 0:
            return cells if any(cells[self.width :]) else cells[: self.width]
        if any(len(row.cells) == len(cells) for row in self.rows if row.line > header.line):
            return cells
        if not any(any(row.cells[len(cells) :]) for row in below):
            return cells + [""] * -extra
        if extra == -1 and len(cells) > 1 and len({row.cells[0] for row in below}) == len(below):
            return ["", *cells]  # R's write.table gives row names no heading.
        return cells


def find_header(
    rows: Sequence[Row], name: str, unit: str, data: Data, layout: Layout | None
) -> Header:
    """`rows` are the first rows after `data.skip`, and `unit` is what to call one in messages."""
    if not rows:
        below = f" below the {data.skip} {unit}s of data.skip" if data.skip else ""
        raise InputError(f"{name} is empty{below}; give a table with at least one row")
    finder = _Finder(rows, f"{name}, {unit}", data, layout)
    header = finder.header_row()
    top = header or finder.first_record()
    notes = []
    if top is not rows[0]:
        title = " ".join(rows[0].filled)[:60]
        notes.append(f"{name}: passed over the text above {unit} {top.line}: {title!r}")
    first_line = header.last_line + 1 if header else top.line
    below_top = [row for row in finder.body if row.line >= first_line]
    if header is None:
        cells = [""] * finder.width
        notes.append(f"{name} has no header, so its columns go by position (data.header)")
    else:
        cells = finder.aligned(header, below_top)
        if below_top and finder.is_units(units := below_top[0]) and units.line == first_line:
            first_line = units.last_line + 1
            notes.append(f"{name}: passed over the units in {unit} {units.line}")
    kept = range(len(cells))
    expected = (len(layout.features), len(layout.columns)) if layout and not header else ()
    if len(cells) == finder.width and len(cells) not in expected:
        columns = zip(cells, *(row.cells for row in below_top), strict=True)
        filled = [index for index, column in enumerate(columns) if any(column)] or [0]
        kept = range(filled[0], filled[-1] + 1)
    return Header([cells[i] for i in kept], header is not None, len(cells), kept, first_line, notes)
