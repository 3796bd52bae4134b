"""Reading a whole table at once, for tests."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import ID, LABEL
from somcli.tables.open import open_table
from somcli.tables.table import Table

DATA = Path(__file__).parents[1] / "data"


@dataclass
class Contents:
    table: Table
    values: np.ndarray
    ids: list | None
    labels: list | None
    levels: dict
    notes: str

    @property
    def features(self):
        return list(self.table.layout.features)

    @property
    def rows(self):
        """As lists, with None where missing."""
        return [[None if np.isnan(value) else value for value in row] for row in self.values]


def contents(table, start=0, stop=None, threads=1):
    chunks = list(table.span(start, stop, {}, threads) if start or stop else table.chunks(threads))

    def joined(extra):
        if extra in chunks[0].extras:
            return [cell for chunk in chunks for cell in chunk.extras[extra].to_pylist()]
        return None

    assert all(chunk.values.dtype == table.dtype for chunk in chunks)
    values = np.concatenate([chunk.values for chunk in chunks])
    levels = {name: list(found) for name, found in chunks[-1].levels.items()}
    return Contents(table, values, joined(ID), joined(LABEL), levels, "\n".join(table.notes))


def read(path, layout=None, threads=1, **settings):
    return contents(open_table(Data(path=path, **settings), layout), threads=threads)


def refusal(path, layout=None, **settings):
    with pytest.raises(InputError) as caught:
        read(path, layout, **settings)
    return str(caught.value)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def as_sheet(text, path, separator=","):
    """The workbook that a spreadsheet would export as this text."""

    def stored(cell):
        return float(cell) if re.fullmatch(r"-?\d+(\.\d+)?", cell) else cell or None

    rows = csv.reader(io.StringIO(text), delimiter=separator)
    return workbook(path, S=[list(map(stored, row)) for row in rows])
