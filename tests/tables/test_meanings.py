"""Columns and labels that are easily taken for something else."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Extra
from somcli.tables.labels import note_lookalikes
from somcli.tables.open import open_table, table_from_memory, with_roles
from table_reading import contents, read, refusal

A = [(7 * n % 31) / 4 for n in range(30)]


@pytest.fixture
def table(save):
    """A file of these columns, each repeated to the longest one's length, and then `a`."""

    def write(columns, name="table.csv"):
        length = max(30, *map(len, columns.values()))
        cells = [np.resize(np.array(c, object), length) for c in (*columns.values(), A)]
        lines = [[*columns, "a"], *zip(*cells, strict=True)]
        return save("".join(",".join(map(str, line)) + "\n" for line in lines), name)

    return write


class TestIds:
    def test_a_first_column_of_distinct_text(self, table):
        names = [f"Land {n}x" for n in range(30)]

        assert read(table({"Country": names})).ids == names
        assert read(table({"Country": names[:10]})).ids is None
        assert read(table({"remark": ["call back", "ill"] + [""] * 28})).ids is None
        assert read(table({"b": [1, 5], "Country": names})).ids is None
        assert read(table({"Country": names, "id": range(30)})).ids[:2] == ["0", "1"]

    def test_email_addresses_are_no_ids_and_are_never_quoted(self, table):
        found = read(table({"who": [f"ann{n}@example.org" for n in range(30)]}))

        assert (found.ids, found.table.left_out) == (None, {"who": "text"})

    def test_names_that_training_excluded_stay_out_of_new_data(self, table):
        path = table({"name": [f"p{n}q" for n in range(30)]})

        assert read(path, read(path, exclude="name").table.layout).ids is None


class TestCodes:
    @pytest.mark.parametrize(
        ("name", "cells"),
        [
            ("zip", [10115, 80331]),
            ("Postal Code", [2000, 3000]),
            ("area", ["02447", "15627"]),
            ("Year", [2015, 2023]),
            ("customer_no", [1774, 4470]),
            ("InvoiceNo", [536365, 536380]),
            ("order_date", [45293, 45301]),
            ("to_date", [20240131, 20240301]),
        ],
    )
    def test_they_are_features_only_on_request(self, table, name, cells):
        found = read(path := table({name: cells}))

        assert found.features == ["a"]
        assert "data." in found.table.left_out[name]
        assert read(path, features=[name]).rows[0] == [float(cells[0])]

    @pytest.mark.parametrize(
        ("name", "cells"),
        [
            ("Days to date", [20141, 16936]),
            ("sales_to_date", [458510, 291005]),
            ("RevenueToDate", [42355, 27953]),
            ("copy_number", [2, 3, 12]),
            ("year", [1, 2, 4]),
            ("year_built", [1950, 2001]),
        ],
    )
    def test_measurements_with_like_names_are_features(self, table, name, cells):
        assert read(table({name: cells})).features == [name, "a"]

    def test_numbers_after_a_long_run_of_one_word(self, table):
        path = table({"score": ["pending"] * 1100 + list(range(0, 600, 5))})

        assert "line 2, column 'score': 'pending' is not a number" in refusal(path)
        assert "'pending' is not a number" in refusal(path, features=["score"])
        assert "'pending' is not a number" in refusal(path, describe=["score"])
        assert read(path, missing="pending").rows[-1][0] == 595
        assert read(path, exclude="score").features == ["a"]
        words = read(table({"state": ["open"] * 1100 + ["shut", "0"]}))
        assert words.levels == {"state": ["open", "shut", "0"]}


class TestMissingCodes:
    @pytest.mark.parametrize("code", ["-9999", "-999.9", "999", "1e20", "9.96921e36", "-32768"])
    def test_a_code_far_from_the_other_values_asks(self, table, code):
        path = table({"b": [0, 1] * 1000 + [code]})

        assert "column 'b'" in refusal(path) and "data.missing" in refusal(path, target="b")
        assert read(path, missing=[code]).rows[-1][0] is None
        assert read(path, missing=[]).rows[-1][0] == float(code)

    def test_the_only_value_below_zero_asks_too(self, table):
        assert "[-999]" in refusal(table({"income": [0, 80_000, -999]}))

    @pytest.mark.parametrize("cells", [[10, 999, 1500], [500, 999], [-800, -999, 300]])
    def test_one_among_like_values_is_real(self, table, cells):
        assert [row[0] for row in read(table({"b": cells})).rows[: len(cells)]] == cells

    def test_all_files_and_single_precision_count(self, table, tmp_path):
        parts = [table({"b": [999, 5]}, "1.csv"), table({"b": [1200, 3]}, "2.csv")]
        np.save(tmp_path / "a.npy", np.array([[1.5, 1e20]] + [[2, 3]] * 99, np.float32))

        assert len(read(parts).rows) == 60
        assert "column 'x2'" in refusal(tmp_path / "a.npy")
        assert read(tmp_path / "a.npy", missing=["1e20"]).rows[0] == [1.5, None]


class TestLabels:
    @pytest.mark.parametrize("name", ["Class", "label", "TARGET"])
    def test_few_values_by_such_a_name_are_the_label(self, table, name):
        data = Data(path=table({name: [1, 0, 2]}))
        found = contents(open_table(data))
        again = contents(open_table(with_roles(data, found.table)))

        assert (found.features, found.labels[:3]) == (["a"], ["1", "0", "2"])
        assert (again.features, again.labels) == (found.features, found.labels)

    def test_none_is_guessed_beside_a_list_of_features(self, table):
        assert read(table({"class": [1, 0]}), features=["a"]).labels is None

    def test_a_measured_target_stays_a_feature_with_a_note(self, table):
        found = read(table({"target": np.arange(30) * 1.5}))

        assert found.features == ["target", "a"] and "data.target" in found.notes

    @pytest.mark.parametrize("cells", [np.arange(300) / 7, 25 + np.arange(400) % 200])
    def test_continuous_numbers_are_refused(self, table, cells):
        path = table({"y": cells})

        assert "data.target" in refusal(path, label="y")
        assert read(path, label="y", categorical="y").features == ["a"]

    def test_many_numbered_classes_are_not(self, table):
        assert len(set(read(table({"y": np.arange(400) % 200}), label="y").labels)) == 200

    def test_only_whole_numbers_have_several_spellings(self, table):
        found = read(table({"y": ["1.1", "1.10", "2.0", "2"]}), label="y")

        assert found.labels[:4] == ["1.1", "1.10", "2", "2"]

    def test_a_number_under_missing_erases_no_class(self, table):
        found = read(table({"y": [0, 1, -999, "x"]}), label="y", missing=[0, -999, "x"])

        assert (found.labels[:4], found.rows[0]) == (["0", "1", None, None], [None])

    @pytest.mark.parametrize(
        ("others", "expected"),
        [(["EU", "APAC"], "NA"), (["EMEA"], "NA"), (["cat", "dog"], None), (["YES", "NO"], None)],
    )
    def test_na_is_a_level_among_codes_only(self, table, others, expected):
        path, only_na = table({"region": ["NA", *others]}), table({"region": ["NA"]}, "new.csv")
        layout = read(path, features=["region"]).table.layout

        assert read(path, label="region").labels[0] == expected
        assert read(only_na, layout).rows[0] == [expected and 0]
        assert read(path, label="region", missing="NA").labels[0] is None

    def test_lookalikes(self):
        notes = []
        note_lookalikes(["setosa", "SETOSA", "setosa.", "other"], "the classes", notes.append)
        note_lookalikes(["1.1", "1.10", "a"], "the classes", notes.append)

        (note,) = notes
        assert "'setosa' and 'SETOSA' and 'setosa.'" in note


class TestLabelsApart:
    ROWS = "id,a\np,1\nq,2\nr,3\n"

    @pytest.mark.parametrize("heading", ["id", "sample", ""])
    def test_they_are_joined_by_id(self, save, heading):
        labels = save(f"{heading},y\nr,30\ns,40\np,10\nq,20\n", "labels.csv")

        assert read(save(self.ROWS), label_path=labels).labels == ["10", "20", "30"]

    def test_row_numbers_are_not_taken_for_the_ids(self, save):
        labels = save(",y\n0,7\n1,8\n2,9\n", "labels.csv")

        assert read(save("id,a\n1,5\n2,3\n3,4\n"), label_path=labels).labels == ["7", "8", "9"]

    def test_ids_that_do_not_match(self, save):
        lacking = save("id,y\nr,1\np,2\nz,3\n", "lacking.csv")
        repeated = save("id,y\np,1\nq,2\np,3\n", "repeated.csv")

        assert "no label for the id 'q'" in refusal(save(self.ROWS), label_path=lacking)
        assert "another order" in refusal(save(self.ROWS), label_path=repeated)
        assert read(save("id,a\np,1\nq,2\np,4\n"), label_path=repeated).labels == ["1", "2", "3"]

    def test_a_series_is_aligned_by_its_index(self):
        def labels(frame, series):
            return contents(table_from_memory(frame, Data(), labels=series)).labels

        frame, series = pd.DataFrame({"a": [5.0, 3, 4]}), pd.Series(["u", "v", "w"])
        named = series.set_axis(pd.Index(["r", "p", "q"], name="id"))

        assert labels(frame, series[::-1]) == ["u", "v", "w"]
        assert labels(frame[::-1], series) == ["w", "v", "u"]
        assert labels(frame.assign(id=["p", "q", "r"]), named) == ["v", "w", "u"]
        with pytest.raises(InputError, match="index does not match"):
            labels(frame, named)


class TestTypedColumns:
    @pytest.fixture(params=["frame", "arrow", "parquet"])
    def open_frame(self, request, tmp_path):
        def opened(frame, **settings):
            if request.param == "parquet":
                frame.to_parquet(tmp_path / "a.parquet")
                return open_table(Data(path=tmp_path / "a.parquet", **settings))
            rows = pa.Table.from_pandas(frame) if request.param == "arrow" else frame
            return table_from_memory(rows, Data(**settings))

        return opened

    @pytest.mark.parametrize("unit", ["ms", "us", "ns"])
    def test_durations_are_seconds(self, open_frame, unit):
        waits = pd.to_timedelta([timedelta(seconds=-1.25), None, timedelta(days=400)])
        found = contents(open_frame(pd.DataFrame({"wait": waits.as_unit(unit)})))

        assert found.rows == [[-1.25], [None], [400 * 86_400]]

    def test_a_period_is_a_date(self, open_frame):
        frame = pd.DataFrame({"a": [5, 3.5], "p": pd.period_range("1970-01", periods=2, freq="M")})
        (chunk,) = open_frame(frame, time="p").chunks()

        assert open_frame(frame).left_out == {"p": "dates or times"}
        assert chunk.extras[Extra("time", "p", "number")].to_pylist() == [0, 31 * 86_400]

    def test_every_level_of_an_index_is_part_of_the_id(self, open_frame):
        frame = pd.DataFrame({"site": ["x", "x"], "visit": [7, 3], "a": [5, 3.5]})
        found = contents(open_frame(frame.set_index(["site", "visit"]), group="site"))

        assert (found.features, found.ids) == (["a"], ["x / 7", "x / 3"])

    def test_a_polars_frame_reads_as_that_of_pandas(self):
        pl = pytest.importorskip("polars")
        columns = {"id": ["p", "q", "r"], "a": [1.5, None, 3], "kind": ["u", "v", None]}
        frame = pl.DataFrame(columns).with_columns(pl.col("kind").cast(pl.Categorical))
        data = Data(features=["a", "kind"])
        found = contents(table_from_memory(frame, data, labels=pl.Series(["x", "y", "x"])))
        expected = contents(table_from_memory(pd.DataFrame(columns), data, labels=list("xyx")))

        assert (found.rows, found.ids) == (expected.rows, expected.ids)
        assert found.labels == expected.labels
