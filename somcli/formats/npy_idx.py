"""Read arrays that lie in a file as raw bytes: .npy, IDX and the members of an .npz."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from somcli.errors import InputError
from somcli.formats.data_file import DataFile, Unpacked
from somcli.formats.limits import check_loadable, check_packing

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def table_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the rows and columns, taking the samples to lie along the longer outer axis."""
    rows = max((1, *shape[:1], *shape[-1:]))
    return rows, math.prod(shape) // rows


@dataclass(frozen=True)
class StoredArray:
    """A stored array stays in its file, and is read a slice at a time."""

    file: DataFile
    member: str | None
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def _claim(self) -> str:
        return f"header claims {' × '.join(map(str, self.shape))} values"

    def _truncated(self, held: int) -> InputError:
        return self.file.damaged(f"its {self._claim}, {self.nbytes:,} bytes, but it holds {held:,}")

    def check(self) -> None:
        """Refuse what cannot be read, before anything is allocated for it."""
        if self.dtype.hasobject:
            raise InputError(
                f"{self.file.name} holds pickled Python objects, which are never loaded because "
                "they can run code; save the array with a numeric or string dtype"
            )
        if min(self.shape, default=0) < 0:
            raise self.file.damaged(f"its shape is {self.shape}")
        with self.file.open(self.member) as stream:
            packed = isinstance(stream, Unpacked)
        if packed:
            place = f"{self.file.name}, whose {self._claim}"
            check_packing(place, self.file.size, self.nbytes, *table_size(self.shape))
        elif self.nbytes > self.file.size - self.offset:
            raise self._truncated(self.file.size - self.offset)

    def _read(self, stream: IO[bytes], first: int, count: int) -> np.ndarray:
        size = self.dtype.itemsize
        stream.seek(self.offset + first * size)
        content = stream.read(count * size)
        if len(content) < count * size:
            raise self._truncated(stream.tell() - self.offset)
        return np.frombuffer(content, self.dtype)

    def slabs(self, axis: int, start: int, step: int) -> Iterator[np.ndarray]:
        """Yield slices along the first (0) or last (-1) axis, with that axis moved first."""
        length = self.shape[axis]
        others = self.shape[1:] if axis == 0 else self.shape[:-1]
        width = math.prod(others)
        order: Any = "F" if self.fortran else "C"
        contiguous = width == 1 or (axis == 0) != self.fortran
        with self.file.open(self.member) as stream:
            if not contiguous and isinstance(stream, Unpacked):
                # A compressed stream cannot jump between the columns.
                check_loadable(self.file.name, self.nbytes)
                whole = self._read(stream, 0, length * width).reshape(self.shape, order=order)
                yield from slabs(whole, axis, start, step)
                return
            for first in range(start, length, step):
                count = min(step, length - first)
                if contiguous:
                    flat = self._read(stream, first * width, count * width)
                else:
                    runs = [self._read(stream, i * length + first, count) for i in range(width)]
                    flat = np.concatenate(runs)
                shape = (count, *others) if axis == 0 else (*others, count)
                yield np.moveaxis(flat.reshape(shape, order=order), axis, 0)
            stream.read(1)  # Reaching the end checks a compressed file's checksum.


def slabs(
    array: np.ndarray | StoredArray, axis: int, start: int, step: int
) -> Iterator[np.ndarray]:
    if isinstance(array, StoredArray):
        return array.slabs(axis, start, step)
    samples = np.moveaxis(array, axis, 0)
    return (samples[first : first + step] for first in range(start, len(samples), step))


def npy_array(file: DataFile, member: str | None = None) -> StoredArray:
    with file.open(member) as stream:
        # NumPy would read a header of any claimed length before refusing it.
        head = io.BytesIO(stream.read(1 << 14))
    try:
        if np.lib.format.read_magic(head) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(head)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(head)
    except Exception as error:  # NumPy lets the errors of Python's own parser through.
        raise file.damaged(f"not a NumPy array: {str(error)[:100]}") from error
    return StoredArray(file, member, head.tell(), shape, dtype, fortran)


def idx_array(file: DataFile) -> StoredArray:
    with file.open() as stream:
        _, _, code, n_axes = stream.read(4).ljust(4, b"\1")
        sizes = stream.read(4 * n_axes)
    if len(sizes) < 4 * n_axes:
        raise file.damaged("its header is incomplete")
    shape = struct.unpack(f">{n_axes}I", sizes)
    return StoredArray(file, None, 4 + len(sizes), shape, np.dtype(IDX_TYPES[code]))
