import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import IRIS, USARRESTS, blobs, refusal, save, som, table, train, train_from, write_csv

LABELLED = {"data.label": "Species", "superclass.k": 3}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_the_training_file_gives_exactly_the_training_assignments(metric):
    run = train(
        IRIS, LABELLED | {"training.metric": metric, "data.test": 0.2, "classify.refine": True}
    )

    mapped, stored = table(som("map", run, IRIS).stdout), table(run / "assignments.csv")

    assert list(mapped) == [name for name in stored if name != "split"]
    assert all(mapped[name] == stored[name] for name in stored if name != "split")


def test_columns_are_matched_by_name_and_a_missing_one_is_named():
    run, iris = train(IRIS), table(IRIS)
    shuffled = {"extra": range(150)} | {f" {name.upper()}": iris[name] for name in reversed(iris)}

    assert som("map", run, write_csv("new.csv", shuffled)).stdout == som("map", run, IRIS).stdout
    del iris["Petal.Width"]
    assert "Petal.Width" in refusal("map", run, write_csv("new.csv", iris))


def test_data_without_names_must_have_the_right_width():
    run = train(save("rows.npy", blobs(30)[0]))

    assert len(table(som("map", run, save("new.npy", np.eye(2, 3))).stdout)["unit"]) == 2
    assert "4" in refusal("map", run, save("new.npy", np.eye(2, 4)))


def test_stdin_is_read_like_a_file():
    run = train(USARRESTS, {"data.id": "State"})

    piped = som("map", run, "-", stdin=USARRESTS.read_bytes()).stdout

    assert piped == som("map", run, USARRESTS).stdout
    assert table(piped)["id"][0] == "Alabama"


def test_a_moved_run_works_without_its_data():
    run = train(shutil.copy(IRIS, "mine.csv"), LABELLED)
    expected = som("map", run, IRIS).stdout
    Path("mine.csv").unlink()
    moved = shutil.move(run, "moved")

    assert som("map", moved, IRIS).stdout == expected
    Path("alone").mkdir()
    shutil.copy(Path(moved, "model.npz"), "alone")
    assert som("map", "alone", IRIS).stdout == expected
    som("superclass", moved, "--k", 2)
    som("plot", moved, "boxes")
    assert Path(moved, "figures/boxes.png").exists()


def test_out_replaces_only_with_force_and_never_the_input_or_the_run():
    run, data = train(IRIS), shutil.copy(IRIS, "mine.csv")
    Path("old.csv").write_text("precious")

    assert "--force" in refusal("map", run, data, "--out", "old.csv")
    assert "input itself" in refusal("map", run, data, "--out", "./mine.csv", "--force")
    assert "part of the run" in refusal("map", run, data, "--out", run / "weights.csv", "--force")
    assert ".csv, .parquet" in refusal("map", run, data, "--out", "x.json")
    refusal("map", run, USARRESTS, "--out", "old.csv", "--force")
    assert Path("old.csv").read_text() == "precious"
    som("map", run, data, "--out", "old.csv", "--force")
    assert Path("old.csv").read_text() == som("map", run, data).stdout


def test_parquet_and_verbatim_keep_text_as_it_came():
    data = write_csv("rows.csv", {"id": ["=a", "b"], "x": [1, 2]})
    run = train(data, {"data.id": "id"})

    som("map", run, data, "--out", "placed.parquet")

    assert pd.read_parquet("placed.parquet")["id"].tolist() == ["=a", "b"]
    assert table(som("map", run, data, "--verbatim").stdout)["id"] == ["=a", "b"]
    assert table(som("map", run, data).stdout)["id"] == ["'=a", "b"]


def test_an_unseen_level_counts_as_missing_and_is_filled_by_name():
    pets = {"size": [1, 1, 9, 9, 5, 5], "pet": ["cat", "cat", "dog", "dog", "fish", "fish"]}
    run = train(write_csv("rows.csv", pets), {"data.features": ["size", "pet"]})
    new = write_csv("new.csv", {"size": [9, 9, 1], "pet": ["bird", "", "cat"]})

    result = som("map", run, new)

    bird, blank, _ = zip(
        *(table(result.stdout)[name] for name in ("unit", "distance")), strict=True
    )
    assert bird == blank
    assert "bird" in result.stderr
    assert table(som("map", run, new, "--impute").stdout)["pet"] == ["bird", "dog", "cat"]


def test_imputing_beats_column_means_and_touches_no_other_cell():
    iris = table(IRIS)
    names = list(iris)[:4]
    true = np.array([iris[name] for name in names], float)
    hidden = np.random.default_rng(0).random(true.shape) < 0.1
    holed = iris | {name: np.where(hidden[at], "", iris[name]) for at, name in enumerate(names)}
    defaults = dict.fromkeys(["grid.rows", "grid.cols", "training.epochs"])
    run = train(write_csv("holed.csv", holed), defaults | {"training.algorithm": "auto"})

    filled = table(som("map", run, "holed.csv", "--impute").stdout)

    cells = np.array([filled[name] for name in names])
    assert filled["Species"] == iris["Species"]
    assert np.array_equal(cells[~hidden], np.array([iris[name] for name in names])[~hidden])
    means = np.nanmean(np.where(hidden, np.nan, true), axis=1, keepdims=True)
    assert np.mean((cells.astype(float) - true)[hidden] ** 2) < 0.25 * np.mean(
        (means - true)[hidden] ** 2
    )


def test_rows_in_other_units_are_marked_and_noted():
    run = train(save("rows.npy", blobs(1000)[0]))

    alike = som("map", run, save("new.npy", blobs(1000, seed=1)[0]))
    other = som("map", run, save("new.npy", 10 * blobs(1000, seed=1)[0]))

    assert 1 <= table(alike.stdout)["outlier"].count("true") <= 30
    assert "other units" not in alike.stderr
    assert set(table(other.stdout)["outlier"]) == {"true"}
    assert "1,000 of 1,000 rows are outliers" in other.stderr


def test_reading_settings_come_from_set_or_from_being_the_training_file():
    Path("rows.csv").write_text("a;b\n1,234;2,500\n3,100;4,750\n9,000;9,000\n")
    Path("new.csv").write_text("a;b\n1,234;2,500\n9,000;9,000\n")
    run = train("rows.csv", {"data.decimal": ",", "data.skip_footer": 1})
    stored = table(run / "assignments.csv")["distance"]

    def distances(*arguments):
        return table(som("map", run, *arguments).stdout)["distance"]

    assert distances("rows.csv") == stored
    assert len(distances("new.csv")) == 2
    assert distances("new.csv", "--set", "data.skip_footer=1") == stored[:1]
    assert "cannot be set" in refusal("map", run, "new.csv", "--set", "data.scale=none")


def test_markers_given_by_set_add_to_those_of_training():
    Path("rows.csv").write_text("a,b\n1,2\n-999,4\n5,6\n")
    Path("new.csv").write_text("a,b\n-999,4\n?,4\n")
    run = train("rows.csv", {"data.missing": [-999]})

    placed = table(som("map", run, "new.csv", "--set", "data.missing=?").stdout)

    assert placed["distance"] == table(run / "assignments.csv")["distance"][1:2] * 2


def test_keep_writes_the_input_as_typed_and_then_the_results():
    run = train_from("a,b\n0,0\n10,10\n", "a,b\n0,0\n10,10\n")
    Path("new.csv").write_text("unit,b,a,code\nkg,1.0,0,007\nm,,1e1,=x\n")

    kept = table(som("map", run, "new.csv", "--keep").stdout)
    filled = table(som("map", run, "new.csv", "--keep", "--impute").stdout)

    assert list(kept)[:6] == ["unit", "b", "a", "code", "id", "som_unit"]
    assert (kept["b"], kept["a"], kept["code"]) == (["1.0", ""], ["0", "1e1"], ["007", "'=x"])
    assert kept["som_unit"] == ["0", "1"]
    assert filled == kept | {"b": ["1.0", "10"]}


def test_a_workbook_holds_the_rows_and_the_named_profiles():
    run = train(IRIS, LABELLED)
    som("superclass", run, "--name", "1==Small")

    som("map", run, IRIS, "--keep", "--out", "placed.xlsx")

    rows, profiles = pd.read_excel("placed.xlsx", sheet_name=None, engine="openpyxl").values()
    assert rows["Sepal.Length"].tolist() == pd.read_csv(IRIS)["Sepal.Length"].tolist()
    assert profiles["name"][0] == "=Small"
    assert (rows["superclass_name"] == "=Small").sum() == profiles["rows"][0]


@pytest.mark.parametrize(
    ("metric", "row", "reason"),
    [
        ("euclidean", "4,30,300.5,4000", "b: 30, unit has 20; a: 4, unit has 10"),
        ("euclidean", "11,30,,4000", "b: 30, unit has 20"),
        ("manhattan", "12,30,,4000", "b: 30, unit has 20; a: 12, unit has 10"),
        (
            "euclidean",
            "14,25,306,4007",
            "d: 4007, unit has 4000; c: 306, unit has 300; b: 25, unit has 20",
        ),
        ("cosine", "20,140,600,8000", "b: 140, unit has 20"),
        ("euclidean", "10,20,300,4000", ""),
        ("euclidean", ",,,", ""),
    ],
)
def test_a_reason_names_the_largest_parts_of_the_distance(metric, row, reason):
    rows = "a,b,c,d\n10,20,300,4000\n-10,-20,-300,-4000\n"
    run = train_from(rows, rows, {"training.metric": metric})
    Path("new.csv").write_text(f"a,b,c,d\n{row}\n10,20,300,4001\n")

    assert table(som("map", run, "new.csv", "--explain").stdout)["reason"][0] == reason


def test_explain_speaks_in_original_units_and_levels_with_percentiles_and_class_shares():
    sizes = np.random.default_rng(0).lognormal(5, 0.1, 90).round(1)
    pets = {"size": sizes, "pet": ["cat"] * 80 + ["dog"] * 10, "kind": list("aab") * 30}
    settings = {
        "data.features": ["size", "pet"],
        "data.label": "kind",
        "grid.rows": 1,
        "grid.cols": 1,
    }
    run = train(write_csv("rows.csv", pets), settings | {"data.transform": [{"apply": "log"}]})
    new = write_csv("new.csv", {"size": [9000, 150, 9000], "pet": ["cat", "dog", "fish"]})

    explained = table(som("map", run, new, "--explain").stdout)

    size = f"size: 9000, unit has {np.exp(np.log(sizes).mean()):.4g}"
    assert list(explained)[-6:] == [
        "outlier",
        "distance_percentile",
        "reason",
        "share_a",
        "share_b",
        "outlier_score",
    ]
    assert explained["reason"] == [
        size,
        "pet: dog, unit has cat for 89 %",
        f"pet: fish (in no training row), unit has cat for 89 %; {size}",
    ]
    assert (
        float(explained["distance_percentile"][0])
        == 100
        > float(explained["distance_percentile"][1])
    )
    assert float(explained["share_a"][0]) == pytest.approx(2 / 3)
