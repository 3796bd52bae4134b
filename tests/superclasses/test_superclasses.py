import json
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples
from threadpoolctl import threadpool_limits

from somcli.config.schema import Superclass
from somcli.core.grid import Grid
from somcli.errors import InputError
from somcli.superclasses.clustering import Scorer, Units, find_superclasses
from somcli.superclasses.partitions import partition_around_medoids

METHODS = ["ward", "complete", "average", "single", "pam", "kmeans", "contiguous"]
R_NAMES = {"ward.D2": ("ward", "euclidean"), "bray_curtis_complete": ("complete", "braycurtis")}
REFERENCE = json.loads((Path(__file__).parents[1] / "reference/superclasses.json").read_text())
R_RESULTS = [
    pytest.param(case["input"]["codebook"], name, expected, id=f"{case['name']}-{name}")
    for case in REFERENCE["cases"]
    for name, expected in case["expected"].items()
]


def find(weights, grid=None, hits=None, values=None, **settings):
    weights = np.asarray(weights, np.result_type(np.asarray(weights), np.float32))
    hits = np.ones(len(weights), dtype=int) if hits is None else hits
    values = weights if values is None else values
    units = Units(grid or Grid(1, len(weights)), weights, values, hits, None)
    return find_superclasses(units, Superclass(**{"method": "ward"} | settings), Scorer(weights))


def train_plainly(rows, grid):
    """A batch map that starts as a flat sheet over the first two columns, and each row's winner."""
    sheet = grid.positions / grid.positions.max(axis=0)
    weights = rows.min(axis=0) + sheet * np.ptp(rows, axis=0)
    gaps = np.array([grid.squared_distances_from(unit) for unit in range(grid.n_units)])
    for radius in np.geomspace(grid.cols / 3, 0.7, 15):
        pull = np.exp(-gaps / (2 * radius**2))[:, cdist(rows, weights).argmin(axis=1)]
        weights = pull @ rows / pull.sum(axis=1, keepdims=True)
    return weights, cdist(rows, weights).argmin(axis=1)


def count_patches(labels, grid):
    inner = grid.edges[labels[grid.edges[:, 0]] == labels[grid.edges[:, 1]]]
    graph = coo_matrix((np.ones(len(inner)), inner.T), shape=(grid.n_units,) * 2)
    return connected_components(graph, directed=False)[0]


@pytest.mark.parametrize(("codebook", "name", "expected"), R_RESULTS)
def test_labels_and_scores_equal_rs(codebook, name, expected):
    method, distance = R_NAMES.get(name, (name, "euclidean"))
    some_empty = np.arange(len(codebook)) % 3
    for cut in expected["cuts"]:
        found = find(codebook, hits=some_empty, method=method, distance=distance, k=cut["k"])
        row = found.scree[cut["k"] - 1]

        assert (found.labels - 1).tolist() == cut["labels"]
        assert row.unexplained_variance_percent == pytest.approx(
            cut["unexplained_variance_percent"]
        )
        assert row.silhouette == pytest.approx(cut["mean_silhouette"])
        assert row.mean_within_distance == pytest.approx(cut["mean_within_distance"])
    if "merge_heights" in expected:
        assert found.linkage[:, 2] == pytest.approx(expected["merge_heights"])
    if rounded := expected.get("scree_percent_rounded_from_k1"):
        assert [round(row.unexplained_variance_percent, 1) for row in found.scree] == rounded


@pytest.mark.parametrize("seed", range(5))
def test_pam_equals_trying_every_swap(seed):
    points = np.random.default_rng(seed).normal(size=(40, 3))
    distances = cdist(points, points, "cityblock")

    def cost(medoids):
        return distances[medoids].min(axis=0).sum()

    medoids = []
    for _ in range(5):
        medoids = min(([*medoids, point] for point in range(40)), key=cost)
    while True:
        swaps = ([*medoids[:i], new, *medoids[i + 1 :]] for i, new in product(range(5), range(40)))
        if cost(best := min(swaps, key=cost)) > cost(medoids) - 1e-9:
            break
        medoids = best

    found = partition_around_medoids(distances, [5])[5]
    assert found.tolist() == distances[medoids].argmin(axis=0).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("centres", "grid"),
    [
        ([[0, 0], [30, 0], [15, 26]], Grid(8, 8)),
        ([[0, 0], [25, 0], [0, 60]], Grid(10, 7, "rectangular")),
        ([[0, 0], [30, 30], [60, 60]], Grid(6, 6)),
    ],
)
def test_auto_finds_three_far_blobs_across_empty_units(method, centres, grid):
    blob = np.repeat(np.arange(3), [100, 60, 80])
    rows = np.array(centres)[blob] + np.random.default_rng(1).normal(size=(len(blob), 2))
    weights, winners = train_plainly(rows, grid)
    hits = np.bincount(winners, minlength=grid.n_units)

    found = find(weights, grid, hits, method=method, max_k=6)

    assert (hits == 0).any()
    assert found.k == 3
    assert (
        len(set(found.labels[winners]))
        == len(set(zip(blob, found.labels[winners], strict=True)))
        == 3
    )
    assert found.reason.startswith("k = 3 has the highest silhouette")


def test_auto_says_when_it_set_empty_units_aside():
    weights = [[0.0], [0.1], [5.0], [5.1], [12.0], [19.0], [19.1]]
    hits = np.array([9, 9, 9, 9, 0, 9, 9])

    found = find(weights, hits=hits, method="single")

    assert find(weights, hits=hits, method="single", k=3).labels.tolist() == [1, 1, 1, 1, 2, 3, 3]
    assert found.labels.tolist() == [1, 1, 2, 2, 2, 3, 3]
    assert "Empty units" in found.notes[0]
    again = find(weights, hits=hits, method="single", k=3, fill_empty=found.fill_empty)
    assert again.labels.tolist() == found.labels.tolist()


def test_auto_says_when_there_are_no_distinct_groups():
    assert "not distinct" in find(np.random.default_rng(0).normal(size=(60, 30))).reason


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("column", [[0.1] * 6, [0, 0, 0, 1, 1, 1], range(6)], ids=str)
def test_exactly_k_classes_despite_ties(method, column):
    weights = np.array(column, dtype=np.float32)[:, None]
    for k in range(1, 7):
        labels = find(weights, Grid(2, 3), method=method, k=k, max_k=2).labels
        assert list(dict.fromkeys(labels)) == list(range(1, k + 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_units", [1, 3])
def test_identical_units_are_one_superclass(method, n_units):
    found = find(np.full((n_units, 2), 0.1), method=method)

    assert (found.k, found.labels.tolist()) == (1, [1] * n_units)
    assert [row.unexplained_variance_percent for row in found.scree] == [0] * n_units
    assert found.scree[0].silhouette is None
    assert np.isnan(found.silhouettes).all()


def test_k_out_of_range_gives_the_range():
    with pytest.raises(InputError, match=r"k is 7, .* from 1 to 6"):
        find(np.eye(6), k=7)


def test_manhattan_can_pair_other_units():
    weights = [[0, 0], [3, 3], [-5, 0]]

    assert find(weights, method="single", k=2).labels.tolist() == [1, 1, 2]
    assert find(weights, method="single", k=2, distance="manhattan").labels.tolist() == [1, 2, 1]


def test_braycurtis_uses_original_units_and_forgives_rounding():
    values = np.array([[0, 0], [-1e-7, 0], [1, 1], [50, 50], [90, 90]])
    centred = values - values.mean(axis=0)
    found = find(centred, values=values, method="complete", distance="braycurtis", k=3)

    assert found.labels.tolist() == [1, 1, 2, 3, 3]


def test_braycurtis_refuses_negative_values():
    with pytest.raises(InputError, match=r"unit 1 has -0\.5 in feature 2"):
        find([[1, 2], [3, -0.5]], method="pam", distance="braycurtis")


def test_unit_silhouettes_equal_scikit_learns():
    weights = np.random.default_rng(0).normal(size=(30, 3))
    found = find(weights, method="average", k=12)

    assert found.silhouettes == pytest.approx(silhouette_samples(weights, found.labels))


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
@pytest.mark.parametrize("toroidal", [False, True])
def test_each_contiguous_class_is_one_patch(topology, toroidal):
    grid = Grid(6, 7, topology, toroidal)
    noise = np.random.default_rng(0).normal(size=(grid.n_units, 2))
    for k in (2, 5, 20):
        found = find(noise, grid, method="contiguous", k=k)
        assert count_patches(found.labels, grid) == k
    assert is_valid_linkage(found.linkage)


def test_contiguous_classes_wrap_around_a_torus():
    weights, ring = [[0], [9], [9], [0]], Grid(1, 4, "rectangular", toroidal=True)

    assert find(weights, ring, method="contiguous", k=2).labels.tolist() == [1, 2, 2, 1]


def test_kmeans_is_the_same_on_every_run_and_thread_count():
    weights = np.random.default_rng(0).normal(size=(600, 4))
    runs = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            runs.append(find(weights, method="kmeans", k=5, max_k=1).labels.tolist())

    assert runs[0] == runs[1]


def test_a_scree_curve_stops_at_the_number_of_units():
    weights = np.random.default_rng(0).random((12, 3))
    curve = find(weights, Grid(3, 4), method="pam", k=1, max_k=100).scree

    assert [row.k for row in curve] == list(range(1, 13))
    assert (curve[0].unexplained_variance_percent, curve[-1].unexplained_variance_percent) == (
        100,
        0,
    )


@pytest.mark.parametrize(("method", "side"), [("ward", 115), ("pam", 52), ("contiguous", 52)])
def test_a_large_map_takes_shortcuts_and_says_so(method, side):
    grid = Grid(side, side)
    band = np.arange(grid.n_units) * 3 // grid.n_units
    weights = 20 * np.eye(3)[band] + np.random.default_rng(0).normal(size=(grid.n_units, 3))

    tracemalloc.start()
    found = find(weights, grid, method=method, max_k=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 150e6
    assert found.labels.tolist() == (band + 1).tolist()
    assert np.isfinite(found.silhouettes).sum() == 2500
    assert "sample of 2,500" in found.notes[-1]
    assert ("400 k-means centres" in found.notes[0]) == (method != "contiguous")
    assert len(set(found.leaves)) == (grid.n_units if method == "contiguous" else 400)


def test_a_cut_that_is_scored_again_keeps_its_measures_and_takes_the_new_score():
    weights, labels = np.random.default_rng(0).normal(size=(12, 3)), np.arange(12) % 3 + 1
    scorer = Scorer(weights)
    scorer.scree_row(labels, 0.1)

    for cut in (labels, np.sort(labels)):
        assert scorer.scree_row(cut, 0.2) == Scorer(weights).scree_row(cut, 0.2)
