"""Reading a whole table at once, for tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.tables.open import open_table
from somcli.tables.table import Table

DATA = Path(__file__).parents[1] / "data"


@dataclass
class Contents:
    table: Table
    values: np.ndarray
    ids: list | None
    labels: list | None

    @property
    def features(self):
        return list(self.table.layout.features)

    @property
    def rows(self):
        """As lists, with None where missing."""
        return [[None if np.isnan(value) else value for value in row] for row in self.values]

    @property
    def notes(self):
        return "\n".join(self.table.notes)


def contents(table, start=0, stop=None, threads=1):
    chunks = list(table.chunks(start, stop, threads))

    def joined(arrays):
        return None if arrays[0] is None else [v for array in arrays for v in array.to_pylist()]

    assert all(chunk.values.dtype == table.dtype for chunk in chunks)
    values = np.concatenate([chunk.values for chunk in chunks])
    return Contents(
        table, values, joined([c.ids for c in chunks]), joined([c.labels for c in chunks])
    )


def read(path, layout=None, threads=1, **settings):
    return contents(open_table(Data(path=path, **settings), layout), threads=threads)


def refusal(path, layout=None, **settings):
    with pytest.raises(InputError) as caught:
        read(path, layout, **settings)
    return str(caught.value)
