"""Read CSV, TSV and aligned columns of text, with the samples in rows or in columns."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from somcli.config.data import Data
from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_columns, check_loadable
from somcli.formats.names import Names, listing, numbered_names
from somcli.formats.numbers import NumberFormat, is_missing, is_number
from somcli.formats.source import ROW_NAMES, Cells, Declared, Indices, LoadedColumns, Source
from somcli.formats.text.dialect import find_dialect, named_dialect
from somcli.formats.text.header import find_header, judge_first_row
from somcli.formats.text.parser import EVERY_LINE, Parser, Piece, TextFile
from somcli.formats.text.som_formats import declared_layout
from somcli.formats.text.totals import Body

_MOST_THREADS = 4
"""One thread decodes for all, and cannot feed more."""
_LOOKED_AT = 50


def read_text(file: DataFile, data: Data, layout: Layout | None) -> Source:
    parser = find_parser(TextFile(file, data.encoding), data, layout)
    return with_samples_in_rows(TextSource(parser, data), data)


def find_parser(text: TextFile, data: Data, layout: Layout | None) -> Parser:
    """Return a parser for the dialect and the header that the first lines show."""
    line = (data.skip or 0) + 1
    stop = text.last_line + 1 - data.skip_footer if data.skip_footer else EVERY_LINE.stop
    head = text.head(range(line, stop))
    told = any(key is not None for key in (data.skip, data.header, data.separator))
    if not told and (declared := declared_layout(head, text)):
        return Parser(text, *declared, stop)
    if hint := re.match(r'"?sep=(.)"?[,;\t ]*\n', head, re.IGNORECASE):
        line, head = line + 1, head[hint.end() :]
    separator = data.separator or (hint[1] if hint else None)
    dialect = named_dialect(separator) if separator else find_dialect(head, text.name)
    rows = dialect.first_rows(head, line, text.name)
    return Parser(text, dialect, find_header(rows, text.name, text.unit, data, layout), stop)


class TextSource(Source):
    """This reads a text in pieces. Unless it is `given`, the first shows the number format."""

    def __init__(self, parser: Parser, data: Data, given: NumberFormat | None = None) -> None:
        self.parser, header, dialect = parser, parser.header, parser.dialect
        name = parser.text.name
        super().__init__(name, header.headings, None, header.declared)
        self.separator = "," if dialect.cell else dialect.separator
        if not (codec := codecs.lookup(parser.text.encoding).name).startswith("utf-8"):
            usual_name = codec.upper().replace("CP125", "Windows-125")
            self.note(f"{name} was read as {usual_name} text (data.encoding: {codec})")
        self.notes += header.notes
        first = next(parser.pieces(parser.lines), Piece("", parser.lines[:0], is_last=True))
        self.number_format = parser.number_format = given or NumberFormat.found(
            parser.read(first, strict=False), data, dialect.separator, whole=first.is_last
        )
        if self.number_format.decimal == ",":
            self.note(f"{name} has decimal commas (data.decimal)")
        self._body = body = Body(parser, first, data, self.notes)
        self.estimated_rows = round(len(first.lines) / first.share_read)
        if body.is_trimmed:
            self.estimated_rows = len(body.lines) - sum(at in body.lines for at in body.subtotals)
        self._marks = [(0, body.lines.start)]
        """Each pair is a row's number and its line, as far as has been read."""

    def blocks(
        self, columns: Sequence[int], start: int = 0, numeric: Indices = (), threads: int = 1
    ) -> Iterator[Cells]:
        row, line = max(mark for mark in self._marks if mark[0] <= start)
        in_order = Threads(min(threads, _MOST_THREADS)).map if threads > 1 else map
        plain, declared_rows = numeric, self.parser.header.n_rows

        def parse(piece: Piece) -> tuple[Piece, list[pa.Array]]:
            return piece, self.parser.parse(piece, plain)

        for piece, parsed in in_order(parse, self._body.pieces(line)):
            if not (n_rows := len(parsed[0])):
                continue
            place = partial(self.parser.row_place, piece)
            block = Cells(row, n_rows, place, dict(enumerate(parsed)))
            if row > self._marks[-1][0]:
                self._marks.append((row, piece.lines.start))
            row += n_rows
            if numeric and parsed[next(iter(numeric))].type == pa.string():
                plain = ()  # What needed tidying once will again, so don't parse twice.
                self._check_numbers(block, numeric)
            if piece.is_last and declared_rows not in (None, row):
                self.note(f"{self.name} declares {declared_rows:,} rows, but has {row:,}")
            yield block


def _load(source: Source) -> list[pa.Array]:
    indices = range(len(source.names))
    blocks, size = [], 0
    for block in source.blocks(indices):
        blocks.append([arrow.as_text(block.column(index)) for index in indices])
        size += sum(cells.nbytes for cells in blocks[-1])
        check_columns(f"{source.name}, with samples in columns,", block.start + block.n_rows)
        check_loadable(source.name, size)
    return [pa.concat_arrays(parts) for parts in zip(*blocks, strict=True)]


def _is_text(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 10 * sum(map(is_number, present)) < len(present)


def _begins_with_names(source: Source, first: Sequence[Sequence[str]]) -> bool:
    """Tell whether the first column names the variables. `first` holds each column's top."""
    if source.declared.index_column == 0 or _is_text(first[0]):
        return True
    headings = source.headings if source.named else ["-"] * len(first)
    verdict = judge_first_row(
        [[name, *cells] for name, cells in zip(headings, first, strict=False)]
    )
    if verdict == "unsure":
        raise InputError(
            f"{source.name}: the first column could name the variables or be a sample; set data.id "
            f"to {source.names[0]!r} if it names them, or else put a column of names before it"
        )
    return verdict == "names"


def with_samples_in_rows(source: Source, data: Data) -> Source:
    """Load and transpose the source if `data.samples` says so. Its header then gives the ids."""
    if data.samples not in (None, "rows", "columns"):
        raise InputError(f"data.samples must be rows or columns for {source.name}")
    if data.samples != "columns" or not (columns := _load(source)):
        return source
    first = [[cell or "" for cell in arrow.trimmed(c[:_LOOKED_AT]).to_pylist()] for c in columns]
    told = Names(source.name, source.names).find(data.id) == 0
    named = told or _begins_with_names(source, first[:_LOOKED_AT])
    others = range(1 if named else 0, len(columns))
    samples = [index for index in others if not _is_text(first[index])]
    if not samples:
        raise InputError(f"{source.name} has no column of numbers; check data.samples")
    height = len(columns[0])
    cells = pa.concat_arrays([columns[index] for index in samples])
    order = np.arange(len(cells)).reshape(len(samples), height).T.ravel()
    cells = cells.take(arrow.from_numpy(order))
    turned = [cells.slice(row * len(samples), len(samples)) for row in range(height)]
    if named:
        headings = [name or "" for name in arrow.trimmed(columns[0]).to_pylist()]
    else:
        headings = numbered_names(height)
    if source.named:
        headings.insert(0, source.names[0] if told else ROW_NAMES)
        turned.insert(0, arrow.texts(source.names[index] for index in samples))
    table = LoadedColumns(source.name, headings, turned, Declared(named=named))
    table.declared.index_levels = (0,) if source.named else ()
    table.number_format, table.separator = source.number_format, source.separator
    table.notes, table.row_word = source.notes, "sample"
    if texts := [source.names[index] for index in others if _is_text(first[index])]:
        table.note(f"{source.name}: passed over {listing(texts)}, as text is no sample")
    return table
