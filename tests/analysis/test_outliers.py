import numpy as np
import pytest

import somcli
from support import ROOT

BARE = {"superclass": False, "output.figures": False, "output.report": False}


@pytest.mark.parametrize(("n_rows", "n_columns"), [(100, 4), (150, 120), (1200, 10)])
@pytest.mark.parametrize("share", [0.01, 0.1])
def test_ordinary_new_rows_are_flagged_about_as_often_as_asked(n_rows, n_columns, share):
    flagged = []
    for seed in range(4):
        rows = np.random.default_rng(seed).normal(size=(n_rows + 1000, n_columns))
        run = somcli.train(rows[:n_rows], BARE | {"outliers.share": share, "training.restarts": 1})
        flagged.append(run.map(rows[n_rows:])["outlier"].mean())

    assert share / 10 < np.mean(flagged) <= 2 * share


def test_a_map_of_benign_rows_flags_most_malignant_ones():
    run = somcli.train(ROOT / "configs/anomalies.yaml", BARE | {"outliers.share": 0.01})

    flagged = run.map(ROOT / "data/wdbc.csv").groupby("label")["outlier"].mean()

    assert flagged["malignant"] > 0.5 and flagged["benign"] < 0.02
