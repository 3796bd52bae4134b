"""Described columns, targets, groups and time: what pandas would give from the assignments."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import somcli
from somcli.dataset import blocks
from support import QUICK, refusal, results, som, som_json, train, write_config

FEATURES = {"data.features": ["x", "y"]}
GROUPED = {"superclass": {"method": "ward", "k": 3}}
ALL = FEATURES | GROUPED | {
    "data.describe": ["age", "kind"],
    "data.target": "price",
    "data.group": "site",
    "data.time": "day",
    "data.transform": [{"apply": "subtract_group_mean", "by": "time.month"}],
    "output.rows": True,
}  # fmt: skip


@pytest.fixture
def frame(monkeypatch):
    """20 sites on 40 days, with a wait of 10 days after the 25th, in no order."""
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 300)
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-10") + pd.to_timedelta([*range(25), *range(35, 50)], "D")
    frame = pd.MultiIndex.from_product([[f"s{n}" for n in range(20)], days], names=["site", "day"])
    frame = frame.to_frame(index=False).sample(frac=1, random_state=0, ignore_index=True)
    x, y = random.uniform(-2, 2, (2, 800))
    frame = frame.assign(
        x=x,
        y=y,
        price=100 * np.sin(2 * x) + 30 * y * y + random.normal(size=800),
        age=np.where(random.random(800) < 0.1, np.nan, random.integers(18, 80, 800)),
        kind=random.choice(["a", "b", "c", None], 800),
    )
    frame.to_csv("rows.csv", index=False)
    return frame


def opened(settings):
    return somcli.Run.open(train("rows.csv", settings))


def test_described_columns_are_summed_by_unit_and_never_move_the_map(frame):
    settings = FEATURES | GROUPED | {"data.test": 0.25}

    run = opened(settings | {"data.describe": ["age", "kind"], "data.target": "price"})

    np.testing.assert_array_equal(run.model.weights, opened(settings).model.weights)
    rows = frame.join(run.assignments).query("split == 'train'")
    rows["is_b"] = (rows["kind"] == "b").where(rows["kind"].notna()).astype(float)
    for table, key in ((run.units, "unit"), (run.profiles, "superclass")):
        expected = rows.groupby(key)[["age", "price", "is_b"]].mean()
        found = table.set_index(key)[["mean_age", "mean_price", "share_kind=b"]]
        np.testing.assert_allclose(found.loc[expected.index], expected, rtol=1e-9)


def test_a_mean_of_equal_values_is_that_value():
    frame = pd.DataFrame({"months": [48.0, 0.1] * 300, "tenth": 0.1, "kind": ["a", "b"] * 300})

    view = somcli.train(frame, QUICK | {"data.features": ["months", "tenth", "kind"]}).view

    assert set(view.features.means[view.hits > 0].ravel()) == {48, 0.1, 0, 1}


def test_targets_are_predicted_better_than_by_the_baselines_and_scored(frame):
    run = opened(
        FEATURES | {"data.target": "price", "data.test": 0.25, "grid.rows": 8, "grid.cols": 8}
    )

    held = frame.join(run.assignments).query("split == 'test'")
    true, predicted = held["price"], held["predicted_price"]
    scores = run.metrics["test"]["targets"]["price"]
    assert [scores["rmse"], scores["mae"], scores["r2"]] == pytest.approx(
        [
            metrics.root_mean_squared_error(true, predicted),
            metrics.mean_absolute_error(true, predicted),
            metrics.r2_score(true, predicted),
        ]
    )
    by_method = {row["method"]: row["r2"] for row in run.baselines()["targets"]["price"]}
    assert by_method["map"] == pytest.approx(scores["r2"]) and scores["r2"] > 0.95
    assert by_method["always the mean"] < by_method["ridge regression"] < 0.6
    assert by_method["nearest neighbours"] > 0.9
    assert run.map(held[["x", "y"]])["predicted_price"].tolist() == pytest.approx(
        predicted.tolist()
    )


def test_few_known_targets_among_many_columns_are_enough():
    random = np.random.default_rng(0)
    amounts = random.random((400, 3))
    spectra = amounts @ random.random((3, 150)) + random.normal(0, 0.01, (400, 150))
    frame = pd.DataFrame(spectra).add_prefix("s").assign(share=amounts[:, 0])

    run = somcli.train(
        frame.assign(share=frame["share"].where(frame.index < 60)), QUICK | {"data.target": "share"}
    )

    assert run.evaluate(frame[60:])["data"]["targets"]["share"]["rmse"] < 0.02


def test_groups_and_transitions_equal_a_count_of_the_assignments(frame):
    run = opened(FEATURES | GROUPED | {"data.group": "site", "data.time": "day", "data.test": 0.2})

    rows = frame.assign(superclass=run.assignments["superclass"]).sort_values(["site", "day"])
    counted = run.groups.pivot(index="group", columns="superclass", values="rows")
    np.testing.assert_array_equal(counted, pd.crosstab(rows["site"], rows["superclass"]))
    follows = rows.groupby("site")["day"].diff() == pd.Timedelta(1, "D")
    expected = pd.crosstab(rows["superclass"].shift()[follows], rows["superclass"][follows])
    moves = pd.read_csv(run.path / "transitions.csv").pivot(
        index="from", columns="to", values="count"
    )
    np.testing.assert_array_equal(moves, expected)
    assert moves.to_numpy().sum() == 20 * 38


@pytest.mark.parametrize("split", ["auto", "groups", "rows"])
def test_the_split_holds_out_the_latest_rows_or_whole_groups(frame, split):
    roles = {"data.group": "site", "data.time": "day", "data.split": split}

    run = opened(FEATURES | roles | {"data.test": 0.2, "data.validation": 0.25})

    by_split = frame.groupby(run.assignments["split"].astype(str))
    assert by_split.size().to_dict() == {"train": 480, "validation": 160, "test": 160}
    first, last = by_split["day"].min(), by_split["day"].max()
    in_order = last["train"] < first["validation"] <= last["validation"] < first["test"]
    assert in_order == (split == "auto")
    assert (by_split["site"].nunique().sum() == 20) == (split == "groups")


def test_repeated_times_are_noted_within_a_group_and_give_no_sequence_without_one(frame):
    pd.concat([frame, frame[3:4]]).to_csv("rows.csv", index=False)
    timed = FEATURES | {"data.time": "day"}

    message = som("train", write_config("rows.csv", timed | {"data.group": "site"})).stderr

    assert "line 802" in message and frame["site"][3] in message
    assert not (train("rows.csv", timed) / "unit_transitions.csv").exists()


@pytest.mark.parametrize(
    "settings, said",
    [
        ({"data.split": "time"}, "data.time is not set"),
        ({"data.describe": "x", "data.categorical": "x", "data.features": "y"}, "limit of 100"),
        ({"data.group": "source_file", "data.test": 0.5}, "too few to hold any out"),
    ],
)
def test_roles_that_cannot_work_are_refused(frame, settings, said):
    assert said in refusal("train", write_config("rows.csv", FEATURES | settings))


def test_class_measures_equal_scikit_learns_and_follow_the_superclasses(frame):
    frame.assign(side=np.where(frame["x"] > 1.2, "right", "rest")).to_csv("rows.csv", index=False)
    settings = {"data.label": "side", "data.test": 0.25, "classify.refine": False}
    run = opened(FEATURES | GROUPED | settings)

    for k in (3, 5):
        run.superclass(k=k)
        held, found = run.assignments.query("split == 'test'").astype(str), run.metrics["test"]
        agreement = metrics.adjusted_rand_score(held["label"], held["superclass"])
        accuracy = metrics.balanced_accuracy_score(held["label"], held["predicted"])
        assert found["superclass_ari"] == pytest.approx(agreement)
        assert found["balanced_error_rate"] == pytest.approx(1 - accuracy)
    errors = {row["method"]: row["error_rate"] for row in run.baselines()["methods"]}
    assert errors["always the commonest class"] == (held["label"] == "right").mean()


def test_threads_disk_and_dask_give_the_same_bytes(frame, monkeypatch):
    def everything(run):
        names = ("summary.npz", "groups.csv", "transitions.csv", "superclasses.csv")
        return results(run) | {name: (run / name).read_bytes() for name in names}

    expected = everything(first := train("rows.csv", ALL, "--threads", 1))

    assert som_json("verify", first)["same"]
    assert (
        everything(train("rows.csv", ALL | {"compute.scheduler": "local"}, "--threads", 1))
        == expected
    )
    monkeypatch.setattr("somcli.dataset.budget._SHARE_FOR_ROWS", 0)
    assert everything(train("rows.csv", ALL, "--threads", 3)) == expected
