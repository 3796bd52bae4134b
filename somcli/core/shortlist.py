"""Cheap float32 lower bounds on the key between a row and every unit.

The search trusts a bound only to rule a unit out, so each bound gives away the most that
rounding could have added. For n terms, that is under n·2⁻²⁴·(|x|² + 2|w|²) in the form
|x|² − 2x·w + |w|². Cosine keys are half the squared distance between unit vectors.
"""

from typing import Any, NamedTuple

import numpy as np

from somcli.core.compiling import inlined, tight_kernel
from somcli.core.distances import COSINE, MANHATTAN, WIDE
from somcli.core.lanes import (
    LANES,
    absolute,
    aligned_zeros,
    convert,
    if_below,
    item,
    load,
    multiply_add,
    padded,
    padded_with_infinity,
    root,
    splat,
    store,
    to_tiles,
    total,
)

GROUP = 6
"""Rows scored together: their sums fill the registers, and share each load of the weights."""

PLAIN, GAPS, PROJECTED = range(3)
_SAFE_SIZE = 1e30
_UNDERFLOW = 1e-30


class Bounds(NamedTuple):
    """The units' side of the bounds, built once per set of weights."""

    form: int
    tiles: np.ndarray
    bias: np.ndarray
    basis: np.ndarray
    rounding: float


class Scratch(NamedTuple):
    """One thread's working space for a group of rows."""

    probes: np.ndarray
    projections: np.ndarray
    scores: np.ndarray
    lengths: np.ndarray
    floors: np.ndarray


def bounds_for(weights: np.ndarray, metric: int, form: int, directions: int = 0) -> Bounds:
    """PLAIN is for complete rows, GAPS for any. PROJECTED keeps `directions` of each vector and
    the length of the rest, which is looser but far cheaper if the weights nearly lie in them."""
    n_features = weights.shape[1]
    vectors = weights.astype(np.float64)
    basis = np.zeros((0, n_features))
    rounding = (2 * n_features + 8) * 2.0**-23
    sizes = np.einsum("uf,uf->u", vectors, vectors)
    if metric == COSINE:
        vectors /= np.sqrt(np.where(sizes > 0, sizes, 1))[:, None]
        sizes = (sizes > 0).astype(np.float64)
    if sizes.max() > _SAFE_SIZE:  # float32 would overflow, so rule nothing out.
        return bounds_for(np.zeros_like(weights), metric, form, directions)._replace(
            bias=padded_with_infinity(np.full(len(weights), -np.inf), np.float32)
        )
    if metric == MANHATTAN:
        form, terms, bias = PLAIN, vectors, -rounding * np.abs(vectors).sum(axis=1)
    elif form == GAPS:
        kept = 1.0 if metric == COSINE else 1 - 2 * rounding
        terms, bias = np.hstack([-2 * vectors, kept * vectors**2]), np.zeros(len(weights))
    else:
        if form == PROJECTED:
            rounding = (n_features + 8) * 2.0**-23 * directions**0.5
            basis = _leading_directions(vectors, directions)
            along = vectors @ basis.T
            rest = np.maximum(sizes - np.einsum("uf,uf->u", along, along), 0)
            # The basis is orthonormal only as far as float32 holds it.
            vectors = np.column_stack([along, np.sqrt(rest + directions * 2.0**-22 * sizes)])
        terms, bias = -2 * vectors, (1 - 2 * rounding) * sizes
    return Bounds(
        form,
        to_tiles(terms, np.float32),
        padded_with_infinity(bias, np.float32),
        to_tiles(basis, np.float32),
        rounding,
    )


def _leading_directions(vectors: np.ndarray, count: int) -> np.ndarray:
    """(count, features) orthonormal, by a step of subspace iteration. Any basis would do."""
    # A stride of the golden ratio spreads the starting units over rows and columns alike.
    spread = (np.arange(count) * 0.6180339887 % 1 * len(vectors)).astype(int)
    stepped = vectors.T @ (vectors @ vectors[spread].T)
    return np.linalg.qr(stepped)[0].T.astype(np.float32).astype(np.float64)


def scratch_for(bounds: Bounds, n_features: int) -> Scratch:
    return Scratch(
        aligned_zeros((GROUP, padded(2 * n_features)), np.float32),
        aligned_zeros((GROUP, (len(bounds.basis) + 1) * LANES), np.float32),
        aligned_zeros((GROUP, len(bounds.bias)), np.float32),
        aligned_zeros((GROUP, len(bounds.bias)), np.float32),
        np.zeros(GROUP),
    )


@tight_kernel
def score_group(
    rows: np.ndarray, first: int, metric: int, bounds: Bounds, scratch: Scratch
) -> None:
    """Bound the keys of GROUP rows from `first`.

    Afterwards `floors[r] + scores[r, unit]` is at most row r's key (twice its key for cosine).
    """
    probes, projections, scores, lengths, floors = scratch
    tiles, bias, n_features = bounds.tiles, bounds.bias, rows.shape[1]
    for slot in range(GROUP):
        row = min(first + slot, len(rows) - 1)
        floors[slot] = _probe(rows, row, metric, bounds.form, probes, slot)
    if metric == MANHATTAN:
        _absolute_gaps(probes, tiles, bias, scores)
    elif bounds.form == PROJECTED:
        _products(probes, 0, n_features, bounds.basis, bias, False, projections)
        _append_rest(projections, floors, bounds.rounding)
        _products(projections, 0, tiles.shape[1], tiles, bias, True, scores)
    elif metric == COSINE and bounds.form == GAPS:
        _products(probes, 0, n_features, tiles, bias, True, scores)
        _products(probes, n_features, 2 * n_features, tiles, bias, False, lengths)
        _divide_by_lengths(scores, lengths, bounds.rounding)
    else:
        _products(probes, 0, tiles.shape[1], tiles, bias, True, scores)
    for slot in range(GROUP):
        size = floors[slot]
        if size > _SAFE_SIZE:
            floors[slot] = -np.inf
        elif metric == MANHATTAN:
            floors[slot] = -bounds.rounding * np.sqrt(size * n_features) - _UNDERFLOW
        else:
            floors[slot] = (1 - bounds.rounding) * size - _UNDERFLOW


@inlined
def _probe(
    rows: np.ndarray, row: int, metric: int, form: int, probes: np.ndarray, slot: int
) -> float:
    """Copy a row in the float32 form that the bounds multiply, and return its squared length."""
    n_features = rows.shape[1]
    at, to, whole = row * n_features, slot * probes.shape[1], n_features - n_features % LANES
    zero = squares = splat(0.0, WIDE)
    for feature in range(0, whole, LANES):
        cells = convert(load(rows, at + feature), WIDE)
        squares += if_below(zero, cells * cells, cells * cells, zero)
    size = total(squares) if whole else 0.0
    for feature in range(whole, n_features):
        cell = np.float64(item(rows, at + feature))
        size += cell * cell if cell == cell else 0.0
    factor = 1.0
    if metric == COSINE and size > 0:
        factor, size = 1 / np.sqrt(size), 1.0
    if metric == COSINE:
        for feature in range(0, whole, LANES):
            cells = convert(load(rows, at + feature), WIDE) * splat(factor, WIDE)
            store(probes, to + feature, convert(cells, probes))
    else:
        for feature in range(0, whole, LANES):
            store(probes, to + feature, convert(load(rows, at + feature), probes))
    for feature in range(whole, n_features):
        probes[slot, feature] = item(rows, at + feature) * factor
    if form == GAPS:
        for feature in range(n_features):
            value = probes[slot, feature]
            probes[slot, feature] = value if value == value else 0
            probes[slot, n_features + feature] = value == value
    return size


@tight_kernel
def _products(
    probes: np.ndarray,
    start: int,
    stop: int,
    tiles: np.ndarray,
    bias: np.ndarray,
    biased: bool,
    scores: np.ndarray,
) -> None:
    """A matrix product over terms `start` to `stop`, kept in registers and written to cache."""
    step, width = probes.shape[1], scores.shape[1]
    for tile in range(tiles.shape[0]):
        a = b = c = d = e = f = load(bias, tile * LANES) if biased else splat(0, tiles)
        for term in range(start, stop):
            w = load(tiles, (tile * tiles.shape[1] + term) * LANES)
            a = multiply_add(splat(item(probes, term), w), w, a)
            b = multiply_add(splat(item(probes, term + step), w), w, b)
            c = multiply_add(splat(item(probes, term + 2 * step), w), w, c)
            d = multiply_add(splat(item(probes, term + 3 * step), w), w, d)
            e = multiply_add(splat(item(probes, term + 4 * step), w), w, e)
            f = multiply_add(splat(item(probes, term + 5 * step), w), w, f)
        _store_three(scores, tile * LANES, width, a, b, c)
        _store_three(scores, tile * LANES + 3 * width, width, d, e, f)


@tight_kernel
def _absolute_gaps(
    probes: np.ndarray, tiles: np.ndarray, bias: np.ndarray, scores: np.ndarray
) -> None:
    """Three rows at a time, which leaves registers for the longer sum."""
    step, width = probes.shape[1], scores.shape[1]
    for tile in range(tiles.shape[0]):
        for slot in range(0, GROUP, 3):
            a = b = c = load(bias, tile * LANES)
            for term in range(tiles.shape[1]):
                w = load(tiles, (tile * tiles.shape[1] + term) * LANES)
                a += _absolute_gap(item(probes, term + slot * step), w)
                b += _absolute_gap(item(probes, term + (slot + 1) * step), w)
                c += _absolute_gap(item(probes, term + (slot + 2) * step), w)
            _store_three(scores, tile * LANES + slot * width, width, a, b, c)


@inlined
def _absolute_gap(cell: float, weights: Any) -> Any:
    gap, zero = absolute(splat(cell, weights) - weights), splat(0, weights)
    return if_below(zero, gap, gap, zero)


@inlined
def _store_three(scores: np.ndarray, at: int, width: int, a: Any, b: Any, c: Any) -> None:
    store(scores, at, a)
    store(scores, at + width, b)
    store(scores, at + 2 * width, c)


@inlined
def _append_rest(projections: np.ndarray, sizes: np.ndarray, rounding: float) -> None:
    """After each row's projection, the most that the rest of the row can measure."""
    width = projections.shape[1]
    for slot in range(GROUP):
        squares = splat(0, projections)
        for at in range(slot * width, (slot + 1) * width - LANES, LANES):
            squares += load(projections, at) * load(projections, at)
        rest = max(sizes[slot] - total(squares), 0.0) + rounding * sizes[slot]
        projections[slot, width - LANES] = np.sqrt(rest)


@inlined
def _divide_by_lengths(scores: np.ndarray, squared_lengths: np.ndarray, rounding: float) -> None:
    """With gaps, a unit's length depends on the row: it is taken over the observed columns."""
    for at in range(0, scores.size, LANES):
        score, squares = load(scores, at), load(squared_lengths, at)
        bound = score / root(squares) + splat(1 - 4 * rounding, score)
        bound = if_below(splat(_UNDERFLOW, score), squares, bound, splat(-np.inf, score))
        store(scores, at, if_below(score, splat(np.inf, score), bound, score))
