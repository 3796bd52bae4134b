"""Find the files that a config names, and open them as bytes."""

import bz2
import copy
import glob
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from somcli.errors import InputError, suggestion
from somcli.formats import limits

_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    ".xz": (rb"\xfd7zXZ\x00", lzma.open),
}
# RuntimeError is how zipfile reports a password or an unknown compression.
_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_JOB_MARKER = re.compile(r"_(SUCCESS$|metadata$|common_metadata$|started_|committed_)")


class Unpacked(io.BufferedReader):
    """This stream unpacks a compressed file, so it is slow to read out of order."""

    def __init__(self, content: Any, on_disk: IO[bytes]) -> None:
        super().__init__(content)
        self.on_disk = on_disk


def bytes_consumed(stream: IO[bytes]) -> int:
    """Return how many bytes on disk a stream from `DataFile.open` has read."""
    return (stream.on_disk if isinstance(stream, Unpacked) else stream).tell()


class DataFile:
    """A data file is opened anew for each pass, and must not change between passes."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        """Messages use the name as the user gave it."""
        self.path = path
        """The path is absolute, as a worker may have another working directory."""
        self.member: str | None = None
        """If the file is a zip archive, this is the member that is read."""
        self._archive: DataFile | None = None
        self._found = path.stat()
        self.size = self._found.st_size

    @property
    def suffix(self) -> str:
        """Return the content's suffix in lower case, such as .csv for table.CSV.gz."""
        name = PurePath((self.member or self.name).lower())
        return (name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix

    def members(self) -> list[str]:
        with self.open() as stream, zipfile.ZipFile(stream) as archive:
            return archive.namelist()

    def within(self, member: str) -> "DataFile":
        inner = copy.copy(self)
        inner.member, inner._archive = member, self  # A temporary archive must outlive it.
        return inner

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield a stream of the file's unpacked bytes."""
        with self.explaining(), self.path.open("rb") as stream, ExitStack() as stack:
            content: Any = stream
            if self.member is not None:
                content = stack.enter_context(zipfile.ZipFile(stream)).open(self.member)
            start = content.peek(16)
            for signature, unpack in _COMPRESSIONS.values():
                if re.match(signature, start):
                    content = unpack(content)
            yield stream if content is stream else stack.enter_context(Unpacked(content, stream))

    @contextmanager
    def explaining(self, *damage: type[Exception]) -> Iterator[None]:
        """Turn a failure to read, or a change to the file meanwhile, into an `InputError`.

        `damage` are the errors by which a library reports a broken file.
        """
        try:
            self._check_unchanged()
            try:
                yield
            except Exception:  # A change explains whatever else went wrong.
                self._check_unchanged()
                raise
            self._check_unchanged()
        except (InputError, MemoryError):
            raise
        except FileNotFoundError as error:
            raise InputError(
                f"{self.name}: there is no file at {self.path}; it must stay there while it is "
                "read, and every worker must see it at that path"
            ) from error
        except OSError as error:
            if error.errno is None or error.errno < 0:  # A library's own, and not the system's.
                raise self.damaged(error.strerror or error) from error
            raise InputError(f"{self.name} cannot be read: {error.strerror}") from error
        except _UNPACKING_ERRORS + damage as error:
            raise self.damaged(error) from error

    def _check_unchanged(self) -> None:
        now, found = self.path.stat(), self._found
        # A worker on another machine may hold a copy, with a time of its own.
        rewritten = os.path.samestat(now, found) and now.st_mtime_ns != found.st_mtime_ns
        if rewritten or now.st_size != found.st_size:
            raise InputError(
                f"{self.name} changed while it was read (it had {found.st_size:,} bytes, and has "
                f"{now.st_size:,}); wait until it is completely written, and run again"
            )

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.name} is damaged or truncated ({cause}); copy or export it again")

    def check_unpacking(self, stream: IO[bytes], rows: int = 0, columns: int = 0) -> None:
        """Refuse a compressed file that, going by the `rows` so far, grows out of proportion."""
        if (unpacked := stream.tell()) > limits.FREELY_UNPACKED:
            whole = self.size / bytes_consumed(stream)
            unpacked, rows = int(unpacked * whole), int(rows * whole)
            limits.check_packing(self.name, self.size, unpacked, rows, columns)

    def is_packed(self) -> bool:
        with self.open() as stream:
            return isinstance(stream, Unpacked)

    def unpacked(self) -> "DataFile":
        """Return the file or, if it is compressed, a plain copy in which a reader can seek."""
        return private_copy(self.name, self._pieces()) if self.is_packed() else self

    def _pieces(self) -> Iterator[bytes]:
        with self.open() as stream:
            while piece := stream.read(1 << 20):
                self.check_unpacking(stream)
                yield piece


def private_copy(name: str, pieces: Iterable[bytes]) -> DataFile:
    """Write a temporary file, which is removed when it is no longer in use."""
    descriptor, path = tempfile.mkstemp(prefix="som-input-")
    with ExitStack() as cleanup:
        cleanup.callback(os.unlink, path)
        with open(descriptor, "wb") as stream:
            stream.writelines(pieces)
        file = DataFile(name, Path(path))
        weakref.finalize(file, cleanup.pop_all().close)
    return file


def find_files(patterns: Iterable[Path]) -> list[DataFile]:
    files = [file for pattern in patterns for file in _matches(pattern)]
    first: dict[Path, DataFile] = {}
    for file in files:
        if first.setdefault(file.path, file) is not file:
            raise InputError(f"{file.name} is named twice, so its rows would count twice; drop one")
    return files


def _in_natural_order(paths: Iterable[Path]) -> list[DataFile]:
    """Sort files so that part2 comes before part10."""

    def key(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split("([0-9]+)", path.as_posix())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(path)

    return [DataFile(str(path), path.absolute()) for path in sorted(paths, key=key)]


def _matches(pattern: Path) -> list[DataFile]:
    name = str(pattern)
    if name == "-":
        return [_spooled("stdin", sys.stdin.buffer)]
    if os.path.isdir(pattern):
        return _parquet_files(pattern)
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
    found = [folder / match for match in glob.glob(rest, root_dir=folder, recursive=True)]
    if paths := [path for path in found if path.is_file() and not _JOB_MARKER.match(path.name)]:
        return _in_natural_order(paths)
    if address := re.match(r"([A-Za-z][\w+.-]+):[/\\]+(.*)", rest):
        raise InputError(
            f"{address[1]}://{address[2]} is an address, and only local files are read; "
            "download it, and give the file's path"
        )
    problem = "no file matches" if glob.escape(rest) != rest else "no such file"
    beside = glob.glob("*", root_dir=folder) if folder == pattern.parent else []
    raise InputError(f"{name}: {problem}{suggestion(rest, beside) or '; check the path'}")


def _parquet_files(folder: Path) -> list[DataFile]:
    """Return the files of a table that Spark, Dask or Arrow wrote as a folder.

    Names that start with _ or . are those programs' own records, and hold no rows.
    """
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta Lake table, whose files may hold deleted rows; "
            "export it as Parquet"
        )
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] not in "_." or "=" in name]
        for path in (Path(parent, name) for name in names if name[0] not in "_."):
            if path.suffix.lower() not in (".parquet", ".parq", ".pq", "") or not path.is_file():
                raise InputError(
                    f"{folder} is a folder, and {path.name} in it is not a Parquet file; "
                    f"name its files, as in {path.with_name('*' + path.suffix)}"
                )
            paths.append(path)
    if not paths:
        raise InputError(f"{folder} is a folder with no data files; check the path")
    return _in_natural_order(paths)


def _spooled(name: str, pipe: IO[bytes]) -> DataFile:
    return private_copy(name, iter(lambda: pipe.read(1 << 20), b""))
