"""Cells, their sides and shapes inside them. Lengths are in grid steps, and y points down."""

import math

import numpy as np

from somcli.core.grid import NO_UNIT, Grid, connected_patches

_MAX_HEARTS = 300
_DEEP_ENOUGH = 10


def on_circle(turns: np.ndarray) -> np.ndarray:
    """Return (..., 2) points at radius 1, clockwise from the top."""
    return np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=-1)


def corners(grid: Grid) -> np.ndarray:
    """Return (sides, 2) the corners of a cell centred on the origin."""
    sides, first = (6, 0.0) if grid.hexagonal else (4, 0.5)
    return on_circle((np.arange(sides) + first) / sides) * 0.5 / np.cos(np.pi / sides)


def inner_height(grid: Grid, shape: float = 1) -> float:
    """Return the height of the largest upright box in a cell, `shape` times as wide as high."""
    return min(1 / shape, 2 / (math.sqrt(3) + shape) if grid.hexagonal else 1)


def across_sides(grid: Grid, *, wrap: bool) -> np.ndarray:
    """Return (units, sides) the unit beyond the side that starts at each corner, or NO_UNIT."""
    beyond = grid.positions[:, None] + corners(grid) + np.roll(corners(grid), -1, axis=0)
    row = np.rint(beyond[..., 1] / grid.row_spacing).astype(int)
    col = np.rint(beyond[..., 0] - grid.positions[0, 0] * (row % 2 == 0)).astype(int)
    inside = (row >= 0) & (row < grid.rows) & (col >= 0) & (col < grid.cols)
    return np.where(inside | wrap, row % grid.rows * grid.cols + col % grid.cols, NO_UNIT)


def borders(grid: Grid, labels: np.ndarray) -> np.ndarray:
    """Return (segments, 2, 2) the sides between different labels, also across a torus' seam."""
    other = across_sides(grid, wrap=grid.toroidal)
    # An inner side belongs to two cells and is drawn for the later one.
    first_meeting = across_sides(grid, wrap=False) < np.arange(grid.n_units)[:, None]
    unit, side = np.nonzero((other != NO_UNIT) & (labels[other] != labels[:, None]) & first_meeting)
    outline = corners(grid)
    ends = np.stack([outline[side], outline[(side + 1) % len(outline)]], axis=1)
    return grid.positions[unit, None] + ends


def wedges(start: np.ndarray, end: np.ndarray, radius: np.ndarray, points: int) -> np.ndarray:
    """Return (..., points + 1, 2) sectors around the origin, between angles given in turns."""
    arc = on_circle(np.linspace(start, end, points, axis=-1)) * radius[..., None, None]
    return np.concatenate([np.zeros_like(arc[..., :1, :]), arc], axis=-2)


def bricks(grid: Grid) -> np.ndarray:
    """Return the unit of each pixel in a picture of the map. Hexagons become staggered bricks."""
    units = np.arange(grid.n_units).reshape(grid.rows, grid.cols)
    if not grid.hexagonal:
        return units
    shifted = np.arange(grid.rows)[:, None] % 2 == 0
    columns = (np.arange(2 * grid.cols + 1) - shifted) // 2
    return np.take_along_axis(units, columns.clip(0, grid.cols - 1), axis=1)


def hearts(grid: Grid, labels: np.ndarray, empty: np.ndarray, clearance: float) -> list[int]:
    """Return a unit deep inside each patch of one label that has room, `clearance` apart."""
    beyond, own = across_sides(grid, wrap=False), np.arange(grid.n_units)[:, None]
    joined = (beyond != NO_UNIT) & (labels[beyond] == labels[:, None])
    mates = np.where(joined, beyond, own)
    depth, inside = np.zeros(grid.n_units), joined.all(axis=1)
    for _ in range(_DEEP_ENOUGH):
        depth += inside
        inside = inside & inside[mates].all(axis=1)

    patch = connected_patches(labels, mates)
    area = np.bincount(patch)[patch]
    centre = np.transpose([np.bincount(patch, along)[patch] / area for along in grid.positions.T])
    off_centre = np.linalg.norm(grid.positions - centre, axis=1)
    ranked = np.lexsort((off_centre, empty, -depth, -area))
    main = ranked[np.sort(np.unique(labels[ranked], return_index=True)[1])]
    roomy = ranked[area[ranked] >= clearance**2]

    units: list[int] = []
    # Each label's largest patch comes first, and of those the small ones, which have few places.
    for each in list(dict.fromkeys(patch[[*main[::-1], *roomy]].tolist()))[:_MAX_HEARTS]:
        options = ranked[patch[ranked] == each][:200]
        apart = np.linalg.norm(grid.positions[options, None] - grid.positions[units], axis=2)
        units += options[(apart >= clearance).all(axis=1)][:1].tolist()
    return units
