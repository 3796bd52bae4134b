"""Class probabilities are scored from sums that add up over blocks of rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from somcli.analysis.rounding import rounded
from somcli.core.logarithm import log

_BAND_EDGES = (0.0, 0.5, 0.7, 0.9, 0.99, 1.0)
_LEAST = 2.0**-52
"""Probabilities stay this far from 0 and 1, as in scikit-learn's log loss."""


@dataclass(frozen=True)
class ProbabilitySums:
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
            "log_loss": rounded(self.loss / mass if mass else None),
        }

    def calibration(self) -> dict[str, Any]:
        """Return the mean confidence and the accuracy, overall and in each band that has rows."""
        bands = zip(pairwise(_BAND_EDGES), self.bands, strict=True)
        return _means(*self.bands.sum(axis=0)) | {
            "bands": [{"from": a, "to": b} | _means(*sums) for (a, b), sums in bands if sums[0]]
        }


def _means(rows: float, mass: float, confidence: float, right: float) -> dict[str, Any]:
    return {
        "rows": int(rows),
        "confidence": rounded(confidence / mass if mass else None),
        "accuracy": rounded(right / mass if mass else None),
    }
