"""Until runs/ calls `with_input`."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from somcli.formats.write import is_typed, table_writer
from somcli.tables.rewrite import Fills, with_input
from somcli.tables.table import Table


def write_imputed(
    table: Table, fills: Iterator[np.ndarray], target: Path | BinaryIO, verbatim: bool = False
) -> None:
    with table_writer(target, verbatim=verbatim, separator=table.separator) as writer:
        for block in with_input(table, None, Fills(fills, table.levels), typed=is_typed(target)):
            writer.write(block)
