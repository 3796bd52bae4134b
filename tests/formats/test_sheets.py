"""Workbooks of each kind, and the choice of a sheet."""

import struct
import zipfile
from datetime import date

import pytest
import xlwt

from table_reading import read, refusal, workbook

ROWS = [["name", "a", "b"], ["Zoë", 0.1, 7], ["Oslo", 2.5, 3]]


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def write_ods(path, far=0):
    """With `far`, there is one more cell, that many rows down and 16,000 columns across."""

    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        name = "string-value" if kind == "string" else "value"
        return f'<table:table-cell office:value-type="{kind}" office:{name}="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    if far:
        rows += (
            f'<table:table-row table:number-rows-repeated="{far}"><table:table-cell/>'
            '</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="'
            f'16000"/>{cell(1)}</table:table-row>'
        )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="S">{rows}</table:table></a>')


def write_xlsb(path, last=(2, 2), cut=0):
    """The fewest records of [MS-XLSB] that make a sheet. `cut` shortens each number."""

    def record(kind, content=b""):
        head = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
        return bytes([*head, len(content)]) + content

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<II", column, 0)
        if isinstance(value, str):
            return record(6, place + wide(value))
        return record(5, place + struct.pack("<d", value)[cut:])

    sheet = record(129) + record(148, struct.pack("<4I", 0, last[0], 0, last[1])) + record(145)
    for number, row in enumerate(ROWS):
        sheet += record(0, struct.pack("<I", number)) + b"".join(map(cell, range(3), row))
    book = record(131) + record(143) + record(156, bytes(8) + wide("r1") + wide("S"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", book + record(144) + record(132))
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            '<Relationships><Relationship Id="r1" Target="worksheets/sheet1.bin" Type="http://'
            'schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"/>'
            "</Relationships>",
        )


@pytest.mark.parametrize("write", [write_xls, write_ods, write_xlsb])
def test_every_kind_of_workbook(tmp_path, write):
    write(path := tmp_path / "table")
    found = read(path)

    assert (found.rows, found.ids) == ([[0.1, 7], [2.5, 3]], ["Zoë", "Oslo"])


def test_the_limit_on_cells_holds_for_each_kind(tmp_path):
    write_ods(tmp_path / "a.ods", far=1_000_000)
    write_xlsb(tmp_path / "a.xlsb", last=(1_000_000, 16_000))

    for name in ("a.ods", "a.xlsb"):
        assert "the limit is 10,000,000 cells" in refusal(tmp_path / name)


def test_a_damaged_record_is_refused(tmp_path):
    write_xlsb(tmp_path / "a.xlsb", cut=6)

    assert "damaged or truncated" in refusal(tmp_path / "a.xlsb")


def test_a_sheet_with_title_margins_and_numbers_as_text(tmp_path):
    rows = [[], [None, "Sales"], [None, "id", "a", "when"], [None, "007", "1,5", date(2024, 1, 2)]]
    rows += [[None, 8, 0.1, date(2024, 1, 3)], [], [None, "Total", 1.6]]
    found = read(workbook(tmp_path / "a.xlsx", Notes=[["Made by hand"]], Sales=rows))

    assert (found.rows, found.ids) == ([[1.5], [0.1]], ["007", "8"])


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", One=[["a"], [1], [5]], Two=[["a"], [3], [4], [2]])

    assert "set data.sheet to one of One, Two" in refusal(path)
    assert "did you mean Two?" in refusal(path, sheet="Twoo")
    assert read(path, sheet="two").rows == read(path, sheet=2).rows == [[3], [4], [2]]


def test_an_error_in_a_sheet_is_placed(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S=[["a", "b"], [1, 2], [], [3, "#DIV/0!"], [5, 6]])

    assert "sheet 'S', row 4, column 'b': '#DIV/0!' is not a number" in refusal(path)


@pytest.mark.parametrize(
    "cells",
    [
        '<table:table-cell office:value="1" table:number-columns-repeated="12"/>',
        '<table:table-cell table:number-columns-repeated="4" office:value="1"/>' * 3,
        '<table:table-cell office:value="1"/>' * 12,
    ],
)
def test_repeated_cells_count_towards_the_limit(tmp_path, cells):
    row = f'<table:table-row table:number-rows-repeated="1000000">{cells}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", f'<table:table table:name="S">{row}</table:table>')

    assert "1,000,000 rows and 12 columns" in refusal(tmp_path / "a.ods")


def test_line_ends_quotes_and_tabs_stay_in_their_cells(tmp_path):
    ids = ["two\nlines", '5" pipe', "a\tb", '"x", y']
    rows = [["id", "Sales\n2020"], *([name, at + 0.5] for at, name in enumerate(ids))]
    found = read(workbook(tmp_path / "a.xlsx", S=rows))

    assert (found.features, found.ids) == (["Sales\n2020"], ids)
    assert "row 6, column" in refusal(workbook(tmp_path / "b.xlsx", S=[*rows, ["z", "1x"]]))


def test_a_table_far_down_with_numbers_as_names_and_commas_in_text(tmp_path):
    rows = [[]] * 600 + [["id", 0.5, 1.5], ["a", "1,25", 1.234], ["b", 7.5, 3]]
    found = read(workbook(tmp_path / "a.xlsx", S=rows), header=True)

    assert (found.features, found.rows) == (["0.5", "1.5"], [[1.25, 1.234], [7.5, 3]])
