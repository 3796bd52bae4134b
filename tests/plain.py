"""Each algorithm in a few lines of NumPy. The compiled kernels are held to these."""

import json
from pathlib import Path

import numpy as np

from somcli.core.grid import Grid


def reference_cases(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())["cases"]


def kohonen_grid(grid):
    distance = "chebyshev" if grid["topology"] == "rectangular" else "euclidean"
    return Grid(grid["ydim"], grid["xdim"], grid["topology"], grid["toroidal"], distance)


def random_grid(random):
    topology, toroidal = random.choice(["hexagonal", "rectangular"]), bool(random.integers(2))
    rows, cols = (int(side) for side in random.integers(1, random.choice([5, 21]), 2))
    if topology == "hexagonal":
        return Grid(rows + rows % 2 * toroidal, cols, topology, toroidal)
    return Grid(rows, cols, topology, toroidal, random.choice(["euclidean", "chebyshev"]))


def with_gaps(rows, random):
    """A fifth of the cells blank, but never a whole row."""
    blank = random.random(rows.shape) < 0.2
    blank[np.arange(len(rows)), random.integers(rows.shape[1], size=len(rows))] = False
    return np.where(blank, np.nan, rows).astype(rows.dtype)


def grid_distances(grid):
    gaps = np.abs(grid.positions[:, None] - grid.positions)
    if grid.toroidal:
        gaps = np.minimum(gaps, [grid.cols, grid.rows * grid.row_spacing] - gaps)
    return gaps.max(axis=2) if grid.distance == "chebyshev" else np.hypot(*gaps.T)


def influence(g, neighborhood, radius):
    if radius <= 0:
        return (g == 0) * 1.0
    if neighborhood == "epanechnikov":
        return np.where(g < radius - 1e-9, 1 - (g / radius) ** 2, 0)
    inside, bell = g <= radius + 1e-9, np.exp(-(g**2) / (2 * radius**2))
    return {"bubble": inside * 1.0, "gaussian": bell, "truncated_gaussian": bell * inside}[
        neighborhood
    ]


def keys(rows, weights, metric):
    """(rows, units), added cell by cell in float64 over each row's observed cells."""
    seen = ~np.isnan(rows[:, None])
    x, w = np.where(seen, rows[:, None], 0).astype(float), weights.astype(float) * seen

    def added(terms):
        return terms.cumsum(axis=2)[..., -1]

    if metric == "cosine":
        lengths = np.sqrt(added(x * x) * added(w * w))
        return np.maximum(1 - added(x * w) / np.where(lengths > 0, lengths, np.inf), 0)
    return added((x - w) ** 2 if metric == "euclidean" else np.abs(x - w))


def distances(rows, weights, metric):
    found = keys(rows, weights, metric)
    if metric != "cosine":
        found = found * rows.shape[1] / (~np.isnan(rows)).sum(axis=1, keepdims=True)
    return np.sqrt(found) if metric == "euclidean" else found


def online(weights, rows, order, rates, radii, grid, neighborhood, metric):
    weights, g, met = weights.astype(float), grid_distances(grid), []
    for row, rate, radius in zip(rows[order], rates, radii, strict=True):
        to_units = distances(row[None], weights, metric)[0]
        met.append(to_units.min())
        h = influence(g[to_units.argmin()], neighborhood, radius)
        weights += rate * h[:, None] * np.nan_to_num(row - weights)
    return weights, np.array(met)


def batch_epoch(weights, rows, radius, grid, neighborhood, metric):
    winners = keys(rows, weights, metric).argmin(axis=1)
    h = influence(grid_distances(grid)[:, winners], neighborhood, radius)
    sums, counts = h @ np.nan_to_num(rows), h @ ~np.isnan(rows)
    return np.where(counts > 0, sums / np.where(counts > 0, counts, 1), weights)
