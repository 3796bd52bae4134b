from pathlib import Path

import numpy as np
import pytest

from somcli.runs import outputs
from somcli.runs.folder import COMPARISON
from support import (
    IRIS,
    blobs,
    read_json,
    refusal,
    results,
    save,
    som,
    som_json,
    table,
    train,
    weights_of,
    write_csv,
)

METHODS = ["auto", "ward", "complete", "average", "single", "pam", "kmeans", "contiguous"]


def snapshot(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_three_far_blobs(method):
    rows, which = blobs(150)
    run = train(save("rows.npy", rows), {"grid.rows": 6, "grid.cols": 6, "training.epochs": 30})
    assert read_json(run)["train"]["empty_units"] > 0

    for k in (1, 2, 3):
        assert set(som_json("superclass", run, "--method", method, "--k", k)["labels"]) == {
            *range(1, k + 1)
        }
    assert "from 1 to 36" in refusal("superclass", run, "--k", 37)
    assert som_json("superclass", run, "--k", "auto")["k"] == 3
    assert len(set(zip(which, table(run / "assignments.csv")["superclass"], strict=True))) == 3
    som("verify", run)


@pytest.mark.parametrize("parquet_above", [10**6, 2])
def test_changing_superclasses_gives_the_files_of_training_with_them(parquet_above, monkeypatch):
    monkeypatch.setattr(outputs, "PARQUET_ABOVE_ROWS", parquet_above)
    ids = ["=x", "'y", 'a,"b"\nc', "007", "NA", "blank"]
    data = write_csv("rows.csv", {"id": ids, "x": [1, 2, 8, 9, 5, ""], "kind": list("aabb-b")})
    settings = {"data.id": "id", "data.label": "kind"}
    changed, direct = (
        train(data, settings),
        train(data, settings | {"superclass": {"method": "pam", "k": 2}}),
    )
    before = weights_of(changed), read_json(changed)

    som("superclass", changed, "--method", "pam", "--k", 2)

    assert np.array_equal(weights_of(changed), before[0])
    renewed = {key: read_json(direct)["train"][key] for key in ("superclass_ari", "superclass_f1")}
    assert read_json(changed) == {"train": before[1]["train"] | renewed}
    assert read_json(changed, "run.json")["files"] == read_json(direct, "run.json")["files"]
    assert (changed / "assignments.parquet").exists() == (parquet_above == 2)
    assert som_json("compare", changed, direct)["agreement"][0]["adjusted_rand_index"] == 1


def test_profiles_are_printed_and_stored():
    run = train(IRIS, {"data.label": "Species", "training.epochs": 30})

    shown = som("superclass", run, "--k", 2).stdout

    profiles = table(run / "superclasses.csv")
    setosa = profiles["labels"].index("setosa 100%")
    assert profiles["rows"][setosa] == "50"
    assert float(profiles["mean_Petal.Length"][setosa]) == pytest.approx(1.462)
    assert "Petal.Length: low, 1.46" in profiles["stands_out"][setosa]
    assert all(part in shown for part in ("silhouette", "100 % setosa", "Petal.Length 1.46 (3.76)"))
    assert float(profiles["share"][setosa]) == pytest.approx(1 / 3)
    assert f"{setosa + 1}   50   33 %  {profiles['title'][setosa]} (stability" in shown


def test_the_verdict_says_when_groups_only_repeat_a_column():
    noise = np.random.default_rng(0).normal(size=(2, 300))
    write_csv("doses.csv", {"dose": np.tile([1, 2, 9], 100), "a": noise[0], "b": noise[1]})
    run = train("doses.csv", {"superclass.k": 2, "output.report": True})

    assert som_json("superclass", run)["repeats"] == ["dose"]
    assert "the groups only repeat the values of dose" in som("superclass", run).stdout
    assert "The 2 groups only repeat dose" in (run / "report.html").read_text("utf-8")


def test_no_figure_is_left_stale():
    run = train(IRIS, {"superclass.k": 2, "output.figures": ["dendrogram"], "output.report": True})
    som("plot", run, "hits", "--format", "svg")
    before = snapshot(run)

    som("superclass", run, "--method", "pam", "--k", 4)

    assert [path.name for path in (run / "figures").iterdir()] == ["hits.svg"]
    for name in ("figures/hits.svg", "report.html"):
        assert (run / name).read_bytes() != before[run / name]


def test_compare_changes_nothing_but_adds_its_figure():
    run = train(IRIS, {"superclass.k": 2})
    before = snapshot(run)

    curves = som_json("superclass", run, "--compare", "kmeans,complete:braycurtis", "--max-k", 12)

    assert [len(curve) for curve in curves["scree"].values()] == [12, 12]
    after = snapshot(run)
    assert after.pop(run / COMPARISON).startswith(b"\x89PNG")
    assert after == before


def test_a_failure_midway_leaves_the_run_as_it_was(monkeypatch):
    run = train(IRIS, {"superclass.k": 2})
    before = snapshot(run)

    def disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("somcli.runs.revise.write_table", disk_full)

    assert "No space left" in som("superclass", run, "--k", 3, status=3).stderr
    assert snapshot(run) == before


def test_a_change_that_was_committed_but_cut_short_is_completed_by_the_next_reader(monkeypatch):
    run, expected = train(IRIS, {"superclass.k": 2}), train(IRIS, {"superclass.k": 3})
    replace = Path.replace

    def killed_at_units(path, target):
        if path.parent.name == ".committed" and path.name == "units.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", killed_at_units)
        som("superclass", run, "--k", 3, status=130)
    som("evaluate", run)

    assert results(run) == results(expected)


def test_plot_all_draws_every_kind_that_applies():
    run = train(IRIS, {"data.label": "Species", "superclass.k": 3, "output.rows": True})

    drawn = {Path(line).stem for line in som("plot", run, "all", "--format", "pdf").stdout.split()}

    listed = {line.split()[0] for line in som("plot", "--list").stdout.splitlines()[1:]}
    needs_more = {"contrast", "drift", "images", "scene", "predictions"}
    assert listed - drawn == needs_more | {"groups", "paths", "transitions"}
    assert drawn == {path.stem for path in (run / "figures").glob("*.pdf")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plot", "umatrx"], "did you mean umatrix? The kinds are training"),
        (["plot", "labels"], "needs rows with known classes"),
        (["plot", "bars", "--features", "Petal"], "Petal"),
        (["plot", "--format", "gif"], "png, svg, pdf"),
        (["superclass", "--method", "wards"], "'ward', 'complete'"),
        (["superclass", "--compare", "ward:manhattan"], "euclidean distance only"),
        (["superclass", "--k", "0"], "from 1 to 12"),
    ],
)
def test_mistakes_name_what_is_valid(arguments, message):
    assert message in refusal(arguments[0], train(IRIS), *arguments[1:])
