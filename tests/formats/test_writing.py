import csv
import io
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.write import write_table
from somcli.starter import config_template
from somcli.tables.open import read_weights
from table_reading import read

BLOCK = {
    "x": np.array([0.1, np.nan]),
    "n": np.ma.array([-3, 4], mask=[False, True]),
    "ok": np.array([True, False]),
    "text": pa.array(['a,"b"', None]),
    "level": pa.array(["=1", "é"]).dictionary_encode(),
}


def as_csv(*blocks, verbatim=False):
    stream = io.BytesIO()
    write_table(stream, blocks, verbatim=verbatim)
    return stream.getvalue().decode()


def test_csv():
    rows = '0.1,-3,true,"a,""b""",\'=1\n,,false,,é\n'

    assert as_csv(BLOCK, BLOCK) == "x,n,ok,text,level\n" + rows * 2
    assert as_csv({"a": np.array([])}) == "a\n"
    assert as_csv({"a": np.array([np.nan])}) == 'a\n""\n'


def test_parquet_keeps_text_as_it_came(tmp_path):
    write_table(tmp_path / "a.parquet", BLOCK)

    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == [
        {"x": 0.1, "n": -3, "ok": True, "text": 'a,"b"', "level": "=1"},
        {"x": None, "n": None, "ok": False, "text": None, "level": "é"},
    ]


@pytest.mark.parametrize("text", ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "'quoted"])
def test_formulas_get_an_apostrophe(text):
    def cells(verbatim):
        written = as_csv({text: np.array([text])}, verbatim=verbatim)
        return list(csv.reader(io.StringIO(written, newline="")))

    assert cells(verbatim=False) == [[f"'{text}"]] * 2
    assert cells(verbatim=True) == [[text]] * 2


@pytest.mark.parametrize("text", ["-3", "+1.5e-3", "a=b", "007"])
def test_numbers_and_harmless_text_get_none(text):
    assert as_csv({"a": np.array([text])}) == f"a\n{text}\n"


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_failed_write_leaves_the_old_file(save, name):
    def blocks():
        yield BLOCK
        raise KeyboardInterrupt

    path = save("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_table(path, blocks())

    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "names",
    [["=a", "'=a", "-b", "c,d", 'e"f'], ["0", "1", "2"], ["x1"], ["a b;c"], ["id", "t", "T"]],
)
def test_weights_read_back_exactly(tmp_path, names):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(30, len(names))) * 10.0 ** rng.integers(-30, 30, (30, 1))
    write_table(tmp_path / "weights.csv", dict(zip(names, weights.T, strict=True)))

    assert (read_weights(tmp_path / "weights.csv", names[::-1]) == weights[:, ::-1]).all()


def test_weights_must_be_complete(save):
    with pytest.raises(InputError, match="unit 1 has no weight for 'b'"):
        read_weights(save("a,b\n1,2\n3,\n"), ["a", "b"])


class TestWorkbook:
    def sheets(self, path):
        book = openpyxl.load_workbook(path)
        assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
        return {sheet.title: [list(row) for row in sheet.values] for sheet in book}

    def test_blocks_and_further_sheets(self, tmp_path):
        write_table(tmp_path / "a.xlsx", [BLOCK, BLOCK], sheets={"More": {"k": np.array([1])}})
        rows = [[0.1, -3, True, 'a,"b"', "=1"], [None, None, False, None, "é"]]

        assert self.sheets(tmp_path / "a.xlsx") == {
            "Rows": [list(BLOCK), *rows, *rows],
            "More": [["k"], [1]],
        }

    def test_text_stays_text(self, tmp_path):
        texts = ["=1+1", "{=1}", "007", "1e5", "http://a.b", "<r><t>x</t></r>", " a ", "'q"]
        write_table(tmp_path / "a.xlsx", {"=A1": np.array(texts)})

        assert self.sheets(tmp_path / "a.xlsx")["Rows"] == [[text] for text in ["=A1", *texts]]

    def test_values_that_excel_would_change(self, tmp_path):
        days = [date(2024, 1, 31), date(1850, 1, 1)]
        block = {"f": np.array([0.1, np.inf], "f4"), "n": np.array([7, 2**60]), "d": pa.array(days)}
        write_table(tmp_path / "a.xlsx", block)

        assert self.sheets(tmp_path / "a.xlsx")["Rows"][1:] == [
            [0.1, 7, datetime(2024, 1, 31)],
            ["inf", str(2**60), "1850-01-01"],
        ]

    def test_times_decimals_and_blanks(self, tmp_path):
        times = pa.array([datetime(2024, 1, 31, 18, 30), None], pa.timestamp("ns", "UTC"))
        exact = pa.array([Decimal("1.25"), Decimal("0.1234567890123456")])
        write_table(tmp_path / "a.xlsx", {"t": times, "x": exact, "s": np.array(["", "b"])})

        assert self.sheets(tmp_path / "a.xlsx")["Rows"][1:] == [
            [datetime(2024, 1, 31, 18, 30), 1.25, None],
            [None, "0.1234567890123456", "b"],
        ]

    @pytest.mark.parametrize(
        ("block", "message"),
        [
            ({"a": np.zeros(2**20)}, "1,048,576 or more rows"),
            ({str(n): np.zeros(1) for n in range(2**14 + 1)}, "16,385 or more columns"),
            ({"a": np.array(["x" * 2**15])}, "32,768 characters"),
            ({"a": np.array(["\N{ROSE}" * 2**14])}, "32,768 characters"),
        ],
    )
    def test_limits(self, tmp_path, block, message):
        with pytest.raises(InputError, match=message):
            write_table(tmp_path / "a.xlsx", block)

        assert not list(tmp_path.iterdir())


def test_the_template_keeps_hostile_names_as_data(tmp_path):
    names = ["a: b", "no", "x\nseed: 7", '"#"', "\x1b[2J\u2028\x85!", "${HOME}", "é" * 300]
    columns = {name: np.array([1.5, 0.5]) for name in names}
    write_table(tmp_path / "a.parquet", columns | {"z\ngrid: 1": np.array(["u\nv: 1", "w"])})
    table = read(tmp_path / "a.parquet").table
    config = yaml.safe_load(config_template(table, "null", {"path": "my #data.csv"}))

    assert config == {
        "name": "null",
        "seed": 0,
        "data": {"path": "my #data.csv", "features": names},
    }
    assert Data(**config["data"]).features == table.layout.features


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8"])
def test_nan_and_masked_entries_both_become_null(dtype):
    values = np.ma.array([1, np.nan, 2], dtype, mask=[False, False, True])

    assert arrow.from_numpy(values).to_pylist() == [1, None, None]
