"""Read the headers of other SOM programs' formats: SOM_PAK, SOM Toolbox and ESOM's .lrn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from somcli.errors import InputError
from somcli.formats.limits import check_columns
from somcli.formats.numbers import is_missing, is_number
from somcli.formats.source import Declared
from somcli.formats.text.dialect import BETWEEN_SPACES, Dialect, quoted
from somcli.formats.text.header import Header
from somcli.formats.text.parser import TextFile

_DIMENSION = re.compile(r"([0-9]{1,9})(\s+(hexa|rect|lvq)\b.*)?")
_QUALIFIERS = ("weight=", "fixed=")
"""SOM_PAK lets a row carry these training options among its labels."""
_LRN_KEY, _LRN_CLASS = "9", "3"

Lines = Sequence[tuple[int, str]]


def _split(line: str, dimension: int) -> tuple[list[str], list[str]]:
    """Return a SOM_PAK line's values and labels."""
    cells = [] if line.lstrip().startswith("#") else line.split()
    values = ["NaN" if cell == "x" else cell for cell in cells[:dimension]]
    return values, [cell for cell in cells[dimension:] if not cell.startswith(_QUALIFIERS)]


@dataclass(frozen=True)
class _SomPakDialect(Dialect):
    dimension: int = 0
    n_labels: int = 0

    def tidy(self, text: str) -> str:
        return "\n".join(map(self._tidy_line, text.split("\n")))

    def _tidy_line(self, line: str) -> str:
        values, labels = _split(line, self.dimension)
        if len(values) == self.dimension:
            values += [*map(quoted, labels)] + [""] * (self.n_labels - len(labels))
        return self.separator.join(values)


def _is_vector(line: str, dimension: int, *, declared: bool) -> bool:
    """Tell whether a line begins with just `dimension` numbers.

    A whole number after them counts as a label only if the file declares its dimension.
    """
    values, labels = _split(line, dimension)
    more = any(is_number(label) and ("." in label or not declared) for label in labels[:1])
    numbers = all(is_number(value) or is_missing(value) for value in values)
    return len(values) == dimension and numbers and not more


def _som_pak(lines: Lines, file: TextFile) -> tuple[Dialect, Header] | None:
    """Read a header that gives the dimension, the names after `#n`, or both."""
    tags = {line[:2]: line.split()[1:] for _, line in lines if re.match(r"#[nl]\s", line)}
    rows = [(number, line) for number, line in lines if not line.startswith("#")]
    declared = _DIMENSION.fullmatch(rows[0][1]) if rows else None
    names = tags.get("#n", [])
    dimension = int(declared[1]) if declared else len(names)
    rows = rows[1:] if declared else rows
    if dimension < (1 if names else 2) or any(map(is_number, names if not declared else ())):
        return None
    vectors = sum(_is_vector(line, dimension, declared=bool(declared)) for _, line in rows)
    if 2 * vectors <= len(rows):
        return None
    if names and len(names) != dimension:
        raise InputError(
            f"{file.name} declares {dimension} components, but its #n line names {len(names)}; "
            "give each one a name without spaces"
        )
    n_labels, qualified = 0, False
    for _, line in file.numbered():
        if "=" in line or len(line.split()) > dimension + n_labels:
            n_labels = max(n_labels, len(_split(line, dimension)[1]))
            qualified = qualified or any(qualifier in line for qualifier in _QUALIFIERS)
    width = dimension + n_labels
    check_columns(file.name, width)
    label_names = [*tags.get("#l", ["label"])]
    label_names += [f"label{number}" for number in range(len(label_names) + 1, n_labels + 1)]
    headings = (names or [""] * dimension) + label_names[:n_labels]
    notes = [f"{file.name}: weight= and fixed= are not followed"] if qualified else []
    labels = [label for _, line in rows for label in _split(line, dimension)[1][:1]]
    are_ids = len(set(labels)) == len(rows) > 1
    roles = Declared(
        index_levels=(dimension,) if are_ids else (),
        label_column=dimension if n_labels and not are_ids else None,
        not_features=dict.fromkeys(range(dimension, width), "labels"),
        named=bool(names),
    )
    header = Header(headings, width, range(width), rows[0][0], (), notes, roles)
    return _SomPakDialect("\t", BETWEEN_SPACES, dimension, n_labels), header


def _lrn(lines: Lines, name: str) -> tuple[Dialect, Header] | None:
    """Read the lines that begin with %: the counts of rows and columns, the types and the names."""
    lines = [(number, line) for number, line in lines if not line.startswith("#")]
    top = [line[1:].strip() for _, line in takewhile(lambda item: item[1][0] == "%", lines)]
    if len(top) < 2 or not all(re.fullmatch("[0-9]{1,15}", count) for count in top[:2]):
        return None
    n_rows, n_columns = map(int, top[:2])
    check_columns(name, n_columns)
    types = top[2].split() if top[2:] else ["1"] * n_columns
    if not all(map(str.isdecimal, types)):
        return None
    names = top[3].split() if top[3:] else [""] * len(types)
    if len(names) > len(types):  # Between tabs, a name may hold spaces.
        names = re.split(r"\s*\t\s*", top[3])
    key = types.index(_LRN_KEY) if _LRN_KEY in types else None
    if key is not None and len(names) == len(types) - 1:
        names.insert(key, "Key")
    widths = (len(types), len(types) - (key is not None))
    if n_columns not in widths or len(names) != len(types):
        raise InputError(
            f"{name} declares {n_columns} columns, with {len(types)} types and {len(names)} "
            "names; correct the lines that begin with %"
        )
    first_line = lines[len(top) - 1][0] + 1
    roles = Declared(
        index_levels=() if key is None else (key,),
        label_column=types.index(_LRN_CLASS) if _LRN_CLASS in types else None,
        not_features={at: f"of type {kind}" for at, kind in enumerate(types) if kind != "1"},
        named=any(names),
    )
    width = len(types)
    header = Header(names, width, range(width), first_line, (), (), roles, n_rows)
    return Dialect("\t", BETWEEN_SPACES), header


def declared_layout(head: str, file: TextFile) -> tuple[Dialect, Header] | None:
    """Return the layout if the first lines are those of one of these formats, or else None."""
    numbered = enumerate(map(str.strip, head.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if line]
    for number, line in lines:
        if line == "NODE_COORD_SECTION":
            footer = sum(text.strip() == "EOF" for _, text in file.numbered())
            raise InputError(
                f"{file.name} is a TSPLIB file; to read its points, set data.skip to {number}, "
                f"data.skip_footer to {footer} and data.id to x1"
            )
    return _lrn(lines, file.name) or _som_pak(lines, file)
