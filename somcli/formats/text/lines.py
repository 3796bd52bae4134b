"""Decode a text file in pieces of whole lines."""

import io
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from somcli.decoding import encoding_of
from somcli.errors import InputError
from somcli.formats.data_file import DataFile, Unpacked, bytes_consumed
from somcli.formats.limits import FREELY_UNPACKED, MAX_LINE

EVERY_LINE = range(1, sys.maxsize)
_SAMPLE_BYTES = 1 << 16
_HEAD_CHARACTERS = 1 << 17
_FIRST_PIECE_CHARACTERS = 1 << 17
"""Pieces double from this size, since opening a file parses two to learn about the columns."""
_PIECE_CHARACTERS = 1 << 20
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


def _next_size(size: int, line_length: int) -> int:
    """Return the next piece's size, which is larger for long lines as each column has a cost."""
    usual = min(2 * size, _PIECE_CHARACTERS) * min(4, 1 + line_length // 1000)
    return max(usual, min(50 * line_length, 2 * MAX_LINE) if line_length > 10_000 else 0)


@dataclass(frozen=True)
class Piece:
    """A piece holds consecutive lines of a file, each with its line end."""

    text: str
    lines: range
    share_read: float = 1
    """This share of the file on disk has been read by the end of the piece."""
    is_last: bool = False

    def numbered(self) -> Iterator[tuple[int, str]]:
        return zip(self.lines, self.text.split("\n"), strict=False)

    def within(self, lines: range, emptied: Collection[int] = ()) -> "Piece":
        """Cut the piece to `lines`, and blank the `emptied` so that others keep their numbers."""
        kept = range(max(lines.start, self.lines.start), min(lines.stop, self.lines.stop))
        if kept == self.lines and not emptied:
            return self
        texts = (
            "\n" if at in emptied else f"{text}\n" for at, text in self.numbered() if at in kept
        )
        return replace(self, text="".join(texts), lines=kept)


class TextFile:
    """This reads a file in pieces, and remembers where they begin for later passes."""

    def __init__(self, file: DataFile, encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding or encoding_of(_sample(file))
        self._marks = [(1, 0)]
        """Each pair is a line's number and its position in the stream."""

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

    def too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.file.name}, line {line} is longer than the limit of {MAX_LINE:,} characters; "
            "check that the file is a table, and that every quote is closed"
        )

    def pieces(self, lines: range = EVERY_LINE, width: int = 0) -> Iterator[Piece]:
        """Yield these lines. The number of columns counts towards the limit on unpacking."""
        line, position = max(mark for mark in self._marks if mark[0] <= lines.start)
        size = _FIRST_PIECE_CHARACTERS
        with self._open() as stream:
            stream.seek(position)
            while line < lines.stop and (start := stream.read(size)):
                self.file.check_unpacking(stream.buffer, line, width)
                text = start.removeprefix("\ufeff") + stream.readline(MAX_LINE + 1)
                if not text.endswith("\n"):
                    text += "\n"
                stop = line + text.count("\n")
                if len(text) - text.rfind("\n", 0, -1) > MAX_LINE + 2:
                    raise self.too_long(stop - 1)
                if stop > self._marks[-1][0]:
                    self._marks.append((stop, stream.tell()))
                if stop > lines.start:
                    share = bytes_consumed(stream.buffer) / self.file.size
                    yield Piece(text, range(line, stop), share).within(lines)
                line, size = stop, _next_size(size, len(text) // (stop - line))

    def numbered(self, lines: range = EVERY_LINE) -> Iterator[tuple[int, str]]:
        """Yield each line's number and text."""
        for piece in self.pieces(lines):
            yield from piece.numbered()

    @cached_property
    def last_line(self) -> int:
        """Return the number of the last line that is not blank, by a pass over the file."""
        last = 0
        for piece in self.pieces():
            if filled := piece.text.rstrip():
                last = piece.lines.start + filled.count("\n")
        return last

    def head(self, lines: range) -> str:
        """Return enough of the first of these lines to find the header."""
        head, size = [], 0
        for _, text in self.numbered(lines[:500]):
            head.append(f"{text}\n")
            size += len(text)
            if size >= (2 * MAX_LINE if len(head) < 12 else _HEAD_CHARACTERS):
                break
        return "".join(head)
