"""The three metrics are defined here in float64, and every faster path must agree with them.

A *key* orders units as their distance does, at less cost: the sum of squared or absolute
differences over a row's observed cells, or one minus the cosine.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from somcli.core.compiling import inlined, tight_kernel
from somcli.core.lanes import (
    LANES,
    absolute,
    convert,
    if_below,
    item,
    load,
    lowest,
    splat,
    total,
)
from somcli.core.linear import product

EUCLIDEAN, MANHATTAN, COSINE = range(3)
CODES = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE}

WIDE = np.zeros(1)
"""This array stands for float64 where a kernel names a number type."""
_FEW_CELLS = 2**15
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@dataclass(frozen=True)
class Metric:
    name: str = "euclidean"
    shares: np.ndarray | None = None
    """Each column counts as this fraction of a variable. With None, each is a whole variable."""

    @property
    def code(self) -> int:
        return CODES[self.name]

    def comparable(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors for a Euclidean method. Those of a cosine map are scaled to length 1."""
        return at_length_one(vectors) if self.code == COSINE else vectors

    def distances(self, keys: np.ndarray, incomplete_rows: np.ndarray | None) -> np.ndarray:
        """Turn keys into distances, in place. A row with m of its p variables is scaled by p/m."""
        if incomplete_rows is not None and self.code != COSINE:
            shares = np.ones(incomplete_rows.shape[1]) if self.shares is None else self.shares
            with np.errstate(divide="ignore", invalid="ignore"):
                keys = keys * (shares.sum() / _observed_shares(incomplete_rows, shares))
        return np.sqrt(keys, out=keys) if self.code == EUCLIDEAN else keys

    def to_units(self, rows: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Return the distance from each row to the unit that `units` gives for it."""
        keys = self._keys(rows, np.arange(len(rows)), weights, units[:, None])[:, 0]
        return self.distances(keys, rows if has_missing(rows) else None)

    def between_units(self, weights: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return self.distances(self._keys(weights, pairs[:, 0], weights, pairs[:, 1:])[:, 0], None)

    def between_all(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (rows, units) distances from every row to every unit."""
        keys = self.keys_between(rows, weights)
        return self.distances(keys.T, rows if has_missing(rows) else None).T

    def keys_between(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rows, weights = np.ascontiguousarray(rows), np.ascontiguousarray(weights)
        return self._keys(rows, np.arange(len(rows)), weights, np.arange(len(weights))[None])

    def _keys(
        self, rows: np.ndarray, at: np.ndarray, weights: np.ndarray, units: np.ndarray
    ) -> np.ndarray:
        """Return the keys of the rows `at`, each for its own line of `units`, or the only one."""
        keys = np.empty((len(at), units.shape[1]))
        if rows.size + weights.size <= _FEW_CELLS:  # A small run then compiles for one type only.
            rows, weights = rows.astype(np.float64), weights.astype(np.float64)
        _fill_keys(rows, at.astype(np.intp), weights, units.astype(np.intp, "C"), self.code, keys)
        return keys


def has_missing(rows: np.ndarray) -> bool:
    return bool(np.isnan(rows.min(initial=0)))


def has_gaps(rows: np.ndarray) -> np.ndarray:
    """Mark the rows with a missing cell, and any whose sum overflows. `any` would be slower."""
    return np.asarray(np.isnan(np.einsum("rc->r", rows)))


def at_length_one(vectors: np.ndarray) -> np.ndarray:
    """Scale each nonzero vector to length 1, so that Euclidean distances order as cosines do."""
    origin = np.zeros((1, vectors.shape[1]), vectors.dtype)
    lengths = np.sqrt(Metric().keys_between(vectors, origin))
    return np.divide(
        vectors, np.where(lengths > 0, lengths, 1), out=np.empty_like(vectors), casting="same_kind"
    )


def _observed_shares(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sum the shares of each row's observed cells. A complete row gets exactly their total."""
    gaps, observed = has_gaps(rows), np.full(len(rows), shares.sum())
    observed[gaps] = np.minimum(product(~np.isnan(rows[gaps]), shares[:, None])[:, 0], shares.sum())
    return observed


@tight_kernel
def key_of(
    rows: np.ndarray, row: int, weights: np.ndarray, unit: int, metric: int, in_lanes: bool
) -> float:
    """Return a row's key for a unit, added cell by cell or, `in_lanes`, in sixteen sums."""
    n_features = rows.shape[1]
    x_at, w_at = row * n_features, unit * n_features
    done = n_features - n_features % LANES if in_lanes else 0
    summed = row_norm = unit_norm = 0.0
    if done:
        zero = sums = row_norms = unit_norms = splat(0.0, WIDE)
        for feature in range(0, done, LANES):
            x = convert(load(rows, x_at + feature), WIDE)
            w = convert(load(weights, w_at + feature), WIDE)
            if metric == COSINE:
                size, anything = absolute(x), splat(np.inf, WIDE)
                x, w = if_below(size, anything, x, zero), if_below(size, anything, w, zero)
                sums, row_norms, unit_norms = sums + x * w, row_norms + x * x, unit_norms + w * w
            else:
                term = (x - w) * (x - w) if metric == EUCLIDEAN else absolute(x - w)
                sums += if_below(zero, term, term, zero)
        summed = total(sums)
        if metric == COSINE:
            row_norm, unit_norm = total(row_norms), total(unit_norms)
    for feature in range(done, n_features):
        cell = np.float64(item(rows, x_at + feature))
        weight = np.float64(item(weights, w_at + feature))
        if cell != cell:
            continue
        if metric == COSINE:
            summed += cell * weight
            row_norm += cell * cell
            unit_norm += weight * weight
        else:
            delta = cell - weight
            summed += delta * delta if metric == EUCLIDEAN else abs(delta)
    if metric != COSINE:
        return summed
    lengths = np.sqrt(row_norm * unit_norm)
    return max(1.0 - summed / lengths, 0.0) if lengths > 0 else 1.0


@tight_kernel
def _fill_keys(
    rows: np.ndarray, at: np.ndarray, weights: np.ndarray, units: np.ndarray, metric: int, keys: Any
) -> None:
    for line in range(len(at)):
        own = line if len(units) > 1 else 0
        for place in range(units.shape[1]):
            unit = units[own, place]
            keys[line, place] = key_of(rows, at[line], weights, unit, metric, np.bool_(True))


@inlined
def first_lowest(least: Any, tile_starts: Any) -> int:
    """Return the unit with the least of the lanes' running minima, and the lowest one in a tie."""
    units = tile_starts + convert(load(LANE_NUMBERS, 0), least)
    return int(lowest(if_below(splat(lowest(least), least), least, splat(np.inf, least), units)))
