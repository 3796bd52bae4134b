import numpy as np
import pytest

from somcli.analysis.blend import Blend
from somcli.analysis.regression import Examples
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.search import Search
from somcli.core.threads import Threads


def predictions(rows, labels, new, n_classes, threads=1):
    weights = np.nan_to_num(np.resize(rows, (16, rows.shape[1]))).astype(np.float32)
    search, rows, new = Search(weights, Metric()), rows.astype(np.float32), new.astype(np.float32)
    units = search.find(rows).winners
    examples = Examples(rows, labels, units, np.arange(len(rows)), weights, Grid(4, 4))
    blend = Blend.fit(examples, n_classes, (0,), Threads(threads))
    return blend.predict(new, search.find(new).winners, weights)


@pytest.mark.parametrize("noise", [0, 0.4, 1])
def test_confidence_is_the_share_of_new_rows_that_are_right(noise):
    random = np.random.default_rng(0)
    rows = random.normal(size=(6000, 3))
    labels = (rows[:, 0] * rows[:, 1] > 0).astype(int)  # No single linear model finds this.
    labels = np.where(random.random(6000) < noise, random.integers(2, size=6000), labels)

    found = predictions(rows[:2000], labels[:2000], rows[2000:], 2)

    right = (found.classes == labels[2000:]).mean()
    assert right == pytest.approx(1 - noise / 2, abs=0.06)
    assert found.confidence.mean() == pytest.approx(right, abs=0.03)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_classes"),
    [(1, 1, 1), (2, 2, 2), (40, 3, 1), (60, 2, 50), (30, 300, 3)],
)
def test_any_shape_gives_probabilities_whatever_the_threads(n_rows, n_columns, n_classes):
    random = np.random.default_rng(1)
    rows, labels = random.normal(size=(n_rows, n_columns)), np.arange(n_rows) % n_classes
    rows[::3, 1:2] = np.nan
    new = np.vstack([rows, rows[:1] * 1e9, np.full(n_columns, np.nan)])

    found, again = (predictions(rows, labels, new, n_classes, threads) for threads in (1, 3))

    np.testing.assert_allclose(found.probabilities[:-1].sum(axis=1), 1, atol=1e-5)
    assert found.classes[-1] == -1
    assert np.isnan(found.probabilities[-1]).all()
    assert found.probabilities.tobytes() == again.probabilities.tobytes()
