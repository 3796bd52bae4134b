"""What a text file or a sheet tells of the columns that are read as numbers."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.numbers import PLACEHOLDERS, clashing_symbols, holds_symbols
from somcli.formats.source import Cells, Source


def check_numbers(source: Source, block: Cells, numeric: Collection[int]) -> list[str]:
    """Refuses a column of several currencies, and returns notes on unusual missing values."""
    columns = {at: cells for at in numeric if (cells := block.column(at)).type == pa.string()}
    if not columns:
        return []
    joined = pa.concat_arrays(list(columns.values()))
    for index, cells in sorted(columns.items()) if holds_symbols(joined) else ():
        if rows := clashing_symbols(cells):
            one, other = (cells[row].as_py().strip()[:60] for row in rows[:2])
            raise InputError(
                f"{block.place(rows[1])}, column {source.names[index]!r}: {other!r} cannot be "
                f"compared with {one!r}; give the whole column one unit"
            )
    joined = arrow.trimmed(joined)
    found = joined.filter(pc.is_in(joined, arrow.texts(PLACEHOLDERS))).unique().to_pylist()
    return [f"{source.name}: {cell!r} was read as a missing value" for cell in sorted(found)]
