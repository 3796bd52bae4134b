import numpy as np
import pytest

import plain
from somcli.core import search
from somcli.core.distances import Metric, has_gaps
from somcli.core.grid import NO_UNIT
from somcli.core.search import Search

METRICS = ["euclidean", "manhattan", "cosine"]


def assert_exact(rows, weights, metric):
    ranked = plain.keys(rows, weights, metric).argsort(axis=1, kind="stable")
    search = Search(weights, Metric(metric))
    found = search.find(rows, runners_up=True)

    assert found.winners.tolist() == ranked[:, 0].tolist()
    assert search.find(rows).winners.tolist() == ranked[:, 0].tolist()
    second = ranked[:, 1] if len(weights) > 1 else np.full(len(rows), NO_UNIT)
    assert found.runners_up.tolist() == second.tolist()
    expected = plain.distances(rows, weights, metric).min(axis=1)
    assert np.allclose(found.distances, expected, rtol=1e-12, atol=1e-14 * (metric == "cosine"))


def hard_case(kind, random, n_units, n_features):
    rows, weights = (random.normal(size=(n, n_features)) for n in (40, n_units))
    if kind == "ties":
        return rows.round(), weights.round()
    if kind == "duplicates":
        return rows, weights[random.integers(max(n_units // 3, 1), size=n_units)]
    if kind == "collapsed":
        return rows, weights[:1] + weights * 1e-6
    if kind == "outlier":
        weights[0] *= 1e8
    scale = {"tiny": 1e-25, "huge": 1e25}.get(kind, 1)
    return (rows + 1e4 * (kind == "far")) * scale, (weights + 1e4 * (kind == "far")) * scale


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "kind", ["plain", "ties", "duplicates", "collapsed", "outlier", "far", "tiny", "huge"]
)
def test_winners_are_those_of_a_plain_loop(kind, metric):
    for seed in range(16):
        random = np.random.default_rng(seed)
        shape = random.choice([1, 2, 15, 16, 17, 100]), random.choice([1, 3, 16, 21, 50])
        dtype = [np.float32, np.float64][seed % 2]
        rows, weights = (each.astype(dtype) for each in hard_case(kind, random, *shape))

        assert_exact(plain.with_gaps(rows, random) if seed % 4 > 1 else rows, weights, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rank", [2, 20, 300])
@pytest.mark.parametrize("offset", [0, 1000])
def test_pruning_by_projection_loses_no_winner(metric, rank, offset):
    random = np.random.default_rng(rank)
    directions = random.normal(size=(rank, 300))
    weights = random.normal(size=(250, rank)) @ directions + 0.01 * random.normal(size=(250, 300))
    rows = random.normal(size=(50, rank)) @ directions + random.normal(size=(50, 300))
    weights[100:120], rows[:5] = weights[:20], weights[5:10]
    rows, weights = (np.float32(each + offset) for each in (rows, weights))

    assert len(Search(weights, Metric(metric))._options) > 1
    assert_exact(rows, weights, metric)


@pytest.mark.parametrize("kind", ["ties", "duplicates", "collapsed", "far", "tiny", "huge"])
def test_the_rough_check_of_wide_rows_loses_no_winner(kind):
    rows, weights = map(np.float32, hard_case(kind, np.random.default_rng(0), 200, 160))

    assert len(Search(weights, Metric())._options) > 1
    assert_exact(rows, weights, "euclidean")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_features", [12, 13, 33])
@pytest.mark.parametrize("gap", [30, 1000])
def test_rounding_to_integers_loses_no_winner_in_tight_clusters(metric, n_features, gap):
    random = np.random.default_rng(n_features)
    centres = gap * random.normal(size=(2, n_features))
    rows, weights = (
        np.float32(centres[random.integers(2, size=n)] + random.normal(size=(n, n_features)))
        for n in (300, 100)
    )

    assert_exact(rows, weights, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_a_few_rows_with_gaps_keep_their_places(metric):
    random = np.random.default_rng(0)
    rows, weights = random.normal(size=(2, 60, 20))
    rows[::7] = plain.with_gaps(rows[::7], random)

    assert_exact(rows, weights, metric)


def test_no_rows_have_no_winners():
    assert len(Search(np.eye(20), Metric()).find(np.zeros((0, 20))).winners) == 0


def test_a_wholly_blank_row_has_no_unit():
    found = Search(np.eye(2), Metric()).find(np.array([[np.nan, np.nan], [0, 1]]))

    assert found.winners.tolist() == [NO_UNIT, 1]
    assert np.isnan(found.distances[0])


def test_a_missing_variable_counts_once_however_many_columns_it_has():
    metric = Metric("euclidean", shares=np.array([1, 1 / 3, 1 / 3, 1 / 3]))
    row = np.array([[3, np.nan, np.nan, np.nan]])

    assert Search(np.zeros((1, 4)), metric).find(row).distances[0] == pytest.approx(18**0.5)


@pytest.mark.parametrize("case", plain.reference_cases("missing"), ids=lambda case: case["name"])
def test_gaps_are_treated_as_kohonen_does(case):
    given, expected = case["input"], case["expected"]
    metric = Metric("manhattan" if given["metric"] == "manhattan" else "euclidean")
    found = Search(np.array(given["codebook"]), metric).find(np.array(given["data"], float))
    mapped = [unit is not None for unit in expected["bmu"]]
    distances = found.distances ** (2 if given["metric"] == "sumofsquares" else 1)

    assert found.winners[mapped].tolist() == np.array(expected["bmu"])[mapped].tolist()
    assert np.allclose(distances[mapped], np.array(expected["distances"], float)[mapped])


@pytest.fixture(autouse=True, params=[0, search.FEW_PAIRS], ids=["bounded", "usual"])
def few_pairs(request, monkeypatch):
    monkeypatch.setattr(search, "FEW_PAIRS", request.param)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_features", [16, 48, 160])
@pytest.mark.parametrize("spread", [1e-2, 1e-4, 1e-6])
def test_the_rounding_of_a_row_loses_no_winner_on_a_tiny_map(metric, n_features, spread):
    random = np.random.default_rng(n_features)
    centre, plane = random.normal(size=n_features), random.normal(size=(2, n_features))
    weights = np.float32(centre + spread * random.normal(size=(200, 2)) @ plane)
    offsets = random.normal(size=(90, n_features)) * np.geomspace(spread, 10, 90)[:, None]

    assert_exact(np.float32(centre + offsets), weights, metric)


@pytest.mark.parametrize("n_features", [3, 16, 160])
def test_bringing_a_row_to_length_one_loses_no_winner_among_close_angles(n_features):
    random = np.random.default_rng(n_features)
    centre, plane = random.normal(size=n_features), random.normal(size=(2, n_features))
    rows, weights = (centre + 3e-7 * random.normal(size=(n, 2)) @ plane for n in (300, 200))
    lengths = random.uniform(0.5, 2, (300, 1))

    assert_exact(np.float32(rows * lengths), np.float32(weights), "cosine")


@pytest.mark.parametrize("dtypes", [("f4", "f8"), ("f8", "f4")])
def test_rows_and_weights_may_differ_in_precision(dtypes):
    rows, weights = hard_case("far", np.random.default_rng(0), 100, 32)
    rows, weights = (1e4 + (each - 1e4) / 100 for each in (rows, weights))

    assert_exact(rows.astype(dtypes[0]), weights.astype(dtypes[1]), "euclidean")


@pytest.mark.parametrize("width", [1, 3, 17, 200])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_rows_with_gaps_are_those_with_a_missing_cell(width, dtype):
    random = np.random.default_rng(width)
    rows = (random.normal(size=(300, width)) * 1e29).astype(dtype)
    missing = random.random(rows.shape) < 0.3 / width

    assert np.array_equal(has_gaps(np.where(missing, np.nan, rows)), missing.any(axis=1))
