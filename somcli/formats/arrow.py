"""Convert between Python, NumPy and Arrow, keeping missing values missing.

Arrow's own conversions import pandas, which takes a tenth of a short run, so these use buffers.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CELLS_PER_CALL = 1 << 15


def texts(values: Iterable[str | None]) -> pa.Array:
    """Return an array of strings."""
    values = list(values)
    # A file's name may hold bytes that are not UTF-8.
    encoded = [value.encode(errors="replace") if value else b"" for value in values]
    edges = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32)
    absent = np.array([value is None for value in values], bool)
    return _from_buffers(pa.string(), absent, edges, b"".join(encoded))


def _from_buffers(kind: pa.DataType, absent: np.ndarray, *buffers: object) -> pa.Array:
    valid = pa.py_buffer(np.packbits(~absent, bitorder="little")) if absent.any() else None
    return pa.Array.from_buffers(kind, len(absent), [valid, *map(pa.py_buffer, buffers)])


def text(value: str | None) -> pa.Scalar:
    return texts([value])[0]


def from_numpy(values: np.ndarray) -> pa.Array:
    """Convert a vector, with nulls for NaN, None and masked entries."""
    if values.dtype.kind not in "biuf":
        items = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values.tolist())
        return texts(None if item is None else str(item) for item in items)
    cells = np.ascontiguousarray(np.ma.getdata(values), values.dtype.newbyteorder("="))
    content = np.packbits(cells, bitorder="little") if cells.dtype == bool else cells
    absent = np.ma.getmaskarray(values) | (cells != cells)
    return _from_buffers(pa.from_numpy_dtype(cells.dtype), absent, content)


EMPTY = text("")
_NAN = texts(["nan"]).cast(pa.float64())[0]


def to_flags(flags: pa.Array) -> np.ndarray:
    """Return booleans, with False for null."""
    return to_floats(flags) == 1


def to_floats(numbers: pa.Array) -> np.ndarray:
    """Return float64 values, with NaN for null. The result may be read-only."""
    return np.from_dlpack(pc.cast(numbers, pa.float64(), safe=False).fill_null(_NAN))


def as_array(column: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column as one Arrow array, with null in place of NaN."""
    if isinstance(column, np.ndarray):
        return from_numpy(column)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), pa.NA, column)
    return column


def joined_runs(columns: Sequence[pa.Array]) -> Iterator[tuple[range, pa.Array]]:
    """Join neighbouring short columns of one type, and yield each result with their positions.

    A wide table would otherwise spend its time between calls to Arrow.
    """
    step = max(1, _CELLS_PER_CALL // max(1, len(columns[0]))) if columns else 1

    def run_of(at: int) -> object:
        kind = columns[at].type
        return at if pa.types.is_dictionary(kind) else (at // step, kind)

    for _, positions in groupby(range(len(columns)), run_of):
        first, *others = positions
        run = range(first, first + 1 + len(others))
        yield run, pa.concat_arrays(columns[first : run.stop]) if others else columns[first]


def without_dictionary(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def decoded(cells: pa.Array) -> pa.Array:
    """Return the values that cells stand for: a dictionary's entries, or a duration's seconds."""
    cells = without_dictionary(cells)
    if not pa.types.is_duration(cells.type):
        return cells
    per_second = 1000 ** ("s", "ms", "us", "ns").index(cells.type.unit)
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    whole, rest = np.divmod(np.abs(ticks), per_second)  # The same number in any unit.
    seconds = np.copysign(whole + rest / per_second, ticks)
    return from_numpy(np.where(to_flags(cells.is_valid()), seconds, np.nan))


def with_dates(field: pa.Field, cells: pa.Array) -> pa.Array:
    """Turn pandas periods, which are stored as counts, into the dates on which they start."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency, cells = field.type.freq, cells.storage
    elif (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return cells
    import pandas as pd

    ordinals = cells.fill_null(pd.NaT.value).to_numpy()
    starts = pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp())
    return starts.cast(pa.date32()) if frequency.lstrip("0123456789")[0] in "YQMWDB" else starts


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def as_text(cells: pa.Array) -> pa.Array:
    """Return cells as strings. Floats get the shortest digits that read back the same."""
    if cells.type == pa.string():
        return cells
    cells = decoded(cells)
    try:
        return pc.cast(cells, pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, records and raw bytes.
        return texts(None if cell is None else str(cell) for cell in cells.to_pylist())


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(as_text(cells))


def utf8(strings: pa.Array) -> bytes:
    """Return the bytes of all the strings, end to end."""
    if len(strings) == 0:
        return b""
    _, offsets, content = strings.buffers()
    edges = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return content[int(edges[0]) : int(edges[-1])].to_pybytes() if content else b""


def holds_any(strings: pa.Array, characters: str) -> bool:
    """Tell whether any string holds any of these characters, far quicker than a regex would."""
    content = utf8(strings)
    return any(character.encode() in content for character in characters)
