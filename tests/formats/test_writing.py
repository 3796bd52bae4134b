import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from somcli.cli.template import config_template
from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.write import table_writer, write_table
from somcli.tables.impute import write_imputed
from somcli.tables.weights import read_weights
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
    with table_writer(stream, verbatim=verbatim) as writer:
        for block in blocks:
            writer.write(block)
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


def test_a_failed_write_leaves_the_old_file(save):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), table_writer(path) as writer:
        writer.write(BLOCK)
        raise KeyboardInterrupt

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


class TestImputing:
    TEXT = ",a,kind,note\n007,5.10,cat, as typed \n008,NA,,=x\n009,,cat,NA\n"
    FILLS = np.array([[9, 0], [2.5, 1], [np.nan, np.nan]])

    def impute(self, path, target):
        table = read(path, features=["a", "kind"]).table
        table.levels["kind"].append("dog")
        write_imputed(table, iter([self.FILLS[:1], self.FILLS[1:]]), target, False)
        return target

    def test_only_the_gaps_change(self, save, tmp_path):
        written = self.impute(save(self.TEXT), tmp_path / "out.csv").read_text()

        assert written == self.TEXT.replace("NA,,=x", "2.5,dog,'=x")

    def test_fills_take_the_files_decimal_mark(self, save, tmp_path):
        path = save(self.TEXT.replace(",", ";").replace(".", ","))

        written = self.impute(path, tmp_path / "out.csv")

        assert read(written).rows == [[5.1], [2.5], [None]]
        assert written.read_text() == path.read_text().replace("NA;;=x", "2,5;dog;'=x")

    def test_parquet_gets_numbers(self, save, tmp_path):
        written = pq.read_table(self.impute(save(self.TEXT), tmp_path / "out.parquet"))

        assert written["a"].to_pylist() == [5.1, 2.5, None]
        assert written[""].to_pylist() == ["007", "008", "009"]

    def test_several_files_give_all_their_columns(self, save):
        table = read([save("a,b\n1,\n3,4\n", "1.csv"), save("B,c,a\n5,x,\n", "2.csv")]).table
        stream = io.BytesIO()
        write_imputed(table, iter([np.full((3, 2), 7.0)]), stream, False)

        assert stream.getvalue() == b"a,b,c\n1,7,\n3,4,\n7,5,x\n"


def test_the_template_keeps_hostile_names_as_data(tmp_path):
    names = ["a: b", "no", "x\nseed: 7", '"#"', "\x1b[2J\u2028\x85!", "${HOME}", "é" * 300]
    columns = {name: np.array([1.5, 0.5]) for name in names}
    write_table(tmp_path / "a.parquet", columns | {"z\ngrid: 1": np.array(["u\nv: 1", "w"])})
    table = read(tmp_path / "a.parquet").table
    config = yaml.safe_load(config_template(table, "null", "my #data.csv"))

    assert config == {
        "name": "null",
        "seed": 0,
        "data": {"path": "my #data.csv", "features": names},
    }
    assert Data(**config["data"]).features == table.layout.features
