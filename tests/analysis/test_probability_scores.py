import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import log_loss, roc_auc_score

from somcli.analysis.classification import ProbabilitySums, matched_f1


def drawn(n_classes, sharpness, n_rows=600):
    random = np.random.default_rng(n_classes)
    chances = np.exp(sharpness * random.normal(size=(n_rows, n_classes)))
    chances /= chances.sum(axis=1, keepdims=True)
    labels = (chances.cumsum(axis=1) < random.random((n_rows, 1))).sum(axis=1)
    return chances, labels


def sums_of(chances, labels):
    return ProbabilitySums.of(chances, labels, chances.argmax(axis=1))


@pytest.mark.parametrize("sharpness", [0.1, 1, 8])
@pytest.mark.parametrize("n_classes", [2, 3, 26])
def test_blocks_add_up_to_scikit_learns_scores(n_classes, sharpness):
    chances, labels = drawn(n_classes, sharpness)
    sums = sums_of(chances[:250], labels[:250]) + sums_of(chances[250:], labels[250:])

    area = roc_auc_score(labels, chances[:, 1] if n_classes == 2 else chances, multi_class="ovr")
    assert sums.measures()["auc"] == pytest.approx(area, abs=1e-3)
    assert sums.measures()["log_loss"] == pytest.approx(log_loss(labels, chances))
    found = sums.calibration()
    assert found["confidence"] == pytest.approx(chances.max(axis=1).mean())
    assert found["accuracy"] == pytest.approx((chances.argmax(axis=1) == labels).mean())
    assert sum(band["rows"] for band in found["bands"]) == len(labels)
    assert all(band["from"] <= band["confidence"] <= band["to"] for band in found["bands"])


def test_an_absent_class_has_no_area_and_an_unseen_one_no_probability():
    chances, labels = drawn(3, 1)
    labels[labels == 2] = -1

    found = sums_of(chances, labels).measures()

    areas = [roc_auc_score(labels == each, chances[:, each]) for each in (0, 1)]
    assert found["auc"] == pytest.approx(np.mean(areas), abs=1e-3)
    padded = np.pad(chances, ((0, 0), (1, 0)))
    assert found["log_loss"] == pytest.approx(log_loss(labels, padded, labels=[-1, 0, 1, 2]))


def test_scores_that_are_not_defined_are_null():
    certain = np.array([[1.0, 0.0]])
    assert sums_of(certain, np.array([0])).measures() == {"auc": None, "log_loss": pytest.approx(0)}
    assert sums_of(certain[:0], np.array([], int)).measures() == {"auc": None, "log_loss": None}
    assert matched_f1(np.zeros((2, 2), int)) is None


def test_classes_are_matched_as_scipy_matches_them():
    random = np.random.default_rng(0)
    for _ in range(200):
        counts = random.integers(0, random.choice([2, 50]), random.integers(1, 9, 2))
        counts[0] += 1
        f1 = 2 * counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True))
        best = f1[linear_sum_assignment(f1, maximize=True)].sum() / counts.shape[1]
        assert matched_f1(np.pad(counts, 1)) == pytest.approx(best)
