import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, is_valid_linkage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from somcli.superclasses.bisection import bisect

import somcli
from somcli.core.grid import Grid
from somcli.superclasses.links import NearRows
from somcli.superclasses.single_cloud import is_single_cloud
from somcli.superclasses.stability import patches
from support import IRIS, blobs, refusal, som, write_config

BARE = {"output.figures": False, "output.report": False}


def grouped(rows, **settings):
    run = somcli.train(rows, BARE | {key.replace("__", "."): v for key, v in settings.items()})
    return run, run.view.superclasses, run.assignments["superclass"].to_numpy(int)


def mixture(centres, sizes, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(truth), len(centres[0])))
    return np.array(centres)[truth] + noise, truth


SHAPES = {
    "moons": datasets.make_moons(600, noise=0.06, random_state=1),
    "rings": datasets.make_circles(800, noise=0.04, factor=0.4, random_state=1),
    "thirty blobs": mixture(9 * np.mgrid[:5, :6].reshape(2, -1).T, [60] * 30),
    "a rare group": mixture([[0, 0, 0], [9, 0, 9], [3, 14, 4]], [1500, 1500, 25]),
    "wide": mixture(np.random.default_rng(0).normal(size=(6, 200)), [60] * 6),
    "a dozen rows": mixture([[0, 0], [40, 0], [0, 40]], [4] * 3),
    "repeated zeros": (
        np.vstack([np.zeros((300, 3)), mixture(9 * np.eye(3), [150] * 3)[0]]),
        np.repeat(range(4), [300, 150, 150, 150]),
    ),
    "two points": (np.repeat([[0.0, 1], [5, 2]], 40, 0), np.repeat([0, 1], 40)),
    "three points": (np.repeat([[0.0, 1], [5, 2], [9, 9]], 50, 0), np.repeat([0, 1, 2], 50)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_groups_of_any_shape_are_found_unasked(name):
    rows, truth = SHAPES[name]

    _, found, labels = grouped(rows)

    assert adjusted_rand_score(truth, labels) > 0.97
    assert found.k == truth.max() + 1
    assert max(found.scree, key=lambda row: row.score or 0).k == found.k


def test_answers_on_a_scale_are_not_grouped_by_their_repeats():
    rows, truth = mixture([[0, 0, 0], [3, 3, 3]], [1500, 1500])

    _, found, labels = grouped(np.clip(rows.round(), -1, 4))

    assert found.k == 2 and adjusted_rand_score(truth, labels) > 0.9
    assert grouped(np.clip(rows[:1500].round(), -2, 2))[1].k == 1


@pytest.mark.parametrize("n_extreme", [1, 3])
def test_a_few_extreme_rows_are_never_the_answer(n_extreme):
    rows, truth = mixture([[0, 0], [10, 0], [0, 10]], [40] * 3)
    rows[:n_extreme] += 60

    _, found, labels = grouped(rows)

    assert found.k == 3 and adjusted_rand_score(truth[n_extreme:], labels[n_extreme:]) > 0.9


@pytest.mark.parametrize("kind", ["standard_normal", "random"])
@pytest.mark.parametrize("shape", [(200, 2), (1500, 5)])
def test_a_single_cloud_is_one_group_that_k_divides_anyway(kind, shape):
    np.save("rows.npy", getattr(np.random.default_rng(3), kind)(shape))
    summary = som("train", write_config("rows.npy", {"superclass": {}}), "--out", "run").stdout

    found = somcli.Run.open("run").superclass(k=4)

    assert "k = 1" in summary and "--k" in summary
    assert found.verdict == "only a division of the map"
    assert somcli.Run.open("run").profiles["rows"].min() > shape[0] / 10


def test_the_verdict_and_stability_tell_real_borders_from_arbitrary_ones():
    run, far, _ = grouped(mixture([[0, 0], [12, 0], [0, 12]], [200] * 3)[0])
    assert (far.verdict, far.stability.round(1).tolist()) == ("distinct", [1, 1, 1])
    assert np.sort(run.superclass(k=7, method="ward").stability)[0] < 0.75

    near = grouped(mixture([[0, 0, 0], [2.4, 2.4, 2.4]], [400] * 2)[0])[1]
    assert (near.k, near.verdict) == (2, "overlapping")


def test_iris_parts_virginica_from_versicolor():
    frame = pd.read_csv(IRIS)

    labels = grouped(frame, superclass__k=3, data__label="Species")[2]

    assert adjusted_rand_score(frame["Species"], labels) > 0.6


def test_every_k_gives_that_many_and_the_tree_cuts_to_them():
    run = grouped(blobs(90)[0], grid__rows=4, grid__cols=4)[0]

    for k in (2, 3, 7, 16):
        found = run.superclass(k=k)
        assert list(dict.fromkeys(found.labels)) == list(range(1, k + 1))
        assert is_valid_linkage(found.linkage)
    found = run.superclass(k=3)
    cut = fcluster(found.linkage, 3, "maxclust")[found.leaves]
    assert adjusted_rand_score(cut, found.labels) == 1


def test_names_and_merges_take_todays_numbers_and_train_again_alike():
    np.save("rows.npy", mixture(12 * np.eye(5), [40] * 5)[0])
    settings = {"superclass": {}, "grid.rows": 8, "grid.cols": 8, "training.epochs": 30}
    som("train", write_config("rows.npy", settings), "--out", "run")
    before = somcli.Run.open("run").view.superclasses.labels

    som("superclass", "run", "--name", "4=Four", "--name", "5=Five", "--merge", "1,3")
    som("superclass", "run", "--merge", "2,4")
    som("superclass", "run", "--max-k", 20)

    found = somcli.Run.open("run").view.superclasses
    assert found.labels.tolist() == np.array([0, 1, 2, 1, 3, 2])[before].tolist()
    assert found.names == (None, "Five", "Four") and found.stability.min() > 0.9
    som("verify", "run")
    for arguments, message in {
        ("--name", "9=Nine"): "no superclass 9",
        ("--name", "1=Four"): "would be called Four",
        ("--name", "Savers"): "such as 1=Savers",
        ("--merge", "2"): "two or more",
        ("--merge", "2+3"): "such as 2,3",
    }.items():
        assert message in refusal("superclass", "run", *arguments)
    assert "names and merges went" in som("superclass", "run", "--k", 2).stderr


@pytest.mark.parametrize("n_rows", [2, 40, 700])
def test_near_rows_hold_the_true_neighbours_in_order(n_rows):
    rows = np.random.default_rng(n_rows).normal(size=(n_rows, 4))
    distances = cdist(rows, rows)

    nearest = NearRows.among(rows).nearest

    assert (np.diff(np.take_along_axis(distances, nearest, 1)) >= 0).all()
    true = distances.argsort(axis=1)[:, :20]
    assert (true[:, :, None] == nearest[:, None]).any(axis=2).mean() > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_bisection_nests_and_accounts_for_the_sum_of_squares(seed):
    random = np.random.default_rng(seed)
    weights, hits = random.normal(size=(30, 3)), random.integers(1, 9, 30)

    found = bisect(weights, hits, 30, 5)

    assert [len(set(labels)) for labels in found.labels] == list(range(1, 31))
    total = hits @ np.square(weights - np.average(weights, 0, hits)).sum(axis=1)
    assert np.square(found.heights).sum() == pytest.approx(total)


def test_skew_or_a_valley_rules_out_a_single_cloud():
    random = np.random.default_rng(0)
    cloud = random.normal(size=(1000, 3)) @ random.normal(size=(3, 3))

    assert is_single_cloud(cloud)
    assert not is_single_cloud(np.exp(cloud))
    assert not is_single_cloud(mixture([[0, 0], [5, 0]], [500] * 2)[0])


@pytest.mark.parametrize("toroidal", [False, True])
def test_patches_are_the_connected_pieces(toroidal):
    grid = Grid(8, 9, toroidal=toroidal)
    labels = np.random.default_rng(0).integers(1, 4, grid.n_units)
    inner = grid.edges[labels[grid.edges[:, 0]] == labels[grid.edges[:, 1]]]
    pieces = connected_components(coo_matrix((np.ones(len(inner)), inner.T), (72, 72)), False)[1]

    assert patches(labels, grid).tolist() == [len(set(pieces[labels == n])) for n in (1, 2, 3)]


def test_the_default_method_loads_neither_scikit_learn_nor_scipys_clustering():
    script = """
import sys, numpy, somcli
somcli.train(numpy.random.default_rng(0).random((60, 2)), {"output.report": False})
sys.exit(bool({"sklearn", "scipy.cluster"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
