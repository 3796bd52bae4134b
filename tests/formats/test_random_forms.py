"""A random table, written in a random form, reads back exactly."""

import csv
import gzip
import io
from decimal import Decimal

import numpy as np
import pytest

from table_reading import read, workbook


def random_table(rng):
    """The header, the ids and the values, with a blank row now and then."""
    n_rows, n_columns = rng.choice([12, 40, 260]), rng.integers(2, 6)
    values = rng.normal(size=(n_rows, n_columns)) * 10.0 ** rng.integers(-3, 7, n_columns)
    values[1:-1][rng.random((n_rows - 2, n_columns)) < 0.1] = np.nan
    pieces = ["é", "a b", '"', ",", ";", "\n", "x", "\t", "7"]
    ids = [f"r{''.join(rng.choice(pieces, 3))}{row}" for row in range(n_rows)]
    if rng.random() < 0.3:
        blank = rng.integers(1, n_rows - 1)
        ids[blank], values[blank] = "", np.nan
    prefix = rng.choice(["", "c"])
    numbering = [2024 - np.arange(n_columns), np.arange(n_columns)][rng.integers(2)]
    return [f"{prefix}{number}" for number in numbering], ids, values


def random_rows(rng, spell):
    """`spell(value, column)` makes a cell. Also returns what the rows must read as."""
    names, ids, values = random_table(rng)

    def row(name, numbers):
        missing = rng.choice(["", "NA", "n/a", "NaN", "null", "?", ".."]) if name else ""
        cells = [missing if np.isnan(v) else spell(v, at) for at, v in enumerate(numbers.tolist())]
        return [name, *cells]

    rows = list(map(row, ids, values))
    if rng.random() < 0.5:
        name, summary = [("Hele", np.nansum), ("Total", np.nanmean)][rng.integers(2)]
        rows.insert(rng.choice([0, len(rows)]), row(name, summary(values, axis=0)))
    empty = [""] * (len(names) + 1)
    above = [["An export"], []] if rng.random() < 0.3 else []
    units = [["", *["cm"] * len(names)]] if rng.random() < 0.2 else []
    below = [empty, ["Source: a survey"]] if rng.random() < 0.3 else [empty] * rng.integers(3)
    return [*above, ["id", *names], *units, *rows, *below], names, ids, values


def random_spelling(rng, decimal):
    styles = rng.choice(["{}", "{}", "${}", "{} €", "{}%"], 6)
    spacer = rng.choice(["", ".,".replace(decimal, ""), "\N{NO-BREAK SPACE}"])

    def spell(value, column):
        number = Decimal(repr(value)).scaleb(2 if "%" in styles[column] else 0)
        digits = f"{number:,f}".translate({ord(","): spacer, ord("."): decimal})
        return styles[column].format(digits)

    return spell


def random_file(rng):
    rows, *expected = random_rows(rng, random_spelling(rng, rng.choice(list(".,"))))
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(list(",;\t|")),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    trailing = [""] * rng.integers(3)
    for row in rows:
        writer.writerows([row + trailing if row else row, *[[]] * int(rng.random() < 0.05)])
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content, *expected


def check(found, names, ids, values):
    np.testing.assert_array_equal(found.values, values)
    assert (found.features, found.ids) == (names, ids)


@pytest.mark.parametrize("seed", range(80))
def test_text(save, tiny_blocks, seed):
    content, *expected = random_file(np.random.default_rng(seed))

    check(read(save(content), threads=1 + seed % 3), *expected)


@pytest.mark.parametrize("seed", range(15))
def test_sheet(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows, *expected = random_rows(rng, random_spelling(rng, rng.choice(list(".,"))))

    check(read(workbook(tmp_path / "a.xlsx", S=rows)), *expected)
