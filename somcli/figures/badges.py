"""Superclasses' numbers, written on the map."""

import numpy as np
from matplotlib.axes import Axes

from somcli.core.grid import NO_UNIT, Grid, connected_patches
from somcli.figures import geometry
from somcli.figures.style import (
    INK,
    write,
)
from somcli.view import MapView

_MAX_NUMBERS = 300
_DEEP_ENOUGH = 10
_DISC = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK, "linewidth": 0.6}


def add_badges(
    ax: Axes, view: MapView, size: float, pitch: float, *, in_corners: bool = False
) -> list[tuple[int, np.ndarray]]:
    """Number each patch that has room. Return the superclass and place of each badge.

    `size` and `pitch`, from one unit to the next, are in points.
    A badge goes in a corner of its cell where the middle holds a mark.
    """
    grid, found = view.grid, view.superclasses
    assert found
    diameter = size * (1.1 + 0.4 * len(str(found.numbers[-1])))
    beyond = geometry.across_sides(grid, wrap=False)
    joined = (beyond != NO_UNIT) & (found.labels[beyond] == found.labels[:, None])
    mates = np.where(joined, beyond, np.arange(grid.n_units)[:, None])
    units = _units_for_numbers(grid, found.labels, mates, view.hits == 0, 1.1 * diameter / pitch)

    # A corner between two sides that are no borders, or else just inside another.
    inner = (joined & np.roll(joined, 1, axis=1))[units]
    inside = max(0, 1 - 1.3 * diameter / pitch)
    corners = (
        geometry.corners(grid)[inner.argmax(axis=1)]
        * np.where(inner.any(axis=1), 1, inside)[:, None]
    )
    aside = in_corners | (view.hits[units] == 0)
    places = grid.positions[units] + np.where(aside[:, None], corners, 0)
    badges = list(zip(found.labels[units].tolist(), places, strict=True))
    for number, (x, y) in badges:
        write(ax, x, y, str(found.numbers[number - 1]), size, bbox=_DISC)
    return badges


def _units_for_numbers(
    grid: Grid, labels: np.ndarray, mates: np.ndarray, empty: np.ndarray, clearance: float
) -> list[int]:
    """Return a unit deep inside each patch of one label, large patches first, `clearance` apart.

    `mates` is (units, sides): the neighbour with the same label, or else the unit itself.
    """
    patch, own = connected_patches(labels, mates), np.arange(grid.n_units)
    depth = np.zeros(grid.n_units)
    inside = (mates != own[:, None]).all(axis=1)
    for _ in range(_DEEP_ENOUGH):
        depth += inside
        inside = inside & inside[mates].all(axis=1)

    area = np.bincount(patch)[patch]
    centre = np.column_stack(
        [np.bincount(patch, along)[patch] / area for along in grid.positions.T]
    )
    off_centre = np.linalg.norm(grid.positions - centre, axis=1)
    ranked = np.lexsort((off_centre, empty, -depth, -area))
    hearts = ranked[np.sort(np.unique(patch[ranked], return_index=True)[1])]
    is_main = np.zeros(len(hearts), dtype=bool)
    is_main[np.unique(labels[hearts], return_index=True)[1]] = True
    others = hearts[~is_main & (area[hearts] >= clearance**2)]

    units: list[int] = []
    # A small superclass has few places to choose from, so it chooses first.
    for heart in [*hearts[is_main][::-1], *others][:_MAX_NUMBERS]:
        options = ranked[patch[ranked] == patch[heart]][:200]
        apart = np.linalg.norm(grid.positions[options, None] - grid.positions[units], axis=2)
        units += options[(apart >= clearance).all(axis=1)][:1].tolist()
    return units
