"""Decode a text file as lines, or as pieces that hold whole rows."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, Any

import numpy as np

from somcli.decoding import encoding_of
from somcli.errors import InputError
from somcli.formats.data_file import DataFile, Unpacked, bytes_consumed
from somcli.formats.limits import FREELY_UNPACKED, MAX_LINE
from somcli.formats.structure.header import TAIL_ROWS, Row
from somcli.formats.text.dialect import Dialect

_SAMPLE_BYTES = 1 << 16
_HEAD_CHARACTERS = 1 << 17
_FIRST_PIECE_CHARACTERS = 1 << 17
"""Pieces double from this size, since opening a file parses two to learn about the columns."""
_PIECE_CHARACTERS = 1 << 20
_TAIL_BYTES = 1 << 16
"""Totals and footnotes are sought in this much, or in `TAIL_ROWS` lines if that is less."""
_USUAL_ENCODINGS = ("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "big5")
_SAMPLED_IF_PACKED = 2_000_000  # Looking further would unpack the file twice.


def _sample(file: DataFile) -> bytes:
    """Return the start of the file and, if that is plain ASCII, the first stretch that is not."""
    with file.open() as stream:
        start = later = stream.read(_SAMPLE_BYTES)
        most = _SAMPLED_IF_PACKED if isinstance(stream, Unpacked) else FREELY_UNPACKED
        while later and later.isascii() and stream.tell() <= most:
            later = stream.read(_SAMPLE_BYTES)
        return (start if later is start else start + later) + stream.readline(_SAMPLE_BYTES)


@dataclass(frozen=True)
class Mark:
    """A mark is a place between two rows at which reading can begin."""

    line: int
    position: int
    carried: str = ""
    """This much of the next row lies before `position`."""


@dataclass(frozen=True)
class Piece:
    content: bytes
    """It holds whole rows, as strict CSV in UTF-8."""
    line: int
    following: Mark
    share_read: float
    """This share of the file on disk has been read by the end of the piece."""
    is_last: bool = False

    @property
    def n_lines(self) -> int:
        return self.following.line - self.line

    def down_to(self, last_line: int) -> "Piece":
        if (surplus := self.following.line - 1 - last_line) <= 0:
            return self
        content = self.content.rsplit(b"\n", surplus + 1)[0] + b"\n"
        following = replace(self.following, line=max(self.line, last_line + 1))
        return replace(
            self, content=content if surplus < self.n_lines else b"", following=following
        )

    def without(self, lines: Collection[int]) -> "Piece":
        """Empty these lines, so that the others keep their numbers."""
        numbered = enumerate(self.content.split(b"\n"), self.line)
        kept = (b"" if number in lines else line for number, line in numbered)
        return replace(self, content=b"\n".join(kept))

    def filled(self, dialect: Dialect) -> bytes:
        """Return the content up to its last filled cell."""
        return self.content.rstrip(f' \t\n"{dialect.separator}'.encode())

    def last_rows(self, dialect: Dialect) -> list[Row]:
        """Return the last rows that are not blank."""
        end = self.content.find(b"\n", len(self.filled(dialect))) + 1
        text, start = self.content[:end].decode(), None
        for n_lines in range(TAIL_ROWS + 1):
            start = max(0, text.rfind("\n", 0, start))
            if n_lines > 3 and len(text) - start > _TAIL_BYTES:
                break
        start = dialect.whole_rows(text[: start + 1]) if start else 0
        rows = dialect.rows(text[start:], self.line + text.count("\n", 0, start))
        return [row for row in rows if any(row.cells)]


def _joined(pieces: list[Piece], *, is_last: bool) -> Piece:
    content = b"".join(piece.content for piece in pieces)
    return replace(pieces[-1], content=content, line=pieces[0].line, is_last=is_last)


class TextFile:
    def __init__(self, file: DataFile, encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding or encoding_of(_sample(file))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.file.open() as binary:
            try:
                stream = io.TextIOWrapper(binary, self.encoding)
            except (LookupError, ValueError) as error:
                raise InputError(
                    f"data.encoding: {self.encoding!r} is unknown; use a name such as utf-8, "
                    "cp1251 or shift_jis"
                ) from error
            try:
                yield stream
            except UnicodeError as error:
                others = [name for name in _USUAL_ENCODINGS if name != self.encoding]
                raise InputError(
                    f"{self.file.name} is not all {self.encoding} text ({error}), nor in another "
                    f"known format; if it is text, set data.encoding, as to {', '.join(others)}"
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

    def lines(self) -> Iterator[tuple[int, str, float]]:
        """Yield each line's number and text, and the share of the file that has been read."""
        number = 0
        with self._open() as stream:
            while piece := stream.read(1 << 16):
                piece += self._line(stream, number + piece.count("\n") + 1)
                self.file.check_unpacking(stream.buffer, number)
                share = bytes_consumed(stream.buffer) / self.file.size
                for line in piece.removeprefix("\ufeff").removesuffix("\n").split("\n"):
                    number += 1
                    yield number, line, share

    @cached_property
    def last_line(self) -> int:
        """Return the number of the last line that is not blank, by a pass over the file."""
        last, before = 0, 0
        with self._open() as stream:
            while text := stream.read(_PIECE_CHARACTERS):
                self.file.check_unpacking(stream.buffer, before)
                if filled := len(text.rstrip()):
                    last = before + text.count("\n", 0, filled) + 1
                before += text.count("\n")
        return last

    def head(self, skip: int, last_line: int | None) -> str:
        """Return the first lines after those to skip."""
        lines: list[str] = []
        size = 0
        with self._open() as stream:
            self._skip(stream, skip)
            while size < _HEAD_CHARACTERS or (len(lines) < 12 and size < 2 * MAX_LINE):
                lines.append(self._line(stream, skip + len(lines) + 1))
                size += len(lines[-1])
                if not lines[-1] or len(lines) == 500:
                    break
        lines = lines if last_line is None else lines[: max(0, last_line - skip)]
        return "".join(lines).removeprefix("\ufeff")

    def mark(self, line: int) -> Mark:
        with self._open() as stream:
            self._skip(stream, line - 1)
            return Mark(line, stream.tell())

    def pieces(
        self, dialect: Dialect, mark: Mark, last_line: int | None, *, small_first: bool
    ) -> Iterator[Piece]:
        """Yield pieces from `mark` on. The last holds all the rows that may be totals or notes."""
        held: list[Piece] = []
        for piece in self._pieces(dialect, mark, last_line, small_first):
            filled = len(piece.filled(dialect))
            # Rows may come after any number of blank ones, and only then are those rows too.
            enough = filled > 4 * _TAIL_BYTES or piece.content.count(b"\n", 0, filled) > TAIL_ROWS
            if held and enough:
                yield _joined(held, is_last=False)
                held = []
            held.append(piece)
        if held:
            yield _joined(held, is_last=True)

    def _pieces(
        self, dialect: Dialect, mark: Mark, last_line: int | None, small_first: bool
    ) -> Iterator[Piece]:
        line, carried, width = mark.line, mark.carried, 0
        size = _FIRST_PIECE_CHARACTERS if small_first else _PIECE_CHARACTERS
        with self._open() as stream:
            stream.seek(mark.position)
            ended = False
            while not ended:
                text = stream.read(size)
                self.file.check_unpacking(stream.buffer, line, width)
                ended = len(text) < size
                # Ending on a line saves copying, and makes `tell` quick.
                text = "".join([carried, text, "\n" if ended else stream.readline(1 << 16)])
                if last_line is not None and text.count("\n") > (wanted := last_line - line):
                    lines = text.split("\n", max(0, wanted + 1))[:-1]
                    text, ended = "".join(f"{kept}\n" for kept in lines), True
                lines_end = text.rfind("\n") + 1
                tidy = dialect.tidy(text[:lines_end].removeprefix("\ufeff"))
                end = dialect.whole_rows(tidy)
                content, carried = (
                    tidy[:end].encode(errors="replace"),
                    tidy[end:] + text[lines_end:],
                )
                next_line = line + int(np.count_nonzero(np.frombuffer(content, np.uint8) == 10))
                if ended and carried:
                    raise InputError(
                        f"{self.file.name}, line {next_line}: a quote opens in {carried[:40]!r} "
                        "and is never closed; close or remove it"
                    )
                if len(carried) > MAX_LINE:
                    raise self._too_long(next_line)
                if content:
                    share = bytes_consumed(stream.buffer) / self.file.size
                    yield Piece(content, line, Mark(next_line, stream.tell(), carried), share)
                width = content.count(dialect.separator.encode(), 0, content.find(b"\n")) + 1
                size = _next_size(size, len(content) // max(1, next_line - line))
                line = next_line


def _next_size(size: int, line_length: int) -> int:
    """Return the next piece's size, which is larger for long lines as each column has a cost."""
    usual = min(2 * size, _PIECE_CHARACTERS) * min(4, 1 + line_length // 1000)
    return max(usual, min(50 * line_length, 2 * MAX_LINE) if line_length > 10_000 else 0)
