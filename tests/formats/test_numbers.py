"""Money, percents, and one decimal mark for all the files of a job."""

import pytest

from table_reading import read, refusal, workbook


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$26.59", 26.59), ("-$5", -5), ("$-5", -5), ("($1,234.50)", -1234.5), ("$ (7)", -7),
        ("US$3", 3), ("R$ 3", 3), ("4.5 €", 4.5), ("£1,234,567", 1234567), ("₹12,34,567", 1234567),
        ("68%", 0.68), ("-0.7 %", -0.007), ("(3.5)", -3.5), ("1 234.5", 1234.5), ("1'234", 1234),
    ],
)  # fmt: skip
def test_a_number_is_read_as_a_spreadsheet_stores_it(save, cell, value):
    assert read(save(f"a\tb\n0.5\t{cell}\n1.5\t{cell}\n")).rows[0] == [0.5, value]


@pytest.mark.parametrize("cell", ["$", "5%%", "%5", "(5", "5$5", "1e3%", "-(5)", "12 34", "-"])
def test_what_only_resembles_one_is_refused(save, cell):
    assert f"{cell!r} is not a number" in refusal(save(f"a;b\n1;0\n3;{cell}\n2;1\n4;1\n"))


@pytest.mark.parametrize(("one", "other"), [("$5", "€5"), ("5%", "5"), ("$5", "5%")])
def test_a_column_has_one_unit(save, one, other):
    message = refusal(save(f"a,b\n1,{one}\n3,{one}\n2,{other}\n"))

    assert f"line 4, column 'b': {other!r} cannot be compared with {one!r}" in message


@pytest.mark.parametrize("cell", ["?", "..", ":"])
def test_placeholders_are_missing_with_a_note(save, cell):
    found = read(save(f"a,b\n1,5\n3, {cell}\n2,7\n"))

    assert found.rows[1] == [3, None]
    assert f"{cell!r} was read as a missing value" in found.notes


@pytest.mark.parametrize(
    ("proving", "two_way", "value"),
    [
        ("a\tb\n77.671,5\t1\n", "a\tb\n10.038\t1\n", 10038),
        ("a\tb\n77.671,5\t1\n", "a,b\n10.038,1\n", 10038),
        ("a;b\n512,5;1\n", "a;b\n10.038;1\n", 10038),
        ("a;b\n512,5;1\n", "a;b\n10,038;1\n", 10.038),
        ("a;b\n512.5;1\n", "a;b\n10.038;1\n", 10.038),
        ("a,b\n512.5,1\n", 'a,b\n"$10,038",1\n', 10038),
        ("a;b\n512,5;1\n", "a,b\n10.038,1\n", 10.038),
        ("a;b\n512,5;1\n", "a\tb\n" + "7\t1\n" * 300 + "10.038\t1\n", 10038),
    ],
    ids=range(8),
)
def test_a_file_that_fits_both_marks_follows(save, tiny_blocks, proving, two_way, value):
    proving, two_way = save(proving, "1.csv"), save(two_way, "2.csv")

    assert read([proving, two_way]).rows[-1] == [value, 1]
    assert read([two_way, proving]).rows[-2] == [value, 1]
    assert read(two_way, read(proving).table.layout).rows[-1] == [value, 1]


def test_a_file_is_not_led_against_its_separator(save):
    layout = read(save("a,b\n5.5,1\n", "1.csv")).table.layout

    assert "'5,123' is ambiguous" in refusal(save("a;b\n5,123;1\n"), layout)


def test_a_file_between_two_that_disagree_is_refused(save):
    paths = [save(f"a\tb\n{cell}\t1\n", f"{cell}.tsv") for cell in ("1.5", "1,5", "1.234")]

    assert read(paths[:2]).rows == [[1.5, 1], [1.5, 1]]
    assert "are ambiguous" in refusal(paths)


def test_a_late_point_between_semicolons_is_not_guessed_at(save, tiny_blocks):
    assert "'1.234' is ambiguous" in refusal(save("a;b\n" + "999;1\n" * 400 + "1.234;1\n"))


def test_a_list_in_a_column_of_text_proves_no_mark(save):
    found = read(save("a\ttags\n5.123\t1,2\n7.250\tred\n6.125\tblue\n"), features="a")

    assert found.rows[0] == [5.123]


def test_a_sheets_own_numbers_stay_as_they_are_beside_text_with_another_mark(save, tmp_path):
    layout = read(save("a;b\n1.234,5;1\n")).table.layout
    path = workbook(tmp_path / "a.xlsx", S=[["a", "b"], ["10.038", 1.234], [2.125, 7]])

    assert read(path, layout).rows == [[10038, 1.234], [2.125, 7]]


def test_a_turned_column_has_one_unit_too(save):
    message = refusal(save("name,s1,s2,s3\nprice,$5,€5,$7\nsize,1,7,2\n"), samples="columns")

    assert "sample 2, column 'price': '€5' cannot be compared with '$5'" in message
