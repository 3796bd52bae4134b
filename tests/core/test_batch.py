from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest

import plain
from somcli.core.batch import BatchUpdate, SumBounds, UnitSums, sum_by_winner, train_batch
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.pruning import bunch_up
from somcli.core.search import Search
from somcli.core.state import TrainingState
from somcli.core.threads import Threads


def bounds_of(rows):
    largest = np.abs(np.nan_to_num(rows)).max(axis=0).astype(float)
    return SumBounds(len(rows), largest, bool(np.isnan(rows).any()))


def trained(start, rows, radii, grid, neighborhood, metric="euclidean"):
    bounds = bounds_of(rows)
    schedule = SimpleNamespace(length=len(radii), values=lambda first, stop: radii[first:stop])
    *_, last = train_batch(
        TrainingState.starting_from(start),
        lambda weights: sum_by_winner(rows, Search(weights, Metric(metric)), bounds, Threads()),
        BatchUpdate(grid, neighborhood, bounds, Threads(2)),
        schedule,
        None,
    )
    return last


@pytest.mark.parametrize("case", plain.reference_cases("batch"), ids=lambda case: case["name"])
def test_kohonens_epochs_are_replayed(case):
    given = case["input"]
    last = trained(
        np.array(given["initial_codebook"]),
        np.array(given["data"]),
        np.atleast_1d(given["radius_per_epoch"]),
        plain.kohonen_grid(given["grid"]),
        given["neighbourhood"],
    )

    assert np.allclose(last.weights, case["expected"]["codebook"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    "neighborhood", ["gaussian", "truncated_gaussian", "bubble", "epanechnikov"]
)
def test_an_epoch_is_that_of_the_plain_statement(neighborhood, metric):
    for seed in range(40):
        random = np.random.default_rng(seed)
        grid, n_features = plain.random_grid(random), random.choice([2, 5, 19])
        rows, start = (random.normal(size=(n, n_features)) for n in (60, grid.n_units))
        rows = plain.with_gaps(rows, random) if seed % 2 else rows
        radius = random.choice([-1, 0, 1, 3**0.5, 2, 2.5, 9, 50])

        last = trained(start, rows, [radius], grid, neighborhood, metric)

        expected = plain.batch_epoch(start, rows, radius, grid, neighborhood, metric)
        assert np.allclose(last.weights, expected, rtol=0, atol=1e-11)
        (line,) = last.history
        met = plain.distances(rows, start, metric).min(axis=1)
        assert line.quantization_error == pytest.approx(met.mean())
        assert line.weight_change == pytest.approx(np.sqrt(np.mean((expected - start) ** 2)))


@pytest.mark.parametrize("radius", [0.05, 0.3, 1.0])
def test_far_empty_units_stay_within_the_rows_range(radius):
    rows = np.random.default_rng(0).random((50, 2), np.float32)
    start = np.ones((60 * 60, 2), np.float32)
    start[0] = 0.5

    weights = trained(start, rows, [radius], Grid(60, 60), "gaussian").weights

    assert weights.min() >= 0
    assert weights.max() <= 1


def test_sums_do_not_depend_on_how_rows_are_divided_or_ordered():
    random = np.random.default_rng(0)
    rows = plain.with_gaps(random.lognormal(0, 3, (30_000, 5)).astype(np.float32), random)
    weights, bounds = np.nan_to_num(rows[:200]), bounds_of(rows)

    def summed(part, n_threads):
        return sum_by_winner(part, Search(weights, Metric()), bounds, Threads(n_threads))

    whole = summed(rows, 1)
    parts = np.split(random.permutation(rows), [1, 7777, 7777])
    pieced = reduce(UnitSums.merged, [summed(part, 3) for part in parts if len(part)])

    assert np.array_equal(pieced.cells, whole.cells)
    assert pieced.distance == whole.distance


@pytest.mark.parametrize("metric", [Metric(), Metric("cosine")], ids=lambda metric: metric.name)
@pytest.mark.parametrize("kind", ["clusters", "lattice", "far"])
def test_bunched_rows_give_the_sums_of_the_unpruned_search(kind, metric):
    random = np.random.default_rng(0)
    rows = random.choice(random.normal(0, 9, (6, 5)), 70_000) + random.normal(size=(70_000, 5))
    rows = np.float32({"clusters": rows, "lattice": rows.round(), "far": rows + 3000}[kind])
    rows[:9] *= kind == "far"
    picked, bounds = rows[-400:], bounds_of(rows)

    bunches = bunch_up(ordered := rows.copy(), 400, metric, Threads(2))

    assert (
        sum(bunch.possible_winners(picked, metric) is not None for bunch in bunches) > 8
        or kind == "far"
    )
    for weights in (picked, np.tile(picked[:50], (8, 1)), picked / 1000, rows[:400]):
        whole = sum_by_winner(rows, Search(weights, metric), bounds, Threads(2))
        pruned = sum_by_winner(ordered, Search(weights, metric), bounds, Threads(2), bunches)
        assert np.array_equal(pruned.cells, whole.cells)
        assert pruned.distance == whole.distance
