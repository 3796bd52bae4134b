"""Units are labelled with classes, and the predictions that follow are scored."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from somcli.analysis.columns import Weighed, summed_by
from somcli.analysis.rounding import rounded
from somcli.core.distances import Metric, has_gaps
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.logarithm import log
from somcli.core.search import Search

_CONFUSED_PAIRS = 5
_BAND_EDGES = (0.0, 0.5, 0.7, 0.9, 0.99, 1.0)
_LEAST = 2.0**-52
"""Probabilities stay this far from 0 and 1, as in scikit-learn's log loss."""


class Predictions(NamedTuple):
    classes: np.ndarray
    """Each row has the index of its predicted class, or -1 if it has no unit."""
    probabilities: np.ndarray
    """These are (rows, classes), and NaN for a row without a unit."""

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.classes)), self.classes]


@dataclass(frozen=True)
class UnitLabels:
    labels: np.ndarray
    """Each unit has the index of its class."""
    confidence: np.ndarray

    @classmethod
    def from_counts(cls, labels: np.ndarray, counts: np.ndarray) -> Self:
        """Give each label a confidence, from the (units, classes) `counts`.

        It is the label's share of the unit's rows plus one imagined row that is spread evenly over
        the classes, so that few rows never claim certainty.
        """
        agreeing = counts[np.arange(len(labels)), labels]
        confidence = (agreeing + 1 / max(counts.shape[1], 2)) / (counts.sum(axis=1) + 1)
        return cls(labels, np.floor(confidence * 1e4) / 1e4)

    def predict(self, units: np.ndarray, counts: np.ndarray) -> Predictions:
        """Give each row its unit's label and confidence. The rest is shared by `counts`."""
        n_classes = counts.shape[1]
        own = self.labels[:, None] == np.arange(n_classes)
        others = np.where(own, 0, counts + 1 / n_classes)
        others /= np.maximum(others.sum(axis=1, keepdims=True), 1e-300)
        sure = self.confidence[:, None]
        probabilities = np.where(own, sure, (1 - sure) * others)[units]
        probabilities[units == NO_UNIT] = np.nan
        return Predictions(np.where(units == NO_UNIT, -1, self.labels[units]), probabilities)


@dataclass(frozen=True)
class ClassCounts(Weighed):
    classes: tuple[str, ...]
    """The classes that units are labelled with come first, and then any others."""
    counts: np.ndarray
    """This counts the rows of each class on each unit, as (units, classes)."""
    masses: np.ndarray | None = None

    def confusion(self, unit_labels: np.ndarray, *, weighed: bool = False) -> np.ndarray:
        """Return the confusion matrix of counts or masses, as (true class, predicted class)."""
        return summed_by(unit_labels, self.mass if weighed else self.counts, len(self.classes)).T

    def superclass_scores(self, superclasses: np.ndarray | None) -> dict[str, float | None]:
        """Return the agreement between the classes and the units' `superclasses`."""
        if superclasses is None:
            return {"superclass_ari": None, "superclass_f1": None}
        counts = summed_by(superclasses, self.mass, superclasses.max() + 1)
        return {"superclass_ari": adjusted_rand_index(counts), "superclass_f1": matched_f1(counts)}


def in_natural_order(classes: Iterable[str]) -> tuple[str, ...]:
    """Sort numbers by value, and then text, in which `type 2` comes before `type 10`."""

    def key(name: str) -> tuple[float, str, str]:
        is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
        padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)
        return float(name) if is_number else np.inf, padded, name

    return tuple(sorted(classes, key=key))


def majority_labels(counts: np.ndarray, grid: Grid) -> np.ndarray:
    """Return each unit's commonest class, from the (units, classes) `counts`.

    A tie goes to the class with the most rows in the neighbouring units, and then to the first.
    """
    around = np.zeros_like(counts)
    for neighbors in grid.neighbors.T:
        around += counts[neighbors] * (neighbors != NO_UNIT)[:, None]
    return np.where(counts == counts.max(axis=1, keepdims=True), around, -1).argmax(axis=1)


def nearest_rows(
    rows: np.ndarray, weights: np.ndarray, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit's nearest row (the first, in a tie) and the distance to it."""
    nearest, distances = np.zeros(len(weights), np.intp), np.full(len(weights), np.inf)
    gaps = has_gaps(rows)
    if len(complete := np.flatnonzero(~gaps)):
        found = Search(rows[complete], metric).find(weights)
        nearest, distances = complete[found.winners], found.distances
    if len(gappy := np.flatnonzero(gaps)):  # The search allows gaps on one side only.
        gappy_rows = rows[gappy]
        for unit in range(len(weights)):
            to_unit = metric.to_units(gappy_rows, weights, np.full(len(gappy), unit))
            best = (to_unit.min(), gappy[to_unit.argmin()])
            distances[unit], nearest[unit] = min(best, (distances[unit], nearest[unit]))
    return nearest, distances


def pair_counts(
    first: np.ndarray, second: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> np.ndarray:
    """Count or weigh each pair of codes, leaving out pairs with a negative code."""
    both = (first >= 0) & (second >= 0)
    codes = first[both].astype(np.int64) * shape[1] + second[both]
    weights = None if weights is None else weights[both]
    return np.bincount(codes, weights, shape[0] * shape[1]).reshape(shape)


def adjusted_rand_index(counts: np.ndarray) -> float | None:
    """Score a contingency table: 1 if the groupings agree, about 0 by chance, None if empty."""

    def pairs(sizes: np.ndarray) -> float:  # Each pair counts twice, which cancels.
        return (sizes * (sizes - 1)).sum().item()

    both, first, second = pairs(counts), pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    total = pairs(counts.sum())
    if np.count_nonzero(counts) == counts.any(axis=0).sum() == counts.any(axis=1).sum():
        return 1.0 if counts.any() else None
    return rounded(
        2 * (both * total - first * second) / ((first + second) * total - 2 * first * second)
    )


def matched_f1(counts: np.ndarray) -> float | None:
    """Return the classes' mean F1 under the best matching, from (groups, classes) `counts`.

    A class without rows is left out, and one that gets no group scores 0.
    """
    counts = counts[:, counts.any(axis=0)]
    if not counts.size:
        return None
    f1 = 2 * counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True))
    return rounded(_greatest_total(f1 if len(f1) <= f1.shape[1] else f1.T) / counts.shape[1])


def _greatest_total(gains: np.ndarray) -> float:
    """Give each line its own column by the Hungarian method. SciPy's is slow to import."""
    n_lines, n = gains.shape
    # The search for each line's cheapest path to a free column starts from an added column n.
    owners, prices, profits = np.full(n + 1, -1), np.zeros(n + 1), np.zeros(n_lines)
    for line in range(n_lines):
        owners[n], column = line, n
        slack, before, reached = np.full(n + 1, np.inf), np.full(n + 1, n), np.zeros(n + 1, bool)
        while (owner := owners[column]) >= 0:
            reached[column], slack[column] = True, np.inf
            costs = profits[owner] + prices - np.append(gains[owner], 0)
            cheaper = ~reached & (costs < slack)
            slack[cheaper], before[cheaper] = costs[cheaper], column
            column = int(slack.argmin())
            profits[owners[reached]] -= slack[column]
            prices[reached] += slack[column]
            slack -= slack[column]
        while column != n:
            owners[column], column = owners[before[column]], before[column]
    (taken,) = np.nonzero(owners[:n] >= 0)
    return gains[owners[taken], taken].sum()


def error_rate(confusion: np.ndarray) -> float | None:
    return _share(confusion.sum() - confusion.trace(), confusion.sum())


def balanced_error_rate(confusion: np.ndarray) -> float | None:
    """Return the mean of the error rates of the classes that have rows."""
    rows = confusion.sum(axis=1)
    errors = (rows - confusion.diagonal())[rows > 0] / rows[rows > 0]
    return rounded(errors.mean()) if len(errors) else None


def classification_report(
    confusion: np.ndarray, classes: Sequence[str], n_known: int, mass: np.ndarray | None = None
) -> dict[str, Any]:
    """Describe a confusion matrix, whose classes after the first `n_known` were not trained on."""
    shown = [at for at in range(len(classes)) if at < n_known or confusion[at].any()]
    mass = (confusion if mass is None else mass)[np.ix_(shown, shown)]
    classes, confusion = [classes[at] for at in shown], confusion[np.ix_(shown, shown)]
    mistakes = confusion - np.diag(confusion.diagonal())
    worst = np.argsort(-mistakes, axis=None, kind="stable")[:_CONFUSED_PAIRS]
    return {
        "labelled_rows": int(confusion.sum()),
        "classes": classes,
        "unseen_classes": classes[n_known:],
        "confusion": confusion.tolist(),
        "precision": list(map(_share, mass.diagonal(), mass.sum(axis=0))),
        "recall": list(map(_share, mass.diagonal(), mass.sum(axis=1))),
        "most_confused": [
            {"label": classes[true], "predicted": classes[said], "rows": int(mistakes[true, said])}
            for true, said in zip(*np.divmod(worst, len(classes)), strict=True)
            if mistakes[true, said]
        ],
    }


def _share(part: float, whole: float) -> float | None:
    return rounded(part / whole) if whole else None


@dataclass(frozen=True)
class ProbabilitySums:
    """Class probabilities are scored from these sums, which add up over blocks of rows."""

    ranks: np.ndarray
    """This counts each class's probabilities, as (others' rows or its own, classes, bins)."""
    loss: float
    bands: np.ndarray
    """Each band of confidence has its rows, and their mass, confidence and right predictions."""

    @classmethod
    def of(
        cls,
        probabilities: np.ndarray,
        labels: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Sum (rows, classes) `probabilities`. A label of -1 is a class that they leave out."""
        rows, n_classes = np.arange(len(labels)), probabilities.shape[1]
        chances = np.clip(probabilities.astype(np.float64), _LEAST, 1 - _LEAST)
        # The leading bits of the odds cut each of their 104 doublings into bins, with no logarithm.
        bits = max(min(7, 11 - n_classes.bit_length()), 0)
        bins = (chances / (1 - chances) / _LEAST).view(np.int64) - np.float64(1).view(np.int64)
        is_own, n_bins = labels[:, None] == np.arange(n_classes), 104 << bits
        cells = (is_own * n_classes + np.arange(n_classes)) * n_bins + (bins >> (52 - bits))
        of_cells = None if weights is None else weights.repeat(n_classes)
        ranks = np.bincount(cells.ravel(), of_cells, 2 * n_classes * n_bins)
        mass = np.ones(len(labels)) if weights is None else weights
        loss = -(log(np.where(labels < 0, _LEAST, chances[rows, labels])) * mass).sum()
        confidence = chances[rows, predicted]
        band = np.searchsorted(_BAND_EDGES, confidence, side="right") - 1
        summed = (None, mass, confidence * mass, (predicted == labels) * mass)
        bands = [np.bincount(band, each, len(_BAND_EDGES) - 1) for each in summed]
        return cls(ranks.reshape(2, n_classes, n_bins), float(loss), np.column_stack(bands))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.ranks + other.ranks, self.loss + other.loss, self.bands + other.bands
        )

    def measures(self) -> dict[str, float | None]:
        """Return the log loss, and the mean AUC of the classes that have both kinds of row."""
        others, own = self.ranks
        pairs = others.sum(axis=1) * own.sum(axis=1)
        twice_won = (own * (2 * others.cumsum(axis=1) - others)).sum(axis=1)
        areas, mass = twice_won[pairs > 0] / (2 * pairs[pairs > 0]), self.bands[:, 1].sum()
        return {
            "auc": rounded(areas.mean() if len(areas) else None),
            "log_loss": _share(self.loss, mass),
        }

    def calibration(self) -> dict[str, Any]:
        """Return the mean confidence and the accuracy, overall and in each band that has rows."""
        bands = zip(pairwise(_BAND_EDGES), self.bands, strict=True)
        return _means(*self.bands.sum(axis=0)) | {
            "bands": [{"from": a, "to": b} | _means(*sums) for (a, b), sums in bands if sums[0]]
        }


def _means(rows: float, mass: float, confidence: float, right: float) -> dict[str, Any]:
    shares = {"confidence": _share(confidence, mass), "accuracy": _share(right, mass)}
    return {"rows": int(rows), **shares}
