import numpy as np
import pytest

import somcli
from somcli.analysis.outliers import count_copies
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

    assert flagged["malignant"] >= 0.64 and flagged["benign"] < 0.02


def test_odd_training_rows_are_flagged_counted_and_explained():
    rows = np.random.default_rng(0).normal(size=(1000, 3))
    rows[:5] += 6
    run = somcli.train(rows, {"superclass.k": 2, "output.figures": False})

    placed = run.map(rows, explain=True)

    assert set(placed["outlier_score"].nlargest(5).index) == set(placed.index[:5])
    assert placed["outlier"][:5].all() and "units around it" in placed["reason"].iloc[0]
    assert (placed["outlier"] == (placed["outlier_score"] > 1)).all()
    assert run.profiles["outliers"].sum() == placed["outlier"].sum()
    assert run.metrics["train"]["outlier_share"] == placed["outlier"].mean()
    assert run.view.outlier_text() in (run.path / "report.html").read_text()


def test_repeating_the_training_rows_flags_no_more_new_ones():
    rows = np.random.default_rng(0).normal(size=(2100, 5))
    run = somcli.train(rows[:100].repeat(10, axis=0), BARE)

    assert run.map(rows[100:])["outlier"].mean() < 0.03


@pytest.mark.parametrize("n_columns", [2, 35])
def test_blank_cells_lower_no_score_or_error(n_columns):
    random = np.random.default_rng(0)
    rows, new = random.normal(size=(2, 600, n_columns))
    run = somcli.train(rows, BARE)
    score = run.map(new)["outlier_score"].mean()
    error = run.evaluate(new)["data"]["quantization_error"]

    for share in (0.1, 0.5, 0.95):
        blanked = np.where(random.random(new.shape) < share, np.nan, new)
        placed = run.map(blanked)
        assert list(placed["missing"]) == list(np.isnan(blanked).sum(axis=1))
        assert placed["outlier_score"].mean() >= score
        assert run.evaluate(blanked)["data"]["quantization_error"] >= error


def test_a_clipped_wild_cell_is_an_outlier_among_many_columns():
    rows = np.random.default_rng(0).normal(50, 1, size=(300, 400))
    rows[7, 3] *= 100

    placed = somcli.train(rows, BARE).map(rows)

    assert placed["outlier_score"].iloc[7] >= 2


def test_a_small_far_group_is_not_wholly_flagged_and_hides_no_lone_row():
    rows = np.random.default_rng(0).normal(size=(1000, 4))
    rows[:30] += 40
    run = somcli.train(rows, BARE)

    assert run.map(rows[:30])["outlier"].mean() < 0.5
    assert run.map(np.array([[12.0, -12, 0, 0]]))["outlier"].all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("n_values", [2, 6, 10**6])
def test_copies_are_whole_rows_that_are_equal(dtype, n_values):
    # With few values, many rows hold the same ones in another order.
    rows = np.random.default_rng(0).integers(n_values, size=(200, 3)).astype(dtype)
    same = (rows[:, None] == rows).all(axis=2)
    rows[rows == 1] = np.nan

    assert np.array_equal(count_copies(rows), same.sum(axis=1))
