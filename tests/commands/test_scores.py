import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from support import read_json, som, som_json, train, write_csv


def test_scores_are_those_of_the_rows_that_map_writes():
    random = np.random.default_rng(0)
    u, v, noise = random.normal(size=(3, 400))
    kinds = np.where(np.arange(400) % 10, np.where(u + noise > 0, "yes", "no"), "")
    data = write_csv("rows.csv", {"u": u, "v": v, "kind": kinds})
    run = train(data, {"data.label": "kind", "data.test": 0.3, "classify.refine": True})

    rows = pd.read_csv(run / "assignments.csv").dropna(subset="label")
    for split, theirs in rows.groupby("split"):
        found = read_json(run)[split]
        yes = theirs["confidence"].where(theirs["predicted"] == "yes", 1 - theirs["confidence"])
        assert found["auc"] == pytest.approx(roc_auc_score(theirs["label"], yes), abs=2e-3)
        assert found["log_loss"] == pytest.approx(log_loss(theirs["label"], yes), abs=2e-3)
        honesty = found["classification"]["calibration"]
        assert honesty["confidence"] == pytest.approx(theirs["confidence"].mean(), abs=1e-3)
        assert honesty["accuracy"] == pytest.approx(1 - found["refined_error_rate"])

    scored = som_json("evaluate", run, "--baselines")
    errors = {each["method"]: each["error_rate"] for each in scored["baselines"]["methods"]}
    assert errors["the map's predictions"] == pytest.approx(scored["test"]["refined_error_rate"])
    assert "Calibration (test" in som("evaluate", run, "--require", "test.auc>0.6").stdout
    som("evaluate", run, "--require", "test.log_loss<0.01", status=1)


def test_support_counts_known_values_nearby_and_a_note_counts_rows_without():
    u, v = np.random.default_rng(0).random((2, 300))
    data = write_csv("rows.csv", {"u": u, "v": v, "z": np.where(u < 0.4, (u + v).astype(str), "")})
    run = train(
        data, {"data.target": ["z"], "grid.rows": 7, "grid.cols": 7, "grid.topology": "rectangular"}
    )

    result = som("map", run, data, "--explain")

    rows = pd.read_csv(io.StringIO(result.stdout))
    places = rows[["unit_row", "unit_col"]].to_numpy()
    nearby = np.abs(places[:, None] - places[u < 0.4]).max(axis=2) <= 1
    assert rows["support_z"].tolist() == nearby.sum(axis=1).tolist()
    assert f"{(~nearby.any(axis=1)).sum()} of 300 rows lie where no training row" in result.stderr
