"""Stores keep rows for later passes, in memory while they fit and on scratch disk after that."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from somcli.core.lanes import aligned_zeros
from somcli.errors import InputError, RunError
from somcli.number_text import size_text


class Storage:
    """Storage is an allowance of memory, and a folder for what exceeds it.

    Scratch files have no name and are readable by their owner only, so the system removes them
    however the process ends.
    """

    def __init__(self, allowance: int, folder: Path | None = None) -> None:
        self.allowance, self.folder = allowance, folder or Path(tempfile.gettempdir())
        self.used_disk = False
        self._files, self._lock = ExitStack(), threading.Lock()
        self._spill_file: BinaryIO | None = None
        if not self.folder.is_dir():
            raise InputError(f"compute.scratch: {folder} is not a folder; create it first")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def reserve(self, n_bytes: int) -> bool:
        if fits := n_bytes <= self.allowance:
            self.allowance -= n_bytes
        return fits

    def check_room(self, n_bytes: int) -> None:
        """Refuse beforehand if `n_bytes` more fit neither in memory nor on the scratch disk."""
        if n_bytes > self.allowance and n_bytes > (free := shutil.disk_usage(self.folder).free):
            raise RunError(
                f"the rows need about {size_text(n_bytes)} of scratch space, but {self.folder} has "
                f"{size_text(free)} free; set compute.scratch to a larger disk, or raise "
                "compute.memory"
            )

    def new_file(self) -> BinaryIO:
        self.used_disk = True
        with self._explaining():
            file = tempfile.TemporaryFile(dir=self.folder, prefix="som-", buffering=0)  # noqa: SIM115
        return self._files.enter_context(file)

    def write(self, file: BinaryIO, at: int, array: np.ndarray) -> None:
        rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        with self._explaining():
            file.seek(at)
            while rest:  # An unbuffered file may take only a part.
                rest = rest[file.write(rest) :]

    def spill(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        """Write an array to disk, and return a function that reads it back on any thread."""
        with self._lock:
            self._spill_file = self._spill_file or self.new_file()
            self.write(self._spill_file, start := self._spill_file.seek(0, 2), array)
        return partial(self._read_back, self._spill_file, start, array.shape, array.dtype)

    def _read_back(self, file: Any, start: int, shape: tuple, dtype: np.dtype) -> np.ndarray:
        array = np.empty(shape, dtype)
        with self._lock:
            file.seek(start)
            file.readinto(array.reshape(-1).view(np.uint8))
        return array

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write scratch files in {self.folder} ({error.strerror}); set "
                "compute.scratch to another folder"
            ) from None


class RowStore:
    """A table of known length is written here in order, and then read at random by any thread."""

    def __init__(self, storage: Storage, shape: tuple[int, int], dtype: np.dtype) -> None:
        self._shape, self._dtype, self._written = shape, dtype, 0
        self._storage = storage
        self._row_bytes = shape[1] * dtype.itemsize
        storage.check_room(shape[0] * self._row_bytes)
        fits = storage.reserve(shape[0] * self._row_bytes)
        self._place = aligned_zeros(shape, dtype) if fits else storage.new_file()
        self._lock = threading.Lock()

    @classmethod
    def holding(cls, rows: np.ndarray) -> Self:
        """Return a store of `rows` themselves, not of a copy."""
        store = cls(Storage(0), (0, rows.shape[1]), rows.dtype)
        store._place, store._written = np.require(rows, requirements=["C", "W"]), len(rows)
        return store

    def __len__(self) -> int:
        return self._written

    @property
    def n_bytes(self) -> int:
        return self._written * self._row_bytes

    def append(self, rows: np.ndarray) -> None:
        self.overwrite(self._written, rows)
        self._written += len(rows)

    def overwrite(self, start: int, rows: np.ndarray) -> None:
        if isinstance(self._place, np.ndarray):
            self._place[start : start + len(rows)] = rows
        else:
            self._storage.write(
                self._place, start * self._row_bytes, rows.astype(self._dtype, copy=False)
            )

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = min(stop, self._written)
        if isinstance(self._place, np.ndarray):
            return self._place[start:stop]
        return self._read_file([start], [stop - start])

    def take_runs(self, runs: np.ndarray, length: int) -> np.ndarray:
        starts = runs * length
        if isinstance(self._place, np.ndarray):
            rows = (starts[:, None] + np.arange(length)).ravel()
            return self._place.take(rows[rows < self._written], axis=0)
        return self._read_file(starts.tolist(), np.minimum(length, len(self) - starts).tolist())

    def _read_file(self, starts: list[int], counts: list[int]) -> np.ndarray:
        # Read, not mapped: mapped pages would count against the process's memory.
        rows, filled = np.empty((sum(counts), self._shape[1]), self._dtype), 0
        with self._lock:
            for start, count in zip(starts, counts, strict=True):
                self._place.seek(start * self._row_bytes)  # type: ignore[union-attr]
                self._place.readinto(rows[filled : filled + count])  # type: ignore[union-attr]
                filled += count
        return rows


class BlockStore:
    """This is a list of arrays, one for each block, which may be on disk."""

    def __init__(self, storage: Storage, *, on_disk: bool = False) -> None:
        self._storage, self._on_disk = storage, on_disk
        self._items: list[np.ndarray | Callable[[], np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._items)

    def append(self, array: np.ndarray) -> None:
        fits = not self._on_disk and self._storage.reserve(array.nbytes)
        self._items.append(array if fits else self._storage.spill(array))

    def __getitem__(self, number: int) -> np.ndarray:
        item = self._items[number]
        return item if isinstance(item, np.ndarray) else item()

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))
