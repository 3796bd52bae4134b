"""Conversions between Python, NumPy and Arrow.

`pa.array`, `pa.scalar` and `to_numpy` would do, but each imports pandas, which takes longer
than reading most tables.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def texts(values: Iterable[str | None]) -> pa.Array:
    values = list(values)
    encoded = [(value or "").encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    present = np.array([value is not None for value in values], dtype=bool)
    buffers = [_bits(present), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def text(value: str | None) -> pa.Scalar:
    return texts([value])[0]


def from_numpy(values: np.ndarray) -> pa.Array:
    """A vector, with nulls for NaN, None and masked entries."""
    if values.dtype.kind not in "biuf":
        items = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values.tolist())
        return texts(None if item is None else str(item) for item in items)
    absent = np.ma.getmaskarray(values)
    plain = np.ascontiguousarray(np.ma.getdata(values), dtype=values.dtype.newbyteorder("="))
    if plain.dtype.kind == "f":
        absent = absent | np.isnan(plain)
    content = _bits(plain) if plain.dtype.kind == "b" else pa.py_buffer(plain)
    buffers = [_bits(~absent) if absent.any() else None, content]
    return pa.Array.from_buffers(pa.from_numpy_dtype(plain.dtype), len(plain), buffers)


def to_flags(flags: pa.Array) -> np.ndarray:
    """Booleans, with False for null."""
    return np.from_dlpack(pc.cast(pc.and_kleene(flags, flags.is_valid()), pa.uint8())).view(bool)


def to_floats(numbers: pa.Array) -> np.ndarray:
    """float64, with NaN for null. May be read-only."""
    numbers = pc.cast(numbers, pa.float64(), safe=False)
    if numbers.null_count:
        numbers = pc.coalesce(numbers, pc.cast(text("nan"), pa.float64()))
    return np.from_dlpack(numbers)


def decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as strings. Floats get the shortest digits that read back the same."""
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
    """All the strings end to end."""
    if len(strings) == 0:
        return b""
    _, offsets, content = strings.buffers()
    edges = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return content[int(edges[0]) : int(edges[-1])].to_pybytes() if content else b""


def holds_any(strings: pa.Array, characters: str) -> bool:
    """Whether any string has any of these characters. Far quicker than a regular expression."""
    content = utf8(strings)
    return any(character.encode() in content for character in characters)
