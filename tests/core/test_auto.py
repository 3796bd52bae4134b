from pathlib import Path

import numpy as np
import pytest
import yaml

import plain
from somcli.core import auto
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.pipeline import weights
from support import read_json, results, save, som, som_json, table, train

DEFAULTS = {
    "grid.rows": None,
    "grid.cols": None,
    "training.algorithm": "auto",
    "training.epochs": None,
}


def clusters(n_rows, n_features, spread):
    random = np.random.default_rng(0)
    centres = random.normal(0, spread, (6, n_features))
    noise = random.normal(size=(n_rows, n_features)) @ random.normal(size=(n_features, n_features))
    return save("rows.npy", random.choice(centres, n_rows) + noise)


@pytest.mark.parametrize(("n_features", "spread"), [(2, 9), (12, 0), (30, 9)])
def test_held_out_rows_find_the_map_in_order_for_little_detail(n_features, spread):
    data, settings = clusters(8000, n_features, spread), DEFAULTS | {"data.test": 0.5}

    ours = read_json(train(data, settings))["test"]
    detailed = read_json(train(data, settings | {"training.algorithm": "batch"}))["test"]

    assert ours["topographic_error"] <= 0.15
    lost = detailed["explained_variance_percent"] - ours["explained_variance_percent"]
    assert lost < (3 if spread else 9)


def test_the_runs_config_gives_the_same_map_on_any_threads():
    run = train(clusters(900, 5, 3), DEFAULTS, "--threads", 1)

    again = Path(som_json("train", run / "config.yaml", "--threads", 3)["run"])

    assert yaml.safe_load((run / "config.yaml").read_text())["training"]["algorithm"] == "auto"
    assert results(again) == results(run)
    som("verify", run)


def test_the_last_update_takes_in_rows_outside_the_pool(monkeypatch):
    monkeypatch.setattr(weights, "pool_size", lambda _: 500)

    history = table(train(clusters(3000, 4, 3), DEFAULTS) / "history.csv")

    assert np.diff(np.array(history["step"], int))[-3:].tolist() == [400, 500, 3000]


def test_quick_maps_are_batch_epochs():
    random, grid = np.random.default_rng(0), Grid(4, 5)
    rows, start = plain.with_gaps(random.normal(size=(90, 6)), random), random.normal(size=(20, 6))

    found = auto.quick_map(rows, start, [3, 1.5], grid, Metric())

    for radius in (3, 1.5):
        start = plain.batch_epoch(start, rows, radius, grid, "epanechnikov", "euclidean")
    assert np.allclose(found, start)
