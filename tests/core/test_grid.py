import numpy as np
import pytest

import plain
from somcli.core.grid import NO_UNIT, Grid

R_GRIDS = [case for case in plain.reference_cases("grids") if not case["odd_row_hex_torus"]]


def all_distances(grid):
    return np.sqrt([grid.squared_distances_from(unit) for unit in range(grid.n_units)])


@pytest.mark.parametrize("case", R_GRIDS, ids=lambda case: case["name"])
def test_grids_equal_kohonens(case):
    grid, expected = plain.kohonen_grid(case["input"]["grid"]), case["expected"]

    assert np.allclose(grid.positions + np.array([1, grid.row_spacing]), expected["coordinates"])
    assert np.allclose(all_distances(grid), expected["unit_distances"])
    assert (grid.neighbors != NO_UNIT).sum(axis=1).tolist() == expected["neighbour_counts"]


@pytest.mark.parametrize("seed", range(40))
def test_distances_and_neighbours_follow_from_positions(seed):
    grid = plain.random_grid(np.random.default_rng(seed))
    g = plain.grid_distances(grid)
    touching = (g > 0) & (g < (1.01 if grid.hexagonal else 1.5))

    assert np.allclose(all_distances(grid), g)
    assert grid.edges.tolist() == np.argwhere(np.triu(touching)).tolist()


@pytest.mark.parametrize(("topology", "count"), [("hexagonal", 6), ("rectangular", 8)])
def test_every_unit_of_a_torus_has_equally_many_neighbours(topology, count):
    assert set((Grid(4, 5, topology, True).neighbors != NO_UNIT).sum(axis=1)) == {count}
