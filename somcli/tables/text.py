"""CSV, TSV and columns of text, gzipped or not."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from somcli.config.schema import Data
from somcli.errors import InputError
from somcli.tables.dialect import find_dialect, named_dialect
from somcli.tables.fringes import ends_in_totals, is_filled, without_blank_rows
from somcli.tables.header import find_header
from somcli.tables.inputs import DataFile, bytes_consumed
from somcli.tables.limits import FREELY_UNPACKED, MAX_LINE
from somcli.tables.numerals import NumberFormat
from somcli.tables.source import Block, Source
from somcli.tables.table import Layout

_HEAD_CHARACTERS = 1 << 17
_PIECE_CHARACTERS = 1 << 21


def _telling_bytes(file: DataFile) -> bytes:
    """The first stretch of the file that is not plain ASCII, if one comes soon enough."""
    with file.open() as stream:
        while stream.tell() <= FREELY_UNPACKED and (sample := stream.read(1 << 16)):
            file.check_unpacking(stream)
            if b"\0" in sample or not sample.isascii():
                # Read on, so as not to end within a character.
                while len(sample) < 1 << 17 and sample[-1] > 127 and (more := stream.read(2)):
                    sample += more
                return sample
    return b""


def _find_encoding(file: DataFile) -> str:
    if not (sample := _telling_bytes(file)):
        return "utf-8"
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InputError(
            f"{file.name} is not text in UTF-8, UTF-16 or Windows-1252, nor in another known "
            "format; if it is text, set data.encoding"
        )
    return match.encoding


@dataclass(frozen=True)
class _Mark:
    """A place between two rows at which reading can begin."""

    row: int
    line: int
    position: int
    carried: str = ""
    """The beginning of the next row, which lies before `position`."""


class TextSource(Source):
    settings = ("header", "separator", "decimal", "skip", "encoding")

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.file = file
        self.encoding = data.encoding or _find_encoding(file)
        line, head = self._head(data.skip or 0)
        declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', head, re.IGNORECASE)
        if declared:
            line, head = line + 1, head[declared.end() :]
        separator = data.separator or (declared[1] if declared else None)
        self.dialect = named_dialect(separator) if separator else find_dialect(head, file.name)
        rows = self.dialect.first_rows(head, line, file.name)
        self.header = find_header(rows, file.name, "line", data, layout)
        super().__init__(file.name, self.header.headings, None, named=self.header.named)
        self.notes += self.header.notes
        with self._open() as stream:
            self._skip(stream, self.header.first_line - 1)
            self._marks = [_Mark(0, self.header.first_line, stream.tell())]
        self._survey(data)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.file.open() as binary:
            try:
                stream = io.TextIOWrapper(binary, self.encoding)
            except LookupError as error:
                raise InputError(
                    f"data.encoding: {self.encoding!r} is unknown; use a name such as utf-8, "
                    "cp1251 or shift_jis"
                ) from error
            try:
                yield stream
            except UnicodeError as error:
                raise InputError(
                    f"{self.file.name} is not all {self.encoding} text ({error}); "
                    "set data.encoding, for example to cp1252"
                ) from error

    def _line(self, stream: IO[str], number: int) -> str:
        line = stream.readline(MAX_LINE + 2)
        if len(line) > MAX_LINE + 1:
            raise self._too_long(number)
        return line

    def _too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.file.name}, line {line} is longer than the limit of {MAX_LINE:,} characters; "
            "check that the file is a table, and that every quote is closed"
        )

    def _skip(self, stream: IO[str], lines: int) -> None:
        for number in range(1, lines + 1):
            if not self._line(stream, number):
                break

    def _head(self, skip: int) -> tuple[int, str]:
        """The first lines that are not skipped, and the number of the first."""
        lines: list[str] = []
        size = 0
        with self._open() as stream:
            self._skip(stream, skip)
            while size < _HEAD_CHARACTERS or (len(lines) < 8 and size < 2 * MAX_LINE):
                lines.append(self._line(stream, skip + len(lines) + 1))
                size += len(lines[-1])
                if not lines[-1] or len(lines) == 5000:
                    break
        return skip + 1, "".join(lines).removeprefix("\ufeff")

    def _survey(self, data: Data) -> None:
        """Settles the number format, and estimates the rows, from the first piece."""
        with self._open() as stream:
            text, _ = next(self._pieces(stream, self._marks[0]))
            share = bytes_consumed(stream.buffer) / self.file.size
        columns = self._parse(text, self.header.first_line)
        self.number_format = NumberFormat.found(pa.concat_arrays(columns), data.decimal)
        self.estimated_rows = round(len(columns[0]) / share)
        if self.number_format.decimal == "," and not data.decimal:
            self.note(f"{self.name} has decimal commas (data.decimal)")

    def _pieces(self, stream: Any, mark: _Mark) -> Iterator[tuple[str, str | None]]:
        """Whole rows as strict CSV, each time with the text read beyond them; None at the end."""
        stream.seek(mark.position)
        line, carried = mark.line, mark.carried
        size = _HEAD_CHARACTERS if mark is self._marks[0] else _PIECE_CHARACTERS
        while True:
            more = stream.read(size)
            self.file.check_unpacking(stream.buffer)
            ended = len(more) < size
            text = carried + more + ("\n" if ended else "")
            lines_end = text.rfind("\n") + 1
            tidy = self.dialect.tidy(text[:lines_end].removeprefix("\ufeff"))
            end = self.dialect.whole_rows(tidy)
            piece, carried = tidy[:end], tidy[end:] + text[lines_end:]
            line += piece.count("\n")
            if ended and carried:
                raise InputError(
                    f"{self.name}, line {line}: a quote opens in {carried[:40]!r} and is never "
                    "closed; close or remove it"
                )
            if len(carried) > MAX_LINE:
                raise self._too_long(line)
            if piece:
                yield piece, None if ended else carried
            if ended:
                return
            size = _PIECE_CHARACTERS

    def _parse(self, text: str, line: int) -> list[pa.Array]:
        """The kept columns of the rows that are not blank, as strings."""
        names = [str(index) for index in range(self.header.width)]
        content = text.encode(errors="replace")
        filler = self.dialect.separator + '"'

        def on_wrong_width(row: Any) -> str:
            return (
                "error" if row.text.translate(dict.fromkeys(map(ord, filler))).strip() else "skip"
            )

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    newlines_in_values='"' in text,
                    invalid_row_handler=on_wrong_width,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._wrong_width(text, line) or self.file.damaged(error) from error
        columns = [column.combine_chunks() for column in without_blank_rows(table).columns]
        for index, cells in enumerate(columns):
            if index not in self.header.kept and (filled := is_filled(cells)).any():
                row = int(filled.argmax())
                raise InputError(
                    f"{self._place(text, line)(row)}: {cells[row].as_py()[:60]!r} stands in column "
                    f"{index + 1}, outside the table; remove it, or give that column a name"
                )
        return [columns[index] for index in self.header.kept]

    def _wrong_width(self, text: str, line: int) -> InputError | None:
        width = self.header.width
        for row in self.dialect.rows(text, line):
            if (count := len(row.cells)) != width:
                begins = self.dialect.separator.join(row.cells)[:60]
                other = "the header has" if self.header.named else "the other lines have"
                return InputError(
                    f"{self.name}, line {row.line} has {count} cell{'s' * (count != 1)}, but "
                    f"{other} {width}: {begins!r}; correct the line, put quotes around cells "
                    "that hold the separator, or set data.separator or data.skip"
                )
        return None

    def _place(self, text: str, line: int) -> Callable[[int], str]:
        def place(row: int) -> str:
            found = next(islice(self.dialect.rows(text, line), row, None), None)
            return f"{self.name}, line {found.line if found else line}"

        return place

    def _parsed(self, start: int) -> Iterator[Block]:
        mark = self._marks[bisect_right(self._marks, start, key=lambda mark: mark.row) - 1]
        row, line = mark.row, mark.line
        with self._open() as stream:
            for text, carried in self._pieces(stream, mark):
                columns = self._parse(text, line)
                block = Block(
                    row, len(columns[0]), dict(enumerate(columns)), self._place(text, line)
                )
                row, line = row + block.n_rows, line + text.count("\n")
                if block.n_rows:
                    if carried is not None and line > self._marks[-1].line:
                        self._marks.append(_Mark(row, line, stream.tell(), carried))
                    yield block

    def blocks(self, columns: Sequence[int], start: int = 0) -> Iterator[Block]:
        with closing(self._parsed(start)) as parsed:
            held = next(parsed, None)  # Only the next block shows whether this one is the last.
            for block in parsed:
                yield held
                held = block
        if held is None:
            return
        cells = [held.column(index) for index in range(len(self.names))]
        if ends_in_totals(cells, self.number_format):
            self.note(f"{held.place(held.n_rows - 1)} holds totals and was passed over")
            rest = {index: column[:-1] for index, column in enumerate(cells)}
            held = Block(held.start, held.n_rows - 1, rest, held.place)
        if held.n_rows:
            yield held
