"""Distances along the map go to a unit's neighbours, or by the shortest path between units."""

import heapq

import numpy as np

from somcli.core.compiling import kernel
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.threads import Threads

_PAIRS_PER_CALL = 2048


def hop_costs(weights: np.ndarray, grid: Grid, metric: Metric) -> np.ndarray:
    """Return the distance to each of `grid.neighbors`, with 0 in its spare places."""
    real = grid.neighbors != NO_UNIT
    pairs = np.column_stack([np.nonzero(real)[0], grid.neighbors[real]])
    costs = np.zeros(real.shape)
    costs[real] = metric.between_units(weights, pairs)
    return costs


def umatrix(weights: np.ndarray, grid: Grid, metric: Metric) -> np.ndarray:
    """Return each unit's mean distance to its neighbours, or NaN on a map of one unit."""
    with np.errstate(invalid="ignore"):
        return hop_costs(weights, grid, metric).sum(axis=1) / (grid.neighbors != NO_UNIT).sum(1)


def route_costs(pairs: np.ndarray, costs: np.ndarray, grid: Grid, threads: Threads) -> np.ndarray:
    """Return the shortest path's length for each pair. Pairs are sorted by their first unit."""

    def routes(start: int) -> np.ndarray:
        part = np.ascontiguousarray(pairs[start : start + _PAIRS_PER_CALL])
        found = np.empty(len(part))
        _dijkstra(part, grid.neighbors, costs, np.full(grid.n_units, np.inf), found)
        return found

    return np.concatenate([[], *threads.map(routes, range(0, len(pairs), _PAIRS_PER_CALL))])


@kernel
def _dijkstra(
    pairs: np.ndarray,
    neighbors: np.ndarray,
    costs: np.ndarray,
    reached: np.ndarray,
    found: np.ndarray,
) -> None:
    """Stop once a path is certain, usually a hop or two out. SciPy's search visits every unit."""
    source, frontier = NO_UNIT, [(0.0, 0)]
    for pair in range(len(pairs)):
        if pairs[pair, 0] != source:
            source = pairs[pair, 0]
            for unit in range(len(reached)):
                reached[unit] = np.inf
            reached[source], frontier = 0.0, [(0.0, source)]
        target = pairs[pair, 1]
        while len(frontier) and frontier[0][0] < reached[target]:
            so_far, unit = heapq.heappop(frontier)
            if so_far > reached[unit]:
                continue
            for slot in range(neighbors.shape[1]):
                neighbor, cost = neighbors[unit, slot], so_far + costs[unit, slot]
                if neighbor != NO_UNIT and cost < reached[neighbor]:
                    reached[neighbor] = cost
                    heapq.heappush(frontier, (cost, neighbor))
        found[pair] = reached[target]
