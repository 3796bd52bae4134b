"""`scale: auto` weighs columns fairly, whatever their units, rare levels and typos."""

import numpy as np
import pandas as pd
import pytest

import somcli
from somcli.dataset import blocks, scaling
from support import QUICK, som, write_config

SETTINGS = QUICK | {"training.precision": "float64", "data.missing": []}


def model_of(frame, **data):
    return somcli.train(frame, SETTINGS | {f"data.{k}": v for k, v in data.items()}).model


def scaled(frame, **data):
    return model_of(frame, **data).encoder().encode(frame.to_numpy(float))


def groups(seed, n_rows=300):
    random = np.random.default_rng(seed)
    a = random.normal(100 + 10 * random.integers(3, size=n_rows))
    return pd.DataFrame({"a": a, "b": random.normal(size=n_rows)}).round(2)


@pytest.mark.parametrize(("metric", "norm"), [("euclidean", 2), ("manhattan", 1)])
def test_any_two_levels_lie_2_apart(metric, norm):
    frame = pd.DataFrame({"rare": [7] * 2 + [0] * 198, "kind": ["x", "y"] * 99 + ["z"] * 2})

    scale = somcli.train(frame, SETTINGS | {"training.metric": metric}).model.encoding.scale

    assert 7 / scale[0] == 2
    assert np.linalg.norm(1 / scale[1:3], norm) == pytest.approx(2)
    assert scale[3] == scale[1]


@pytest.mark.parametrize("typo", [1, 100])
def test_units_repeats_and_order_change_nothing(typo):
    frame = groups(typo).assign(count=[0] * 290 + [1] * 8 + [2] * 2)
    frame.loc[7, "a"] *= typo
    expected = scaled(frame)

    assert scaled(frame * [2.54, 1e-3, 12] + 32) == pytest.approx(expected)
    assert scaled(pd.concat([frame] * 3, ignore_index=True))[:300] == pytest.approx(expected)
    assert scaled(frame[::-1].reset_index(drop=True))[::-1] == pytest.approx(expected)


@pytest.mark.parametrize("factor", [10, 100, -1, 1e12])
def test_a_wild_cell_leaves_its_column_as_it_was(factor):
    frame = groups(1)
    frame.loc[7, "a"] *= factor
    others = frame["a"].drop(7)

    run = somcli.train(frame, SETTINGS)
    column = run.model.encoder().encode(frame.to_numpy())[:, 0]

    assert np.delete(column, 7) == pytest.approx((others - others.mean()) / others.std(ddof=0))
    assert 5 <= abs(column[7]) <= 7
    assert run.config.data.transform == "none"
    assert not np.isin(run.model.encoding.steps[0].fitted, frame["a"]).any()


def test_a_wild_cell_outside_the_sample_is_named_but_not_stored(monkeypatch, tmp_path):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 200)
    monkeypatch.setattr(scaling, "summary_rows", lambda _: 40)
    frame = groups(2)
    frame.loc[250, "a"] = 12345.67
    frame.to_csv("rows.csv", index=False)

    result = som("train", write_config("rows.csv", QUICK), "--out", "run")

    assert "line 252, column 'a': this cell lies far" in result.stderr
    assert somcli.Run.open(tmp_path / "run").model.encoding.scale[0] == pytest.approx(8.2, rel=0.2)
    for path in tmp_path.glob("run/*.*"):
        assert b"line 252" not in path.read_bytes()


@pytest.mark.parametrize(("n_far", "spread"), [(2, 1), (2, 0), (40, 1)])
def test_a_small_far_group_stays_far(n_far, spread):
    frame = groups(3, 2000)
    frame.loc[: n_far - 1, "a"] = 1000 + spread * np.arange(n_far)
    a = frame["a"]

    column = scaled(frame, transform="none")[:, 0]

    assert column == pytest.approx((a - a.mean()) / a.std(ddof=0))


def test_auto_counts_as_not_set_for_transforms():
    frame = pd.DataFrame(np.exp(np.random.default_rng(0).normal(0, 1.5, (300, 2))), columns=[*"ab"])

    assert model_of(frame, scale="auto").encoding.steps[0].apply == "arcsinh"
    assert not model_of(frame, scale="standard").encoding.steps


@pytest.mark.parametrize("least", [0, 1])
def test_bytes_are_scaled_as_the_same_numbers_are(least):
    rows = np.random.default_rng(0).integers(least, 31, (2000, 3))
    rows[5, 0] = 255

    as_bytes, as_floats = (somcli.train(rows.astype(kind), SETTINGS) for kind in ("u1", "f8"))

    assert as_bytes.config.data.transform == "none"
    assert np.array_equal(as_bytes.model.weights, as_floats.model.weights)
