import gzip

import numpy as np
import pytest

from somcli.decoding import encoding_of
from table_reading import contents, read, refusal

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
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "footnotes": CLEAN + "\nSource: census 2020, wave 3\nProvisional\n",
    "a closing comment": CLEAN + "# end\n",
    "runs of tabs": CLEAN.replace(",", "\t").replace("o\t", "o\t\t"),
    "Markdown": "|" + CLEAN.replace(",", "|").replace("\n", "|\n|").replace("b|", "b|\n|-|-|-|"),
    "money": CLEAN.replace("1.5", "$1.50").replace("-2.25", "($2.25)"),
    "minus sign": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(save, form):
    path = save(FORMS[form])
    found = read(path)

    assert (found.features, found.rows) == (["a", "b"], ROWS)
    assert read(path, id="name").ids == ["Zoë", "New York", "Oslo"]
    assert read(path, found.table.layout).rows == ROWS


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


def test_one_column_with_decimal_commas_is_not_two_columns(save):
    assert read(save("depth\n1,5\n2,25\n")).rows == [[1.5], [2.25]]


def test_the_header_that_numpy_writes(tmp_path):
    np.savetxt(tmp_path / "a.txt", ROWS, header="a b")
    found = read(tmp_path / "a.txt")

    assert (found.features, found.rows) == (["a", "b"], ROWS)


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


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16")])
def test_an_encoding_other_than_utf_8_is_named(save, encoding, name):
    assert f"was read as {name} text" in read(save(CLEAN.encode(encoding))).notes
    assert "read as" not in read(save(CLEAN.encode("utf-8-sig"))).notes


@pytest.mark.parametrize("name", ["CO₂", "é", "µg/m³", "東京", "# coding: latin-1 é"])
def test_valid_utf_8_is_never_taken_for_another_encoding(name):
    assert encoding_of(f"label: {name}\n".encode()) == "utf-8"


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("東京", "cp932"), ("名前", "cp932"), ("北京", "gbk"), ("Größe", "cp1252")],
)
def test_one_word_among_many_numbers_tells_the_encoding(save, word, encoding):
    text = f"id,a,b\n{word},1,2\n" + "".join(f"r{row},3,{row % 7}\n" for row in range(30))

    assert read(save(text.encode(encoding))).ids[0] == word


def test_a_character_across_the_end_of_the_sample_is_no_reason_for_doubt(save):
    start = "id,a\n" + "r,1\n" * 16_382 + "rr"

    assert len(start) == (1 << 16) - 1
    assert read(save(start + "é,2\n")).ids[-1] == "rré"


def test_dates_with_commas_between_semicolons(save):
    assert read(save("a;t\n1;Jan 05, 1999\n5;Feb 07, 2001\n")).rows == [[1], [5]]


def test_a_doubled_tab_far_down_gets_the_separator_that_works(save):
    path = save("a\tb\n" + "1\t5\n" * 600 + "2\t\t3\n")

    assert "set data.separator to space" in refusal(path)
    assert read(path, separator="space").rows[-1] == [2, 3]


@pytest.mark.parametrize("swallowed", [0, 1, 40])
@pytest.mark.parametrize("line", ["{},7,3.5", "7,{},3.5", "7,3.5,{}"])
def test_stray_quotes_are_refused_with_both_lines(save, tiny_blocks, line, swallowed):
    names = ["a"] * 300 + ['"Big box', *["b"] * swallowed, 'pipe 3"', "c"]
    header = line.format("item").replace("7", "x").replace("3.5", "y")
    message = refusal(save("\n".join([header, *map(line.format, names)])))

    assert f"line 302: a quote opens here and closes in line {303 + swallowed}" in message


def test_a_cell_of_several_lines_with_commas_is_one_cell(save):
    found = read(save('id,a,b\n"1 High St, Flat 2,\nLeeds, LS1, UK",1,5\nx,3,2\n'))

    assert found.rows == [[1, 5], [3, 2]]


def test_an_empty_line_in_a_single_column_is_a_blank_cell(save):
    assert read(save("a\n1\n\n5\n3\n\n")).rows == [[1], [None], [5], [3]]
    assert read(save("a\r\r\n1\r\r\n5\r\r\n3\r\r\n")).rows == [[1], [5], [3]]


def test_blank_rows_are_rows_only_if_a_row_follows_however_many(save, tiny_blocks):
    found = read(save("a,b\n1,5\n" + ",\n" * 500 + "3,2\n" * 150 + ",\n" * 500))

    assert found.rows == [[1, 5]] + [[None, None]] * 500 + [[3, 2]] * 150


@pytest.mark.parametrize("footer", ["EOF\n", "3 rows\n7\n\n\n", 'said "no,\n"open\n'])
@pytest.mark.parametrize("n_rows", [3, 400])
def test_the_skip_footer_that_is_suggested_works(save, tiny_blocks, footer, n_rows):
    path = save("a,b,c\n" + "1,5,2\n" * n_rows + footer)
    lines = len(footer.strip().splitlines())

    assert '"' in footer or f"set data.skip_footer to {lines}" in refusal(path)
    assert read(path, skip_footer=lines).rows == [[1, 5, 2]] * n_rows
    assert "is empty above the 999 of data.skip_footer" in refusal(path, skip_footer=999)


def test_cells_of_several_lines_span_pieces_and_later_rows_are_found_again(save):
    ids = [f'r{row}\n"x",\ny' for row in range(40_000)]
    quoted = [name.replace('"', '""') for name in ids]
    found = read(save("id,a\n" + "".join(f'"{name}",1.5\n' for name in quoted)))

    assert found.ids == ids
    assert contents(found.table, 30_000, 30_002).ids == ids[30_000:30_002]
