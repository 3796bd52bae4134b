"""Files that were misread, and messages whose advice must give the table when it is followed."""

import re
from pathlib import Path

import pytest
import yaml

from table_reading import as_sheet, read, refusal

CASES = Path(__file__).parent / "cases"


def advised(path):
    """Return the settings that the file's refusal gives."""
    pairs = re.findall(r"data\.(\w+) to (\w+)", refusal(path))
    return {key: yaml.safe_load(value) for key, value in pairs}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("subtotals.csv", (32, 3)),
        ("flagged_values.csv", (20, 3)),
        ("points.tsp", (12, 2)),
        ("footer.xlsx", (10, 1)),
    ],
)
def test_following_the_advice_gives_the_table(name, shape):
    assert read(CASES / name, **advised(CASES / name)).values.shape == shape


def test_fixed_width_text_is_named_and_is_read_with_quotes(save):
    path = CASES / "fixed_width.txt"
    quoted = save(path.read_text().replace("North Vale", '"North Vale"'))

    assert "put quotes around cells that hold spaces, or save fixed-width" in refusal(path)
    assert advised(path) == {}
    assert read(quoted).rows[0][:3] == [3, 2, 2]


def test_the_centre_point_of_a_design_is_a_row():
    assert len(read(CASES / "centre_point.csv").rows) == 17


@pytest.mark.parametrize(
    ("name", "features"),
    [("gbk.csv", ["面积", "销量"]), ("shift_jis.csv", ["面積（平米）", "売上"])],
)
def test_chinese_and_japanese_names(name, features):
    assert read(CASES / name).features == features


def test_the_encoding_that_failed_is_not_advised():
    assert "cp1252" not in refusal(CASES / "shift_jis.csv", encoding="cp1252").split("; ")[-1]


@pytest.mark.parametrize("share", [1, 2, 10])
def test_flags_are_passed_over_in_few_cells_or_many(save, tmp_path, share):
    rows = [f"n{at},{at * 7 % 11}.5{'' if at % share else ' bp'},{at % 7}" for at in range(20)]
    text = "\n".join(["geo,a,b", *rows, "z,: c,3 e"])

    for path in (save(text), as_sheet(text, tmp_path / "a.xlsx")):
        found = read(path, **advised(path))
        assert (found.rows[0], found.rows[-1]) == ([0.5, 0], [None, 3])


def test_the_class_that_orange_marks_is_the_label(tmp_path):
    path = CASES / "orange.tab"

    for file in (path, as_sheet(path.read_text(), tmp_path / "a.xlsx", "\t")):
        assert (read(file).features, read(file).labels[:2]) == (["height", "weight"], ["0", "1"])


def test_the_missing_value_of_well_logs(save):
    path = save("a,b\n-999.25,1\n2.5,7\n3.1,2\n")

    assert "set data.missing to [-999.25]" in refusal(path)
    assert read(path, missing=[-999.25]).rows[0] == [None, 1]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n", "a MatrixMarket file"),
        ("# A remark\n@problemName Demo\n@data\n1,2,3:a\n4,5,7:b\n", "a .ts file"),
    ],
)
def test_text_that_is_no_table_is_named(save, text, kind):
    assert f"is {kind}" in refusal(save(text))
