from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import somcli
from support import ROOT, refusal, som, train

GROUPS = {"superclass.k": 3, "data.features": ["price", "size", "claims", "member", "town"]}


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": random.normal(150, 30, n_rows).round(2),
            "size": random.lognormal(0, 2, n_rows),
            "claims": random.exponential(size=n_rows) * (random.random(n_rows) < 0.05),
            "member": (random.random(n_rows) < 0.9).astype(int),
            "town": random.choice([*"abcdef"], n_rows, p=[0.5, 0.3, 0.1, 0.08, 0.01, 0.01]),
        }
    )


def run_on(frame, settings=None):
    frame.to_csv("rows.csv", index=False)
    return somcli.Run.open(train("rows.csv", GROUPS | (settings or {})))


def drifted(run, frame):
    return [
        name for name, found in run.evaluate(frame)["data"]["drift"].items() if found["drifted"]
    ]


@pytest.mark.parametrize(("n_trained", "n_new"), [(25, 25), (40, 2000), (2000, 20)])
def test_rows_of_the_same_kind_seldom_drift(n_trained, n_new):
    run = run_on(customers(n_trained, 0))

    assert sum(bool(drifted(run, customers(n_new, seed))) for seed in range(1, 21)) <= 1


def test_half_a_deviation_is_found_in_either_direction_and_only_there():
    run, new = run_on(customers(1000, 0)), customers(1000, 1)

    for name in ("price", "size", "claims"):
        for shift in (-0.5, 0.5):
            assert drifted(run, new.assign(**{name: new[name] + shift * new[name].std()})) == [name]
    assert drifted(run, new.assign(price=2 * new.price - 150)) == ["price"]
    wider = run.evaluate(new.assign(price=2 * new.price - 150))["data"]["drift"]["price"]
    assert f"deviation {2 * new.price.std():.1f}, was" in wider["change"]


def test_blanks_and_unseen_levels_are_told_apart():
    run, new = run_on(customers(500, 0)), customers(500, 1)
    new.loc[:99, "town"], new.loc[400:, "price"] = "z", np.nan

    found = run.evaluate(new)["data"]["drift"]

    assert drifted(run, new) == ["price", "town"]
    assert (found["price"]["missing_share"], found["town"]["missing_share"]) == (0.2, 0)
    assert "blank 20 %, was 0 %" in found["price"]["change"]
    assert "new levels 20 %, was 0 %" in found["town"]["change"]


def test_drift_is_worded_gated_and_drawn_from_the_run_alone():
    old, new = customers(500, 0), customers(500, 1)
    run = run_on(old)
    Path("rows.csv").unlink()
    new["price"] -= 90
    new.to_csv("new.csv", index=False)
    command = ("evaluate", run.path, "new.csv", "--require")

    shown = som(*command, "data.drifted_features==0", "--figure", "drift.svg", status=1).stdout

    assert shown.split()[:2] == ["train", "data"]
    assert f"price: {new.price.mean():.1f}, was {old.price.mean():.1f}" in shown
    assert "Drift in 500 new rows" in Path("drift.svg").read_text()
    som(*command, "data.drift.price.drifted==1", "--require", "data.drift.town.psi<0.1")
    assert "needs new rows" in refusal("plot", run.path, "drift")
    assert ".png" in refusal("evaluate", run.path, "new.csv", "--figure", "new.csv")
    assert run.figure("drift", data=new).axes


def test_superclass_shares_are_those_of_the_current_groups():
    run, new = run_on(customers(500, 0)), customers(500, 1)
    run.superclass(k=4)
    new = new[run.map(new).superclass != 1]

    found = run.evaluate(new)["data"]["superclasses"]

    was = run.assignments.superclass.value_counts(normalize=True)
    assert {int(n): each["training_share"] for n, each in found.items()} == pytest.approx(dict(was))
    assert (found["1"]["share"], found["1"]["drifted"]) == (0, True)


def test_weights_count_in_the_new_rows():
    run = run_on(customers(500, 0).assign(w=1), {"data.weight": "w"})
    new = customers(500, 1)

    assert drifted(run, new.assign(w=np.where(new.price > 150, 10, 1))) == ["price"]
    assert drifted(run, new.assign(w=np.where(new.index < 3, 1000, 1))) == []


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_run_compares_means_and_levels(version):
    run = somcli.Run.open(ROOT / f"tests/runs/format-{version}")
    pets = pd.read_csv(ROOT / "tests/runs/pets.csv")

    assert drifted(run, pets) == []
    assert drifted(run, pets.assign(age=pets.age + 20, coat="curly")) == ["age", "coat"]
    assert run.evaluate(pets)["data"]["drift"]["age"]["psi"] is None
