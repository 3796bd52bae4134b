import numpy as np
import pytest

from somcli.core.linear import add_grams, product, solve_ridges


@pytest.mark.parametrize("seed", range(10))
def test_ridges_equal_numpys_solution_for_each_unit(seed):
    random = np.random.default_rng(seed)
    n_columns, penalty = random.integers(1, 20), 10 ** random.uniform(-3, 2)
    design = np.c_[np.ones(200), random.normal(size=(200, n_columns))]
    values, units = random.normal(size=(200, 2)), random.integers(0, 3, 200)

    found = solve_ridges(add_grams(np.c_[design, values], units, 3, 2), penalty)

    for unit in range(3):
        x, y = design[units == unit], values[units == unit]
        ridge = np.diag([0] + [penalty] * n_columns)
        np.testing.assert_allclose(found[unit], np.linalg.solve(x.T @ x + ridge, x.T @ y))
    np.testing.assert_allclose(product(design.T, design), design.T @ design, atol=1e-10)
