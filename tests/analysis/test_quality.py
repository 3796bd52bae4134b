from functools import reduce

import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

import plain
from somcli.analysis.moments import Moments
from somcli.analysis.quality import Tally, umatrix
from somcli.core.distances import Metric
from somcli.core.search import Search
from somcli.core.threads import Threads

R_NAMES = {
    "quantization_error": "qe_mean_distance",
    "squared_quantization_error": "qe_mean_squared",
    "explained_variance_percent": "explained_variance_percent",
    "topographic_error": "topographic_error",
    "kaski_lagus_error": "kaski_lagus_error",
}


def measure(rows, weights, grid, metric="euclidean"):
    search = Search(weights, Metric(metric))
    blocks = np.array_split(rows, 3)
    tally = reduce(
        Tally.merged, [Tally.of(b, search.find(b, runners_up=True), search) for b in blocks]
    )
    return tally.measures(weights, grid, search.metric, Threads()), tally.hits


@pytest.mark.parametrize("case", plain.reference_cases("quality"), ids=lambda case: case["name"])
def test_measures_equal_awesoms(case):
    given, expected = case["input"], case["expected"]
    grid, weights = plain.kohonen_grid(given["grid"]), np.array(given["codebook"])

    measures, hits = measure(np.array(given["data"]), weights, grid)

    for ours, theirs in R_NAMES.items():
        assert measures[ours] == pytest.approx(expected[theirs], rel=1e-9)
    assert hits.tolist() == expected["hit_counts"]
    assert np.allclose(umatrix(weights, grid, Metric()), expected["umatrix_mean_distance"])


def test_the_tutorials_map_gets_its_published_scores():
    (case,) = plain.reference_cases("iris_tutorial")
    grid, expected = plain.kohonen_grid(case["input"]["grid"]), case["expected"]

    measures, _ = measure(np.array(case["input"]["data"]), np.array(expected["codebook"]), grid)

    for ours, theirs in R_NAMES.items():
        assert measures[ours] == pytest.approx(expected[theirs], rel=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("seed", range(8))
def test_measures_use_the_runs_metric_but_explained_variance(seed, metric):
    random = np.random.default_rng(seed)
    while (grid := plain.random_grid(random)).n_units < 2:
        pass
    rows = plain.with_gaps(random.normal(size=(80, 9)), random)
    weights = random.normal(size=(grid.n_units, 9))
    to_units = plain.distances(rows, weights, metric)
    first, second = to_units.argsort(axis=1)[:, :2].T
    hops = np.full((grid.n_units, grid.n_units), np.inf)
    hops[tuple(grid.edges.T)] = plain.distances(weights, weights, metric)[tuple(grid.edges.T)]
    routes = dijkstra(csgraph_from_dense(hops, np.inf), directed=False)[first, second]
    squared = plain.distances(rows, weights, "euclidean")[np.arange(80), first] ** 2

    measures, _ = measure(rows, weights, grid, metric)

    assert measures["kaski_lagus_error"] == pytest.approx((to_units.min(axis=1) + routes).mean())
    assert measures["topographic_error"] == np.isinf(np.minimum(hops, hops.T)[first, second]).mean()
    unexplained = squared.mean() / np.nanvar(rows, axis=0).sum()
    assert measures["explained_variance_percent"] == pytest.approx(100 * (1 - unexplained))


def test_moments_of_blocks_are_those_of_the_whole_far_from_the_origin():
    random = np.random.default_rng(0)
    small = plain.with_gaps(random.integers(0, 9, (200, 4)).astype(float), random)
    small[:50, 0] = np.nan

    moments = reduce(Moments.merged, map(Moments.of, np.split(small + 1e9, [0, 50, 51])))

    assert np.allclose(moments.mean - 1e9, np.nanmean(small, axis=0), atol=1e-6)
    assert np.allclose(moments.deviation, np.nanstd(small, axis=0, ddof=1))
    assert np.array_equal(moments.maximum - 1e9, np.nanmax(small, axis=0))
