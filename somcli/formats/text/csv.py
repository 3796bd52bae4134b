"""Read CSV, TSV and aligned columns of text, compressed or not."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from somcli.config.data import Data
from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.source import Cells, Source
from somcli.formats.structure.header import TAIL_ROWS, Header, Row, find_header
from somcli.formats.structure.totals import Body, BodyFinder
from somcli.formats.structure.transposing import with_samples_in_rows
from somcli.formats.text.dialect import Dialect, find_dialect, named_dialect
from somcli.formats.text.lines import Mark, Piece, TextFile
from somcli.formats.text.som_formats import TextLayout, declared_layout

_MOST_THREADS = 4
"""One thread decodes for all, and cannot feed more."""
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


def text_table(file: DataFile, data: Data, layout: Layout | None) -> Source:
    return with_samples_in_rows(TextSource(file, data, layout), data)


def _find_layout(
    text: TextFile, last_line: int | None, data: Data, layout: Layout | None
) -> tuple[TextLayout, list[Row]]:
    """Return the dialect and the header, and the first rows that they were found from."""
    name, line, head = text.file.name, (data.skip or 0) + 1, text.head(data.skip or 0, last_line)
    told = any(key is not None for key in (data.skip, data.header, data.separator))
    if not told and (declared := declared_layout(head, name, text)):
        return declared, []
    if hint := re.match(r'"?sep=(.)"?[,;\t ]*\n', head, re.IGNORECASE):
        line, head = line + 1, head[hint.end() :]
    separator = data.separator or (hint[1] if hint else None)
    dialect = named_dialect(separator) if separator else find_dialect(head, name)
    rows = dialect.first_rows(head, line, name)
    return TextLayout(dialect, find_header(rows, name, "line", data, layout)), rows


class TextSource(Source):
    """This reads a text file in pieces, and remembers where they begin for later passes."""

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self._text = TextFile(file, data.encoding)
        self._last_line = self._text.last_line - data.skip_footer if data.skip_footer else None
        found, head = _find_layout(self._text, self._last_line, data, layout)
        self.dialect, header = found.dialect, found.header
        super().__init__(file.name, header.headings, None, header.declared, named=header.named)
        self.separator = "," if self.dialect.cell else self.dialect.separator
        self._declared_rows = found.n_rows
        if not (codec := codecs.lookup(self._text.encoding).name).startswith("utf-8"):
            usual_name = codec.upper().replace("CP125", "Windows-125")
            self.note(f"{self.name} was read as {usual_name} text (data.encoding: {codec})")
        self.notes += header.notes
        self._parser = Parser(self._text, self.dialect, header, head)
        self._start = self._text.mark(header.first_line)
        self._marks = [(0, self._start)]
        """Each pair is a row number and where that row begins, as far as has been read."""
        self._subtotals: set[int] = set()
        self._body_finder: BodyFinder | None = None
        """This is kept until the end of the table has been seen."""
        if first := next(self._pieces(self._start), None):
            self._survey(first, head, data)

    def _pieces(self, mark: Mark) -> Iterator[Piece]:
        return self._pieces_to(self._last_line, mark, small_first=mark == self._marks[0][1])

    def _pieces_to(self, line: int | None, mark: Mark, *, small_first: bool) -> Iterator[Piece]:
        for piece in self._text.pieces(self.dialect, mark, line, small_first=small_first):
            yield piece.without(self._subtotals) if self._subtotals else piece

    def _rows(self, pieces: Iterable[Piece]) -> Iterator[Row]:
        size = 0
        for piece in pieces:
            check_loadable(f"{self.name}, to drop its totals,", size)
            size += 20 * len(piece.content)  # About what the text takes as Python's strings.
            yield from self.dialect.rows(piece.content.decode(), piece.line)

    def _survey(self, first: Piece, head: list[Row], data: Data) -> None:
        """Settle the number format and the first row, and estimate the number of rows."""
        found = NumberFormat.found(
            self._parser.sample(first), data.decimal, self.dialect.separator, whole=first.is_last
        )
        self.number_format = replace(found, flagged=bool(data.flags))
        if self.number_format.decimal == ",":
            self.note(f"{self.name} has decimal commas (data.decimal)")
        self.estimated_rows = round(first.n_lines / first.share_read)
        place = f"{self.name}, line"
        finder = BodyFinder(head, self._parser.header, place, data, self.number_format)
        self._body_finder = finder
        searched = self._pieces(self._start) if data.totals else [first]
        self._subtotals, notes = finder.subtotals(self._rows(searched))
        self.notes += notes
        if first.is_last or finder.may_begin_with_totals():
            pieces = [first] if first.is_last and not notes else self._pieces(self._start)
            last = next(piece for piece in pieces if piece.is_last)
            body = self._find_body(finder, last, is_short=first.is_last)
            if body.first_line != self._start.line:
                self._marks = [(0, self._text.mark(body.first_line))]
            self.estimated_rows = max(
                0, body.last_line - body.first_line + 1 - len(self._subtotals)
            )

    def _find_body(self, finder: BodyFinder, last: Piece, *, is_short: bool) -> Body:
        def read(columns: Sequence[int], last_line: int) -> Iterator[list[pa.Array]]:
            kept = self._parser.header.kept
            for piece in self._pieces_to(last_line, self._start, small_first=False):
                parsed = self._parser.parse(piece, self.number_format)
                yield [parsed[kept.index(column)] for column in columns]

        tail = last.last_rows(self.dialect)
        body = finder.find(tail, read, self._parser.footer_from, is_short=is_short)
        self.notes += body.notes
        self._last_line, self._body_finder = body.last_line, None
        return body

    def _body_pieces(self, mark: Mark) -> Iterator[Piece]:
        for piece in self._pieces(mark):
            if piece.is_last and (finder := self._body_finder):
                piece = piece.down_to(self._find_body(finder, piece, is_short=False).last_line)
            yield piece

    def blocks(self, columns: Sequence[int], start: int = 0) -> Iterator[Cells]:
        return self.parsed_blocks(columns, start, (), 1)

    def parsed_blocks(
        self, columns: Sequence[int], start: int, numeric: Collection[int], threads: int
    ) -> Iterator[Cells]:
        row, mark = self._marks[bisect_right(self._marks, start, key=lambda mark: mark[0]) - 1]
        in_order = Threads(min(threads, _MOST_THREADS)).map if threads > 1 else map
        plain = numeric

        def parse(piece: Piece) -> tuple[Piece, list[pa.Array]]:
            return piece, self._parser.parse(piece, self.number_format, plain)

        for piece, parsed in in_order(parse, self._body_pieces(mark)):
            if not (n_rows := len(parsed[0])):
                continue
            block = Cells(row, n_rows, dict(enumerate(parsed)), partial(self._parser.place, piece))
            row += n_rows
            if row > self._marks[-1][0] and not piece.is_last:
                self._marks.append((row, piece.following))
            if numeric and parsed[next(iter(numeric))].type == pa.string():
                plain = ()  # What needed tidying once will again, so don't parse twice.
                self._check_numbers(block, numeric)
            if piece.is_last and self._declared_rows not in (None, row):
                self.note(f"{self.name} declares {self._declared_rows:,} rows, but has {row:,}")
            yield block
