"""Parse a piece of text into columns of cells, and trace a row back to its line."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.structure.header import Header
from somcli.formats.structure.rows import TAIL_ROWS, Row
from somcli.formats.text.dialect import Dialect
from somcli.formats.text.lines import Piece, TextFile

_PLAINLY_MISSING = ["", "NA", "N/A", "#N/A", "NULL", "null", "None"]
"""These are the commonest of `numbers.MISSING`, which Arrow can blank as it parses."""


class Parser:
    def __init__(
        self, text: TextFile, dialect: Dialect, header: Header, head: Sequence[Row]
    ) -> None:
        self._text, self._dialect, self.header = text, dialect, header
        double_spaced = len(head) > 2 and all(b.is_apart_from(a) for a, b in pairwise(head))
        self._empty_lines_are_rows = header.width == 1 and not double_spaced
        """A single column has no separator to show a blank cell by."""

    def _read(
        self,
        piece: Piece,
        on_wrong_width: Callable[[Any], str],
        numeric: Collection[int],
        mark: str,
    ) -> list[pa.Array]:
        types = dict.fromkeys(map(str, range(self.header.width)), pa.string())
        if not piece.content:
            return [arrow.texts([])] * len(types)
        types |= dict.fromkeys((str(self.header.kept[index]) for index in numeric), pa.float64())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(piece.content),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=len(piece.content) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator,
                ignore_empty_lines=not self._empty_lines_are_rows,
                invalid_row_handler=on_wrong_width,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=_PLAINLY_MISSING if numeric else [""],
                strings_can_be_null=not numeric,
                decimal_point=mark,
                check_utf8=False,
            ),
        )
        return [column.combine_chunks() for column in table.columns]

    def sample(self, piece: Piece) -> list[pa.Array]:
        """Return the columns as strings, without the rows that have the wrong width."""
        return self._read(piece, lambda _: "skip", (), ".")

    def parse(
        self, piece: Piece, number_format: NumberFormat, numeric: Collection[int] = ()
    ) -> list[pa.Array]:
        """Return the kept columns as strings, or the `numeric` ones as floats if all are plain."""
        filler = dict.fromkeys([ord(self._dialect.separator), ord('"')])

        def on_wrong_width(row: Any) -> str:
            return "error" if row.text.translate(filler).strip() else "skip"

        if "." in number_format.doubtful and b"." in piece.content:
            numeric = ()
        try:
            columns = self._read(piece, on_wrong_width, numeric, number_format.decimal)
        except pa.ArrowInvalid as error:
            if numeric:
                return self.parse(piece, number_format)
            self._check_quotes(piece)
            raise self._wrong_width(piece) or self._text.file.damaged(error) from error
        if len(columns[0]) < piece.n_lines:
            self._check_quotes(piece)
        kept = self.header.kept
        for index in (*range(kept.start), *range(kept.stop, self.header.width)):
            filled = arrow.to_flags(pc.not_equal(arrow.trimmed(columns[index]), ""))
            if filled.any():
                row = int(filled.argmax())
                raise InputError(
                    f"{self.place(piece, row)}: {columns[index][row].as_py()[:60]!r} stands in "
                    f"column {index + 1}, outside the table; remove it, or give that column a name"
                )
        return columns[kept.start : kept.stop]

    def _rows(self, piece: Piece) -> Iterator[Row]:
        """Yield the same rows that Arrow finds, and those that it refuses."""
        for row in self._dialect.rows(piece.content.decode(), piece.line):
            if any(row.cells) or len(row.cells) == self.header.width or self._empty_lines_are_rows:
                yield row

    def place(self, piece: Piece, row: int) -> str:
        found = next(islice(self._rows(piece), row, None), None)
        return f"{self._text.file.name}, line {found.line if found else piece.line}"

    def footer_from(self, line: int) -> int:
        """Return the `data.skip_footer` that passes over this line and those below."""
        return self._text.last_line - line + 1

    def _check_quotes(self, piece: Piece) -> None:
        if b'"' not in piece.content:
            return
        width, numeric = self.header.width, self.header.numeric
        if lines := self._dialect.swallowed_rows(piece.content.decode(), width, numeric):
            first, last = (piece.line + line for line in lines)
            raise InputError(
                f"{self._text.file.name}, line {first}: a quote opens here and closes in line "
                f"{last}, which would make one cell of {last - first + 1} rows; remove the stray "
                'quotes, or write such a cell as "3"" pipe"'
            )

    def _wrong_width(self, piece: Piece) -> InputError | None:
        width, separator = self.header.width, self._dialect.separator
        rows = (row for row in self._rows(piece) if any(row.cells))
        if (row := next((row for row in rows if len(row.cells) != width), None)) is None:
            return None
        line, count = separator.join(row.cells), len(row.cells)
        below = list(islice(rows, TAIL_ROWS)) if piece.is_last else None
        if separator == "\t" and count > width == len(line.split()):
            remedy = "set data.separator to space, for which a run of tabs counts as one"
        elif self._dialect.cell:
            remedy = "put quotes around cells that hold spaces, or save fixed-width text as CSV"
        else:
            remedy = "put quotes around cells that hold the separator, or set data.separator"
        if row.line < self.header.first_line + 10 and not any(map(is_number, row.cells[:1])):
            remedy += f". If the table begins below it, set data.skip to {row.last_line}"
        ends_table = below is not None and all(len(other.cells) != width for other in below[3:])
        if ends_table and row.line > self.header.first_line:
            remedy += (
                f". If it begins a footer, set data.skip_footer to {self.footer_from(row.line)}"
            )
        cells = "1 cell" if count == 1 else f"{count} cells"
        other = "the header has" if self.header.named else "the other lines have"
        return InputError(
            f"{self._text.file.name}, line {row.line} has {cells}, but {other} {width}: "
            f"{line[:60]!r}; correct the line, {remedy}"
        )
