import numpy as np
import pytest

import plain
from somcli.core.grid import Grid
from somcli.core.initialization import Initializer
from somcli.core.pca import principal_components


def initializer(rows):
    statistics = (np.nanmean, np.nanstd, np.nanmin, np.nanmax)
    return Initializer(rows, *(statistic(rows, axis=0) for statistic in statistics))


@pytest.mark.parametrize("case", plain.reference_cases("pca_init"), ids=lambda case: case["name"])
def test_pca_starts_equal_rs_up_to_the_components_signs(case):
    given, expected = case["input"], case["expected"]
    rows, grid = np.array(given["data"], float), Grid(given["ydim"], given["xdim"])
    start = initializer(rows)
    signs = np.sign((start.plane.components * expected["components"]).sum(axis=1)).astype(int)
    along_cols, along_rows = signs if grid.cols >= grid.rows else signs[::-1]
    same_place = np.arange(grid.n_units).reshape(grid.rows, -1)[::along_rows, ::along_cols].ravel()

    assert np.allclose(start.plane.components * signs[:, None], expected["components"], atol=1e-11)
    assert np.allclose(start.weights("pca", grid, None)[same_place], expected["pca_plane_codebook"])
    filled = np.where(np.isnan(rows), start.mean, rows)
    picked = start.weights("pca_sample", grid, None)[same_place]
    assert np.array_equal(picked, filled[expected["pca_sample_rows"]])


@pytest.mark.parametrize("n_features", [2, 7, 24, 200])
def test_components_are_those_of_the_svd_with_their_largest_loading_positive(n_features):
    random = np.random.default_rng(n_features)
    rotation = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    rows = random.normal(size=(300, n_features)) / (1 + np.arange(n_features)) @ rotation + 100
    _, lengths, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)

    plane = principal_components(rows)

    assert np.allclose(np.abs(plane.components @ directions[:2].T), np.eye(2), atol=1e-7)
    assert np.allclose(plane.explained_percent, 100 * lengths[:2] ** 2 / (lengths**2).sum())
    assert (plane.components.max(axis=1) >= -plane.components.min(axis=1)).all()


def test_equally_long_components_are_both_found():
    components = principal_components(np.vstack([np.eye(3), -np.eye(3)])).components

    assert np.allclose(components @ components.T, np.eye(2))


def test_normal_and_uniform_follow_each_columns_own_statistics():
    random = np.random.default_rng(0)
    start = initializer(random.normal([0, 50], [1, 10], (500, 2)))
    normal, uniform = (start.weights(how, Grid(70, 70), random) for how in ("normal", "uniform"))

    assert np.allclose((normal.mean(axis=0) - start.mean) / start.deviation, 0, atol=0.05)
    assert np.allclose(normal.std(axis=0), start.deviation, rtol=0.05)
    assert np.allclose(uniform.min(axis=0), start.minimum, atol=0.1)
    assert np.allclose(uniform.max(axis=0), start.maximum, atol=0.1)


def test_sample_takes_distinct_rows_while_there_are_enough():
    rows = np.arange(12.0)[:, None]
    weights = initializer(rows).weights("sample", Grid(3, 4), np.random.default_rng(0))

    assert sorted(weights[:, 0]) == list(range(12))
