"""Refined predictions blend three models of the classes (stacking; Wolpert, 1992).

Each model scores every class. The blend's gains make the out-of-fold predictions most likely,
which both chooses among the models and calibrates the probabilities.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from somcli.analysis.classification import Predictions, UnitLabels, pair_counts
from somcli.analysis.refinement import refine, with_every_class
from somcli.analysis.regression import Examples, LinearModels, filled
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.logarithm import exp
from somcli.core.neighborhoods import smooth
from somcli.core.search import Search
from somcli.core.threads import Threads

_RAMPS, _MOST_RAMPS = 8, 256  # For one column, and for all.
_FITTED_CELLS, _CELLS_AT_ONCE = 2**21, 2**17
_GAIN_PENALTY, _LEAST_GAIN, _SWEEPS = 0.04, 0.01, 30


@dataclass(frozen=True)
class Prototypes:
    """These are a copy of the weights, moved by learning vector quantization."""

    weights: np.ndarray
    labels: np.ndarray

    @cached_property
    def _searches(self) -> dict[int, Search]:
        return {c: Search(self.weights[self.labels == c], Metric()) for c in np.unique(self.labels)}

    def scores(self, rows: np.ndarray, n_classes: int) -> np.ndarray:
        """Return the least squared distance to any prototype over that to each class's own."""
        distances = np.full((len(rows), n_classes), np.inf)
        for label, search in self._searches.items():
            distances[:, label] = search.find(rows).distances + 1e-30
        return np.square(distances.min(axis=1, keepdims=True) / distances)


@dataclass(frozen=True)
class RefinedUnits:
    """Formats 1 and 2 predict the label of the nearest refined weights."""

    weights: np.ndarray
    units: UnitLabels
    n_classes: int

    def predict(self, rows: np.ndarray, _units: np.ndarray, _weights: np.ndarray) -> Predictions:
        winners = Search(self.weights, Metric()).find(rows).winners
        return self.units.predict(winners, np.zeros((len(self.weights), self.n_classes)))


@dataclass(frozen=True)
class Blend:
    local: LinearModels
    """Each unit has a linear model of 0/1 columns for the classes."""
    curves: LinearModels
    """One model sums a broken line for each column, which bends at the `knots`."""
    knots: np.ndarray
    prototypes: Prototypes
    gains: np.ndarray

    @classmethod
    def fit(
        cls, examples: Examples, n_classes: int, seed: tuple[int, ...], threads: Threads
    ) -> Self:
        """Fit `examples` whose values are the indices of their classes."""
        rows, labels = examples.rows, examples.values
        weights, grid = examples.weights, examples.grid

        def prototypes(held: np.ndarray) -> Prototypes:
            known = np.where(held, -1, labels)
            counts = pair_counts(examples.units, known, (grid.n_units, n_classes)).astype(float)
            counts += 1e-3 * smooth(counts, grid, "gaussian", 1.5)  # For ties and empty units.
            own = with_every_class(counts.argmax(axis=1), counts).astype(np.int32)
            return Prototypes(refine(weights, own, rows, known, np.random.default_rng(seed)), own)

        def first(width: int) -> Examples:
            """Return as many rows as a linear model has room for, with a 0/1 column per class."""
            some = examples[: max(_FITTED_CELLS // (width + n_classes), 200)]
            return some.for_linear_models(np.eye(n_classes)[some.values])

        local, by_local = LinearModels.fit(first(rows.shape[1]), threads)

        n_ramps = min(max(_MOST_RAMPS // rows.shape[1], 1), _RAMPS)
        knots = np.quantile(weights.astype(np.float64), np.arange(n_ramps + 1) / n_ramps, axis=0)
        some = first(knots.size)
        ramps = np.ascontiguousarray(_ramps(some.rows, knots))
        as_one = replace(some, rows=ramps, units=0 * some.units, weights=ramps[:1], grid=Grid(1, 1))
        fitted_curves = threads.beside(lambda: LinearModels.fit(as_one, threads, _MOST_RAMPS))

        masks = examples.folds()
        *partial, whole = threads.map(prototypes, [*masks, np.zeros(len(rows), bool)])
        [(curves, by_curves)] = fitted_curves()
        n = len(by_curves)
        by_prototypes = np.full(by_curves.shape, np.nan)
        for held, fitted in zip(masks, partial, strict=True):
            by_prototypes[held[:n]] = fitted.scores(rows[:n][held[:n]], n_classes)

        scores = np.stack([by_local[:n], by_curves, by_prototypes])
        usable = np.flatnonzero(~np.isnan(scores).any(axis=(0, 2)))[: _CELLS_AT_ONCE // n_classes]
        return cls(local, curves, knots, whole, _gains(scores[:, usable], labels[usable]))

    def predict(self, rows: np.ndarray, units: np.ndarray, weights: np.ndarray) -> Predictions:
        n_classes, placed = self.local.coefficients.shape[2], np.flatnonzero(units != NO_UNIT)
        probabilities = np.full((len(rows), n_classes), np.nan, np.float32)
        step = max(_CELLS_AT_ONCE // (rows.shape[1] + n_classes), 1)
        for start in range(0, len(placed), step):
            part = placed[start : start + step]
            whole = filled(rows[part], units[part], weights)
            cached = np.array_split(whole, 1 + len(whole) * self.knots.size // _CELLS_AT_ONCE)
            curved = [self.curves.predict(_ramps(each, self.knots)) for each in cached]
            scores = [
                self.local.predict(whole, units[part]),
                np.concatenate(curved),
                self.prototypes.scores(rows[part], n_classes),
            ]
            probabilities[part] = _softmax(_bounded(np.stack(scores)), self.gains)
        classes = np.where(units == NO_UNIT, -1, probabilities.argmax(axis=1))
        return Predictions(classes.astype(np.int32), probabilities)


def _ramps(rows: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return how far each cell lies from one knot to the next, between 0 and 1."""
    ramps = np.subtract(rows.T.copy(), knots[:-1, :, None], order="C")  # Quicker by column.
    ramps /= np.maximum(np.diff(knots, axis=0), 1e-30)[:, :, None]
    return ramps.clip(0, 1, out=ramps).reshape(-1, len(rows)).T


def _bounded(scores: np.ndarray) -> np.ndarray:
    """Keep a linear model from being ever surer of a row, the further out it lies."""
    return scores.clip(-0.5, 1.5)


def _softmax(scores: np.ndarray, gains: np.ndarray) -> np.ndarray:
    logits = (scores * gains[:, None, None]).sum(axis=0)
    odds = exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _gains(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fit a gain to each model's (rows, classes) scores, by Newton's steps on one at a time."""
    gains, scores = np.ones(len(scores)), _bounded(scores)
    for _ in range(_SWEEPS):
        for model, own in enumerate(scores):
            probabilities = _softmax(scores, gains)
            gaps = own - (probabilities * own).sum(axis=1, keepdims=True)
            slope = gaps[np.arange(len(labels)), labels].sum() - _GAIN_PENALTY * gains[model]
            bend = (probabilities * gaps * gaps).sum() + _GAIN_PENALTY
            gains[model] = max(gains[model] + np.clip(slope / bend, -1, 1), _LEAST_GAIN)
    return gains
