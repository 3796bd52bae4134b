"""Class labels and category levels: one spelling for each."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats import arrow

# Fewer than for numbers: "None" and "Na" are fine names for a class.
_MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
# A leading zero marks a code, such as 007, which stays as it is.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def canonical_label(text: str) -> str:
    """The same text for 1, 1.0 and " 1", and for true, True and TRUE."""
    text = unicodedata.normalize("NFC", text.strip().replace("\N{NO-BREAK SPACE}", " "))
    if text.lower() in ("true", "false"):
        return text.lower()
    if text.lstrip("-").isdigit() or not _NUMBER.fullmatch(text):
        return "0" if text == "-0" else text
    number = float(text)
    if not math.isfinite(number):
        return text
    return str(int(number)) if number.is_integer() and abs(number) < 2**63 else repr(number)


def _distinct(
    cells: pa.Array, missing: Sequence[str], decimal: str
) -> tuple[list[str | None], pa.Array]:
    """The canonical text of each distinct cell, None if it is missing, and every cell's index."""
    plain = cells if pa.types.is_integer(cells.type) else arrow.as_text(cells)
    encoded = plain.dictionary_encode(null_encoding="encode")
    absent = _MISSING.union(map(canonical_label, missing))
    spellings = arrow.as_text(encoded.dictionary)
    if decimal == ",":
        spellings = pc.replace_substring_regex(spellings, r"^(\s*-?\d+),(\d+\s*)$", r"\1.\2")
    names = [canonical_label(spelling or "") for spelling in spellings.to_pylist()]
    return [None if name in absent else name for name in names], encoded.indices


def to_labels(cells: pa.Array, missing: Sequence[str], decimal: str) -> pa.Array:
    names, indices = _distinct(cells, missing, decimal)
    return arrow.texts(names).take(indices)


def to_codes(
    cells: pa.Array, missing: Sequence[str], decimal: str, levels: list[str]
) -> np.ndarray:
    """Each cell's index in `levels`, or NaN. New levels are appended to that list."""
    names, indices = _distinct(cells, missing, decimal)
    known = set(levels)
    levels.extend(name for name in dict.fromkeys(names) if name is not None and name not in known)
    codes: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    return np.array([codes.get(name, np.nan) for name in names]).take(
        np.from_dlpack(indices).astype(int)
    )
