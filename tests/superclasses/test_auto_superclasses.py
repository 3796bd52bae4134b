"""The groups that the default method finds in made-up tables."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, is_valid_linkage
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import somcli
from made_up_groups import clear_groups, grouped, mixture
from somcli.superclasses.result import DISTINCT, DIVISION, OVERLAPPING, STABLE
from support import IRIS, blobs, som, som_json, write_config

SHAPES = {
    "moons": datasets.make_moons(600, noise=0.06, random_state=1),
    "rings": datasets.make_circles(800, noise=0.04, factor=0.4, random_state=1),
    "thirty blobs": mixture(9 * np.mgrid[:5, :6].reshape(2, -1).T, [60] * 30),
    "a rare group": mixture([[0, 0, 0], [9, 0, 9], [3, 14, 4]], [1500, 1500, 25]),
    "a small far group": mixture([[0, 0], [130, 130]], [980, 20]),
    "two small groups": mixture(10 * np.eye(4, 3), [950, 30, 30, 990]),
    "wide": mixture(np.random.default_rng(0).normal(size=(6, 200)), [60] * 6),
    "a dozen rows": mixture([[0, 0], [40, 0], [0, 40]], [4] * 3),
    "repeated zeros": (
        np.vstack([np.zeros((300, 3)), mixture(9 * np.eye(3), [150] * 3)[0]]),
        np.repeat(range(4), [300, 150, 150, 150]),
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_groups_of_any_shape_are_found_unasked(name):
    rows, truth = SHAPES[name]

    _, found, labels = grouped(rows)

    assert found.k == truth.max() + 1
    assert adjusted_rand_score(truth, labels) > 0.97
    assert max(found.scree, key=lambda row: row.score or 0).k == found.k


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("change", ["repeat", "round", "shuffle", "unit", "typo"])
def test_clear_groups_stay_as_they_were(change, seed):
    rows, truth = clear_groups(seed)
    order = np.arange(len(rows))
    if change == "repeat":
        order = order.repeat(10)
    elif change == "round":
        rows = rows.round()
    elif change == "shuffle":
        order = np.random.default_rng(seed).permutation(order)
    elif change == "unit":
        rows[:, 0] = 1000 * rows[:, 0] + 273
    else:
        rows[rows[:, 0].argmax(), 0] *= 100

    _, found, labels = grouped(rows[order])

    assert (found.k, found.verdict) == (truth.max() + 1, DISTINCT)
    assert adjusted_rand_score(truth[order], labels) > 0.98


@pytest.mark.parametrize("seed", range(2))
def test_repeating_a_small_cloud_makes_no_groups_of_it(seed):
    rows = np.random.default_rng(seed).normal(size=(100, 3))

    once, tenfold = grouped(rows)[1], grouped(rows.repeat(10, axis=0))[1]

    assert tenfold.verdict == once.verdict == DIVISION
    assert abs(tenfold.k - once.k) <= 1


@pytest.mark.parametrize("seed", range(2))
def test_the_steps_of_a_rounded_column_are_no_groups(seed):
    random = np.random.default_rng(seed)
    member, score = random.integers(0, 2, 1000), random.normal(size=1000).round(1)

    assert 2 <= grouped(np.column_stack([member, score]))[1].k <= 4


def test_answers_on_a_scale_are_not_grouped_by_their_repeats():
    rows, truth = mixture([[0, 0, 0], [3, 3, 3]], [1500, 1500])

    _, found, labels = grouped(np.clip(rows.round(), -1, 4))

    assert found.k == 2 and adjusted_rand_score(truth, labels) > 0.9
    assert grouped(np.clip(rows[:1500].round(), -2, 2))[1].verdict in (None, DIVISION)


@pytest.mark.parametrize("seed", range(2))
def test_a_rare_yes_is_no_group(seed):
    truth = np.arange(300) % 2
    chances = np.full((300, 20), 0.01)
    chances[:, :10] = np.where(truth, 0.85, 0.15)[:, None]

    _, found, labels = grouped(1.0 * (np.random.default_rng(seed).random((300, 20)) < chances))

    assert found.k == 2 and adjusted_rand_score(truth, labels) > 0.85


@pytest.mark.parametrize("n_extreme", [1, 3])
def test_a_few_extreme_rows_are_never_the_answer(n_extreme):
    rows, truth = mixture([[0, 0], [10, 0], [0, 10]], [40] * 3)
    rows[:n_extreme] += 60

    _, found, labels = grouped(rows)

    assert found.k == 3 and adjusted_rand_score(truth[n_extreme:], labels[n_extreme:]) > 0.9


def test_a_far_population_of_one_row_in_two_thousand_is_found():
    rows, truth = mixture([[0] * 4, [8, 8, 0, 0], [0, 0, 15, 15]], [20_000, 19_980, 20])

    _, found, labels = grouped(rows, grid__rows=15, grid__cols=15)

    assert found.k == 3 and np.array_equal(labels == labels[-1], truth == 2)


@pytest.mark.parametrize("kind", ["lognormal", "exponential", "normal"])
@pytest.mark.parametrize("shape", [(3000, 1), (300, 2)])
def test_one_hump_is_never_distinct_groups(kind, shape):
    rows = getattr(np.random.default_rng(1), kind)(size=shape).round(1)

    assert grouped(rows)[1].verdict != DISTINCT


@pytest.mark.parametrize("kind", ["standard_normal", "random"])
@pytest.mark.parametrize("shape", [(500, 2), (500, 10), (1500, 5)])
def test_a_single_cloud_is_one_group(kind, shape):
    assert grouped(getattr(np.random.default_rng(3), kind)(shape))[1].k == 1


def test_k_divides_a_single_cloud_anyway():
    np.save("rows.npy", np.random.default_rng(3).normal(size=(600, 3)))
    summary = som("train", write_config("rows.npy", {"superclass": {}}), "--out", "run").stdout

    found = somcli.Run.open("run").superclass(k=4)

    assert "k = 1" in summary and "--k" in summary
    assert found.verdict == DIVISION
    assert somcli.Run.open("run").profiles["rows"].min() > 60


@pytest.mark.parametrize("shape", [(20, 2), (30, 2), (40, 2), (100, 3)])
def test_a_table_too_small_to_tell_gets_a_division(shape):
    found = grouped(np.random.default_rng(0).normal(size=shape))[1]

    assert found.k > 1 and found.verdict == DIVISION
    assert (np.divide(found.suggested[1:], found.suggested[:-1]) >= 1.25).all()


@pytest.mark.parametrize("seed", range(2))
def test_rows_without_gaps_get_useful_segments(seed):
    rows = np.random.default_rng(seed).gamma(3, size=(2000, 5))
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)

    _, found, labels = grouped(rows, data__scale="none")

    assert 3 <= found.k <= 10 and found.verdict == DIVISION
    assert np.bincount(labels).max() <= 0.6 * len(rows)
    explained = np.square(pd.DataFrame(rows).groupby(labels).transform("mean").to_numpy()).sum()
    assert explained > 0.85 * (rows.size - KMeans(found.k, random_state=0).fit(rows).inertia_)


def test_the_verdict_and_stability_tell_real_borders_from_arbitrary_ones():
    run, far, _ = grouped(mixture([[0, 0], [12, 0], [0, 12]], [200] * 3)[0])
    assert (far.verdict, far.stability.round(1).tolist()) == (DISTINCT, [1, 1, 1])
    assert np.sort(run.superclass(k=7, method="ward").stability)[0] < STABLE

    near = grouped(mixture([[0, 0, 0], [2.4, 2.4, 2.4]], [400] * 2)[0])[1]
    assert (near.k, near.verdict) == (2, OVERLAPPING)


@pytest.mark.parametrize("method", ["auto", "ward"])
def test_far_groups_that_are_joined_at_random_are_not_distinct(method):
    # No neighbour crosses any border, but eight equally far groups have no best division in three.
    run = grouped(mixture(30 * np.eye(8), [60] * 8)[0])[0]

    found = [run.superclass(k=k, method=method) for k in (3, 4, 5, 8)]

    assert any(each.stability.min() < STABLE for each in found)
    for each in found:
        assert (each.verdict == DISTINCT) == (each.stability.min() >= STABLE)


def test_iris_at_three_groups_is_near_its_species():
    frame = pd.read_csv(IRIS)

    labels = grouped(frame, superclass__k=3, data__label="Species")[2]

    assert adjusted_rand_score(frame["Species"], labels) > 0.8


@pytest.mark.parametrize("rows", [blobs(90)[0], np.random.default_rng(0).gamma(2, size=(1200, 4))])
def test_each_k_divides_one_group_of_the_last(rows):
    run = grouped(rows, grid__rows=4, grid__cols=4)[0]

    before = np.ones(16, int)
    for k in range(2, 17):
        found = run.superclass(k=k)
        assert list(dict.fromkeys(found.labels)) == list(range(1, k + 1))
        assert len(set(zip(before, found.labels, strict=True))) == k
        assert is_valid_linkage(found.linkage)
        before = found.labels
    found = run.superclass(k=3)
    cut = fcluster(found.linkage, 3, "maxclust")[found.leaves]
    assert adjusted_rand_score(cut, found.labels) == 1


def test_groups_within_groups_are_suggested_from_coarse_to_fine():
    centres = (40 * np.eye(3, 4)[:, None] + 6 * np.eye(4)).reshape(-1, 4)
    run, found, _ = grouped(mixture(centres, [80] * 12)[0], data__scale="none")

    assert {3, 12} <= set(found.suggested) and found.k in found.suggested
    assert len(found.suggested) <= 3 and (np.diff(found.suggested) > 0).all()
    assert som_json("superclass", run.path, "--k", 5)["suggested"] == list(found.suggested)
    assert max(run.superclass(k="auto", max_k=6).suggested) <= 6


def test_the_default_method_loads_neither_scikit_learn_nor_scipys_clustering():
    script = """
import sys, numpy, somcli
somcli.train(numpy.random.default_rng(0).random((60, 2)), {"output.report": False})
sys.exit(bool({"sklearn", "scipy.cluster"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
