"""A row's weight counts as that many copies of it, in all that training learns."""

import numpy as np
import pandas as pd
import pytest

import somcli
from somcli.dataset import blocks
from support import ONLINE, QUICK, refusal, som, train, write_config

WEIGHTED = {"data.weight": "w"}
AUTO = {"training.algorithm": "auto", "training.epochs": None}
STEPS = [
    {"apply": "clip", "columns": ["a"]},
    {"apply": "subtract_group_mean", "by": "kind", "columns": ["b"]},
]


@pytest.fixture(autouse=True)
def _many_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 2**11)


def table(n_rows=200, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    frame.loc[::17, "b"] = np.nan
    frame["kind"] = random.choice(["x", "y", "z"], n_rows)
    return frame.assign(w=random.integers(3, size=n_rows) + 4 * (frame["a"] > 0.5))


def trained(frame, settings):
    return somcli.train(frame, QUICK | {"data.features": ["a", "b", "kind"]} | settings)


@pytest.mark.parametrize(
    ("settings", "unit"),
    [({}, 1), ({"data.scale": "robust"}, 1e-200), ({"data.transform": STEPS}, 1e200)],
)
def test_a_weight_is_as_good_as_copies_of_the_row(settings, unit):
    frame = table()
    kind = "x" if "data.transform" in settings else "other"  # A group needs a mean to subtract.
    frame.loc[frame.index[frame["w"] == 0][0], ["a", "kind"]] = 1e6, kind
    if "data.scale" in settings:  # With it, a category's scale has the divisor n - 1.
        settings = settings | {"data.features": ["a", "b"]}
    settings = settings | {"training.precision": "float64", "data.missing": []}
    settings["training.radius"] = {"start": 1.5, "end": 0.3}  # The default goes by the row count.

    weighted = trained(frame.assign(w=frame["w"] * unit), settings | WEIGHTED)
    copied = trained(frame.loc[frame.index.repeat(frame["w"])].reset_index(drop=True), settings)

    assert weighted.model.weights == pytest.approx(copied.model.weights, abs=1e-7)
    assert weighted.model.outlier_distance == pytest.approx(copied.model.outlier_distance)
    assert weighted.assignments["unit"].notna().sum() == len(frame)


@pytest.mark.parametrize("algorithm", [{}, ONLINE, AUTO])
def test_equal_weights_give_the_unweighted_map(algorithm):
    frame = table(600).assign(w=0.3)

    weighted, plain = (trained(frame, algorithm | more).model for more in (WEIGHTED, {}))

    assert weighted.weights.tobytes() == plain.weights.tobytes()


@pytest.mark.parametrize("algorithm", [{}, ONLINE, AUTO, {"training.sample": 300}])
def test_units_go_where_the_weight_is(algorithm):
    frame = table(600)
    frame["w"] = np.where(frame["a"] > 1, 31.7, 0.9)
    settings = algorithm | {"data.features": ["a"]}

    weighted, plain = (trained(frame, settings | more).model for more in (WEIGHTED, {}))

    assert np.median(plain.values) < 0.5
    assert np.median(weighted.values) > 1


def test_labels_and_targets_follow_the_weight():
    frame = table(400)
    heavy = frame.index % 4 == 0
    frame = frame.assign(w=np.where(heavy, 50, 1), y=10.0 * heavy, sort=np.where(heavy, "p", "q"))

    run = trained(frame, WEIGHTED | {"data.label": "sort", "data.target": ["y"]})

    assert (run.assignments["predicted"] == "p").mean() > 0.95
    assert (run.model.class_shares[:, 0] > 0.7).all()
    assert run.assignments["predicted_y"].mean() == pytest.approx(10 * 50 / 53, abs=0.4)


def test_repeats_do_not_make_noise_look_predictable():
    frame = table(150).drop(columns="kind")
    random = np.random.default_rng(1)
    frame = frame.assign(w=random.lognormal(size=150), y=random.normal(size=150))
    settings = {"data.target": ["y"], "grid.rows": 8, "grid.cols": 8}

    run = somcli.train(frame, QUICK | WEIGHTED | settings)

    assert run.assignments["predicted_y"].std() < 0.3


@pytest.mark.parametrize(
    ("cell", "words"), [(-1, "is negative"), (np.nan, "is missing"), (np.inf, "inf")]
)
def test_a_bad_weight_is_refused_with_its_line(cell, words):
    frame = table().astype({"w": float})
    frame.loc[5, "w"] = cell
    frame.to_csv("rows.csv", index=False)

    message = " ".join(refusal("train", write_config("rows.csv", WEIGHTED)).split())

    assert "line 7, column 'w'" in message
    assert words in message


def test_weights_that_are_all_0_are_refused():
    table().assign(w=0).to_csv("rows.csv", index=False)

    assert "weight of 0" in " ".join(refusal("train", write_config("rows.csv", WEIGHTED)).split())


def test_a_target_needs_a_value_in_a_row_that_counts():
    frame = table()
    frame.assign(y=frame["a"].where(frame["w"] == 0)).to_csv("rows.csv", index=False)

    message = refusal("train", write_config("rows.csv", WEIGHTED | {"data.target": ["y"]}))

    assert "no training row has a value of 'y'" in " ".join(message.split())


def test_the_weight_is_no_feature_and_new_data_may_lack_it():
    table().to_csv("rows.csv", index=False)
    table().drop(columns="w").to_csv("new.csv", index=False)

    run = train("rows.csv", WEIGHTED)
    som("map", run, "new.csv", "--out", "mapped.csv")

    assert "w" not in pd.read_csv(run / "weights.csv")
    assert pd.read_csv("mapped.csv")["unit"].equals(pd.read_csv(run / "assignments.csv")["unit"])


def test_only_the_outliers_that_are_counted_are_named():
    frame = table()
    frame.loc[5] = [np.nan, np.nan, "only here", 0]  # It is an outlier that has no unit.

    run = trained(frame, WEIGHTED)

    odd, row = run.view.odd_rows, run.assignments.iloc[5]
    assert row["outlier"] and pd.isna(row["unit"])
    assert "6" not in odd.ids and len(odd.ids) == odd.counts.sum()
