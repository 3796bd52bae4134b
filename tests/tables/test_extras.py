from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from somcli.config.data import Data
from somcli.formats.layout import ID, LABEL, SOURCE_FILE, Extra
from somcli.tables.open import open_table
from table_reading import read, refusal

SHOP = """id,s1,s2,s3,price,store,kind,day
r1,1,2,3,9.5,7,a,2024-01-31
r2,4,5,6,,7.0,,2024-02-01
r3,7,8,9,11,8,b,
"""
BY_MONTH = [{"apply": "subtract_group_mean", "by": "time.month"}]


def extras(path, layout=None, **settings):
    table = open_table(Data(path=path, **settings), layout)
    chunks = list(table.chunks())
    assert all(set(chunk.extras) == set(table.extras) for chunk in chunks)
    return {e: [v for c in chunks for v in c.extras[e].to_pylist()] for e in table.extras}


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_every_role_rides_with_the_rows_and_is_no_feature(save):
    path = save(SHOP, "shop.csv")
    settings = {"describe": ["kind", "s3", "source_file"], "target": "price", "group": "store"}
    settings |= {"time": "day", "transform": BY_MONTH}

    assert read(path, **settings).features == ["s1", "s2"]
    assert extras(path, **settings) == {
        ID: ["r1", "r2", "r3"],
        Extra("group", "store", "level"): ["7", "7", "8"],
        Extra("by", "time.month", "level"): ["1", "2", None],
        Extra("describe", "kind", "level"): ["a", None, "b"],
        Extra("describe", "s3", "number"): [3, 6, 9],
        Extra("describe", "source_file", "level"): ["shop.csv"] * 3,
        Extra("target", "price", "number"): [9.5, None, 11],
        Extra("time", "day", "number"): [seconds(2024, 1, 31), seconds(2024, 2, 1), None],
        Extra("time", "day", "text"): ["2024-01-31", "2024-02-01", ""],
    }


def test_a_described_column_is_a_feature_only_if_listed(save):
    path, store = save(SHOP), Extra("describe", "store", "level")

    assert "store" not in read(path, describe="store", categorical="store").features
    assert extras(path, describe="store", categorical="store")[store] == ["7", "7", "8"]
    assert read(path, describe="s1", features=["s1", "s2"]).features == ["s1", "s2"]


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder in "xy":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cells.csv").write_text("a,b\n1,2\n")

    assert extras(tmp_path / "*/cells.csv") == {SOURCE_FILE: ["x/cells.csv", "y/cells.csv"]}


def test_known_levels_keep_their_indices_and_the_table_is_unchanged(save):
    table = open_table(Data(path=save(SHOP), features=["kind"]))
    (chunk,) = table.span(0, None, {"kind": ("b",)})

    assert chunk.levels == {"kind": ("b", "a")}
    np.testing.assert_equal(chunk.values[:, 0], [1, np.nan, 0])
    assert next(table.chunks()).levels == {"kind": ("a", "b")}
    assert table.place(2).endswith("line 4")


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        ({"features": "s?"}, ["s1", "s2", "s3"]),
        ({"features": ["s3", {"from": "s1", "to": "price"}]}, ["s3", "s1", "s2", "price"]),
        ({"features": "S*", "exclude": "store", "target": "s2"}, ["s1", "s3"]),
        ({"features": ["s1"], "exclude": "s*"}, ["s1"]),
        ({"exclude": "s*"}, ["price"]),
        ({"layers": {"x": {"columns": ["kind"]}}, "exclude": "s*"}, ["price", "kind"]),
    ],
)
def test_patterns(save, settings, features):
    assert read(save(SHOP), **settings).features == features


def test_an_exact_name_is_no_glob(save):
    assert read(save("a*,ab\n1,2\n"), features="a*").features == ["a*"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"describe": "z*"}, "no column 'z*', which data.describe names"),
        ({"features": {"from": "s3", "to": "s1"}}, "swap from and to"),
        ({"group": "s*"}, "data.group matches 4 columns"),
        ({"target": "kind"}, "'kind' holds text, but a target is a number"),
        ({"target": "s1", "features": ["s1"]}, "both data.features and data.target"),
        ({"target": "s1", "label": "s1"}, "both data.target and data.label"),
        ({"group": "day", "time": "day"}, "both data.group and data.time"),
        ({"time": "kind"}, "line 2, column 'kind': 'a' cannot be read as a date"),
        ({"group": "time.year"}, "set data.time to a column of dates"),
        ({"group": "time.month", "time": "s1"}, "'s1' holds none"),
        ({"layers": {"x": {"columns": "s*"}, "y": {"columns": "s2"}}}, "both the layers x and y"),
        ({"layers": {"x": {"columns": "price"}}, "target": "price"}, "'price' is not a feature"),
    ],
)
def test_roles_that_do_not_fit(save, settings, message):
    assert message in refusal(save(SHOP), **settings)


def times(save, cells, layout=None, **settings):
    path = save("a;t\n" + "".join(f"1;{cell}\n" for cell in cells))
    settings |= {} if layout else {"time": "t"}
    return extras(path, layout, separator=";", **settings)[Extra("time", "t", "number")]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %B %Y",
        "%d-%b-%Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %I:%M %p",
        "%Y-%m-%d %H:%M%z", "%Y-%m", "%b %Y",
    ],
)  # fmt: skip
def test_dates_read_as_python_reads_them(save, form):
    offsets = np.random.default_rng(0).integers(0, 4e9, 50).tolist()
    cells = [(datetime(1910, 1, 1, tzinfo=UTC) + timedelta(0, s)).strftime(form) for s in offsets]
    expected = [datetime.strptime(cell, form).replace(tzinfo=UTC).timestamp() for cell in cells]

    assert times(save, cells) == expected


def test_zones_quarters_and_plain_numbers(save):
    assert (
        times(save, ["2024-03-01T01:30+01:30", "2024-02-29T19:00-05:00"])
        == [seconds(2024, 3, 1)] * 2
    )
    assert times(save, ["2024Q1", "2024-Q3"]) == [seconds(2024, 1, 1), seconds(2024, 7, 1)]
    assert times(save, [0, 1957.5], missing=[0]) == [0, 1957.5]
    with pytest.raises(ValueError, match="line 3, column 't': '2023-02-29' cannot be read"):
        times(save, ["2023-02-28", "2023-02-29"])


def test_dates_of_two_readings_ask_and_new_data_follows_the_training_data(save):
    with pytest.raises(ValueError, match="day_first to true or false"):
        times(save, ["01/02/2024"])
    assert times(save, ["01/02/2024"], day_first=False) == [seconds(2024, 1, 2)]
    layout = read(save("a,t\n1,31/01/2024\n", "train.csv"), time="t").table.layout
    assert times(save, ["01/02/2024"], layout) == [seconds(2024, 2, 1)]


class TestNewData:
    def layout(self, save, **settings):
        return read(save(SHOP, "train.csv"), exclude="store", **settings).table.layout

    def test_it_supplies_the_extras_that_it_has(self, save):
        layout = self.layout(save, target="price", label="kind", time="day", group="time.year")

        assert extras(save("s1,s2,s3\n1,2,3\n"), layout) == {}
        assert extras(save("kind,price,s1,s2,s3\nz,5,1,2,3\n"), layout) == {
            LABEL: ["z"],
            Extra("target", "price", "number"): [5],
        }

    def test_a_by_column_is_required(self, save):
        layout = self.layout(save, target="price", time="day", transform=BY_MONTH)

        assert "no column 'day', which the map needs" in refusal(save("s1,s2,s3\n1,2,3\n"), layout)

    def test_a_whole_layer_may_be_absent(self, save):
        layout = self.layout(save, layers={"x": {"columns": "s?"}, "y": {"columns": "price"}})
        found = read(save("price,z\n5,1\n"), layout)

        assert layout.layers == {"x": ("s1", "s2", "s3"), "y": ("price",)}
        assert found.rows == [[None, None, None, 5]]
        assert "lacks the layer 'x'" in found.notes
        assert "no column 's2'" in refusal(save("s1,price\n1,5\n"), layout)
        assert "no column 's1'" in refusal(save("y,z\n1,5\n"), layout)


@pytest.mark.parametrize("clock", ["13:00 AM", "10:00:69"])
def test_a_time_of_day_that_does_not_exist_is_refused(save, clock):
    with pytest.raises(ValueError, match=r"line 3, .* cannot be read as a date"):
        times(save, ["2024-01-30 11:00", f"2024-01-31 {clock}"])
