"""Small tables on which a plausible rule gives a wrong result."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from somcli import estimator
from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Extra
from somcli.formats.write import write_table
from somcli.pipeline.describe import consecutive
from somcli.tables.open import table_from_memory
from support import blobs, refusal, som, table, train, write_config, write_csv
from table_reading import contents, read


def points(n_rows=60, **more):
    rows, _ = blobs(n_rows, 2)
    return {"a": rows[:, 0], "b": rows[:, 1], **more}


def n_moves(run):
    return sum(map(int, table(run / "unit_transitions.csv")["count"]))


def test_a_new_number_in_a_constant_column_is_an_outlier_with_that_reason():
    run = train(write_csv("old.csv", points(errors=[0] * 60, rate=[0.1] * 60)))
    new = {"a": [20] * 4, "b": [0] * 4, "errors": [5000, 0, "", 0], "rate": [0.1] * 3 + [0.2]}
    new["rate"][1] = float(np.float32(0.1))
    placed = table(som("map", run, write_csv("new.csv", new), "--explain").stdout)

    assert placed["outlier"] == ["true", "false", "false", "true"]
    assert placed["reason"][0].startswith("errors: 5000 (in no training row), unit has 0")
    assert placed["reason"][3].startswith("rate: 0.2 (in no training row), unit has 0.1")


def test_a_blank_feature_stops_evaluate_and_is_noted_by_map():
    run = train(write_csv("old.csv", points()))
    new = write_csv("new.csv", points() | {"b": [""] * 60})

    assert "no value of b in any row" in refusal("evaluate", run, new)
    mapped = som("map", run, new)
    assert "no value of b in any row" in mapped.stderr
    assert all(table(mapped.stdout)["unit"])


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_kept_cells_stay_as_typed_and_true_numbers_are_numbers(suffix):
    described = {"zip": ["02134", "10001"] * 15, "version": ["1.10", "1.1"] * 15}
    texts = described | {"well": ["1E3", "12E1"] * 15, "region": ["NA", "None"] * 15}
    numbers = {"price": [f"{n / 10:.2f}" for n in range(30)], "tiny": ["1e-05", "3.0"] * 15}
    settings = {"data.features": ["a", "b"], "data.describe": list(described)}
    data = write_csv("rows.csv", points(30, **texts, **numbers))
    som("map", train(data, settings), data, "--keep", "--out", f"out{suffix}")

    if suffix == ".parquet":
        kept = pq.read_table("out.parquet").to_pydict()
    else:
        columns = zip(*openpyxl.load_workbook("out.xlsx").active.values, strict=True)
        kept = {name: cells for name, *cells in columns}
    assert {name: kept[name] for name in texts} == texts
    assert all(kept[name] == list(map(float, cells)) for name, cells in numbers.items())


def test_each_group_has_its_own_usual_step():
    groups = np.repeat([0, 1], [200, 50])
    times = np.concatenate([np.arange(200.0), 7 * np.arange(50.0)])
    times[100:200] += 5

    assert len(consecutive(groups, times)[0]) == 198 + 49


def test_weekends_break_only_a_series_that_has_them():
    business = pd.bdate_range("2024-01-01", periods=30)
    daily = pd.date_range("2024-01-01", periods=32).delete([5, 6])
    columns = points(g=["business"] * 30 + ["daily"] * 30, t=[*business.date, *daily.date])
    run = train(write_csv("rows.csv", columns), {"data.group": "g", "data.time": "t"})

    assert n_moves(run) == 29 + 28


@pytest.mark.parametrize(("times", "moves"), [([*range(30), *range(29, 59)], 56), ([1] * 60, 0)])
def test_a_repeated_time_breaks_the_sequence_there(times, moves):
    data = write_csv("rows.csv", points(g=["well"] * 60, t=times))
    done = som("train", write_config(data, {"data.group": "g", "data.time": "t"}))

    assert "is repeated within the group 'well'" in " ".join(done.stderr.split())
    assert n_moves(Path("outputs/map/001")) == moves


def test_a_feature_of_only_none_and_a_group_named_like_a_prediction_both_stay():
    columns = points(c=["None"] * 60, predicted_b=["p", "q"] * 30)
    settings = {"data.features": ["a", "c"], "data.target": ["b"], "data.group": "predicted_b"}
    run = train(write_csv("rows.csv", columns), settings)
    rows = table(run / "assignments.csv")

    assert "c=None" in table(run / "weights.csv")
    assert rows["group_predicted_b"] == columns["predicted_b"]
    assert np.isfinite(np.array(rows["predicted_b"], float)).all()


def test_an_index_that_is_stored_as_a_range_gives_the_ids():
    frame = pd.DataFrame(points(6), pd.RangeIndex(1990, 2002, 2, name="year"))
    frame.to_parquet("years.parquet", row_group_size=4)
    years = [str(year) for year in frame.index]

    assert read(Path("years.parquet")).ids == years
    assert contents(table_from_memory(pa.table(frame), Data())).ids == years


def test_slices_of_a_data_frame_open_together():
    frame = pd.DataFrame(points(6))
    frame[4:].to_parquet("late.parquet")
    frame[:4].to_parquet("early.parquet")

    assert read(Path("late.parquet")).ids == ["4", "5"]
    assert read([Path("late.parquet"), Path("early.parquet")]).values.shape == (6, 2)


def test_far_dates_of_spark_are_read_as_stored():
    when = pa.array([datetime(9999, 12, 31), datetime(1500, 1, 1)], pa.timestamp("us"))
    rows = pa.table({"a": [1.0, 2.0], "when": when})
    pq.write_table(rows, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)

    assert [day[:10] for day in read(Path("a.parquet"), id="when").ids] == [
        "9999-12-31",
        "1500-01-01",
    ]


def test_a_decimal_that_excel_would_round_is_text():
    cells = ["12345678901234567890", "0.1234567890123456", "2.5"]
    write_table(Path("a.xlsx"), {"id": pa.array(map(Decimal, cells))})
    _, *written = (cell for (cell,) in openpyxl.load_workbook("a.xlsx").active.values)

    assert [type(cell) for cell in written] == [str, str, float]
    assert list(map(Decimal, written)) == list(map(Decimal, cells))


def test_codes_and_clusters_are_no_features_but_measurements_of_like_names_are():
    random = np.random.default_rng(0)
    few = random.integers(1, 4, 60)
    left = {"cod": 115_731 + 9_973 * np.arange(60), "Cluster": few, "kmeans_3": few - 1}
    measured = {
        "COD": random.integers(100, 999, 60),
        "population": 115_731 + 9_973 * np.arange(60),
        "cluster_size": few,
        "stars_per_cluster": few,
        "segment": 150 * few,
    }
    data = write_csv("rows.csv", points(**left, **measured))

    assert read(data).features == ["a", "b", *measured]


def test_the_results_of_map_are_no_features():
    data = write_csv("rows.csv", points(distance=np.linspace(0, 1, 60), y=np.linspace(0, 1, 60)))
    run = train(data, {"superclass": {"k": 3}, "data.target": ["y"]})
    som("map", run, data, "--keep", "--explain", "--out", "kept.csv")

    assert read(Path("kept.csv")).features == ["a", "b", "distance", "y"]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("1/31/20", "2020-01-31"),
        ("31.01.99", "1999-01-31"),
        ("31-Jan-20", "2020-01-31"),
        ("31JAN2020", "2020-01-31"),
        ("31JAN20:18:30:05", "2020-01-31T18:30:05"),
    ],
)
def test_short_years_and_the_dates_of_sas_are_read(cell, meant):
    assert seconds_of([cell]) == [np.datetime64(meant, "s").astype(int)]


def seconds_of(cells):
    rows = pa.table({"a": np.ones(len(cells)), "when": cells})
    (chunk,) = table_from_memory(rows, Data(time="when")).chunks()
    return chunk.extras[Extra("time", "when", "number")].to_pylist()


def test_a_short_year_that_may_come_first_is_asked_about():
    with pytest.raises(InputError, match="the year may come first"):
        seconds_of(["20-01-30", "20-01-31", "20-02-01"])


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 8), (3, 3), (-1, 8), (-2, 7), (-20, 1)])
def test_a_negative_n_jobs_counts_back_from_all_cores(monkeypatch, n_jobs, threads):
    monkeypatch.setattr(estimator, "machine_threads", lambda: 8)

    assert estimator.SelfOrganizingMap(n_jobs=n_jobs)._n_threads() == threads


def test_many_files_give_each_note_once(save):
    for number in range(16):
        save("A title\n" * (1 + number % 2) + "\na;b\n1,5;2\n3;4,5\n7;?\n", f"part{number}.csv")
    notes = " ".join(som("train", write_config("part*.csv")).stderr.split())

    for said in ("decimal commas", "passed over the text", "read as a missing value"):
        assert notes.count(said) == 1
    assert notes.count("likewise in 15 more files") == 3
