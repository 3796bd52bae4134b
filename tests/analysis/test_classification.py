import numpy as np
import pytest

import plain
from somcli.analysis import refinement
from somcli.analysis.classification import (
    UnitLabels,
    classification_report,
    in_natural_order,
    majority_labels,
    nearest_rows,
)
from somcli.core.distances import Metric
from somcli.core.grid import Grid


def test_a_tie_goes_to_the_neighbours_class_and_then_to_the_first():
    counts = np.array([[2, 2], [0, 1], [0, 0], [0, 0], [3, 3]])

    assert majority_labels(counts, Grid(1, 5))[[0, 1, 4]].tolist() == [1, 1, 0]


def test_confidence_grows_with_rows_and_never_reaches_certainty():
    counts = np.array([[0, 0], [1, 0], [9, 0], [10**9, 0]])

    confidence = UnitLabels.from_counts(np.zeros(4, int), counts).confidence

    assert confidence.tolist() == [0.5, 0.75, 0.95, 0.9999]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_each_unit_finds_its_nearest_row_with_or_without_gaps(metric):
    random = np.random.default_rng(0)
    rows, weights = plain.with_gaps(random.normal(size=(70, 5)), random), random.normal(size=(9, 5))

    nearest, distances = nearest_rows(rows, weights, Metric(metric))

    expected = plain.distances(rows, weights, metric)
    assert nearest.tolist() == expected.argmin(axis=0).tolist()
    assert np.allclose(distances, expected.min(axis=0))


def test_the_report_of_a_small_confusion_matrix():
    confusion = np.array([[3, 1, 0, 0], [0, 2, 0, 0], [0, 2, 0, 0], [0, 0, 0, 0]])

    report = classification_report(confusion, ["a", "b", "new", "elsewhere"], 2)

    assert report["precision"] == [1, 0.4, None]
    assert report["recall"] == [0.75, 1, 0]
    assert report["unseen_classes"] == ["new"]
    assert report["most_confused"][0] == {"label": "new", "predicted": "b", "rows": 2}


def test_classes_sort_by_value():
    assert in_natural_order(["a10", "10", "9", "-1.5", "a2"]) == ("-1.5", "9", "10", "a2", "a10")


def test_refinement_takes_the_steps_of_its_formula():
    random = np.random.default_rng(0)
    rows = plain.with_gaps(random.normal(size=(12, 19)), random)
    labels, start, of_units = np.arange(12) % 3 - 1, random.normal(size=(4, 19)), np.arange(4) % 2

    refined = refinement.refine(start, of_units, rows, labels, np.random.default_rng(1))

    weights, random = start.copy(), np.random.default_rng(1)
    labelled = np.flatnonzero(labels >= 0)
    order = np.concatenate([random.permutation(labelled) for _ in range(refinement.EPOCHS)])
    for row, rate in zip(order, np.linspace(refinement.RATE, 0, len(order)), strict=True):
        gaps = np.nan_to_num(rows[row] - weights)
        d, same = (gaps**2).sum(axis=1), of_units == labels[row]
        right, wrong = np.where(same, d, np.inf).argmin(), np.where(same, np.inf, d).argmin()
        both = d[right] + d[wrong]
        slope = (1 + (refinement.SHARPNESS * (d[right] - d[wrong]) / both) ** 2) ** -2
        weights[right] += rate * slope * 2 * d[wrong] / both * gaps[right]
        weights[wrong] -= rate * slope * 2 * d[right] / both * gaps[wrong]
    assert np.allclose(refined, weights)


def test_a_class_without_a_unit_gets_a_spare_one():
    counts = np.array([[9, 0, 1], [9, 0, 3], [0, 9, 8]])

    assert refinement.with_every_class(np.array([0, 0, 1]), counts).tolist() == [0, 2, 1]
