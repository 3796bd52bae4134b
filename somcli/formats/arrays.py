"""Read the arrays of .npy, IDX, .npz and .mat files as tables, with a row for each sample."""

import io
import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout, Reading
from somcli.formats.limits import check_columns, check_loadable, check_packing
from somcli.formats.names import listing
from somcli.formats.source import Cells, Declared, Source, block_rows, exact_dtype

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_LABEL_NAME = re.compile(r"label|class|target|(^|_)y($|_)|^y(train|test)|^gnd$", re.IGNORECASE)
_MATLAB_BYTES = {"logical": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "single": 4}


def _table_size(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the rows and columns, taking the samples to lie along the longer outer axis."""
    rows = max((1, *shape[:1], *shape[-1:]))
    return rows, math.prod(shape) // rows


def _shape_text(shape: Sequence[int]) -> str:
    return " × ".join(map(str, shape)) or "a single value"


def _is_vector(shape: Sequence[int]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and 1 in shape)


@dataclass(frozen=True)
class StoredArray:
    """A stored array stays in its file, and is read a slice at a time."""

    file: DataFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def _truncated(self, held: int) -> InputError:
        claim = f"{_shape_text(self.shape)} values, {self.nbytes:,} bytes"
        return self.file.damaged(f"its header claims {claim}, but it holds {held:,}")

    def checked(self) -> Self:
        """Refuse what cannot be read, before anything is allocated for it."""
        if self.dtype.hasobject:
            raise InputError(
                f"{self.file.name} holds pickled Python objects, which are never loaded because "
                "they can run code; save the array with a numeric or string dtype"
            )
        if min(self.shape, default=0) < 0:
            raise self.file.damaged(f"its shape is {self.shape}")
        if self.file.is_packed():
            place = f"{self.file.name}, whose header claims {_shape_text(self.shape)} values"
            check_packing(place, self.file.size, self.nbytes, *_table_size(self.shape))
        elif self.nbytes > self.file.size - self.offset:
            raise self._truncated(self.file.size - self.offset)
        return self

    def _read(self, stream: IO[bytes], first: int, count: int) -> np.ndarray:
        size = self.dtype.itemsize
        stream.seek(self.offset + first * size)
        content = stream.read(count * size)
        if len(content) < count * size:
            raise self._truncated(stream.seek(0, io.SEEK_END) - self.offset)
        return np.frombuffer(content, self.dtype)

    def slabs(self, axis: int, start: int, step: int) -> Iterator[np.ndarray]:
        """Yield slices along the first (0) or last (-1) axis, with that axis moved first."""
        length = self.shape[axis]
        others = self.shape[1:] if axis == 0 else self.shape[:-1]
        width = math.prod(others)
        order: Any = "F" if self.fortran else "C"
        contiguous = width == 1 or (axis == 0) != self.fortran
        # A compressed stream cannot jump between the columns.
        with (self.file if contiguous else self.file.unpacked()).open() as stream:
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


Array = np.ndarray | StoredArray


class ArraySource(Source):
    """This source gives a row for each sample of an array, with the other axes flattened."""

    def __init__(self, name: str, array: Array, axis: int) -> None:
        """Take the samples along `axis`, which is 0 or -1."""
        self.array, self.axis = array, axis
        sample = array.shape[1:] if axis == 0 else array.shape[:-1]
        check_columns(name, math.prod(sample))
        headings, declared = [""] * math.prod(sample), Declared(all_numeric=True, named=False)
        super().__init__(name, headings, array.shape[axis], declared)
        self.dtypes = [exact_dtype(array.dtype)] * len(headings)
        sides = [side for side in sample if side > 1]
        if len(sides) == 2:
            self.declared.image = (sides[0], sides[1])

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        step = block_rows(len(self.names) * max(1, self.array.dtype.itemsize // 8))
        if isinstance(self.array, StoredArray):
            slabs = self.array.slabs(self.axis, start, step)
        else:
            samples = np.moveaxis(self.array, self.axis, 0)
            slabs = (samples[first : first + step] for first in range(start, len(samples), step))
        for slab in slabs:
            yield Cells(start, len(slab), self.row_place(start), array=slab.reshape(len(slab), -1))
            start += len(slab)


def label_vector(name: str, array: Array) -> Source:
    if not _is_vector(array.shape) or array.dtype.kind == "V" or array.dtype.itemsize == 0:
        raise InputError(
            f"{name} is {_shape_text(array.shape)}, but labels must be a vector, with one number "
            "or text for each row"
        )
    return ArraySource(name, array, -1 if array.shape[0] == 1 else 0)


def _in_columns(
    name: str, shape: Sequence[int], data: Data, layout: Layout | None, n_labels: int | None
) -> bool:
    """Tell whether a MATLAB array has its samples in columns.

    MATLAB users keep them either way, so the first clue that fits only one way decides.
    """
    widths = math.prod(shape[1:]), math.prod(shape[:-1])
    clues = [
        [length == n_labels for length in (shape[0], shape[-1])],
        [bool(layout and width in (len(layout.features), len(layout.columns))) for width in widths],
        [bool(data.image and width == math.prod(data.image)) for width in widths],
        [len(shape) > 2 and shape[1] == shape[2], len(shape) > 2 and shape[0] == shape[1]],
        [width == 1 for width in widths],
    ]
    for rows_fit, columns_fit in clues:
        if rows_fit != columns_fit:
            return columns_fit
    if shape[0] < shape[-1] and n_labels is None:
        raise InputError(
            f"{name} is {_shape_text(shape)}, which could be {shape[0]:,} samples or "
            f"{shape[-1]:,}; set data.samples to rows or columns"
        )
    return False


def array_table(
    name: str,
    array: Array,
    data: Data,
    layout: Layout | None,
    labels: Source | None,
    *,
    matlab: bool = False,
) -> Source:
    """Return an array of numbers as a source, and note how it lies. `labels` help to tell."""
    shape, n_labels = array.shape, labels.n_rows if labels else None
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds values of type {str(array.dtype)[:60]}, not plain numbers; convert it "
            "to float, or use CSV or Parquet for a table with names or text"
        )
    if data.samples not in (None, "rows", "columns"):
        raise InputError(
            f"data.samples is {data.samples!r}, but for {name} must be rows or columns"
        )
    if data.samples or not shape:
        in_columns = data.samples == "columns"
    elif matlab:
        in_columns = _in_columns(name, shape, data, layout, n_labels)
    else:
        in_columns = shape[0] < shape[-1] == n_labels
    sample = shape[:-1] if in_columns else shape[1:]
    if not shape or 0 in sample:
        raise InputError(f"{name} is {_shape_text(shape)}; give an array of samples by features")
    source = ArraySource(name, array, -1 if in_columns else 0)
    if source.declared.image is None and data.image:
        by_column = data.pixel_order == "columns" if data.pixel_order else matlab
        source.reading = Reading(pixels_by_column=by_column)
    elif data.pixel_order and layout is None:
        raise InputError(
            f"data.pixel_order is for flattened pictures whose size data.image gives, and {name} "
            f"is {_shape_text(shape)}; remove it, or set data.image"
        )
    if len(shape) > 2:
        source.note(
            f"{name} is {_shape_text(shape)}, read as {source.n_rows:,} samples along its "
            f"{'last' if in_columns else 'first'} axis, each of {_shape_text(sample)} values "
            "(data.samples)"
        )
    elif not data.samples and (in_columns or matlab):
        way = "columns" if in_columns else "rows"
        source.note(f"{name} is {_shape_text(shape)}, with samples in {way} (data.samples)")
    return source


@dataclass(frozen=True)
class Bundle:
    """A file of named arrays has one that holds the rows, and perhaps one of labels."""

    name: str
    shapes: dict[str, tuple[int, ...]]
    load: Callable[[str], Array]
    matlab: bool = False

    def _pick(self, wanted: str | None, candidates: list[str], setting: str) -> str:
        if wanted is None and len(candidates) == 1:
            return candidates[0]
        if wanted in self.shapes:
            return str(wanted)
        problem = f"has no array {wanted!r}" if wanted else "has no single obvious array to read"
        arrays = listing([f"{key} ({_shape_text(shape)})" for key, shape in self.shapes.items()])
        raise InputError(f"{self.name} {problem}; set data.{setting} to one of: {arrays}")

    def _vectors(self) -> list[str]:
        return [key for key, shape in self.shapes.items() if _is_vector(shape)]

    def labels(self, key: str | None) -> Source:
        key = self._pick(key, self._vectors(), "label_key")
        return label_vector(f"{self.name}, array {key!r}", self.load(key))

    def _repeats(self, key: str) -> bool:
        """Tell whether a vector's values repeat, as classes do and ids or measurements do not."""
        try:
            first = next(self.labels(key).blocks([0])).column(0)[:10_000]
        except InputError:  # Pickled objects and the like are no labels.
            return False
        return 2 * len(first.unique()) <= len(first)

    def _obvious_labels(self, key: str) -> str | None:
        lengths = {*self.shapes[key][:1], *self.shapes[key][-1:]} - {0}
        vectors = [other for other in self._vectors() if other != key]
        fitting = [other for other in vectors if math.prod(self.shapes[other]) in lengths]
        # A lone vector called labels counts even at the wrong length, which is then reported.
        named = list(filter(_LABEL_NAME.search, fitting or vectors))
        named = [other for other in named if "name" not in other.lower()]
        if len(named) > 1 and fitting:
            part = re.search("train|test|$", key.lower())
            same_part = [other for other in named if part and part[0] in other.lower()]
            return self._pick(None, same_part, "label_key")
        if len(named) == 1 and (fitting or len(self.shapes) == 2):
            return named[0]
        return fitting[0] if len(fitting) == 1 and self._repeats(fitting[0]) else None

    def table(self, data: Data, layout: Layout | None, labels: Source | None) -> Source:
        if data.label in self.shapes and data.label_key is None:
            data = data.updated(label_key=data.label, label=None)
        matrices = [key for key, shape in self.shapes.items() if shape and not _is_vector(shape)]
        others = [key for key in self.shapes if key != data.label_key]
        key = self._pick(data.key, matrices or others, "key")
        own_labels, label_key = None, None
        if labels is None and data.label is None:
            label_key = data.label_key or self._obvious_labels(key)
            labels = own_labels = self.labels(label_key) if label_key else None
        name = f"{self.name}, array {key!r}"
        source = array_table(name, self.load(key), data, layout, labels, matlab=self.matlab)
        source.labels = own_labels
        if label_key and not data.label_key:
            source.note(f"{self.name}: rows from {key!r}, labels from {label_key!r}")
        unread = [other for other in self.shapes if other not in (key, label_key)]
        if unread and not data.key:
            source.note(f"{self.name}: did not read {listing(unread)} (data.key, data.label_key)")
        return source


def _npy_header(file: DataFile) -> StoredArray:
    with file.open() as stream:
        # NumPy would read a header of any claimed length before refusing it.
        head = io.BytesIO(stream.read(1 << 14))
    try:
        if np.lib.format.read_magic(head) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(head)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(head)
    except Exception as error:  # NumPy lets the errors of Python's own parser through.
        raise file.damaged(f"not a NumPy array: {str(error)[:100]}") from error
    return StoredArray(file, head.tell(), shape, dtype, fortran)


def read_npy(file: DataFile, data: Data, layout: Layout | None) -> StoredArray:
    return _npy_header(file).checked()


def read_idx(file: DataFile, data: Data, layout: Layout | None) -> StoredArray:
    with file.open() as stream, file.explaining(ValueError, struct.error):
        _, _, code, n_axes = stream.read(4)
        shape = struct.unpack(f">{n_axes}I", stream.read(4 * n_axes))
    return StoredArray(file, 4 + 4 * n_axes, shape, np.dtype(_IDX_TYPES[code])).checked()


def read_npz(file: DataFile, data: Data, layout: Layout | None) -> Bundle:
    members = [member for member in file.members() if member.endswith(".npy")]
    arrays = {member.removesuffix(".npy"): _npy_header(file.within(member)) for member in members}
    shapes = {key: array.shape for key, array in arrays.items()}
    return Bundle(file.name, shapes, lambda key: arrays[key].checked())


def read_mat(file: DataFile, data: Data, layout: Layout | None) -> Bundle:
    from scipy.io import loadmat, whosmat

    # SciPy raises many kinds of error for a broken file.
    with file.open() as stream, file.explaining(Exception):
        listed = {key: (shape, kind) for key, shape, kind in whosmat(stream)}

    def load(key: str) -> Array:
        shape, kind = listed[key]
        size = math.prod(shape) * _MATLAB_BYTES.get(kind, 8)
        check_loadable(f"{file.name}, array {key!r}", size)
        if kind != "sparse":
            check_packing(file.name, file.size, math.prod(shape), *_table_size(shape))
        with file.open() as stream, file.explaining(Exception):
            array = loadmat(stream, variable_names=[key])[key]
            if kind == "cell":  # These are usually the names of classes.
                texts = ["".join(map(str, cell.flat)) for cell in array.flat]
                return np.reshape(texts, shape)
            return array if isinstance(array, np.ndarray) else array.toarray()

    return Bundle(file.name, {key: shape for key, (shape, _) in listed.items()}, load, matlab=True)
