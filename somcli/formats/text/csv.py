"""CSV, TSV and columns of text, gzipped or not."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from somcli.config.data import Data
from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.numbers import NumberFormat
from somcli.formats.source import Cells, Source
from somcli.formats.text.dialect import find_dialect, named_dialect
from somcli.formats.text.header import Row, find_header
from somcli.formats.text.lines import Piece, TextFile
from somcli.formats.text.totals import ends_in_totals, is_filled, without_blank_rows

_PLAIN_GAPS = ["", "NA", "N/A", "#N/A", "NULL", "null", "None"]
"""The commonest of `numerals.MISSING`, which Arrow can blank as it parses."""
_MOST_THREADS = 4
"""One thread decodes for all, and cannot feed more."""


class TextSource(Source):
    settings = ("header", "separator", "decimal", "skip", "encoding")

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.text = TextFile(file, data.encoding)
        line, head = (data.skip or 0) + 1, self.text.head(data.skip or 0)
        declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', head, re.IGNORECASE)
        if declared:
            line, head = line + 1, head[declared.end() :]
        separator = data.separator or (declared[1] if declared else None)
        self.dialect = named_dialect(separator) if separator else find_dialect(head, file.name)
        self.separator = "," if self.dialect.cell else self.dialect.separator
        rows = self.dialect.first_rows(head, line, file.name)
        self.header = find_header(rows, file.name, "line", data, layout)
        super().__init__(file.name, self.header.headings, None, named=self.header.named)
        self.notes += self.header.notes
        self._marks = [(0, self.text.mark(self.header.first_line))]
        """Row numbers and where those rows begin, as far as the file has been read."""
        self._survey(data)

    def _survey(self, data: Data) -> None:
        """Settles the number format, and estimates the rows, from the first piece with any."""
        for piece in self.text.pieces(self.dialect, self._marks[0][1], small_first=True):
            columns = self._parse(piece)
            if n_rows := len(columns[0]):
                self.number_format = NumberFormat.found(
                    columns, data.decimal, self.dialect.separator, whole=piece.share_read == 1
                )
                self.estimated_rows = round(n_rows / piece.share_read)
                break
        if self.number_format.decimal == "," and not data.decimal:
            self.note(f"{self.name} has decimal commas (data.decimal)")

    def _read_csv(self, piece: Piece, numeric: Collection[int]) -> pa.Table:
        types = {str(index): pa.string() for index in range(self.header.width)}
        types |= {str(self.header.kept[index]): pa.float64() for index in numeric}
        filler = dict.fromkeys([ord(self.dialect.separator), ord('"')])

        def on_wrong_width(row: Any) -> str:
            return "error" if row.text.translate(filler).strip() else "skip"

        return pyarrow.csv.read_csv(
            pa.BufferReader(piece.content),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=len(piece.content) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator, invalid_row_handler=on_wrong_width
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=_PLAIN_GAPS if numeric else [""],
                strings_can_be_null=not numeric,
                decimal_point=self.number_format.decimal,
                check_utf8=False,
            ),
        )

    def _parse(self, piece: Piece, numeric: Collection[int] = ()) -> list[pa.Array]:
        """The kept columns of the rows that are not blank.

        They are strings, but for the `numeric` ones if those hold only plain numbers and gaps.
        """
        try:
            table = self._read_csv(piece, numeric)
        except pa.ArrowInvalid as error:
            if numeric:
                return self._parse(piece)
            raise self._wrong_width(piece) or self.text.file.damaged(error) from error
        parsed = [column.chunk(0) for column in table.combine_chunks().columns if column.num_chunks]
        columns = without_blank_rows(parsed or [arrow.texts([])] * self.header.width)
        if numeric and len(columns[0]) < table.num_rows:
            return self._parse(piece)  # A row of NA looks blank here, but is a row.
        for index, cells in enumerate(columns):
            if index not in self.header.kept and (filled := is_filled(cells)).any():
                row = int(filled.argmax())
                raise InputError(
                    f"{self._place(piece, row)}: {cells[row].as_py()[:60]!r} stands in column "
                    f"{index + 1}, outside the table; remove it, or give that column a name"
                )
        return [columns[index] for index in self.header.kept]

    def _rows(self, piece: Piece) -> Iterator[Row]:
        return self.dialect.rows(piece.content.decode(), piece.line)

    def _wrong_width(self, piece: Piece) -> InputError | None:
        width = self.header.width
        for row in self._rows(piece):
            if (count := len(row.cells)) != width:
                begins = self.dialect.separator.join(row.cells)[:60]
                other = "the header has" if self.header.named else "the other lines have"
                return InputError(
                    f"{self.name}, line {row.line} has {count} cell{'s' * (count != 1)}, but "
                    f"{other} {width}: {begins!r}; correct the line, put quotes around cells "
                    "that hold the separator, or set data.separator or data.skip"
                )
        return None

    def _place(self, piece: Piece, row: int) -> str:
        found = next(islice(self._rows(piece), row, None), None)
        return f"{self.name}, line {found.line if found else piece.line}"

    def _parsed(self, start: int, numeric: Collection[int], threads: int) -> Iterator[Cells]:
        row, mark = self._marks[bisect_right(self._marks, start, key=lambda mark: mark[0]) - 1]
        pieces = self.text.pieces(self.dialect, mark, small_first=row == 0)
        in_order = Threads(min(threads, _MOST_THREADS)).map if threads > 1 else map

        def parse(piece: Piece) -> tuple[Piece, list[pa.Array]]:
            return piece, self._parse(piece, numeric)

        for piece, columns in in_order(parse, pieces):
            if any(columns[index].type == pa.string() for index in numeric):
                numeric = ()  # What needed tidying once will again, so don't parse twice.
            if n_rows := len(columns[0]):
                if row + n_rows > self._marks[-1][0]:
                    self._marks.append((row + n_rows, piece.following))
                yield Cells(row, n_rows, dict(enumerate(columns)), partial(self._place, piece))
                row += n_rows

    def blocks(
        self,
        columns: Sequence[int],
        start: int = 0,
        numeric: Collection[int] = (),
        threads: int = 1,
    ) -> Iterator[Cells]:
        parsed = self._parsed(start, numeric, threads)
        if (held := next(parsed, None)) is None:
            return
        for block in parsed:  # Only the next block shows whether the held one is the last.
            yield held
            held = block

        def all_columns(block: Cells) -> list[pa.Array]:
            return [block.column(index) for index in range(len(self.names))]

        cells, again = all_columns(held), map(all_columns, self._parsed(0, numeric, threads))
        if ends_in_totals(cells, again, self.number_format):
            self.note(f"{held.place(held.n_rows - 1)} holds totals and was passed over")
            rest = {index: column[:-1] for index, column in enumerate(cells)}
            held = Cells(held.start, held.n_rows - 1, rest, held.place)
        if held.n_rows:
            yield held
