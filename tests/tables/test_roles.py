import numpy as np
import pandas as pd
import pytest

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.tables.labels import canonical_label
from somcli.tables.open import table_from_memory
from table_reading import DATA, contents, read, refusal

PETS = "name,size,kind,tame\nRex,3,dog,TRUE\nTom,2,cat,true\nNemo,1,fish,False\nAsh,2,,false\n"


def test_each_unused_column_has_a_reason(save):
    text = "Id,when,note,ok,blank,store_id,date,a,b\n"
    text += "".join(f"{i},2024-01-0{i},hello,true,,7,4529{i},{i * i},1\n" for i in range(1, 5))
    found = read(save(text), exclude="b")

    assert (found.features, found.ids) == (["a"], ["1", "2", "3", "4"])
    assert found.table.left_out == {
        "when": "dates or times",
        "note": "text",
        "ok": "true or false",
        "blank": "no values",
        "store_id": "an id, for data.group or data.features",
        "date": "dates, for data.time",
        "b": "under data.exclude",
    }


@pytest.mark.parametrize("heading", ["Id,", "PassengerId,", "No.,", '"",', "Unnamed: 0,", ""])
def test_a_running_number_or_row_names_are_the_id(save, heading):
    found = read(save(f"{heading}a,b\n1,5.5,3\n2,4.5,1\n3,6.5,2\n"))

    assert (found.features, found.ids) == (["a", "b"], ["1", "2", "3"])


@pytest.mark.parametrize(
    ("name", "cells"), [("NO", "8 3 5"), ("humid", "1 2 3"), ("ID", ".5 .7 1")]
)
def test_a_measurement_with_an_id_like_name_is_a_feature(save, name, cells):
    assert read(save("\n".join([name, *cells.split()]))).features == [name]


def test_a_running_number_by_another_name_is_used_with_a_note(save):
    found = read(save("t,a\n" + "".join(f"{i},{i % 3}\n" for i in range(20))))

    assert found.features == ["t", "a"]
    assert "'t' counts up" in found.notes


def test_ids_come_out_as_typed_and_a_blank_row_keeps_its_line(save):
    found = read(save("id,a,b\n007,1,2\nNA,,\n,3,4\n1.0,5,6\n"))

    assert found.ids == ["007", "NA", "", "1.0"]
    assert found.rows[1] == [None, None]


def test_columns_that_begin_blank_are_judged_by_what_comes_later(save):
    found = read(save("a,late,remark,never\n" + "1,,,\n" * 60_000 + "2,7.5,hello,\n"))

    assert found.rows[-1] == [2, 7.5]
    assert list(found.table.left_out) == ["remark", "never"]


def test_codes_that_are_sometimes_all_digits_are_text(save):
    tickets = [f"PC {i}-A-b" if i % 3 == 0 else str(1000 + 7 * i) for i in range(60)]

    assert read(save("ticket,a\n" + "".join(f"{t},1\n" for t in tickets))).features == ["a"]


def test_an_unknown_marker_in_most_cells_does_not_drop_the_column(save):
    assert "'tbd' is not a number" in refusal(save("a,b\n1,2\n1,3\n" + "1,tbd\n" * 9))


def test_listed_text_and_booleans_are_categorical(save):
    found = read(save(PETS), features=["kind", "size", "tame"])

    assert found.table.layout.categorical == ("kind", "tame")
    assert found.levels == {"kind": ["dog", "cat", "fish"], "tame": ["true", "false"]}
    assert found.rows == [[0, 3, 0], [1, 2, 0], [2, 1, 1], [None, 2, 1]]


def test_numbers_are_categorical_on_request(save):
    assert read(save(PETS), categorical="size").levels == {"size": ["3", "2", "1"]}


def test_a_slip_does_not_make_a_listed_column_categorical(save):
    assert "'5.1x' is not a number" in refusal(save("a,b\n1,1\n5.1x,2\n3,1\n"), features=["a"])


def test_too_many_levels(save):
    path = save("name,a\n" + "".join(f"person {i},1\n" for i in range(500)))
    message = refusal(path, features=["name"])

    assert all(part in message for part in ("line 102", "100 levels", "data.id", "data.exclude"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "knid"}, "no column 'knid', which data.label names; did you mean kind?"),
        ({"exclude": "zzz"}, "its columns are name, size, kind, tame"),
        ({"features": ["size", "kind"], "label": "kind"}, "both data.features and data.label"),
        ({"features": ["size", "SIZE"]}, "lists 'size' twice"),
        ({"image": (2, 2)}, "2 × 2, 4 pixels, but"),
    ],
)
def test_settings_that_do_not_fit(save, settings, message):
    assert message in refusal(save(PETS), **settings)


def test_a_setting_for_another_format_is_refused(save):
    assert "data.sheet does not apply" in refusal(save(PETS), sheet="One")


@pytest.mark.parametrize(
    ("spellings", "label"),
    [
        (["1", "1.0", " 1 ", "+1", "1.000000000000000000e+00"], "1"),
        (["true", "True", "TRUE"], "true"),
        (["0.50"], "0.50"),
        (["e\u0301", "é"], "é"),
        (["007"], "007"),
        (["12345678901234567891"], "12345678901234567891"),
    ],
)
def test_one_spelling_for_each_class(spellings, label):
    assert set(map(canonical_label, spellings)) == {label}


def test_labels(save):
    found = read(save("a,y\n1,1.0\n2,\n3,NA\n4,None\n5,?\n"), label="y", missing="?")

    assert found.labels == ["1", None, None, "None", None]


def test_labels_with_decimal_commas(save):
    assert read(save("a;y\n1,5;1,0\n2,5;2\n"), label="y").labels == ["1", "2"]


class TestNewData:
    @pytest.fixture
    def layout(self, save):
        return read(save("id,a,b,y\nr1,1,2,u\nr2,3,4,v\n", "train.csv"), label="y").table.layout

    def test_columns_match_by_name(self, save, layout):
        found = read(save(" B ;extra;A\n2,5;5.1x;1\n"), layout)

        assert (found.rows, found.ids, found.labels) == ([[1, 2.5]], None, None)

    def test_a_missing_column_is_named(self, save, layout):
        assert "no column 'b', which the map needs" in refusal(save("a,c\n1,2\n"), layout)

    def test_a_blank_column_is_just_missing(self, save, layout):
        assert read(save("id,a,b\nr,1,\n"), layout).rows == [[1, None]]

    def test_id_and_label_are_optional_unless_set(self, save, layout):
        path = save("Y,a,b,no\nu,1,2,1\nv,1,2,2\n")

        assert (read(path, layout).labels, read(path, layout).ids) == (["u", "v"], ["1", "2"])
        assert read(path, layout, id="y").ids == ["u", "v"]
        assert "no column 'class'" in refusal(path, layout, label="class")

    def test_unnamed_data_goes_by_position(self, save, layout):
        full = read(save("r9,5,3,u\nr8,7,1,v\n"), layout)

        assert (full.rows, full.ids, full.labels) == ([[5, 3], [7, 1]], ["r9", "r8"], ["u", "v"])
        assert read(save("5,3\n"), layout).rows == [[5, 3]]
        assert "has 3 columns, but the map has 2 features" in refusal(save("5,3,1\n"), layout)

    def test_a_map_of_unnamed_data_takes_named_data_by_position(self, save):
        layout = read(save("5,3\n7,1\n", "train.csv")).table.layout
        found = read(save(",p,q\nr,1,2\n"), layout)

        assert (found.rows, found.ids) == ([[1, 2]], ["r"])

    def test_the_names_settle_a_header_of_years(self, save):
        path = save("2019,2020\n5,3\n7,1\n")

        assert len(read(path, read(path, header=True).table.layout).rows) == 2

    def test_case_tells_apart_only_what_needs_it(self, save):
        layout = read(save("t,T\n1,2\n", "train.csv")).table.layout

        assert read(save("T,t\n2,1\n"), layout).rows == [[1, 2]]
        assert "no column T" in refusal(save("t,x\n2,1\n"), layout)


class TestMemory:
    SETTINGS = Data()

    def test_a_frame_reads_as_its_file(self):
        path = DATA / "usarrests.csv"
        found = contents(table_from_memory(pd.read_csv(path, index_col=0), self.SETTINGS))
        expected = read(path, id="State")

        assert (found.rows, found.ids) == (expected.rows, expected.ids)
        assert found.table.layout == expected.table.layout

    def test_mixed_types_and_labels(self):
        frame = pd.DataFrame({"a": [1.5, "n/a", None], "b": pd.array([1, None, 3], "Int64")})
        found = contents(table_from_memory(frame, self.SETTINGS, labels=[1.0, None, "1"]))

        assert found.rows == [[1.5, 1], [None, None], [None, 3]]
        assert (found.ids, found.labels) == (None, ["1", None, "1"])

    def test_an_array_is_not_shared_with_its_chunks(self):
        rows = np.ones((3, 2))
        next(table_from_memory(rows, self.SETTINGS).chunks()).values[:] = 0

        assert rows.all()

    @pytest.mark.parametrize(
        ("rows", "labels", "message"),
        [
            ([[1, 2], [3]], None, "not an array of numbers"),
            ([[1, 2], [3, np.inf]], None, "row 2, column 'x2': 'inf' is infinite"),
            ([[1, 2], [3, 4]], [1], "1 labels, but the array has 2 rows"),
            (pd.DataFrame({"a": []}), None, "no rows"),
        ],
    )
    def test_refusals(self, rows, labels, message):
        with pytest.raises(InputError, match=message):
            contents(table_from_memory(rows, self.SETTINGS, labels=labels))


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ("1E3", "1E3"),
        ("1.000000000000000000e+01", "10"),
        ("9007199254740993.0", "9007199254740993"),
        ("1e-400", "1e-400"),
        ("-0.0", "0"),
    ],
)
def test_a_label_never_becomes_another_one(cell, label):
    assert canonical_label(cell) == label
