"""Numbers as people write them: decimal marks, thousands separators and missing values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats import arrow

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", ".")
"""In lower case; any case is accepted."""

_MISSING_CELLS = arrow.texts(MISSING)
_NULL = arrow.text(None)
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'’"
_SIGN = "[-+\N{MINUS SIGN}]?"


def _pattern(decimal: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACERS}][0-9]{{3}})+"
    digits = f"(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^{_SIGN}(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


_NUMBER = {mark: _pattern(mark) for mark in _OTHER_MARK}
_EITHER = re.compile("|".join([r"-?[0-9]+\.?[0-9]*$", *_NUMBER.values()]))  # The usual case first.
_DECORATED = re.compile(r"[^\w\s]{0,2} ?\d[\d., ]*[^\d\s]{0,3}")


def _two_readings(mark: str) -> str:
    """Like 1,234, where the mark may set off decimals or thousands."""
    return f"^{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$"


def is_missing(cell: str, markers: Sequence[str] = ()) -> bool:
    return cell.lower() in MISSING or cell in markers


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return _EITHER.match(cell) is not None


def resembles_number(cell: str) -> bool:
    """Such as 5.1x, $12, 40% or (3.5)."""
    return _DECORATED.fullmatch(cell) is not None


def plain_values(cells: Sequence[str]) -> list[float]:
    """The cells that are numbers without thousands separators, as numbers."""
    values = []
    for cell in filter(is_number, cells):
        with suppress(ValueError):
            values.append(float(cell.replace(",", ".")))
    return values


def blank_missing(cells: pa.Array, markers: Sequence[str]) -> pa.Array:
    """Trimmed text, with null where `is_missing`."""
    cells = arrow.trimmed(cells)
    absent = pc.is_in(pc.ascii_lower(cells), _MISSING_CELLS)
    if markers:
        absent = pc.or_(absent, pc.is_in(cells, arrow.texts(markers)))
    return pc.if_else(absent, _NULL, cells)


def blank_markers(values: np.ndarray, markers: Sequence[str]) -> np.ndarray:
    """`values` with NaN for the markers that are numbers, so that -999 also stands for -999.0."""
    numbers = plain_values(markers)
    if not numbers:
        return values
    with np.errstate(over="ignore"):
        return np.where(np.isin(values, np.array(numbers, values.dtype)), np.nan, values)


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    grouped: bool = False
    """Whether the other mark is known to set off thousands, which settles 1,234."""

    @classmethod
    def given(cls, decimal: str | None) -> "NumberFormat":
        return cls(decimal, grouped=True) if decimal else cls()

    @classmethod
    def found(
        cls, cells: pa.Array, decimal: str | None, *, semicolons: bool = False
    ) -> "NumberFormat":
        """The format with the user's mark, or else the one under which more cells are numbers."""
        if decimal or not arrow.holds_any(cells, ",." if semicolons else ","):
            return cls.given(decimal)
        cells = arrow.trimmed(cells.unique())
        fits = {m: arrow.to_flags(pc.match_substring_regex(cells, p)) for m, p in _NUMBER.items()}
        only = {mark: fits[mark] & ~fits[other] for mark, other in _OTHER_MARK.items()}
        mark = "," if only[","].sum() > only["."].sum() else "."
        doubtful = arrow.to_flags(pc.match_substring_regex(cells, _two_readings(".")))
        if semicolons and doubtful.any() and not only["."].any():
            mark = ","  # Between semicolons 1.234 may well be thousands, so `read` must ask.
        has_other = arrow.to_flags(pc.match_substring(cells, _OTHER_MARK[mark]))
        return cls(mark, grouped=bool((only[mark] & has_other).any()))

    def read(self, cells: pa.Array, markers: Sequence[str]) -> np.ndarray:
        """Correctly rounded float64: NaN where missing, infinite where a cell is no number."""
        cells = arrow.decoded(cells)
        if arrow.is_numeric(cells.type):
            values = arrow.to_floats(cells)
            single = markers and cells.type == pa.float32()
            return blank_markers(values.astype(np.float32) if single else values, markers)
        if pa.types.is_decimal(cells.type):  # Arrow's own cast does not round correctly.
            return NumberFormat().read(arrow.as_text(cells), markers)
        cells = arrow.as_text(cells)
        # Three tries, from the quickest to the most tolerant.
        with suppress(ValueError):
            self._cast(cells[:100])  # A cast that fails on every cell is slow.
            return blank_markers(self._cast(cells), markers)
        cells = blank_missing(cells, markers)
        with suppress(ValueError):
            return blank_markers(self._cast(cells), markers)
        return self._read_checked(cells, markers)

    def _cast(self, cells: pa.Array) -> np.ndarray:
        if self.decimal == ",":
            if arrow.holds_any(cells, "."):
                raise ValueError("a point that is not the decimal mark")
            cells = pc.replace_substring(cells, ",", ".")
        return arrow.to_floats(cells)

    def _read_checked(self, cells: pa.Array, markers: Sequence[str]) -> np.ndarray:
        other = _OTHER_MARK[self.decimal]
        valid = pc.match_substring_regex(cells, _NUMBER[self.decimal])
        if not self.grouped:
            valid = pc.and_not(valid, pc.match_substring_regex(cells, _two_readings(other)))
        cells = pc.if_else(valid, cells, _NULL)
        cells = pc.replace_substring_regex(cells, f"[{other}{_SPACERS}]", "")
        values = self._cast(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"))
        return np.where(arrow.to_flags(pc.invert(valid)), np.inf, blank_markers(values, markers))

    def complaint(self, cell: str) -> str:
        """Why `read` refused this cell, and what to do."""
        shown = repr(cell if len(cell) <= 60 else f"{cell[:60]}…")
        other = _OTHER_MARK[self.decimal]
        if re.match(_two_readings(other), cell):
            return (
                f"{shown} is ambiguous, as the '{other}' may set off decimals or thousands; "
                f"set data.decimal to '{other}' for decimals, or to '{self.decimal}' for thousands"
            )
        if re.match(_NUMBER[self.decimal], cell):
            return f"{shown} is infinite; correct it, or list it under data.missing"
        if is_number(cell):
            return (
                f"{shown} is not a number with the decimal mark '{self.decimal}'; "
                f"correct it, or set data.decimal to '{other}'"
            )
        return f"{shown} is not a number; correct it, or list it under data.missing"
