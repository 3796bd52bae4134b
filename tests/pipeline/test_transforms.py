"""`data.transform`, `scale` and `layers`: each equals doing the same by hand beforehand."""

import numpy as np
import pandas as pd
import pytest

import somcli
from somcli.dataset import blocks
from support import QUICK, refusal, results, som, train, write_config

NUMBERS = ["a", "b", "c"]
BY_HAND = {
    "log": ({}, lambda x, _: np.log(x)),
    "log1p": ({}, lambda x, _: np.log1p(x)),
    "sqrt": ({}, lambda x, _: np.sqrt(x)),
    "arcsinh": ({"cofactor": 5}, lambda x, _: np.arcsinh(x / 5)),
    "clip": (
        {"quantiles": [0.1, 0.8]},
        lambda x, _: x.clip(x.quantile(0.1), x.quantile(0.8), axis=1),
    ),
    "rank": ({}, lambda x, _: (x.rank() - 1) / (len(x) - 1)),
    "row_standardize": ({}, lambda x, _: x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0)),
    "row_sum": ({}, lambda x, _: x.div(x.sum(axis=1), axis=0)),
    "subtract_group_mean": ({"by": "site"}, lambda x, site: x - x.groupby(site).transform("mean")),
}
LOST = ("row_standardize", "row_sum", "subtract_group_mean")


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 200)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(np.exp(random.normal(2, 1, (300, 3))).round(1) + 0.1, columns=NUMBERS)
    frame["site"] = random.choice(["north", "south", "west"], 300)
    frame.to_csv("rows.csv", index=False)
    return pd.read_csv("rows.csv")


def fit(rows, **data):
    settings = {f"data.{key}": value for key, value in data.items()}
    return somcli.train(rows, QUICK | {"training.precision": "float64"} | settings)


@pytest.mark.parametrize("apply", BY_HAND)
def test_a_step_equals_transforming_by_hand_and_is_replayed(frame, apply):
    settings, by_hand = BY_HAND[apply]
    prepared = by_hand(frame[NUMBERS], frame["site"])

    run, plain = (
        fit(frame, transform=[{"apply": apply, **settings}]),
        fit(prepared, transform="none"),
    )

    np.testing.assert_allclose(run.model.weights, plain.model.weights, atol=1e-9)
    few = somcli.Run.open(run.path).map(frame[40:50])
    np.testing.assert_allclose(few["distance"], plain.assignments["distance"][40:50], atol=1e-9)
    means = frame[NUMBERS].groupby(run.assignments["unit"].to_numpy()).mean()
    np.testing.assert_allclose(run.view.features.means[means.index], means, rtol=1e-12)
    assert run.view.transformed == (tuple(NUMBERS) if apply in LOST else ())
    if apply in LOST:
        np.testing.assert_allclose(run.model.values, plain.model.values, atol=1e-9)
    else:
        assert (run.model.values >= frame[NUMBERS].min().to_numpy()).all()
        again = run.model.encoder().encode(run.model.values)
        np.testing.assert_allclose(again, run.model.weights, atol=0.03 if apply == "rank" else 1e-9)


def test_steps_are_fitted_in_order_on_the_training_rows_alone(frame):
    steps = [{"apply": "log", "columns": [{"from": "a", "to": "b"}]}, {"apply": "clip"}]

    run = fit(frame, transform=steps, test=0.3)

    training = frame[run.assignments["split"].to_numpy() == "train"]
    expected = training.assign(a=np.log(training["a"]), b=np.log(training["b"]))[NUMBERS]
    np.testing.assert_allclose(run.model.encoding.steps[1].fitted, expected.quantile([0.01, 0.99]))


def test_a_transformed_model_lacks_the_names_whose_formula_would_be_wrong(frame):
    for transform, has_formula in (("none", True), ([{"apply": "log"}], False)):
        run = fit(frame, transform=transform)
        with np.load(run.path / "model.npz") as stored:
            assert ("scale" in stored, "offset" in stored) == (has_formula, has_formula)
            np.testing.assert_allclose(stored["values"], pd.read_csv(run.path / "weights.csv"))


def test_a_value_outside_the_domain_is_named_with_its_place_in_new_data_too(frame):
    settings = {"data.transform": [{"apply": "log"}]}
    run = train("rows.csv", settings)
    frame.loc[250, "b"] = -3
    frame.to_csv("rows.csv", index=False)

    for message in (
        refusal("map", run, "rows.csv"),
        refusal("train", write_config("rows.csv", settings)),
    ):
        assert "line 252" in message and "'b'" in message and "-3" in message


def test_a_group_that_was_not_trained_on_has_no_mean(frame):
    run = fit(frame, transform=[{"apply": "subtract_group_mean", "by": "site"}])

    with pytest.raises(somcli.InputError, match=r"row 1.*no training row is in this row's group"):
        run.map(frame.assign(site="east"))


@pytest.mark.parametrize(
    "step, said",
    [
        ({"apply": "arcsinh"}, "needs a cofactor"),
        ({"apply": "log", "cofactor": 5}, "cofactor is for arcsinh"),
        ({"apply": "clip", "quantiles": [0.9, 0.1]}, "must rise"),
        ({"apply": "subtract_group_mean"}, "needs by"),
        ({"apply": "log", "columns": ["site"]}, "'site' is categorical"),
        ({"apply": "log", "columns": ["z*"]}, "z*"),
    ],
)
def test_a_step_that_cannot_work_is_refused(frame, step, said):
    settings = {"data.features": [*NUMBERS, "site"], "data.transform": [step]}

    assert said in refusal("train", write_config("rows.csv", settings))


def test_auto_tames_long_tails_only_and_its_config_gives_the_same_map():
    random = np.random.default_rng(0)
    income = np.exp(random.normal(8, 1.5, 2000))
    columns = {
        "income": income,
        "debt": -random.permutation(income),
        "height": random.normal(170, 8, 2000),
        "rare": (random.random(2000) < 0.02) * 1,
        "far_from_0": 1e9 + income / 1e4,
    }
    pd.DataFrame(columns).to_csv("rows.csv", index=False)

    run = train("rows.csv")
    som("train", run / "config.yaml", "--out", "again")

    steps = somcli.Run.open(run).config.data.transform
    assert [name for step in steps for name in step.columns] == ["income", "debt"]
    assert results(run) == results(somcli.Run.open("again").path)
    for off in ({"data.scale": "standard"}, {"training.metric": "cosine"}, {"data.image": [1, 5]}):
        assert somcli.Run.open(train("rows.csv", off)).config.data.transform == "none"


def test_robust_scaling_takes_the_median_and_the_interquartile_range(frame):
    frame["mostly_0"] = (frame["a"] > frame["a"].quantile(0.9)) * 1.0
    numbers = frame.drop(columns="site")

    encoding = fit(frame, scale="robust").model.encoding

    ranges = numbers.quantile(0.75) - numbers.quantile(0.25)
    np.testing.assert_allclose(encoding.offset, numbers.median())
    np.testing.assert_allclose(encoding.scale, ranges.where(ranges > 0, numbers.std()))


@pytest.mark.parametrize("scale", ["standard", "robust", "minmax", "none"])
def test_a_constant_column_adds_nothing_to_any_distance(frame, scale):
    noisy = frame.assign(one=1 + np.arange(300) % 3 * 2.0**-52)

    run, without = fit(noisy, scale=scale), fit(frame, scale=scale)

    placed = run.map(noisy.assign(one=1000))
    np.testing.assert_allclose(placed["distance"], without.map(frame)["distance"], atol=1e-9)


def test_each_layer_has_its_weight_as_variance_and_may_be_absent_from_new_data():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 40)) * 7).add_prefix("s")
    frame = frame.assign(heat=random.normal(size=200), load=random.normal(size=200))
    layers = {
        "spectrum": {"columns": ["s*"]},
        "process": {"columns": ["heat", "load"], "weight": 2},
    }

    run = fit(frame, layers=layers)

    variances = run.model.encoder().encode(frame.to_numpy()).var(axis=0, ddof=1)
    assert [variances[:40].sum(), variances[40:].sum()] == pytest.approx([1, 2])
    absent, blank = run.map(frame.iloc[:, :40]), run.map(frame.assign(heat=np.nan, load=np.nan))
    assert absent["distance"].tolist() == blank["distance"].tolist()
    own = run.model.encoder().encode(frame.to_numpy())[0] - run.model.weights[absent["unit"][0]]
    assert absent["distance"][0] == pytest.approx(np.sqrt(3 * (own[:40] ** 2).sum()))


def test_rows_of_zeros_are_blank_under_cosine(frame):
    numbers = frame[NUMBERS]
    with_zeros = pd.concat([numbers, numbers[:30] * 0], ignore_index=True)
    settings = QUICK | {"training.metric": "cosine"}

    run = somcli.train(with_zeros, settings)

    assert run.assignments["unit"].isna().tolist() == [False] * 300 + [True] * 30
    assert run.map(with_zeros)["unit"].isna().sum() == 30
    np.testing.assert_array_equal(run.model.weights, somcli.train(numbers, settings).model.weights)


def test_a_row_with_an_unseen_level_is_an_outlier(frame):
    run = fit(frame, features=[*NUMBERS, "site"])
    usual = frame[~run.map(frame)["outlier"].to_numpy(bool)][:20]

    assert run.map(usual.assign(site="east"))["outlier"].all()
    assert not run.map(usual.assign(site=None))["outlier"].all()
