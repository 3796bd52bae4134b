"""Read CSV, TSV and aligned columns of text, compressed or not."""

import codecs
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.csv

from somcli.config.data import Data
from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import MAX_LINE, check_loadable
from somcli.formats.numbers import NumberFormat, is_number
from somcli.formats.source import Cells, Source
from somcli.formats.structure.header import Header, Row, find_header
from somcli.formats.structure.totals import TAIL_ROWS, Body
from somcli.formats.structure.transposing import with_samples_in_rows
from somcli.formats.text.dialect import Dialect, find_dialect, named_dialect
from somcli.formats.text.lines import EVERY_LINE, Piece, TextFile
from somcli.formats.text.som_formats import declared_layout

_MOST_THREADS = 4
"""One thread decodes for all, and cannot feed more."""
_PLAINLY_MISSING = ["", "NA", "N/A", "#N/A", "NULL", "null", "None"]
"""These are the commonest of `numbers.MISSING`, which Arrow can blank as it parses."""
_TAIL_CHARACTERS = 1 << 16
"""Totals and footnotes are sought in this much, or in `TAIL_ROWS` lines if that is less."""


def _joined(pieces: Sequence[Piece], *, is_last: bool) -> Piece:
    lines = range(pieces[0].lines.start, pieces[-1].lines.stop)
    return Piece("".join(piece.text for piece in pieces), lines, pieces[-1].share_read, is_last)


class Parser:
    """This divides a text file into pieces of whole rows, and a piece into columns."""

    def __init__(
        self, text: TextFile, dialect: Dialect, header: Header, head: Sequence[Row]
    ) -> None:
        self._text, self._dialect, self._header = text, dialect, header
        self._filler = f' \t\n"{dialect.separator}'
        """A blank row holds only these characters."""
        double_spaced = len(head) > 2 and all(b.is_apart_from(a) for a, b in pairwise(head))
        self._empty_lines_are_rows = header.width == 1 and not double_spaced
        """A single column has no separator to show a blank cell by."""

    def _whole_rows(self, lines: range) -> Iterator[Piece]:
        """Yield the lines as strict CSV, in pieces that never end within a quoted cell."""
        line, carried = lines.start, ""
        for piece in self._text.pieces(lines, self._header.width):
            tidy = self._dialect.tidy(carried + piece.text)
            end = self._dialect.whole_rows(tidy)
            carried = tidy[end:]
            stop = piece.lines.stop - carried.count("\n")
            if len(carried) > MAX_LINE:
                raise self._text.too_long(stop)
            if end:
                yield replace(piece, text=tidy[:end], lines=range(line, stop))
            line = stop
        if carried:
            raise InputError(
                f"{self._header.place} {line}: a quote opens in {carried[:40]!r} and is never "
                "closed; close or remove it"
            )

    def pieces(self, lines: range) -> Iterator[Piece]:
        """Yield pieces of whole rows. The last holds all the rows that may be totals or notes."""
        held: list[Piece] = []
        for piece in self._whole_rows(lines):
            # Rows may come after any number of blank ones, and only then are those rows too.
            filled = piece.text[: 5 * _TAIL_CHARACTERS].rstrip(self._filler)
            if held and (len(filled) > 4 * _TAIL_CHARACTERS or filled.count("\n") > TAIL_ROWS):
                yield _joined(held, is_last=False)
                held = []
            held.append(piece)
        if held:
            yield _joined(held, is_last=True)

    def rows(self, piece: Piece) -> Iterator[Row]:
        """Yield the same rows that Arrow finds, and those that it refuses."""
        for row in self._dialect.rows(piece.text, piece.lines.start):
            if any(row.cells) or len(row.cells) == self._header.width or self._empty_lines_are_rows:
                yield row

    def last_rows(self, piece: Piece) -> list[Row]:
        """Return the last rows that are not blank."""
        text = piece.text[: piece.text.find("\n", len(piece.text.rstrip(self._filler))) + 1]
        start = len(text)
        for n_lines in range(TAIL_ROWS + 1):
            start = max(0, text.rfind("\n", 0, start))
            if n_lines > 3 and len(text) - start > _TAIL_CHARACTERS:
                break
        start = self._dialect.whole_rows(text[: start + 1]) if start else 0
        rows = self._dialect.rows(text[start:], piece.lines.start + text.count("\n", 0, start))
        return [row for row in rows if any(row.cells)]

    def _read(
        self, piece: Piece, numeric: Collection[int] = (), mark: str = ".", *, strict: bool = True
    ) -> list[pa.Array]:
        """Return every column. A row of the wrong width is an error if `strict` and not blank."""

        def on_wrong_width(row: Any) -> str:
            return "error" if strict and row.text.strip(self._filler).strip() else "skip"

        types = dict.fromkeys(map(str, range(self._header.width)), pa.string())
        if not (content := piece.text.encode(errors="replace")):
            return [arrow.texts([])] * len(types)
        types |= dict.fromkeys((str(self._header.kept[index]) for index in numeric), pa.float64())
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=len(content) + 1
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
        return [column.chunk(0) for column in table.combine_chunks().columns]

    def number_format(self, piece: Piece, data: Data) -> NumberFormat:
        columns = self._read(piece, strict=False)
        return NumberFormat.found(columns, data, self._dialect.separator, whole=piece.is_last)

    def parse(
        self, piece: Piece, number_format: NumberFormat, numeric: Collection[int] = ()
    ) -> list[pa.Array]:
        """Return the kept columns as strings, or the `numeric` ones as floats if all are plain."""
        if "." in number_format.doubtful and "." in piece.text:
            numeric = ()
        try:
            columns = self._read(piece, numeric, number_format.decimal)
        except pa.ArrowInvalid as error:
            if numeric:
                return self.parse(piece, number_format)
            self._check_quotes(piece)
            raise self._wrong_width(piece) or self._text.file.damaged(error) from error
        if len(columns[0]) < len(piece.lines):
            self._check_quotes(piece)
        return self._header.without_margins(columns, partial(self.place, piece))

    def place(self, piece: Piece, row: int) -> str:
        found = next(islice(self.rows(piece), row, None), None)
        return f"{self._header.place} {found.line if found else piece.lines.start}"

    def footer_from(self, line: int) -> int:
        """Return the `data.skip_footer` that passes over this line and those below."""
        return self._text.last_line - line + 1

    def _check_quotes(self, piece: Piece) -> None:
        if lines := self._dialect.swallowed_rows(piece.text, self._header):
            first, last = (piece.lines.start + line for line in lines)
            raise InputError(
                f"{self._header.place} {first}: a quote opens here and closes in line "
                f"{last}, which would make one cell of {last - first + 1} rows; remove the stray "
                'quotes, or write such a cell as "3"" pipe"'
            )

    def _wrong_width(self, piece: Piece) -> InputError | None:
        header, separator = self._header, self._dialect.separator
        rows = (row for row in self.rows(piece) if any(row.cells))
        if (row := next((row for row in rows if len(row.cells) != header.width), None)) is None:
            return None
        line, count = separator.join(row.cells), len(row.cells)
        if separator == "\t" and count > header.width == len(line.split()):
            remedy = "set data.separator to space, for which a run of tabs counts as one"
        elif self._dialect.cell:
            remedy = "put quotes around cells that hold spaces, or save fixed-width text as CSV"
        else:
            remedy = "put quotes around cells that hold the separator, or set data.separator"
        if row.line < header.first_line + 10 and not is_number(row.cells[0]):
            remedy += f". If the table begins below it, set data.skip to {row.last_line}"
        ends_table = all(len(below.cells) != header.width for below in islice(rows, 3, TAIL_ROWS))
        if piece.is_last and ends_table and row.line > header.first_line:
            remedy += (
                f". If it begins a footer, set data.skip_footer to {self.footer_from(row.line)}"
            )
        cells = "1 cell" if count == 1 else f"{count} cells"
        other = "the header has" if header.named else "the other lines have"
        return InputError(
            f"{header.place} {row.line} has {cells}, but {other} {header.width}: "
            f"{line[:60]!r}; correct the line, {remedy}"
        )


def text_table(file: DataFile, data: Data, layout: Layout | None) -> Source:
    return with_samples_in_rows(TextSource(file, data, layout), data)


def _find_layout(
    text: TextFile, lines: range, data: Data, layout: Layout | None
) -> tuple[Dialect, Header, list[Row]]:
    """Return the dialect and the header, and the first rows that they were found from."""
    name, line, head = text.file.name, lines.start, text.head(lines)
    told = any(key is not None for key in (data.skip, data.header, data.separator))
    if not told and (declared := declared_layout(head, text)):
        return *declared, []
    if hint := re.match(r'"?sep=(.)"?[,;\t ]*\n', head, re.IGNORECASE):
        line, head = line + 1, head[hint.end() :]
    separator = data.separator or (hint[1] if hint else None)
    dialect = named_dialect(separator) if separator else find_dialect(head, name)
    rows = dialect.first_rows(head, line, name)
    return dialect, find_header(rows, name, "line", data, layout), rows


class TextSource(Source):
    """This reads a text file in pieces. Totals at its end are sought when a pass gets there."""

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        text = TextFile(file, data.encoding)
        stop = text.last_line + 1 - data.skip_footer if data.skip_footer else EVERY_LINE.stop
        unskipped = range((data.skip or 0) + 1, stop)
        self.dialect, header, head = _find_layout(text, unskipped, data, layout)
        super().__init__(file.name, header.headings, None, header.declared, named=header.named)
        self.separator = "," if self.dialect.cell else self.dialect.separator
        self._declared_rows = header.n_rows
        if not (codec := codecs.lookup(text.encoding).name).startswith("utf-8"):
            usual_name = codec.upper().replace("CP125", "Windows-125")
            self.note(f"{self.name} was read as {usual_name} text (data.encoding: {codec})")
        self.notes += header.notes
        self._parser = Parser(text, self.dialect, header, head)
        self._marks: list[tuple[int, int]] = []
        """Each pair is a row's number and its line, as far as has been read."""
        self._survey(header, head, range(header.first_line, stop), data)

    def _survey(self, header: Header, head: list[Row], lines: range, data: Data) -> None:
        """Settle the number format and the first row, and estimate the number of rows."""
        parser = self._parser
        first = next(parser.pieces(lines), Piece("", lines[:0], is_last=True))
        self.estimated_rows = round(len(first.lines) / first.share_read)
        self.number_format = parser.number_format(first, data)
        if self.number_format.decimal == ",":
            self.note(f"{self.name} has decimal commas (data.decimal)")
        self._body = body = Body(header, head, lines, data, self.number_format, parser.footer_from)
        searched = parser.pieces(lines) if data.totals else [first]
        self.notes += body.drop_subtotals(self._rows(searched))
        if first.is_last or body.may_begin_with_totals():
            last = first if first.is_last else next(p for p in parser.pieces(lines) if p.is_last)
            self._trim_body(last, both_ends=True)
            self.estimated_rows = max(0, len(body.lines) - len(body.subtotals))

    def _rows(self, pieces: Iterable[Piece]) -> Iterator[Row]:
        size = 0
        for piece in pieces:
            check_loadable(f"{self.name}, to drop its totals,", size)
            size += 20 * len(piece.text)  # About what the text takes as Python's strings.
            yield from self._parser.rows(piece)

    def _trim_body(self, last: Piece, *, both_ends: bool) -> None:
        def read(lines: range) -> Iterator[list[pa.Array]]:
            for piece in self._parser.pieces(lines):
                piece = piece.within(lines, self._body.subtotals)
                yield self._parser.parse(piece, self.number_format)

        self.notes += self._body.trim(self._parser.last_rows(last), read, both_ends=both_ends)

    def _body_pieces(self, line: int) -> Iterator[Piece]:
        for piece in self._parser.pieces(range(line, self._body.lines.stop)):
            if piece.is_last and not self._body.is_trimmed:
                self._trim_body(piece, both_ends=False)
            yield piece.within(self._body.lines, self._body.subtotals)

    def blocks(self, columns: Sequence[int], start: int = 0) -> Iterator[Cells]:
        return self.parsed_blocks(columns, start, (), 1)

    def parsed_blocks(
        self, columns: Sequence[int], start: int, numeric: Collection[int], threads: int
    ) -> Iterator[Cells]:
        earlier = (mark for mark in self._marks if mark[0] <= start)
        row, line = max(earlier, default=(0, self._body.lines.start))
        in_order = Threads(min(threads, _MOST_THREADS)).map if threads > 1 else map
        plain = numeric

        def parse(piece: Piece) -> tuple[Piece, list[pa.Array]]:
            return piece, self._parser.parse(piece, self.number_format, plain)

        for piece, parsed in in_order(parse, self._body_pieces(line)):
            if not (n_rows := len(parsed[0])):
                continue
            block = Cells(row, n_rows, dict(enumerate(parsed)), partial(self._parser.place, piece))
            if not self._marks or row > self._marks[-1][0]:
                self._marks.append((row, piece.lines.start))
            row += n_rows
            if numeric and parsed[next(iter(numeric))].type == pa.string():
                plain = ()  # What needed tidying once will again, so don't parse twice.
                self._check_numbers(block, numeric)
            if piece.is_last and self._declared_rows not in (None, row):
                self.note(f"{self.name} declares {self._declared_rows:,} rows, but has {row:,}")
            yield block
