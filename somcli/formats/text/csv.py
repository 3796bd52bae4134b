"""Read CSV, TSV and aligned columns of text, compressed or not."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from somcli.config.data import Data
from somcli.core.threads import Threads
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable
from somcli.formats.numbers import NumberFormat
from somcli.formats.source import Cells, Source
from somcli.formats.structure.header import find_header
from somcli.formats.structure.rows import Row
from somcli.formats.structure.totals import Body, BodyFinder
from somcli.formats.structure.transposing import with_samples_in_rows
from somcli.formats.text.dialect import find_dialect, named_dialect
from somcli.formats.text.lines import Mark, Piece, TextFile
from somcli.formats.text.parsing import Parser
from somcli.formats.text.som_formats import TextLayout, declared_layout

_MOST_THREADS = 4
"""One thread decodes for all, and cannot feed more."""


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
