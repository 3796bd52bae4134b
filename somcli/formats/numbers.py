"""Read numbers as people write them: with decimal marks, thousands, money, percents and gaps."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import DecimalMark

PLACEHOLDERS = ("?", "..", "...", "…", ":")
"""These are missing values too, but less usual ones, so the user is told."""
MISSING = (
    "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", ".",
    *PLACEHOLDERS,
)  # fmt: skip
"""These are matched in any case."""

_OTHER_MARK = {".": ",", ",": "."}
_CUSTOMARY_MARK = {",": ".", ";": ","}
"""Each separator of cells suggests a decimal mark."""
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_SPACERS = f"{_SPACES}'’"
_SIGN = "[-+\N{MINUS SIGN}]?"
_CURRENCIES = "$€£¥₹₩₽₺₪₫₱₴₦฿￥"
_CURRENCY = f"[A-Z]{{0,2}}[{_CURRENCIES}]"
SYMBOLS = f"{_CURRENCIES}%"


def _with_symbols(digits: str) -> str:
    """Return a pattern for -$5, $-5, 5 €, 5% and, as accountants write a loss, (5) and $(5)."""
    space = f"[{_SPACES}]*"
    before, after = f"{_CURRENCY}{space}", f"{space}(?:{_CURRENCY}|%)"
    amount = f"(?:{before}{digits}|{digits}(?:{after})?)"
    return rf"{_SIGN}{amount}|{before}(?:{_SIGN}{digits}|\({digits}\))|\({amount}\)"


def _digits(decimal: str) -> str:
    other = _OTHER_MARK[decimal]
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other}{_SPACERS}][0-9]{{3}})+"
    if other == ",":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # As in India: 12,34,567.
    return f"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"


def _plain(digits: str) -> str:
    return f"{_SIGN}(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


_NUMBER = {mark: f"^(?:{_plain(_digits(mark))}|{_with_symbols(_digits(mark))})$" for mark in ".,"}
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*|" + "|".join(_plain(_digits(mark)) for mark in ".,"))
"""The usual case comes first, for speed."""
_TWO_READINGS = {mark: f"^[^0-9]*[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}[^0-9]*$" for mark in ".,"}
"""These match cells like 1,234, where the mark may set off decimals or thousands."""
_SYMBOL = re.compile(f"[({SYMBOLS}]")
_FLAGGED = r"^\s*(.*[0-9]|:) +[a-z]{1,3}\s*$"
"""Eurostat flags a provisional value as "56.0 p", and a confidential one as ": c"."""
_DECORATED = re.compile(r"[^\w\s]{0,2} ?\d[\d., ]*[^\d\s]{0,3}")


def is_missing(cell: str, markers: Sequence[str] = ()) -> bool:
    return cell.lower() in MISSING or cell in markers


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    if _PLAIN.fullmatch(cell):
        return True
    return has_symbol(cell) and any(re.match(pattern, cell) for pattern in _NUMBER.values())


def has_symbol(cell: str) -> bool:
    """Tell whether a cell has a currency, a percent sign or a bracket, as in $5, 5% or (5)."""
    return _SYMBOL.search(cell) is not None


def resembles_number(cell: str) -> bool:
    """Tell whether a cell is nearly a number, such as 5.1x, <0.1 or 12 kg."""
    return _DECORATED.fullmatch(cell) is not None


def plain_values(cells: Sequence[str]) -> list[float]:
    """Return the values of those cells that are numbers without thousands separators."""
    values = []
    for cell in filter(is_number, cells):
        with suppress(ValueError):
            values.append(float(cell.replace(",", ".")))
    return values


def blank_missing(cells: pa.Array, markers: Sequence[str]) -> pa.Array:
    """Return trimmed text, with null where `is_missing` holds."""
    cells = arrow.trimmed(cells)
    absent = pc.is_in(pc.ascii_lower(cells), arrow.texts(MISSING))
    if markers:
        absent = pc.or_(absent, pc.is_in(cells, arrow.texts(markers)))
    return pc.if_else(absent, pa.NA, cells)


def blank_markers(values: np.ndarray, markers: Sequence[str]) -> np.ndarray:
    """Put NaN in place of the markers that are numbers, so that -999 also matches -999.0."""
    numbers = plain_values(markers)
    if not numbers:
        return values
    with np.errstate(over="ignore"):
        return np.where(np.isin(values, np.array(numbers, values.dtype)), np.nan, values)


def _matching(cells: pa.Array, pattern: str) -> np.ndarray:
    return arrow.to_flags(pc.match_substring_regex(cells, pattern))


def clashing_symbols(cells: pa.Array) -> list[int]:
    """Return the first row of each unit if a column mixes units: $5 and €5, or 68% and 68."""
    patterns = [f"[{symbol}]" for symbol in SYMBOLS if arrow.holds_any(cells, symbol)]
    if "[%]" in patterns:  # Beside percents, 0.68 is a share, as a sheet stores it.
        patterns.append(r"^\s*-?([2-9]|[1-9][0-9]+)([.,][0-9]*)?\s*$")
    found = [_matching(cells, pattern) for pattern in patterns] if len(patterns) > 1 else []
    rows = sorted({int(flags.argmax()) for flags in found if flags.any()})
    return rows if len(rows) > 1 else []


@dataclass(frozen=True)
class NumberFormat:
    """A number format says how one source writes numbers, and reads its cells that way."""

    decimal: str = "."
    doubtful: str = ","
    """With these marks a cell like 1,234 is refused, as it could be read in two ways."""
    proof: DecimalMark | None = None
    """This is set if the user chose the mark, or if some cells fit no other."""
    undecided: str | None = None
    """Without proof, these marks occur in cells like 1,234. Empty means that later rows may."""
    customary: str | None = None
    """This mark usually goes with the file's separator."""
    flagged: bool = False
    """Whether letters after a number are passed over."""

    @classmethod
    def given(cls, decimal: str | None) -> "NumberFormat":
        return cls(decimal, "", DecimalMark(decimal)) if decimal else cls()

    @classmethod
    def found(
        cls, columns: Sequence[pa.Array], data: Data, separator: str = "", *, whole: bool = True
    ) -> "NumberFormat":
        """Take the user's mark, or the one that more cells prove. `whole` means no rows follow."""
        customary, flagged = _CUSTOMARY_MARK.get(separator), bool(data.flags)
        proofs, marks = _survey(columns)
        if data.decimal or any(proofs.values()):
            mark: str = data.decimal or max(proofs, key=proofs.__getitem__)
            firm = _OTHER_MARK[mark] in (*marks, customary)
            return cls(mark, "", DecimalMark(mark, "firm" if firm else "decimals"), flagged=flagged)
        doubtful = ".," if customary == "," else ","
        return cls(".", doubtful, None, marks or (None if whole else ""), customary, flagged)

    def read(self, cells: pa.Array, markers: Sequence[str]) -> np.ndarray:
        """Return correctly rounded floats: NaN if missing, and infinite if a cell is no number."""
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
            return blank_markers(self._cast_plain(cells), markers)
        if self.flagged:  # A marker may itself look like a flagged number.
            cells = self.without_flags(blank_missing(cells, markers))
        cells = blank_missing(cells, markers)
        with suppress(ValueError):
            return blank_markers(self._cast_plain(cells), markers)
        return self._read_checked(cells, markers)

    def without_flags(self, cells: pa.Array) -> pa.Array:
        if not self.flagged:
            return cells
        return pc.replace_substring_regex(arrow.as_text(cells), _FLAGGED, r"\1")

    def _cast(self, cells: pa.Array) -> np.ndarray:
        if self.decimal == ",":
            cells = pc.replace_substring(cells, ",", ".")
        return arrow.to_floats(cells)

    def _cast_plain(self, cells: pa.Array) -> np.ndarray:
        if "." in (_OTHER_MARK[self.decimal], *self.doubtful) and arrow.holds_any(cells, "."):
            raise ValueError("a point that may not be the decimal mark")
        self._cast(cells[:100])  # A cast that fails on every cell is slow.
        return self._cast(cells)

    def _read_checked(self, cells: pa.Array, markers: Sequence[str]) -> np.ndarray:
        valid = pc.match_substring_regex(cells, _NUMBER[self.decimal])
        for mark in self.doubtful:
            valid = pc.and_not(valid, pc.match_substring_regex(cells, _TWO_READINGS[mark]))
        cells = pc.if_else(valid, cells, pa.NA)
        if arrow.holds_any(cells, _CURRENCIES):
            cells = pc.replace_substring_regex(cells, _CURRENCY, "")
        plainer = dict.fromkeys(f"{_OTHER_MARK[self.decimal]}{_SPACERS})", "")
        # As an exponent, a percent is rounded only once.
        plainer |= {"\N{MINUS SIGN}": "-", "(": "-", "%": "e-2"}
        for written, plain in plainer.items():
            if arrow.holds_any(cells, written):
                cells = pc.replace_substring(cells, written, plain)
        values = blank_markers(self._cast(cells), markers)
        return np.where(arrow.to_flags(pc.invert(valid)), np.inf, values)

    def complaint(self, cell: str) -> str:
        """Say why `read` refused this cell, and what to do."""
        shown = repr(cell if len(cell) <= 60 else f"{cell[:60]}…")
        if (flagged := re.match(_FLAGGED, cell)) and (is_number(flagged[1]) or flagged[1] == ":"):
            if self.flagged:
                return self.complaint(flagged[1])
            return (
                f"{shown} is not a number; correct it or, if such letters are only flags, set "
                "data.flags to true to read the numbers without them"
            )
        if not is_number(cell):
            return f"{shown} is not a number; correct it, or list it under data.missing"
        for mark in self.doubtful:
            if re.match(_TWO_READINGS[mark], cell):
                return (
                    f"{shown} is ambiguous, as the '{mark}' may set off decimals or thousands; set "
                    f"data.decimal to '{mark}' for decimals, or to '{_OTHER_MARK[mark]}' for "
                    "thousands"
                )
        if re.match(_NUMBER[self.decimal], cell):
            return f"{shown} is infinite; correct it, or list it under data.missing"
        return (
            f"{shown} is not a number with the decimal mark '{self.decimal}'; "
            f"correct it, or set data.decimal to '{_OTHER_MARK[self.decimal]}'"
        )


def _survey(columns: Sequence[pa.Array]) -> tuple[dict[str, int], str]:
    """Count the cells that fit only one mark or the other, and list the marks in numbers.

    Only columns of numbers count, so that a list such as 1,2 among others proves nothing.
    """
    cells = pa.concat_arrays([*columns, arrow.texts([])])
    if not arrow.holds_any(cells, ",."):
        return {".": 0, ",": 0}, ""
    if not arrow.holds_any(cells, ","):  # Then the first cells may do.
        tops = [column[: 1 + 500 // len(columns)] for column in columns]
        if len(tops[0]) < len(columns[0]) and (found := _survey(tops))[0]["."]:
            return found
    cells, shape = blank_missing(cells, ()), (len(columns), -1)
    point, comma = (_matching(cells, _NUMBER[mark]).reshape(shape) for mark in ".,")
    numbers, present = point | comma, arrow.to_flags(cells.is_valid()).reshape(shape)
    numbers &= 2 * numbers.sum(axis=1, keepdims=True) > present.sum(axis=1, keepdims=True)
    proofs = {".": int((numbers & ~comma).sum()), ",": int((numbers & ~point).sum())}
    written = cells.filter(arrow.from_numpy(numbers.ravel()))
    return proofs, "".join(mark for mark in ".," if arrow.holds_any(written, mark))


def _suits(proof: DecimalMark, own: NumberFormat) -> bool:
    """Tell whether another file's mark applies here. Only a firm one overrules the separator."""
    return proof.basis == "firm" or own.customary in (None, proof.mark)


def marks_to_follow(
    formats: Mapping[str, NumberFormat], trained: DecimalMark | None
) -> dict[str, str]:
    """Return the names of the sources that must be opened again, each with its `data.decimal`.

    All the files of a table, and the new data of its map, share one decimal mark.
    """
    proven = {own.proof: name for name, own in formats.items() if own.proof}
    if trained and trained.basis == "guess" and (name := proven.get(DecimalMark(",", "firm"))):
        raise InputError(
            f"{name} has decimal commas and points between thousands, but in the training data a "
            "cell such as 10.038 was read as ten; train again with data.decimal set to ',' or, "
            "if ten is right, set it for this file only"
        )
    followed = {}
    for source, own in formats.items():
        if own.undecided is None:
            continue
        marks = {proof.mark: name for proof, name in proven.items() if _suits(proof, own)}
        if len(marks) > 1 and own.undecided:
            raise InputError(
                f"cells such as 1{own.undecided[0]}234 in {source} are ambiguous, as "
                f"{marks['.']} has decimal points and {marks[',']} has decimal commas; "
                "save the files alike"
            )
        if not marks and trained and _suits(trained, own):
            marks = {trained.mark: "the training data"}
        if len(marks) == 1 and ("," in marks or set(own.undecided) & set(own.doubtful)):
            (followed[source],) = marks
    return followed


def training_mark(formats: Sequence[NumberFormat]) -> DecimalMark:
    """Return the mark that a map keeps from its training files, by which to read new data."""
    if proofs := [own.proof for own in formats if own.proof]:
        firm = DecimalMark(proofs[0].mark, "firm")
        return firm if firm in proofs else proofs[0]
    guessed = any(own.undecided and own.customary is None for own in formats)
    return DecimalMark(".", "guess" if guessed else "decimals")
