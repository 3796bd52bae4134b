"""These kernels take online steps, w += rate * h * (x - w), for given rows, rates and radii."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from somcli.core import neighborhoods
from somcli.core.compiling import Constant, constant, inlined, tight_kernel
from somcli.core.distances import COSINE, EUCLIDEAN, Metric, first_lowest, has_missing
from somcli.core.grid import Grid
from somcli.core.lanes import (
    LANES,
    absolute,
    aligned_zeros,
    from_tiles,
    if_below,
    item,
    load,
    lower,
    lowest,
    not_above,
    padded,
    padded_with_infinity,
    prefetch,
    splat,
    store,
    to_tiles,
)

LEAST_WEIGHT = 2.0**-60
"""Smaller weights of sparse data become 0. The square of this is still a normal float32."""
_HALVINGS = 6
# With so few features a loop over them costs more than its body, so it is compiled away.
_UNROLLED_UP_TO = 6


class _Lattice(NamedTuple):
    """These are the grid's tables, padded to whole vectors, and room for one step's rate * h."""

    rows: int
    cols: int
    chebyshev: bool
    row_offsets: np.ndarray
    col_offsets: np.ndarray
    past_last_col: np.ndarray
    past_last_unit: np.ndarray
    exp_series: np.ndarray
    row_gains: np.ndarray
    across: np.ndarray
    col_gains: np.ndarray
    pulls: np.ndarray


@dataclass
class OnlineMap:
    """This map lays its weights out for single steps, in tiles of sixteen units side by side."""

    start: np.ndarray
    grid: Grid
    metric: Metric
    neighborhood: str
    missing: bool = True
    """Pass False if no cell is missing, which saves looking for any."""
    sparse: bool = False
    """Sparse rows pull weights toward 0, where processors are slow, so the tiniest become 0."""

    def __post_init__(self) -> None:
        grid, dtype, single = self.grid, self.start.dtype, self.start.dtype == np.float32
        self._negligible = 20 if single else 40  # Far below the precision's last digit.
        self._least_weight = (LEAST_WEIGHT if single else 1e-140) if self.sparse else None
        self._tiles = to_tiles(self.start, dtype)
        self._lattice = _Lattice(
            grid.rows,
            grid.cols,
            grid.distance == "chebyshev",
            np.pad(grid.squared_row_offsets, (0, LANES)).astype(dtype),
            np.pad(grid.squared_col_offsets, ((0, 0), (0, LANES))).astype(dtype),
            padded_with_infinity(np.zeros(grid.cols), dtype),
            padded_with_infinity(np.zeros(grid.n_units), dtype),
            np.array([1 / math.factorial(k) for k in range(6 if single else 14, -1, -1)], dtype),
            aligned_zeros((padded(grid.rows),), dtype),
            aligned_zeros((2, padded(grid.cols)), dtype),
            aligned_zeros((2, padded(grid.cols)), dtype),
            aligned_zeros((padded(grid.n_units) + LANES,), dtype),
        )

    @property
    def weights(self) -> np.ndarray:
        return from_tiles(self._tiles, self.grid.n_units)

    def present(
        self, rows: np.ndarray, order: np.ndarray, rates: np.ndarray, radii: np.ndarray
    ) -> np.ndarray:
        """Take a step for each of `rows[order]`; return their distances as they were met."""
        if missing := self.missing:
            rows, order = rows[order], np.arange(len(order))
            missing = has_missing(rows)
        keys = np.empty(len(order))
        _take_steps(
            self._tiles,
            np.nan_to_num(rows) if missing else rows,
            (~np.isnan(rows)).astype(rows.dtype) if missing else None,
            order,
            rates,
            neighborhoods.reach(self.neighborhood, radii, self._negligible),
            neighborhoods.fade(self.neighborhood, radii),
            constant(self.metric.code),
            constant(rows.shape[1] if rows.shape[1] <= _UNROLLED_UP_TO else 0),
            self._lattice,
            self._least_weight,
            keys,
        )
        return self.metric.distances(keys, rows if missing else None)


@tight_kernel
def _take_steps(
    tiles: np.ndarray,
    rows: np.ndarray,
    observed: np.ndarray | None,
    order: np.ndarray,
    rates: np.ndarray,
    reaches: np.ndarray,
    fades: np.ndarray,
    metric_code: Constant,
    unrolled: Constant,
    lattice: _Lattice,
    least_weight: float | None,
    keys: np.ndarray,
) -> None:
    """Take the steps, and write each winner's key to `keys`.

    One sweep over the tiles does the last step's update and this step's distances, so each tile is
    fetched once. A tile with no unit in reach is not updated at all.
    """
    metric, n_features = np.intp(len(metric_code)), np.intp(len(unrolled) or tiles.shape[1])
    n_steps, pulls, zero = len(order), lattice.pulls, splat(0, tiles)
    for step in range(n_steps + 1):
        last_at = order[max(step - 1, 0)] * n_features
        at = order[min(step, n_steps - 1)] * n_features
        coming_at = order[min(step + 2, n_steps - 1)] * n_features
        for feature in range(0, n_features, LANES):
            prefetch(rows, coming_at + feature)
        # Sweeping to and fro starts each sweep on the tiles that are still in cache.
        backwards = len(unrolled) == 0 and step % 2 == 1
        least, where = splat(np.inf, tiles), zero
        start = splat((len(tiles) - 1) * LANES if backwards else 0, tiles)
        for visit in range(len(tiles)):
            tile = len(tiles) - 1 - visit if backwards else visit
            tile_at = tile * n_features * LANES
            pull = load(pulls, tile * LANES)
            if not_above(pull, zero) != 2**LANES - 1:
                store(pulls, tile * LANES, zero)
                for feature in range(n_features):
                    weights = load(tiles, tile_at + feature * LANES)
                    weights += pull * _delta(rows, observed, last_at + feature, weights)
                    if least_weight is not None:
                        tiny = splat(least_weight, tiles)
                        weights = if_below(absolute(weights), tiny, zero, weights)
                    store(tiles, tile_at + feature * LANES, weights)
            bias = load(lattice.past_last_unit, tile * LANES)
            key = tile_keys(tiles, tile_at, n_features, bias, rows, observed, at, metric)
            if backwards:  # Either way, a tie goes to the lower tile.
                where = if_below(least, key, where, start)
            else:
                where = if_below(key, least, start, where)
            least = lower(key, least)
            start += splat(-LANES if backwards else LANES, tiles)
        if step < n_steps:
            best = np.float64(lowest(least))
            keys[step] = _cosine_key(rows, at, best) if metric == COSINE else best
            winner = first_lowest(least, where)
            _set_pulls(lattice, winner, rates[step], reaches[step], fades[step])


@inlined
def _delta(rows: np.ndarray, observed: np.ndarray | None, at: int, weights: Any) -> Any:
    delta = splat(item(rows, at), weights) - weights
    if observed is not None:
        delta *= splat(item(observed, at), weights)
    return delta


@inlined
def tile_keys(
    tiles: np.ndarray,
    tile_at: int,
    n_features: int,
    bias: Any,
    rows: np.ndarray,
    observed: np.ndarray | None,
    at: int,
    metric: int,
) -> Any:
    """Return a tile's keys plus `bias`. Two separate sums keep additions from waiting."""
    zero = other = splat(0, tiles)
    if metric == COSINE:
        dots = zero
        for feature in range(n_features):
            weights = load(tiles, tile_at + feature * LANES)
            if observed is not None:
                weights *= splat(item(observed, at + feature), weights)
            dots += splat(item(rows, at + feature), weights) * weights
            other += weights * weights
        # -|x|² cos², signed: in the order of the angle, without a square root for each unit.
        return bias - if_below(zero, other, dots / other * absolute(dots), zero)

    def term(feature: int) -> Any:
        delta = _delta(rows, observed, at + feature, load(tiles, tile_at + feature * LANES))
        return delta * delta if metric == EUCLIDEAN else absolute(delta)

    one, other = bias, term(0)
    for pair in range((n_features - 1) // 2):
        one += term(2 * pair + 1)
        other += term(2 * pair + 2)
    if n_features % 2 == 0:
        one += term(n_features - 1)
    return one + other


@inlined
def _cosine_key(rows: np.ndarray, at: int, score: float) -> float:
    size = 0.0
    for feature in range(rows.shape[1]):
        size += item(rows, at + feature) * item(rows, at + feature)
    cosine = math.copysign(np.sqrt(abs(score) / size), -score) if size > 0 else 0.0
    return max(1 - cosine, 0.0)


@inlined
def _set_pulls(lattice: _Lattice, winner: int, rate: float, reach: float, fade: float) -> None:
    """Write rate * h for the units in reach. A Gaussian is a factor for the row times one for
    the column, so it costs rows + columns exponentials, not rows * columns."""
    rows, cols, pulls = lattice.rows, lattice.cols, lattice.pulls
    if reach < 1:
        pulls[winner] = rate
        return
    from_row = winner // cols
    from_col = winner - from_row * cols
    width, zero = lattice.across.shape[1], splat(0, pulls)
    for parity in range(2):
        at = (1 + (from_row & 1) - parity) * lattice.col_offsets.shape[1] + cols - 1 - from_col
        for col in range(0, width, LANES):
            offsets = load(lattice.col_offsets, at + col)
            gains = splat(rate, pulls) * _gaussian(offsets, fade, lattice.exp_series)
            store(lattice.across, parity * width + col, offsets + load(lattice.past_last_col, col))
            store(lattice.col_gains, parity * width + col, gains)
    for row in range(0, rows, LANES):
        offsets = load(lattice.row_offsets, rows - 1 - from_row + row)
        store(lattice.row_gains, row, _gaussian(offsets, fade, lattice.exp_series))
    for row in range(rows):
        down = item(lattice.row_offsets, rows - 1 - from_row + row)
        if down > reach:
            continue
        limit = splat(reach if lattice.chebyshev else reach - down, pulls)
        row_gain = splat(item(lattice.row_gains, row), pulls)
        for col in range(0, width, LANES):
            at = (row & 1) * width + col
            pull = load(lattice.col_gains, at)
            if lattice.chebyshev:
                pull = lower(pull, splat(rate, pulls) * row_gain)
            else:
                pull *= row_gain
            # Lanes past the row's end write zeros, which the next row overwrites if it is in reach.
            store(pulls, row * cols + col, if_below(limit, load(lattice.across, at), zero, pull))


@inlined
def _gaussian(squared_offsets: Any, fade: float, series: np.ndarray) -> Any:
    """Return exp(-fade * g²), by a short series for a small fraction of it, squared back up."""
    result = splat(1, squared_offsets)
    if fade > 0:
        x, floor = squared_offsets * splat(-fade / 2**_HALVINGS, result), splat(-0.625, result)
        x, result = if_below(x, floor, floor, x), splat(0, result)
        for term in range(len(series)):
            result = result * x + splat(item(series, term), result)
        for _ in range(_HALVINGS):
            result *= result
    return result
