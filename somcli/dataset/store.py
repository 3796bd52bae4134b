"""Stores keep rows for later passes, in memory while they fit and on scratch disk after that."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from somcli.core.lanes import aligned_zeros
from somcli.errors import InputError, RunError
from somcli.number_text import size_text


class Storage:
    """Storage is an allowance of memory, and a folder for what exceeds it.

    The scratch file has no name and is readable by its owner only, so the system removes it
    however the process ends.
    """

    def __init__(self, allowance: int, folder: Path | None = None) -> None:
        self.allowance, self.folder = allowance, folder or Path(tempfile.gettempdir())
        self._file: Any = None
        self._size, self._lock = 0, threading.Lock()
        if not self.folder.is_dir():
            raise InputError(f"compute.scratch: {folder} is not a folder; create it first")

    @property
    def used_disk(self) -> bool:
        return self._file is not None

    def close(self) -> None:
        if self._file:
            self._file.close()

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

    def new_rows(self, shape: tuple[int, int], dtype: np.dtype) -> "np.ndarray | RowFile":
        """Return room for a table of rows, in memory if it fits."""
        self.check_room(n_bytes := shape[0] * shape[1] * dtype.itemsize)
        if self.reserve(n_bytes):
            return aligned_zeros(shape, dtype)
        return RowFile(self, self.allot(n_bytes), shape, dtype)

    def allot(self, n_bytes: int) -> int:
        """Return the start of a new stretch of the scratch file."""
        with self._lock:
            self._size += n_bytes
            return self._size - n_bytes

    def write(self, at: int, array: np.ndarray) -> None:
        rest = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        try:
            with self._lock:
                self._file = self._file or tempfile.TemporaryFile(  # noqa: SIM115
                    dir=self.folder, prefix="som-", buffering=0
                )
                self._file.seek(at)
                while rest:  # An unbuffered file may take only a part.
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise RunError(
                f"cannot write scratch files in {self.folder} ({error.strerror}); set "
                "compute.scratch to another folder"
            ) from None

    def read(self, at: int, into: np.ndarray) -> np.ndarray:
        # The file is not mapped, as mapped pages would count against the process's memory.
        with self._lock:
            self._file.seek(at)
            self._file.readinto(into)
        return into


@dataclass(frozen=True)
class RowFile:
    """Rows on the scratch disk are sliced and taken as those of an array are, by any thread."""

    storage: Storage
    start: int
    shape: tuple[int, int]
    dtype: np.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, place: slice, rows: np.ndarray) -> None:
        self.storage.write(self._offset(place.start), rows.astype(self.dtype, copy=False))

    def __getitem__(self, place: slice) -> np.ndarray:
        return self.take(np.arange(*place.indices(len(self))), axis=0)

    def take(self, numbers: np.ndarray, axis: int) -> np.ndarray:
        """Return these rows, with one read for each run of consecutive ones."""
        rows = np.empty((len(numbers), self.shape[1]), self.dtype)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1).tolist()
        for first, stop in pairwise([*firsts, len(numbers)]):
            self.storage.read(self._offset(int(numbers[first])), rows[first:stop])
        return rows

    def _offset(self, row: int) -> int:
        return self.start + row * self.shape[1] * self.dtype.itemsize


class BlockStore(Sequence[np.ndarray]):
    """This is a list of arrays, one for each block, which may be on disk."""

    def __init__(self, storage: Storage, *, on_disk: bool = False) -> None:
        self._storage, self._on_disk = storage, on_disk
        self._items: list[np.ndarray | Callable[[], np.ndarray]] = []

    def __len__(self) -> int:
        return len(self._items)

    def append(self, array: np.ndarray) -> None:
        if not self._on_disk and self._storage.reserve(array.nbytes):
            self._items.append(array)
            return
        storage, shape, dtype = self._storage, array.shape, array.dtype
        storage.write(at := storage.allot(array.nbytes), array)
        self._items.append(lambda: storage.read(at, np.empty(shape, dtype)))

    def __getitem__(self, number: int) -> np.ndarray:  # type: ignore[override]
        item = self._items[number]
        return item if isinstance(item, np.ndarray) else item()
