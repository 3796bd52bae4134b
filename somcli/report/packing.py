"""Packing data into the compact forms that script/data.js reads."""

import json
from base64 import b64encode
from typing import Any

import numpy as np

from somcli.analysis.rounding import without_noise
from somcli.figures.palette import color_range
from somcli.number_text import decimals

PACKED_BYTES = 4 * 4 / 3
"""One packed number is a float32 in base64, and takes this many bytes."""


def as_json(content: Any) -> str:
    """Return JSON that is safe inside a script element."""
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", "\\u003c")


def size_of(content: Any) -> int:
    return len(as_json(content).encode())


def in_base64(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()


def packed(matrix: np.ndarray) -> dict[str, Any]:
    """Pack each column as float32 shares of its span, which keep the digits where values differ."""
    by_column = np.ascontiguousarray(matrix.T, dtype=np.float64)
    lows = np.nan_to_num(np.fmin.reduce(by_column, axis=1, initial=np.nan))
    by_column = by_column - lows[:, None]
    # A power of two leaves whole numbers, such as counts, exact.
    _, bits = np.frexp(np.fmax.reduce(by_column, axis=1, initial=0))
    spans = np.ldexp(1.0, bits)
    shares = (by_column / spans[:, None]).astype("<f4")
    return {"lows": lows.tolist(), "spans": spans.tolist(), "shares": in_base64(shares)}


def indices(values: Any) -> dict[str, Any]:
    """Pack whole numbers from -1 up in as few bits as they need."""
    array = np.asarray(values, np.int64)
    dtype = np.min_scalar_type(-1 - int(array.max(initial=0))).newbyteorder("<")
    return {"bits": 8 * dtype.itemsize, "bytes": in_base64(array.astype(dtype))}


def rounded(values: np.ndarray, spread: float, digits: int) -> list[float | None]:
    """Keep `digits` digits of the spread, or of a value that is smaller. NaN becomes None."""
    values = values.astype(np.float64)
    short = np.round(values, min(decimals(spread, digits), 100))
    short = np.where(np.abs(values) < spread / 100, without_noise(values, digits), short)
    return np.where(np.isfinite(short), short, np.array(None)).tolist()


def color_scale(values: np.ndarray, ramp: str, *, clip: bool = True) -> dict[str, Any]:
    """Return a scale whose colours run from `low` to `high`, and values from `least` to `most`."""
    known = values[np.isfinite(values)]
    least, most = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    low, high = color_range(values) if clip else (least, most)
    return {"ramp": ramp, "low": low, "high": high, "least": least, "most": most}
