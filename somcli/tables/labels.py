"""Giving each class label and category level one spelling."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats import arrow
from somcli.formats.names import listing
from somcli.formats.numbers import PLACEHOLDERS, plain_values

# There are fewer markers than for numbers: "None" and "Na" are fine names for a class.
_MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", *PLACEHOLDERS}
)
# A leading zero or an unsigned exponent marks a code, such as 007 or 1E3, which stays as it is.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-][0-9]{1,3})?")
_NINES = [
    float(f"{sign}{'9' * whole}.{'9' * decimals}")
    for sign in "+-"
    for whole in range(2, 10)
    for decimals in range(4)
    if (sign == "-" or whole > 2) and (whole + decimals <= 7 or not decimals)
]
_FILL_VALUES = (
    32767, 32768, 2147483647, 2147483648, 9.99e8, 9.99e20, 9.999e20, 9.99e33, 9.96921e36,
    9.969209968386869e36, 3.4e38, 3.40282e38, 3.402823e38, 3.4028235e38, 3.4028234663852886e38,
    *(float(f"1e{power}") for power in range(20, 39)),
)  # fmt: skip
MISSING_CODES = np.array(
    [*_NINES, *_FILL_VALUES, *np.negative(_FILL_VALUES), -7777, -8888, -999.25]
)
"""Instruments, surveys and file formats write these numbers for a missing value."""


def canonical_label(text: str) -> str:
    """Return one text for 1, 1.0 and " 1", and one for true and TRUE. 1.1 and 1.10 stay apart."""
    text = unicodedata.normalize("NFC", text.strip().replace("\N{NO-BREAK SPACE}", " "))
    if text.lower() in ("true", "false"):
        return text.lower()
    if text.lstrip("-").isdigit() or not _NUMBER.fullmatch(text):
        return "0" if text == "-0" else text
    number = Decimal(text)
    return str(int(number)) if abs(number) < 2**63 and number == int(number) else text


def note_lookalikes(names: Iterable[str], what: str, note: Callable[[str], None]) -> None:
    """Note the names that differ only by case or a trailing dot. `what` says whose they are."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[name.casefold().rstrip(". ")].append(name)
    groups = [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]
    if groups:
        note(
            f"{what} {listing(groups, 3)} differ only in letter case or a trailing dot, and count "
            "as different; if they are the same, spell them alike"
        )


def label_markers(markers: Sequence[str]) -> list[str]:
    """Return the markers of missing labels, groups and times. A plain 0 is meant for features."""
    return [marker for marker in markers if np.isin(plain_values([marker]), MISSING_CODES).all()]


@dataclass(frozen=True)
class Spelling:
    """A spelling turns one column's cells into levels or classes."""

    missing: frozenset[str]
    decimal: str

    @classmethod
    def of(cls, markers: Sequence[str], decimal: str, *, keeps_na: bool) -> Self:
        usual = _MISSING - {"NA"} if keeps_na else _MISSING
        return cls(usual.union(map(canonical_label, markers)), decimal)

    def _distinct(self, cells: pa.Array) -> tuple[list[str | None], pa.Array]:
        """Return each distinct cell's canonical text (None if missing), and every cell's index."""
        plain = cells if pa.types.is_integer(cells.type) else arrow.as_text(cells)
        encoded = plain.dictionary_encode(null_encoding="encode")
        spellings = arrow.as_text(encoded.dictionary)
        if self.decimal == ",":
            spellings = pc.replace_substring_regex(spellings, r"^(\s*-?\d+),(\d+\s*)$", r"\1.\2")
        names = [canonical_label(spelling or "") for spelling in spellings.to_pylist()]
        return [None if name in self.missing else name for name in names], encoded.indices

    def canonical(self, cells: pa.Array) -> pa.Array:
        names, indices = self._distinct(cells)
        return arrow.texts(names).take(indices)

    def codes(self, cells: pa.Array, known: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return each cell's index among the levels, or NaN, and the levels, `known` ones first."""
        names, indices = self._distinct(cells)
        levels = tuple(dict.fromkeys([*known, *(name for name in names if name is not None)]))
        index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
        codes = np.array([index.get(name, np.nan) for name in names])
        return codes.take(np.from_dlpack(indices).astype(np.intp)), levels
