"""A text file as decoded lines, and as pieces that hold whole rows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from somcli.errors import InputError
from somcli.formats.data_file import DataFile, bytes_consumed
from somcli.formats.limits import FREELY_UNPACKED, MAX_LINE
from somcli.formats.text.dialect import Dialect

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
"""In order of preference, since nearly any bytes are valid Windows-1252."""
_HEAD_CHARACTERS = 1 << 17
_FIRST_PIECE_CHARACTERS = 1 << 17
"""Pieces double from this size, since opening a file parses two to learn about the columns."""
_PIECE_CHARACTERS = 1 << 20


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

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    # Zero bytes are valid in the other encodings too, but text has few.
    if not possible or ("utf_16" not in possible and 10 * sample.count(0) > len(sample) > 20):
        raise InputError(
            f"{file.name} is not text in UTF-8, UTF-16 or Windows-1252, nor in another known "
            "format; if it is text, set data.encoding"
        )
    return min(possible, key=_ENCODINGS.index)


@dataclass(frozen=True)
class Mark:
    """A place between two rows at which reading can begin."""

    line: int
    position: int
    carried: str = ""
    """The beginning of the next row, which lies before `position`."""


@dataclass(frozen=True)
class Piece:
    content: bytes
    """Whole rows, as strict CSV in UTF-8."""
    line: int
    following: Mark
    share_read: float
    """Of the file on disk, up to here."""


class TextFile:
    def __init__(self, file: DataFile, encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding or _find_encoding(file)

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

    def head(self, skip: int) -> str:
        """The first lines after those to skip."""
        lines: list[str] = []
        size = 0
        with self._open() as stream:
            self._skip(stream, skip)
            while size < _HEAD_CHARACTERS or (len(lines) < 8 and size < 2 * MAX_LINE):
                lines.append(self._line(stream, skip + len(lines) + 1))
                size += len(lines[-1])
                if not lines[-1] or len(lines) == 500:
                    break
        return "".join(lines).removeprefix("\ufeff")

    def mark(self, line: int) -> Mark:
        with self._open() as stream:
            self._skip(stream, line - 1)
            return Mark(line, stream.tell())

    def pieces(self, dialect: Dialect, mark: Mark, *, small_first: bool) -> Iterator[Piece]:
        line, carried = mark.line, mark.carried
        size = _FIRST_PIECE_CHARACTERS if small_first else _PIECE_CHARACTERS
        with self._open() as stream:
            stream.seek(mark.position)
            ended = False
            while not ended:
                text = stream.read(size)
                self.file.check_unpacking(stream.buffer)
                ended = len(text) < size
                # Ending on a line saves copying, and makes `tell` quick.
                text = "".join([carried, text, "\n" if ended else stream.readline(1 << 16)])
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
                # Each column costs a little in each piece, so long lines get larger pieces.
                wide = min(4, 1 + len(content) // max(1, next_line - line) // 1000)
                line, size = next_line, min(2 * size, _PIECE_CHARACTERS) * wide
