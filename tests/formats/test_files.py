"""Parquet, several files, ranges of rows, and the limits."""

import gc
import gzip
import io
import pickle
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.tables.open import open_table
from table_reading import contents, read, refusal

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"r{row}" for row in range(60)],
        "a": RNG.normal(size=60).round(12),
        "kind": RNG.choice(["cat", "dog", "fish", "émeu"], 60),
        "b": np.where(RNG.random(60) < 0.2, np.nan, RNG.integers(0, 9, 60)),
        "y": RNG.integers(0, 3, 60),
    }
)
ROLES = {"features": ["a", "kind", "b"], "label": "y"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False, row_group_size=11),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def by_name(found):
    """Each reading numbers the levels as it meets them."""
    return [(a, found.levels["kind"][int(kind)], b) for a, kind, b in found.rows]


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_format_and_the_division_into_files_change_nothing(tmp_path, tiny_blocks, suffix):
    FRAME.to_csv(tmp_path / "whole.csv", index=False)
    expected = read(tmp_path / "whole.csv", **ROLES)
    for number, part in enumerate([FRAME[:1], FRAME[1:1], FRAME[1:35].iloc[:, ::-1], FRAME[35:]]):
        WRITERS[suffix](part, tmp_path / f"part{number}.{suffix}")
    found = read(tmp_path / "part*", **ROLES)

    assert (found.rows, found.ids, found.labels) == (expected.rows, expected.ids, expected.labels)
    assert (found.table.layout, found.levels) == (
        expected.table.layout,
        expected.levels,
    )
    for start, stop in [(0, 1), (1, 35), (7, 8), (20, 50), (34, None), (59, 99)]:
        some = contents(pickle.loads(pickle.dumps(found.table)), start, stop)
        assert (by_name(some), some.ids) == (
            by_name(expected)[start:stop],
            expected.ids[start:stop],
        )


def test_a_range_of_arrays_with_their_labels(tmp_path, tiny_blocks):
    rows = np.arange(120.0).reshape(40, 3)
    np.savez(tmp_path / "1.npz", rows=rows[:25], labels=np.arange(25))
    np.savez(tmp_path / "2.npz", rows=rows[25:], labels=np.arange(25, 40))
    table = open_table(Data(path=tmp_path / "*.npz"))

    assert contents(table).labels == [str(row) for row in range(40)]
    for start, stop in [(3, 30), (25, 26), (28, 40)]:
        assert contents(table, start, stop).rows == rows[start:stop].tolist()


def test_a_worker_reads_only_its_own_files(save, tmp_path, monkeypatch):
    first, _ = save("a\n1\n2\n", "1.csv"), save("a\n3\n4\n", "2.csv")
    monkeypatch.chdir(tmp_path)
    table = read("*.csv").table
    monkeypatch.chdir("/")
    first.unlink()

    assert contents(table, 3).rows == [[4]]
    with pytest.raises(InputError, match=r"^1\.csv: there is no file at .* every worker"):
        contents(table)


def test_a_later_file_must_have_the_columns_in_use(save):
    paths = [save("a,b\n1,2\n", "1.csv"), save("a,c\n1,2\n", "2.csv")]

    assert "2.csv has no column 'b'" in refusal(paths)
    assert read(paths, exclude="b").table.left_out["c"].startswith("not in ")


def test_paths(save, tmp_path):
    path = save("a\n1\n", "run [1]/table [2].csv")

    assert read(path).table.files == read(path.parent / "*.csv").table.files == (path,)
    assert "did you mean table [2].csv?" in refusal(path.parent / "table.csv")
    assert "no file matches" in refusal(tmp_path / "*.tsv")
    assert "is a folder" in refusal(tmp_path)
    assert "named twice" in refusal([path, path])


def test_stdin_can_be_read_twice_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\n1\n")))
    table = read("-").table
    (copy,) = table.files

    assert contents(table).rows == [[1]]
    assert copy.stat().st_mode & 0o077 == 0
    del table
    gc.collect()
    assert not copy.exists()


def test_parquet_types(tmp_path):
    columns = {
        "small": pa.array([0.1, None], pa.float32()),
        "money": [Decimal("0.30"), Decimal("1234.57")],
        "when": [date(2024, 1, 2)] * 2,
        "nested": [[1], [2, 3]],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = read(tmp_path / "a.parquet")

    assert found.rows == [[float(np.float32(0.1)), 0.3], [None, 1234.57]]
    assert list(found.table.left_out) == ["when", "nested"]
    assert read(tmp_path / "a.parquet", features="small").table.dtype == np.float32


def test_the_index_that_pandas_stores_in_parquet_is_the_id(tmp_path):
    FRAME[["a"]].iloc[[5, 3, 9]].to_parquet(tmp_path / "a.parquet")
    found = read(tmp_path / "a.parquet")

    assert (found.features, found.ids) == (["a"], ["5", "3", "9"])


def test_limits(save, tmp_path):
    bomb = gzip.compress(b"a,b\n") + gzip.compress(b"1,2\n" * 1_000_000) * 500
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = 1
    far.save(tmp_path / "far.xlsx")

    assert "the limit is 300 times the packed size" in refusal(save(bomb))
    assert "line 2 is longer than the limit of 4,000,000" in refusal(save("a\n" + "1" * 5_000_000))
    assert "200,001 columns, and the limit is 100,000" in refusal(save("1," * 200_000 + "1"))
    assert "1,048,576 rows and 16,384 columns" in refusal(tmp_path / "far.xlsx")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_column_of_two_currencies_is_refused_in_any_format(tmp_path, suffix):
    WRITERS[suffix](pd.DataFrame({"price": ["$5", "$6", "€7"]}), path := tmp_path / f"a.{suffix}")

    assert "'€7' cannot be compared with '$5'" in refusal(path)
