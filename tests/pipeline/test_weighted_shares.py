"""With row weights, shares, means and measures are what pandas gives from the assignments."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import somcli
from somcli.dataset import blocks
from support import results, train

SETTINGS = {
    "data.features": ["x", "y"],
    "data.weight": "w",
    "data.label": "side",
    "data.describe": ["age", "kind"],
    "data.target": "price",
    "data.group": "site",
    "data.time": "day",
    "superclass": {"method": "ward", "k": 3},
}


@pytest.fixture
def frame(monkeypatch):
    """10 sites on 40 days. Rows to the right and old ones weigh more, and a tenth weigh nothing."""
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 300)
    random = np.random.default_rng(0)
    (x, y, noise), age = random.uniform(-2, 2, (3, 400)), random.integers(18, 80, 400)
    frame = pd.DataFrame({"site": np.repeat([*"abcdefghij"], 40), "day": np.tile(range(40), 10)})
    frame = frame.assign(
        x=x,
        y=y,
        w=np.where(random.random(400) < 0.1, 0, age * (x + 2) ** 2),
        side=np.where(x + noise > 0, "right", "left"),
        price=x * y + noise,
        age=np.where(random.random(400) < 0.1, np.nan, age),
        kind=random.choice(["a", "b", None], 400),
    )
    frame.to_csv("rows.csv", index=False)
    return frame


def mean(rows, values):
    values = values[rows.index].dropna()
    return np.average(values.astype(float), weights=rows.w[values.index])


def test_shares_means_and_measures_are_weighted_and_rows_are_counted(frame):
    path = train("rows.csv", SETTINGS)
    run, placed = somcli.Run.open(path), pd.read_csv(path / "assignments.csv")
    rows = frame.assign(unit=placed.unit, superclass=placed.superclass)
    table, by = pd.read_csv(path / "superclasses.csv"), rows.groupby("superclass")
    assert table.rows.tolist() == by.size().tolist()
    np.testing.assert_allclose(table.share, by.w.sum() / rows.w.sum())
    is_a = (rows.kind == "a").where(rows.kind.notna())
    for name, values in {"mean_x": rows.x, "mean_age": rows.age, "share_kind=a": is_a}.items():
        np.testing.assert_allclose(table[name], [mean(own, values) for _, own in by])
    overall = dict(zip(run.view.profiled.stats.names, run.view.profiled.stats.mean, strict=True))
    assert [overall[name] for name in ("x", "age", "kind=a")] == pytest.approx(
        [mean(rows, values) for values in (rows.x, rows.age, is_a)]
    )
    for mix, (_, own) in zip(table.labels, by, strict=True):
        assert f"left {mean(own, rows.side == 'left'):.0%}" in mix

    units = pd.read_csv(path / "units.csv").query("hits > 0")
    np.testing.assert_allclose(units.share, rows.groupby("unit").w.sum() / rows.w.sum())

    moves = rows.assign(to=rows.groupby("site").superclass.shift(-1))
    for name, keys, count in (
        ("groups.csv", ["site", "superclass"], "rows"),
        ("transitions.csv", ["superclass", "to"], "count"),
    ):
        table, cells = pd.read_csv(path / name).query(f"{count} > 0"), moves.groupby(keys).w
        assert table[count].tolist() == cells.size().tolist()
        totals = cells.sum().groupby(level=0).transform("sum")
        np.testing.assert_allclose(table.share, cells.sum() / totals)

    scores = run.metrics["train"]
    assert scores["rows"] == scores["classification"]["labelled_rows"] == 400
    assert scores["quantization_error"] == pytest.approx(mean(rows, placed.distance), rel=1e-4)
    wrong = mean(rows, placed.predicted != rows.side)
    assert scores["refined_error_rate"] == pytest.approx(wrong, rel=1e-4)
    chance = np.where(placed.predicted == "right", placed.confidence, 1 - placed.confidence)
    auc = metrics.roc_auc_score(rows.side, chance, sample_weight=rows.w)
    assert scores["auc"] == pytest.approx(auc, abs=0.002)
    r2 = metrics.r2_score(rows.price, placed.predicted_price, sample_weight=rows.w)
    assert scores["targets"]["price"]["r2"] == pytest.approx(r2, abs=1e-4)
    kish = rows.w.sum() ** 2 / (rows.w**2).sum()
    assert f"effective size is {kish:.0f} of 400" in run.view.weights_text


def test_weighted_results_have_the_same_bytes_in_streaming(frame, monkeypatch):
    def everything():
        run = train("rows.csv", SETTINGS)
        return results(run) | {"summary": (run / "summary.npz").read_bytes()}

    expected = everything()
    monkeypatch.setattr("somcli.dataset.budget._SHARE_FOR_ROWS", 0)
    assert everything() == expected


def test_a_weighted_run_with_groups_verifies_after_its_tables_are_renewed(frame):
    run = somcli.Run.open(train("rows.csv", SETTINGS))

    run.superclass(k=9)

    assert run.verify().causes == []
