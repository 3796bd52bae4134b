from pathlib import Path

import numpy as np
import pytest

from somcli.dataset import blocks
from support import (
    IRIS,
    blobs,
    read_json,
    refusal,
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


def test_one_row_and_one_unit():
    run = train_from("a,b,c,d\n1,2,3,4\n", "a,b,c,d\n5,6,7,8\n")

    assert som_json("evaluate", run)["train"] == {
        "rows": 1,
        "quantization_error": 8,
        "squared_quantization_error": 64,
        "explained_variance_percent": None,
        "topographic_error": None,
        "kaski_lagus_error": None,
        "empty_units": 0,
        "outlier_share": 0,
    }
    assert (
        "is null"
        in som("evaluate", run, "--require", "train.topographic_error<=1", status=1).stdout
    )


@pytest.mark.parametrize(("weights", "error"), [("a\n0\n10\n1\n", 1), ("a\n0\n1\n10\n", 0)])
def test_a_fold_counts_as_topographic_error(weights, error):
    assert read_json(train_from("a\n0.4\n", weights))["train"]["topographic_error"] == error


def test_cosine_is_used_by_train_map_and_evaluate_alike():
    run = train_from(
        "a,b\n1,0\n", "a,b\n10,0\n1,1\n", {"training.metric": "cosine", "data.scale": None}
    )

    for lines in (table(run / "assignments.csv"), table(som("map", run, "rows.csv").stdout)):
        assert (lines["unit"], lines["distance"]) == (["0"], ["0"])
    assert som_json("evaluate", run, "rows.csv")["data"]["quantization_error"] == 0


def test_the_training_rows_in_reverse_give_the_same_figures():
    run = train(IRIS, {"data.label": "Species"})
    backwards = write_csv("back.csv", {name: cells[::-1] for name, cells in table(IRIS).items()})

    assert som_json("evaluate", run, backwards)["data"].items() >= read_json(run)["train"].items()


def test_a_failed_newest_run_is_never_replaced_by_an_older_one():
    first = train(IRIS)
    assert str(first) in som("evaluate", "outputs/map").stderr
    refusal("train", write_config("gone.csv"))

    message = refusal("evaluate", "outputs/map")

    assert "gone.csv" in message
    assert f"last finished run is {first}" in message


def test_requirements_gate_the_exit_status():
    run = train(IRIS)
    held, broken = ("--require", "train.rows>=150"), ("--require", "train.empty_units < 0")

    assert "ok      train.rows >= 150  (is 150)" in som("evaluate", run, *held).stdout
    assert "FAILED  train.empty_units < 0" in som("evaluate", run, *held, *broken, status=1).stdout
    assert som_json("evaluate", run, IRIS, "--require", "data.rows==150")["data"]["rows"] == 150
    assert "no measure test.rows" in refusal("evaluate", run, "--require", "test.rows>1")
    assert "expected a measure" in refusal("evaluate", run, "--require", "train.rows")


def test_classes_are_matched_across_files_and_unseen_ones_are_errors():
    run = train_from("a,kind\n0,1\n1,1\n9,2\n10,2\n4,\n", "a\n0\n10\n", {"data.label": "kind"})
    Path("new.csv").write_text('a,kind\n0,1.0\n0,"1"\n10,2\n10,1\n10,3\n0,\n')

    scored = som_json("evaluate", run, "new.csv")["data"]

    assert read_json(run)["train"]["rows"] == 5
    assert (scored["rows"], scored["error_rate"]) == (6, 0.4)
    assert scored["classification"]["confusion"] == [[2, 1, 0], [0, 1, 0], [0, 1, 0]]
    assert "always wrong: 3" in som("evaluate", run, "new.csv").stdout


def test_a_line_break_in_a_class_cannot_forge_a_line_of_output():
    run = train_from("a,kind\n0,x\n1,x\n9,y\n10,y\n", "a\n0\n10\n", {"data.label": "kind"})
    write_csv("new.csv", {"a": [0, 10], "kind": ["x", "z\nok"]})

    shown = som("evaluate", run, "new.csv").stdout

    assert "always wrong: z\\nok" in shown
    assert "\nok" not in shown


@pytest.mark.parametrize(("labeling", "labels"), [("majority", "bcc"), ("nearest", "acc")])
def test_units_are_labelled_and_an_empty_one_takes_its_nearest_rows_label(labeling, labels):
    settings = {"data.label": "kind", "classify.labeling": labeling, "classify.refine": False}

    run = train_from("x,kind\n0,a\n1,b\n2,b\n10,c\n", "x\n0\n10\n50\n", settings)

    assert table(run / "units.csv")["unit_label"] == list(labels)
    placed = table(som("map", run, write_csv("new.csv", {"x": [60, 10]})).stdout)
    assert placed["predicted"] == ["c", "c"]
    assert float(placed["confidence"][0]) < float(placed["confidence"][1]) < 0.8


def test_a_block_without_labels_offers_no_nearest_row(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 16)
    settings = {"data.label": "kind", "classify.labeling": "nearest", "classify.refine": False}

    run = train_from("x,kind\n" + "0,\n" * 32 + "3,a\n9,b\n", "x\n0\n10\n", settings)

    assert table(run / "units.csv")["unit_label"] == ["a", "b"]


def test_refinement_leaves_the_map_and_its_measures_as_they_were():
    plain, refined = (
        train(IRIS, {"data.label": "Species", "classify.refine": refine})
        for refine in (False, True)
    )
    before, after = read_json(plain)["train"], read_json(refined)["train"]

    assert np.array_equal(weights_of(plain), weights_of(refined))
    assert after.pop("refined_error_rate") < after["error_rate"]
    of_predictions = dict.fromkeys(["classification", "auc", "log_loss"])
    assert before | of_predictions == after | of_predictions


def test_separate_test_files_label_files_and_dropped_classes():
    for name, seed in (("train", 0), ("test", 1)):
        rows, which = blobs(90 if seed else 60, seed=seed)
        save(f"{name}.npy", rows), save(f"{name}-labels.npy", which)
    apart = {"path": "test.npy", "label_path": "test-labels.npy"}
    settings = {"data.label_path": "train-labels.npy", "data.test": apart, "data.drop_labels": [1]}

    run = train("train.npy", settings)

    stored = read_json(run)
    assert (stored["train"]["rows"], stored["test"]["rows"], stored["test"]["error_rate"]) == (
        40,
        60,
        0,
    )
    again = som_json("evaluate", run, "test.npy", "--label-path", "test-labels.npy")
    assert again["data"].items() >= stored["test"].items()
    assert table(run / "assignments.csv")["split"][:3] == ["train", "dropped", "train"]
    assert som("verify", run).exit_code == 0


def test_baselines_score_the_held_out_rows():
    run = train(IRIS, {"data.label": "Species", "data.test": 0.2})

    found = som_json("evaluate", run, "--baselines")

    rivals = found["baselines"]
    assert (rivals["split"], rivals["fitted_rows"], rivals["scored_rows"]) == ("test", 120, 30)
    ours = rivals["methods"][0]["explained_variance_percent"]
    assert ours == pytest.approx(found["test"]["explained_variance_percent"], abs=0.01)
    assert "k-means" in som("evaluate", run, IRIS, "--baselines").stdout


@pytest.mark.parametrize("test", [{"data.test": 0.5}, {"data.test.path": "some.csv"}])
def test_baselines_let_equal_training_rows_vote_for_held_out_ones(test):
    lines = [f"{x},{'ab'[x % 2]}\n" for x in range(30)]
    Path("some.csv").write_text("x,kind\n" + "".join(lines[:10]))
    # Of two rows in turn, one is held out.
    rows = sorted(lines * 2) if "data.test" in test else lines
    Path("rows.csv").write_text("x,kind\n" + "".join(rows))
    run = train("rows.csv", {"data.label": "kind", **test})

    methods = som_json("evaluate", run, "--baselines")["baselines"]["methods"]

    errors = {each["method"]: each["error_rate"] for each in methods}
    assert errors["nearest neighbour"] == 0


def test_a_run_is_never_hidden_inside_another():
    train(IRIS, None, "--out", "outputs/map")

    assert "is itself a run" in refusal("train", "map.yaml")


def test_rows_without_labels_are_never_passed_over_in_silence():
    Path("rows.csv").write_text("x,region\n1,EU\n2,\n3,AS\n4,EU\n")
    Path("new.csv").write_text("x,place\n1,EU\n")
    labelled = {"data.label": "region", "data.test.path": "new.csv"}

    notes = som("train", write_config("rows.csv", labelled)).stderr

    assert "1 of 4 training rows have no label" in notes
    assert "new.csv has no labels" in notes
    assert "new.csv has no labels" in som("evaluate", "outputs/map", "new.csv").stderr
    dropping = write_config("rows.csv", labelled | {"data.drop_labels": ["AS"]})
    assert "drop_labels cannot be applied" in refusal("train", dropping)


def test_baselines_never_let_a_row_vote_for_itself_in_any_order():
    run = train(IRIS, {"data.label": "Species"})
    backwards = write_csv("back.csv", {name: cells[::-1] for name, cells in table(IRIS).items()})

    stored, reversed_ = (
        [
            m["error_rate"]
            for m in som_json("evaluate", run, *data, "--baselines")["baselines"]["methods"]
        ]
        for data in ([], [backwards])
    )

    assert stored == reversed_
    assert stored[3:5] == pytest.approx([8 / 150, 2 / 3])


def test_the_training_rows_are_refused_as_test_rows():
    np.savez("both.npz", x_train=blobs(30)[0], x_test=blobs(20, seed=1)[0])
    settings = {"data.key": "x_train", "data.test.path": "both.npz"}

    assert "holds the training rows" in refusal("train", write_config("both.npz", settings))
    assert (
        read_json(train("both.npz", settings | {"data.test.key": "x_test"}))["test"]["rows"] == 20
    )


def test_rows_on_too_small_a_scale_are_noted():
    rows = np.random.default_rng(0).integers(0, 256, (300, 5))
    run = train(save("rows.npy", rows), {"grid.rows": 6, "grid.cols": 6})

    assert "land on unit" in som("evaluate", run, save("new.npy", rows / 255)).stderr
    assert "land on unit" not in som("evaluate", run, "rows.npy").stderr
