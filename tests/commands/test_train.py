import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

import somcli
from figure_reading import selected
from support import (
    IRIS,
    ONLINE,
    USARRESTS,
    blobs,
    read_json,
    refusal,
    results,
    save,
    som,
    som_json,
    table,
    train,
    train_from,
    weights_of,
    write_config,
    write_csv,
)

BOTH = pytest.mark.parametrize("how", [{}, ONLINE], ids=["batch", "online"])


def test_a_config_with_only_a_path_gives_the_whole_run_folder():
    Path("flowers.yaml").write_text(f"data: {{path: '{IRIS}'}}")

    summary = som("train", "flowers.yaml").stdout

    run = Path("outputs/flowers/001")
    for told in ("150 rows", "Sepal.Length", "8 × 8 units", "50   33 %  low Petal.Length"):
        assert told in summary
    assert "Described Species" in summary and str(run) in summary
    assert summary.startswith("2 groups") and "100 % Species=setosa (33 %)" in summary
    assert {path.name for path in run.glob("[!.]*")} == {
        "config.yaml", "model.npz", "weights.csv", "units.csv", "assignments.csv", "history.csv",
        "metrics.json", "summary.npz", "run.json", "figures", "report.html", "superclasses.csv",
        "superclasses.npz", "companions.npz",
    }  # fmt: skip
    assert {"training.png", "umatrix.png"} <= {path.name for path in (run / "figures").iterdir()}
    assert ",".join(table(run / "units.csv")) == (
        "unit,unit_row,unit_col,x,y,hits,neighbor_distance,superclass,"
        "share_Species=setosa,share_Species=versicolor,share_Species=virginica"
    )
    assert (
        ",".join(table(run / "assignments.csv"))
        == "id,unit,unit_row,unit_col,distance,superclass,outlier,outlier_score"
    )
    assert ",".join(table(run / "history.csv")) == (
        "epoch,step,learning_rate,radius,quantization_error,weight_change"
    )
    assert set(read_json(run, "run.json")["seconds"]) == {"read", "train", "total"}
    assert "k: auto" not in (run / "config.yaml").read_text()
    again = Path(som_json("train", run / "config.yaml", "--set", "output.figures=false")["run"])
    assert results(again) == results(run)


QUICK = ("--set", "output.figures=false", "--set", "output.report=false")


def test_a_data_file_trains_as_a_config_with_only_its_path_does():
    Path("no suffix").write_text(f"data:\n  path: '{IRIS}'")

    direct, configured = (som_json("train", source, *QUICK) for source in (IRIS, "no suffix"))

    assert Path(direct["run"]) == Path("outputs/iris/001")
    assert direct | {"run": ""} == configured | {"run": ""}
    assert [group["rows"] for group in direct["groups"]] == [50, 100]
    assert som_json("train", IRIS.with_name("iri*.csv"), "--dry-run")["rows"] == {"train": 150}
    assert "gone.csv" in refusal("train", "gone.csv")


def test_a_summary_of_many_groups_and_columns_fits_a_screen_and_its_command_runs():
    rows = np.random.default_rng(0).normal(size=(60, 200))
    data = write_csv("wide.csv", {f"column_{at}": values for at, values in enumerate(rows)})

    summary = som("train", data, *QUICK, "--set", "superclass.k=15", "--out", "my run").stdout

    lines = summary.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert "and 5 smaller groups" in summary and "60 in all" in summary
    som(*shlex.split(re.search("^Next .*: som (.*)", summary, re.MULTILINE)[1]))


def test_a_run_folder_holds_no_absolute_path(tmp_path):
    data = save("rows.npy", blobs(30)[0]).absolute()
    places = {"output.dir": str(tmp_path / "runs"), "compute.scratch": str(tmp_path)}
    run = train(data, places | {"output.report": True})
    refusal("train", write_config(tmp_path / "gone.csv", places))

    for file in (*run.iterdir(), *run.with_name("002").iterdir()):
        assert file.is_dir() or str(tmp_path).encode() not in file.read_bytes(), file


def test_several_configs_each_get_a_folder_and_a_line():
    configs = (
        write_config(IRIS, name="a"),
        write_config("gone.csv", name="b"),
        write_config(IRIS, name="c"),
    )

    lines = som("train", *configs, "--out", "all", "--json", status=2).stdout.splitlines()

    assert [json.loads(line)["run"] for line in lines] == [str(Path("all", name)) for name in "ac"]


def test_a_bad_config_stops_all_before_any_work():
    assert "grid.rows" in refusal(
        "train", write_config(IRIS), write_config(IRIS, {"grid.rows": 0}, "b")
    )
    assert not Path("outputs").exists()


def test_an_unknown_figure_is_refused_before_any_work():
    message = refusal("train", write_config(IRIS, {"output.figures": ["umatrx"]}))

    assert "output.figures: unknown figure kind 'umatrx'; did you mean umatrix?" in message
    assert not Path("outputs").exists()


def test_training_never_overwrites():
    run = train(IRIS)
    before = results(run)

    assert "not an empty folder" in refusal("train", write_config(USARRESTS), "--out", run)
    assert results(run) == before


def test_a_dry_run_resolves_settings_and_writes_nothing():
    config = write_config(IRIS, {"training.algorithm": "auto"})

    assert "Memory" in som("train", config, "--dry-run").stdout
    assert som_json("train", config, "--dry-run")["config"]["training"]["algorithm"] == "online"
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("content", "settings", "parts"),
    [
        ("a,b\n1,2\n5.1x,3\n2,4\n", {}, ["rows.csv", "line 3", "a", "5.1x"]),
        ("a,b\n1,2\n3,inf\n", {}, ["line 3", "inf"]),
        ("a,b\n", {}, ["no rows"]),
        ("a,b\n1,2\n3,4\n", {"data.label": "c"}, ["data.label", "c"]),
        ("a,b\n1,2\n3,4\n", {"data.feature_weights": {"c": 2}}, ["'c'", "data.feature_weights"]),
        ("a,b\n1,2\n3,4\n", {"classify.refine": True}, ["no labels"]),
        ("a,b\n1,x\n3,y\n", {"data.label": "b", "data.drop_labels": ["z"]}, ["class z"]),
        ("a,b\n1,x\n3,x\n", {"data.label": "b", "data.drop_labels": ["x"]}, ["2 dropped"]),
        ("a,b\n1,2\n3,4\n", {"superclass.k": 13}, ["from 1 to 12"]),
        ("a,b\n1,2\n3,4\n", {"training.init.path": "rows.csv"}, ["2 units", "= 12"]),
        ("a,b\n1e20,2\n3,4\n", {"data.scale": "none"}, ["column a", "data.scale"]),
        ("a,b\n1e300,2\n3,4\n", {}, ["column a", "too large"]),
        ("a,b\n1,2\n3,4\n", {"compute.scratch": "nowhere"}, ["compute.scratch"]),
    ],
)
def test_bad_data_is_refused_with_its_cause(content, settings, parts):
    Path("rows.csv").write_text(content)

    message = refusal("train", write_config("rows.csv", settings))

    assert all(part in message for part in parts), message
    assert read_json(Path("outputs/map/001"), "run.json")["state"] == "failed"


def test_a_map_that_cannot_fit_is_refused_with_the_estimate():
    settings = {"grid.rows": 1000, "grid.cols": 1000, "compute.memory": "2GB"}

    message = refusal("train", write_config(save("wide.npy", np.eye(3, 5000)), settings))

    assert re.search(r"needs about 80\d\.\d GB of memory, but the limit is 2.0 GB", message)


@BOTH
@pytest.mark.parametrize("init", ["pca", "pca_sample", "sample", "normal", "uniform"])
@pytest.mark.parametrize("columns", [slice(0, 3), slice(1, 2)], ids=["constant", "single"])
def test_awkward_tables_train_to_finite_varied_weights(columns, init, how):
    rows = np.column_stack([np.full(20, 7.1), blobs(20, 2)[0]])[:, columns]
    settings = {"grid.rows": 10, "grid.cols": 10, "training.init": init, "training.epochs": 1}

    run = train(save("rows.npy", rows), settings | how)

    assert np.isfinite(weights_of(run)).all()
    assert weights_of(run).std(axis=0).max() > 0
    assert len(table(run / "units.csv")["hits"]) == 100


def test_pca_weights_lie_in_the_leading_plane_around_the_mean():
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(5, 5)))[0]
    rows = random.normal(size=(2000, 5)) * [10, 3, 0.1, 0.1, 0.1] @ rotation + 100

    run = train(save("rows.npy", rows), {"data.scale": "none", "training.epochs": 0})

    along = (weights_of(run) - 100) @ rotation.T
    assert np.abs(along.mean(axis=0)).max() < 1
    assert np.abs(along[:, 2:]).max() < 0.05
    assert along[:, :2].std(axis=0).min() > 3


def test_the_last_class_of_a_sorted_table_is_on_the_map():
    rows, which = blobs(200_000, 4, 4)
    settings = {"data.scale": "none", "training.epochs": 1} | ONLINE

    weights = weights_of(train(save("rows.npy", rows[np.argsort(which)]), settings))

    for centre in 20 * np.eye(4):
        assert np.linalg.norm(weights - centre, axis=1).min() < 2


def test_batch_weights_stay_within_the_unit_interval():
    rows = np.random.default_rng(0).integers(0, 2, (30, 3)).astype(float)
    settings = {"data.scale": "none", "grid.rows": 30, "grid.cols": 30, "training.init": "uniform"}

    weights = weights_of(train(save("rows.npy", rows), settings | {"training.radius.start": 0.3}))

    assert weights.min() >= 0
    assert weights.max() <= 1


@BOTH
def test_values_near_a_billion_keep_their_digits(how):
    rows = np.random.default_rng(0).integers(0, 6, (100, 3)).astype(float)

    near, far = (
        table(
            train(save("rows.npy", rows + offset), {"data.scale": "none"} | how) / "assignments.csv"
        )
        for offset in (0, 1e9)
    )

    assert near["unit"] == far["unit"]
    assert len(set(far["unit"])) > 6


def test_blank_cells_are_left_out_and_never_filled_in():
    settings = {"training.epochs": 1, "training.radius": {"start": 0, "end": 0}}

    run = train_from("a,b\n0,10\n0,\n1000,20\n", "a,b\n0,0\n1000,0\n", settings)

    assert weights_of(run).tolist() == [[0, 10], [1000, 20]]


def test_a_wholly_blank_row_keeps_its_line_and_is_counted():
    Path("rows.csv").write_text("name,a,b,c\n007,1,2,\nNA,,,\nz,3,5,\n")

    result = som("train", write_config("rows.csv", {"data.id": "name"}))

    lines = table(Path("outputs/map/001/assignments.csv"))
    assert lines["id"] == ["007", "NA", "z"]
    assert [unit == "" for unit in lines["unit"]] == [False, True, False]
    assert "1 of 3 rows have no value" in result.stderr
    assert read_json(Path("outputs/map/001"))["train"]["rows"] == 2


@pytest.mark.parametrize(("scale", "spread"), [("standard", 2), ("minmax", 4), ("none", 1)])
def test_scaling_and_feature_weights_set_the_units_of_distance(scale, spread):
    settings = {"data.scale": scale, "data.feature_weights": {"a": 3}}

    run = train_from("a\n1\n3\n5\n", "a\n1\n", settings)

    distances = np.array(table(run / "assignments.csv")["distance"], float)
    assert distances == pytest.approx(3 * np.array([0, 2, 4]) / spread)
    assert weights_of(run) == pytest.approx(1)


@pytest.mark.parametrize("n_levels", [2, 3, 12])
def test_a_categorical_feature_weighs_as_one_variable(n_levels):
    pets = [f"pet {row % n_levels}" for row in range(120)]
    data = write_csv("rows.csv", {"size": np.arange(120.0) ** 2, "pet": pets})

    run = train(data, {"data.scale": "standard", "grid.rows": 1, "grid.cols": 1})

    assert read_json(run)["train"]["squared_quantization_error"] == pytest.approx(2 * 119 / 120)
    assert "pet=pet 1" in table(run / "weights.csv")


def test_held_out_rows_are_stratified_shared_between_seeds_and_without_influence():
    rows, which = blobs(150)
    columns = dict(zip("abc", rows.T, strict=True)) | {"kind": which}
    settings = {
        "data.label": "kind",
        "data.test": 0.2,
        "data.validation": 0.25,
        "training.restarts": 3,
        "classify.refine": True,
        "superclass": {},
    }
    run = train(write_csv("rows.csv", columns), settings)
    splits = np.array(table(run / "assignments.csv")["split"])

    assert np.bincount(which[splits == "test"]).tolist() == [10, 10, 10]
    assert [part["rows"] for part in read_json(run).values()] == [90, 30, 30]
    reseeded = train("rows.csv", settings | {"seed": 5})
    assert table(reseeded / "assignments.csv")["split"] == splits.tolist()
    rows[splits != "train"] *= -7
    changed = train(write_csv("rows.csv", columns), settings)
    assert results(changed)["model.npz"] == results(run)["model.npz"]


@BOTH
def test_restarts_keep_the_map_with_the_lowest_score(how):
    run = train(IRIS, {"training.restarts": 5} | how)

    scores, measures = (
        read_json(run, "run.json")["training"]["restart_scores"],
        read_json(run)["train"],
    )
    assert len(set(scores)) > 2
    assert min(scores) == pytest.approx(
        measures["quantization_error"] * (1 + measures["topographic_error"])
    )


def test_the_early_stop_ends_on_the_first_quiet_epoch():
    steady = {"training.epochs": 200, "training.radius": {"start": 1, "end": 1}}

    run = train(IRIS, steady | {"training.tolerance": 1e-6})

    changes = np.array(table(run / "history.csv")["weight_change"], float)
    assert len(changes) < 200
    assert changes[-1] < 1e-6 <= changes[:-1].min()


@pytest.mark.parametrize(
    ("n_rows", "settings", "algorithm"),
    [
        (100, {}, "online"),
        (60_000, {}, "batch"),
        (60_000, {"training.sampling": "replace"}, "online"),
    ],
)
def test_auto_follows_the_tables_shape_and_the_settings_given(n_rows, settings, algorithm):
    config = write_config(
        save("rows.npy", blobs(n_rows)[0]), {"training.algorithm": "auto"} | settings
    )

    plans = [som_json("train", config, "--dry-run", "--threads", n)["config"] for n in (1, 3)]

    assert plans[0] == plans[1]
    assert plans[0]["training"]["algorithm"] == algorithm


def test_a_sample_trains_the_map_and_every_row_is_still_scored():
    run = train(save("rows.npy", blobs(3000)[0]), {"training.sample": 200})

    assert table(run / "history.csv")["step"][0] == "200"
    assert read_json(run)["train"]["rows"] == len(table(run / "assignments.csv")["id"]) == 3000
    assert read_json(run, "run.json")["samples"]["training"] == 200


def test_a_crowded_unit_has_the_same_place_in_every_table():
    start = "a\n" + "".join(f"{unit}\n" for unit in range(15))

    run = train_from("a\n8\n8\n8.1\n0\n", start, {"grid.rows": 3, "grid.cols": 5})

    units, lines = table(run / "units.csv"), table(run / "assignments.csv")
    assert [units[name][8] for name in ("hits", "unit_row", "unit_col", "x")] == [
        "3",
        "1",
        "3",
        "3",
    ]
    assert [lines[name][0] for name in ("unit", "unit_row", "unit_col")] == ["8", "1", "3"]


def test_names_cannot_drive_the_terminal_or_a_spreadsheet():
    columns = {"id": ["=1+1", "'x", "-3"], "\x1b[31m[bold]a": [1, 2, 4], "@b": [3, 1, 1]}

    shown = som("train", write_config(write_csv("rows.csv", columns), {"data.id": "id"})).stdout

    assert "\\x1b[31m[bold]a" in shown
    assert table(Path("outputs/map/001/assignments.csv"))["id"] == ["'=1+1", "''x", "-3"]
    assert "'@b" in table(Path("outputs/map/001/weights.csv"))
    assert (
        yaml.safe_load(Path("outputs/map/001/config.yaml").read_text())["data"]["features"][1]
        == "@b"
    )


def test_the_held_out_rows_do_not_depend_on_the_features():
    data = save("rows.npy", blobs(3000, 400)[0])

    runs = (train(data, {"data.test": 0.2, "data.features": f}) for f in (None, ["x1", "x2"]))

    assert len({tuple(table(run / "assignments.csv")["split"]) for run in runs}) == 1


def test_columns_that_say_the_same_get_one_plane():
    a, b = np.random.default_rng(0).normal(size=(2, 80))
    run = somcli.Run.open(train(write_csv("rows.csv", {"a": a, "b": b, "twin": 3 - 2 * a})))

    assert selected(run.view, [], 12, once=True)[0] == ["a", "b"]
    assert selected(run.view, ["a", "twin"], 12, once=True)[0] == ["a", "twin"]
