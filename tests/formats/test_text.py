import csv
import gzip
import io

import numpy as np
import pytest

from table_reading import read, refusal

CLEAN = "name,a,b\nZoë,1.5,20\nNew York,-2.25,7\nOslo,0.125,9\n"
ROWS = [[1.5, 20], [-2.25, 7], [0.125, 9]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'name,a,b\nZoë,"1,5",20\nNew York,"-2,25",7\nOslo,"0,125",9\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "name        a    b\nZoë        1.5  20\nNew York  -2.25   7\nOslo      0.125   9\n",
    "quoted with spaces": '"name" "a" "b"\n"Zoë" 1.5 20\n"New York" -2.25 7\n"Oslo" 0.125 9\n',
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": EUROPEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales in 2024;;\nRows;3;\n;;\n" + EUROPEAN,
    "comments": "# made by hand\n# rows: 3\n" + CLEAN,
    "group names": ",size,size\n" + CLEAN,
    "units": CLEAN.replace("b\n", "b\n,cm,[kg]\n"),
    "empty rows": CLEAN.replace("20\n", "20\n\n  \n") + ",,\n,\n , ,\n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "leading column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , ").replace("New York", ' "New York"'),
    "totals": CLEAN + "Total,-0.625,36\n",
    "minus sign": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(save, form):
    path = save(FORMS[form])
    found = read(path)

    assert (found.features, found.rows) == (["a", "b"], ROWS)
    assert read(path, id="name").ids == ["Zoë", "New York", "Oslo"]
    assert read(path, found.table.layout).rows == ROWS


def random_file(rng):
    n_rows, n_columns = rng.integers(4, 40), rng.integers(1, 6)
    values = rng.normal(size=(n_rows, n_columns)) * 10.0 ** rng.integers(-6, 9, n_columns)
    values[1:][rng.random((n_rows - 1, n_columns)) < 0.1] = np.nan
    separator = rng.choice(list(",;\t|"))
    decimal = rng.choice(list(".,"))
    pieces = ["é", "a b", '"', ",", ";", "\n", "x", "\t", "7"]
    ids = [f"r{''.join(rng.choice(pieces, 3))}{row}" for row in range(n_rows)]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    trailing = [""] * rng.integers(3)
    if rng.random() < 0.3:
        writer.writerows([["An export"], []])
    writer.writerow(["id", *(f"c{index}" for index in range(n_columns)), *trailing])
    for name, row in zip(ids, values.tolist(), strict=True):
        gap = rng.choice(["", "NA", "n/a", "NaN", "null"])
        cells = [gap if np.isnan(value) else repr(value).replace(".", decimal) for value in row]
        writer.writerow([name, *cells, *trailing])
        if rng.random() < 0.1:
            writer.writerow([])
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content, ids, values


@pytest.mark.parametrize("seed", range(120))
def test_a_random_table_in_a_random_dialect_reads_back_exactly(save, tiny_blocks, seed):
    content, ids, values = random_file(np.random.default_rng(seed))

    for threads in (1, 3):
        found = read(save(content), threads=threads)
        np.testing.assert_array_equal(found.values, values)
        assert found.ids == ids


@pytest.mark.parametrize("fault", ["5.1x,2", "1,2,3"])
def test_threads_report_the_first_bad_line(save, tiny_blocks, fault):
    lines = ["a,b", *(f"{row}.5,{row % 7}" for row in range(1200))]
    lines[1100] = lines[1170] = fault
    path = save("\n".join(lines))

    assert "line 1101" in refusal(path, threads=4)
    assert refusal(path, threads=4) == refusal(path)


def test_numbers_are_correctly_rounded_on_every_path(save):
    hard = ["9007199254740993", "2.2250738585072011e-308", "0.1000000000000000055511151231257827"]
    for last in ("1", " NA", "−1"):  # Each sends the column down a more tolerant path.
        found = read(save("\n".join(["a", *hard, last])))
        assert found.values[:3, 0].tolist() == list(map(float, hard))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("12,100,200\n9,3,1\n", [[12, 100, 200], [9, 3, 1]]),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", [[5.1, 3.5], [4.9, 3]]),
        ("5.1,,\n4.9,3,1\n4.8,2,1\n", [[5.1, None, None], [4.9, 3, 1], [4.8, 2, 1]]),
        ("  1.5   2\n 10.5   1\n", [[1.5, 2], [10.5, 1]]),
        ("1,5;2,5\n3,5;1\n", [[1.5, 2.5], [3.5, 1]]),
        ("7,1\n", [[7, 1]]),
    ],
)
def test_a_first_line_of_numbers_is_data(save, text, rows):
    found = read(save(text))

    assert found.rows == rows
    assert found.features[:2] == ["x1", "x2"]
    assert not found.table.layout.named


@pytest.mark.parametrize("first", ["2019,2020,2021", "0,1,2", "1990,2000,2005"])
def test_a_first_line_that_counts_up_needs_the_header_key(save, first):
    path = save(f"{first}\n5.1,3.5,1.4\n4.9,3,1.4\n")

    assert "data.header" in refusal(path)
    assert read(path, header=True).features == first.split(",")
    assert len(read(path, header=False).rows) == 3


@pytest.mark.parametrize("first", [",0,1", "country,2019,2020", "id,400,410"])
def test_numbers_beside_a_name_are_a_header(save, first):
    name = "1" if first.startswith("id") else "Peru"
    found = read(save(f"{first}\n{name},3.5,1.4\n{name}1,3,1.5\n"))

    assert found.features == first.split(",")[1:]


def test_one_column_with_decimal_commas_is_not_two_columns(save):
    assert read(save("depth\n1,5\n2,25\n")).rows == [[1.5], [2.25]]


def test_the_header_that_numpy_writes(tmp_path):
    np.savetxt(tmp_path / "a.txt", ROWS, header="a b")
    found = read(tmp_path / "a.txt")

    assert (found.features, found.rows) == (["a", "b"], ROWS)


def test_two_possible_headers_need_skip(save):
    path = save("first,second\na,b\n1,7\n5,2\n")

    assert "data.skip to 1" in refusal(path)
    assert read(path, skip=1).features == ["a", "b"]


@pytest.mark.parametrize("text", ['a,b\n"1,234",5\n"2,500",6\n', "a;b\n1,234;5\n2,500;6\n"])
def test_1_comma_234_needs_the_decimal_key(save, text):
    path = save(text)

    assert "line 2, column 'a': '1,234' is ambiguous" in refusal(path)
    assert "data.decimal" in refusal(path)
    assert read(path, decimal=",").values[:, 0].tolist() == [1.234, 2.5]
    assert read(path, decimal=".").values[:, 0].tolist() == [1234, 2500]


@pytest.mark.parametrize(
    "text", ['a\n"1,234"\n"12,345.5"\n', "a;b\n1.234;\n12.345,5;\n", "a\n1\xa0234\n12\xa0345,5\n"]
)
def test_thousands_separators_are_read_where_the_file_settles_them(save, text):
    assert read(save(text)).rows == [[1234], [12345.5]]


def test_a_point_among_decimal_commas_is_refused(save):
    assert "line 4, column 'a': '2.5'" in refusal(save("a;b\n1,5;1,25\n3,5;2\n2.5;3\n"))


@pytest.mark.parametrize("cell", ["5.1x", "abc", "inf", "-Infinity", "#DIV/0!", "1e999", "-"])
@pytest.mark.parametrize("row", [0, 2])
def test_a_bad_cell_is_placed(save, cell, row):
    cells = ["1.5", "2.5", "3.5", "4.5"]
    cells[row] = cell
    path = save("a,b\n" + "".join(f"7,{cell}\n" for cell in cells))

    assert refusal(path).startswith(f"{path}, line {row + 2}, column 'b': ")


def test_a_bad_cell_far_down_counts_blank_and_quoted_lines(save):
    path = save('id,a\n"two\nlines",1\n\n' + "r,1.5\n" * 300_000 + ",\nr,5.1x\n")

    assert "line 300006, column 'a': '5.1x' is not a number" in refusal(path)


def test_a_bad_cell_in_a_first_line_without_header(save):
    assert "line 1, column 'x1': '5.1x'" in refusal(save("5.1x,3.5,1\n4.9,3,1\n4.7,3,2\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 cells, but the header has 3"),
        ("a,b,c\n1,2,3,4\n4,5,6\n7,8,9\n", "line 2 has 4 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n", "line 3 has 4 cells"),
        ("a,b,c\n1,2\n", "line 2 has 2 cells"),
        ("a,b\n5,1,3,5\n4,9,3,1\n", "line 2 has 4 cells"),
        ("a b c\n1 2 3\n4 5\n7 8 9\n", "line 3 has 2 cells"),
        ("9,2\n4,5,6\n7,8,9\n", "line 1 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote opens"),
        ("a,b,a\n1,2,3\n", "'a' is repeated, in columns 1 and 3"),
        ("a,b\n", "has no rows"),
        ("", "is empty"),
        ("\n,,\n", "give a table with at least one"),
        ("a,b\nx,y\nz,w\n", "no numeric column"),
    ],
)
def test_a_malformed_table_is_refused(save, text, message):
    assert message in refusal(save(text))


def test_a_quote_within_a_cell_is_just_a_character(save, tiny_blocks):
    found = read(save("id,a\n" + '5" pipe,1\n"two\nlines",2\n' * 30))

    assert found.ids == ['5" pipe', "two\nlines"] * 30


def test_a_value_outside_the_table_is_not_lost(save):
    assert "line 402: '9' stands in column 3" in refusal(save("a,b,\n" + "1,2,\n" * 400 + "1,2,9"))


def test_missing_markers(save):
    found = read(save("a,b\n?,-999.0\n1,NULL\n#N/A,2\n"), missing=["?", -999])

    assert found.rows == [[None, None], [1, None], [None, 2]]


@pytest.mark.parametrize("seed", range(10))
def test_totals_are_judged_by_the_whole_file(save, tiny_blocks, seed):
    rng = np.random.default_rng(seed)
    signed, positive = rng.integers(-90, 91, (200, 2)), rng.integers(1, 10, (200, 2))
    signed[0] -= signed.sum(axis=0) - 1  # The whole adds up to less than its last rows do.

    def n_rows(values, last):
        lines = [f"r{row},{a},{b}" for row, (a, b) in enumerate(values)]
        return len(read(save("\n".join(["name,a,b", *lines, f"Total,{last},{last}"]))).values)

    assert n_rows(signed, 1) == 200
    assert n_rows(positive, 100) == 201


def test_a_company_called_total_is_kept(save):
    assert len(read(save("name,a\nShell,30\nBP,20\nTotal,25\n")).rows) == 3


def test_the_encoding_is_judged_by_the_first_accent_however_late(save):
    path = save(("id,a\n" + "r,1\n" * 50_000 + "café,2\n").encode("cp1252"))

    assert read(path).ids[-1] == "café"


def test_other_encodings_need_the_key(save):
    path = save("id,a\nМосква,1\n".encode("cp1251"))

    assert read(path, encoding="cp1251").ids == ["Москва"]
    assert "set data.encoding" in refusal(path, encoding="utf-8")
    assert "'klingon' is unknown" in refusal(path, encoding="klingon")


def test_a_title_over_two_columns_of_whole_numbers(save):
    assert read(save("Title\na,b\n1,5\n2,7\n")).rows == [[1, 5], [2, 7]]


def test_export_details_above_two_columns(save):
    assert read(save("Exported,today\nRows,2\n\nx,y\n1,5\n3,2\n")).features == ["x", "y"]


def test_1_point_234_between_semicolons_needs_the_decimal_key(save):
    path = save("a;b\n1.234;5\n2.500;6\n")

    assert "'1.234' is ambiguous" in refusal(path)
    assert read(path, decimal=",").values[:, 0].tolist() == [1234, 2500]
    assert read(save("a;b\n1.234;5\n2.5;6\n")).values[:, 0].tolist() == [1.234, 2.5]


def test_a_row_of_na_is_a_row_even_at_the_end(save):
    assert read(save("a,b\n1,2\n4,3\nNA,NA\n,\n")).rows == [[1, 2], [4, 3], [None, None]]
