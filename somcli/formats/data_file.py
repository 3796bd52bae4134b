"""Finding the files that a config names, and opening them as bytes."""

import glob
import gzip
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from somcli.errors import InputError, suggestion
from somcli.formats.limits import check_packing


@dataclass(frozen=True)
class DataFile:
    name: str
    """As the user gave it, for messages."""
    path: Path
    """Absolute, for workers with another working directory."""

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @contextmanager
    def open(self, member: str | None = None) -> Iterator[Any]:
        """The file's bytes, unpacked if gzipped; or those of one member of a zip archive."""
        with self.explaining(), self.path.open("rb") as stream:
            if member is not None:
                with zipfile.ZipFile(stream) as archive, archive.open(member) as inner:
                    yield inner
            elif stream.peek(2)[:2] == b"\x1f\x8b":
                with gzip.GzipFile(fileobj=stream) as unpacked:
                    yield unpacked
            else:
                yield stream

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure to read into a message about this file."""
        try:
            yield
        # RuntimeError is how zipfile reports a password or an unknown compression.
        except (EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
            raise self.damaged(error) from error
        except FileNotFoundError as error:
            raise InputError(
                f"{self.name}: there is no file at {self.path}; it must stay there while it is "
                "read, and every worker must see it at that path"
            ) from error
        except OSError as error:
            if error.errno is None:
                raise self.damaged(error) from error
            raise InputError(f"{self.name} cannot be read: {error.strerror}") from error

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.name} is damaged or truncated ({cause}); copy or export it again")

    def check_unpacking(self, stream: IO[bytes]) -> None:
        """Refuses a gzip stream that has so far grown out of all proportion."""
        if isinstance(stream, gzip.GzipFile):
            check_packing(self.name, bytes_consumed(stream), stream.tell())


def bytes_consumed(stream: IO[bytes] | gzip.GzipFile) -> int:
    """How far into the file on disk a stream from `DataFile.open` has come."""
    on_disk: Any = stream.fileobj if isinstance(stream, gzip.GzipFile) else stream
    return on_disk.tell()


def find_files(patterns: Iterable[Path]) -> list[DataFile]:
    files = [file for pattern in patterns for file in _matches(pattern)]
    seen = set()
    for file in files:
        if file.path in seen:
            raise InputError(f"{file.name} is named twice, so its rows would count twice; drop one")
        seen.add(file.path)
    return files


def _matches(pattern: Path) -> list[DataFile]:
    name = str(pattern)
    if name == "-":
        return [_spooled("stdin", sys.stdin.buffer)]
    if os.path.isdir(pattern):
        raise InputError(f"{name} is a folder; name its files, as in {pattern / '*.csv'}")
    if os.path.isfile(pattern):
        return [DataFile(name, pattern.absolute())]
    if os.path.exists(pattern):
        if not pattern.is_fifo():
            raise InputError(f"{name} is not a file; name a data file, or - for stdin")
        with pattern.open("rb") as pipe:
            return [_spooled(name, pipe)]
    # A folder that exists is taken literally, though its name may hold brackets.
    folder = next((parent for parent in pattern.parents if os.path.isdir(parent)), Path())
    rest = str(pattern.relative_to(folder))
    found = [folder / match for match in sorted(glob.glob(rest, root_dir=folder, recursive=True))]
    if files := [DataFile(str(path), path.absolute()) for path in found if path.is_file()]:
        return files
    problem = "no file matches" if glob.escape(rest) != rest else "no such file"
    hint = (
        suggestion(rest, glob.glob("*", root_dir=folder) if folder == pattern.parent else [])
        or "; check the path"
    )
    raise InputError(f"{name}: {problem}{hint}")


def _spooled(name: str, pipe: IO[bytes]) -> DataFile:
    """A private copy of what can be read only once, removed when it is no longer in use."""
    descriptor, path = tempfile.mkstemp(prefix="som-input-")
    file = DataFile(name, Path(path))
    weakref.finalize(file, file.path.unlink, missing_ok=True)
    with open(descriptor, "wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return file
