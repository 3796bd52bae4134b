import numpy as np
import pytest

import plain
import somcli
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.online import OnlinePlan, epoch_loads, train_online
from somcli.core.online_steps import OnlineMap
from somcli.core.schedules import Schedule
from somcli.core.state import TrainingState

NEIGHBORHOODS = ["gaussian", "truncated_gaussian", "bubble"]


@pytest.mark.parametrize("case", plain.reference_cases("online"), ids=lambda case: case["name"])
def test_kohonens_steps_are_replayed(case):
    given = case["input"]
    done = np.arange(given["steps"]) / given["steps"]
    rates, radii = (
        given[f"{name}_start"] + (given[f"{name}_end"] - given[f"{name}_start"]) * done
        for name in ("alpha", "radius")
    )
    grid, start = plain.kohonen_grid(given["grid"]), np.array(given["initial_codebook"])
    som = OnlineMap(start, grid, Metric(), given["neighbourhood"])

    rows, order = np.array(given["data"], float), np.array(given["sample_order"])
    som.present(rows, order, rates, np.where(radii < 1, 0.5, radii))

    assert np.allclose(som.weights, case["expected"]["codebook"], rtol=0, atol=1e-11)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("neighborhood", NEIGHBORHOODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_steps_are_those_of_the_plain_statement(dtype, neighborhood, metric):
    for seed in range(12):
        random = np.random.default_rng(seed)
        grid, n_features = plain.random_grid(random), random.choice([9, 17, 40])
        rows, start = (
            random.normal(size=(n, n_features)).astype(dtype) for n in (30, grid.n_units)
        )
        rows = plain.with_gaps(rows, random) if seed % 2 else rows
        radii = random.choice([-1, 0, 0.4, 1, 3**0.5, 2, 2.5, 9], 25)
        steps = random.integers(30, size=25), random.uniform(0.01, 0.3, 25), radii
        som = OnlineMap(start, grid, Metric(metric), neighborhood)

        met = som.present(rows, *steps)

        weights, expected = plain.online(start, rows, *steps, grid, neighborhood, metric)
        tolerance = 3e-5 if dtype == np.float32 else 1e-12
        assert np.allclose(som.weights, weights, rtol=0, atol=tolerance)
        assert np.allclose(met, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("shape", [(7, 11), (11, 7)])
def test_a_bubble_of_radius_one_moves_all_six_neighbours(shape):
    grid = Grid(*shape)
    for unit in np.flatnonzero((grid.neighbors >= 0).sum(axis=1) == 6):
        start = np.where(np.arange(grid.n_units) == unit, 1.0, 9.0)[:, None]
        som = OnlineMap(start, grid, Metric(), "bubble")
        som.present(np.zeros((1, 1)), np.array([0]), np.array([0.5]), np.array([1.0]))

        assert set(np.flatnonzero(som.weights != start)) == {unit, *grid.neighbors[unit]} - {-1}


def test_ties_go_to_the_lowest_unit():
    start = np.where(np.isin(np.arange(40), [3, 18, 19, 35]), 1.0, 5.0)[:, None]
    som = OnlineMap(start, Grid(1, 40), Metric(), "bubble")
    som.present(np.zeros((1, 1)), np.array([0]), np.array([0.5]), np.array([0.0]))

    assert np.flatnonzero(som.weights != start).tolist() == [3]


def attempts(n_rows, n_steps, start=None, tolerance=None, rate=0.3):
    random = np.random.default_rng(0)
    rows, weights = random.normal(size=(n_rows, 2)), random.normal(size=(6, 2))
    rates, radii = Schedule(rate, 0, "linear", n_steps), Schedule(2, 0, "linear", n_steps)
    plan = OnlinePlan(Grid(2, 3), Metric(), "bubble", rates, radii, False, tolerance)
    start = start or TrainingState.starting_from(weights)
    return list(train_online(start, rows, plan, (1,)))


@pytest.mark.parametrize(("n_rows", "n_steps"), [(50, 500), (70, 100), (140_000, 200_000)])
def test_going_on_from_any_attempt_gives_the_same_end(n_rows, n_steps):
    whole = attempts(n_rows, n_steps)
    for middle in whole[:-1:7]:
        end = attempts(n_rows, n_steps, middle)[-1]

        assert np.array_equal(end.weights, whole[-1].weights)
        assert end.history == whole[-1].history


def test_one_epoch_has_enough_history_for_a_curve():
    history = attempts(1000, 1000)[-1].history

    assert len(history) >= 20
    assert (history[-1].epoch, history[-1].step, history[-1].radius) == (1, 1000, 0)


def test_the_early_stop_looks_at_whole_epochs_only():
    last = attempts(100, 300, tolerance=1e-3, rate=1e-9)[-1]

    assert last.converged
    assert last.step == 100


@pytest.mark.parametrize(("n_rows", "n_features"), [(10, 1), (30_000, 300), (200_003, 300)])
def test_a_shuffled_epoch_meets_every_row_once_and_well_mixed(n_rows, n_features):
    store = np.arange(n_rows, dtype=float)[:, None]
    loads = epoch_loads(store, n_features, False, (0,), 0)
    met = np.concatenate([rows[order, 0] for rows, order in loads])

    assert sorted(met) == list(range(n_rows))
    if n_rows > 1000:
        for window in (met[:1000], met[-1000:]):
            assert np.histogram(window, 4, (0, n_rows))[0].min() > 150


@pytest.mark.parametrize("n_rows", [5000, 30_000, 200_000])
def test_drawing_with_replacement_misses_about_a_third_of_the_rows(n_rows):
    store = np.arange(n_rows, dtype=float)[:, None]
    met = np.concatenate([rows[at, 0] for rows, at in epoch_loads(store, 300, True, (0,), 0)])

    assert len(met) == n_rows
    assert len(set(met)) / n_rows == pytest.approx(1 - np.exp(-1), abs=0.02)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_leave_zeros_and_no_denormal_weights(metric):
    random = np.random.default_rng(0)
    rows = random.random((600, 12)) * (np.arange(12) // 4 == random.integers(3, size=(600, 1)))
    som = somcli.SelfOrganizingMap(4, 4, scale="minmax", algorithm="online", metric=metric)

    sizes = np.abs(som.fit(rows).model_.weights)

    assert (sizes == 0).any() and sizes[sizes > 0].min() > 1e-19
