import itertools

import numpy as np
import pytest

from somcli.core.grid import NO_UNIT, Grid
from somcli.figures import maps

TOPOLOGIES = ("hexagonal", "rectangular")


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_cells_are_regular_and_fill_their_share_of_the_plane(topology):
    grid = Grid(3, 4, topology)
    outline = maps.corners(grid)
    following = np.roll(outline, -1, axis=0)
    sides = np.linalg.norm(following - outline, axis=1)
    area = (outline[:, 0] * following[:, 1] - outline[:, 1] * following[:, 0]).sum() / 2

    assert len(sides) == (6 if grid.hexagonal else 4)
    assert sides == pytest.approx(sides[0])
    assert area == pytest.approx(grid.row_spacing)


@pytest.mark.parametrize(
    ("shape", "topology", "toroidal"),
    list(itertools.product([(4, 7), (6, 3)], TOPOLOGIES, [False, True])),
)
def test_cells_share_a_side_when_units_are_one_step_apart(shape, topology, toroidal):
    grid = Grid(*shape, topology, toroidal)

    for unit, beyond in enumerate(maps.across_sides(grid, wrap=toroidal)):
        one_step = np.flatnonzero(grid.squared_distances_from(unit) == 1)
        assert sorted(beyond[beyond != NO_UNIT]) == one_step.tolist()


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_border_lies_once_between_each_unlike_pair(topology):
    grid = Grid(5, 6, topology)
    labels = np.random.default_rng(0).integers(3, size=grid.n_units)
    places = grid.positions
    expected = [
        (places[a] + places[b]) / 2
        for a, b in grid.edges
        if labels[a] != labels[b] and grid.squared_distances_from(a)[b] == 1
    ]

    middles = maps.borders(grid, labels).mean(axis=1)

    assert sorted(middles.round(6).tolist()) == sorted(np.round(expected, 6).tolist())


def test_on_a_torus_a_border_at_the_seam_shows_on_both_edges():
    grid = Grid(1, 4, "rectangular", toroidal=True)

    def border_columns(labels):
        return sorted(maps.borders(grid, np.array(labels)).mean(axis=1)[:, 0].round(6))

    assert border_columns([1, 1, 2, 2]) == [-0.5, 1.5, 3.5]
    assert border_columns([1, 2, 2, 1]) == [0.5, 2.5]
