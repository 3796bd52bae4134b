"""Divisions of the units are scored by Euclidean distances in scaled units, whatever the method."""

import numpy as np

from somcli.core.linear import product
from somcli.superclasses.partitions import distances_among
from somcli.superclasses.result import ScreeRow

LARGE_MAP = 2500
"""Above this many units, nothing holds the distance between every two of them."""


class Scorer:
    """A scorer takes the units' labels, counted from 1. On a large map it samples distances."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights.astype(np.float64)
        self.sample = np.sort(np.random.default_rng(0).permutation(len(weights))[:LARGE_MAP])
        self.distances = distances_among(weights[self.sample])
        # The cuts of a tree share most of their classes, so each class is summed once.
        self._squares_of: dict[bytes, float] = {}
        self._sums_of: dict[bytes, np.ndarray] = {}
        self._rows_of: dict[bytes, ScreeRow] = {}  # Each suggested k has the same scree table.
        # Of identical units, one class explains all there is.
        varied = np.ptp(weights, axis=0).any()
        self.total_squares = self._squares(np.ones(len(weights), bool)) if varied else np.inf

    def scree_row(self, labels: np.ndarray) -> ScreeRow:
        """Return the scores as R's aweSOM and cluster define them, with every unit counted once."""
        if (key := labels.tobytes()) in self._rows_of:
            return self._rows_of[key]
        k, squares = int(labels.max()), 0.0
        for members in labels == np.arange(1, k + 1)[:, None]:
            squares += self._squares(members)
        classes, sizes, sums = self._class_sums(labels, np.ones(len(labels)))
        own = sums[classes, np.arange(len(classes))]
        self._rows_of[key] = ScreeRow(
            k,
            100 * squares / self.total_squares,
            float(_silhouettes(classes, sizes, sums, 1).mean()) if k > 1 else None,
            float(np.mean(np.bincount(classes, own) / sizes**2)),
        )
        return self._rows_of[key]

    def unit_silhouettes(self, labels: np.ndarray) -> np.ndarray:
        """Return each unit's silhouette, or NaN for a single class and outside the sample."""
        found = np.full(len(labels), np.nan)
        if labels.max() > 1:
            found[self.sample] = _silhouettes(*self._class_sums(labels, np.ones(len(labels))), 1)
        return found

    def row_silhouette(self, labels: np.ndarray, hits: np.ndarray) -> float:
        """Return the mean silhouette, with each unit counted once for each of its rows."""
        counts = hits[self.sample]
        each = _silhouettes(*self._class_sums(labels, hits), counts)
        return float((each * counts).sum() / max(counts.sum(), 1))

    def _squares(self, members: np.ndarray) -> float:
        if (key := members.tobytes()) not in self._squares_of:
            weights = self.weights[members]
            self._squares_of[key] = float(np.square(weights - weights.mean(axis=0)).sum())
        return self._squares_of[key]

    def _class_sums(
        self, labels: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sample's classes from 0, their sizes, and its summed distances to each."""
        _, classes = np.unique(labels[self.sample], return_inverse=True)
        counts, sums = counts[self.sample], []
        for members in classes == np.arange(classes.max() + 1)[:, None]:
            if (key := members.tobytes() + counts[members].tobytes()) not in self._sums_of:
                self._sums_of[key] = product(counts[None, members], self.distances[members])[0]
            sums.append(self._sums_of[key])
        return classes, np.bincount(classes, counts), np.array(sums)


def _silhouettes(
    classes: np.ndarray, sizes: np.ndarray, sums: np.ndarray, counts: np.ndarray | int
) -> np.ndarray:
    """Return Rousseeuw's (1987) (b - a) / max(a, b), or 0 for a unit alone in its class."""
    own = classes, np.arange(len(classes))
    with np.errstate(divide="ignore", invalid="ignore"):
        within = sums[own] / (sizes[classes] - counts)
        means = np.where(sizes[:, None] > 0, sums / sizes[:, None], np.inf)
        means[own] = np.inf
        between = means.min(axis=0)
        return np.nan_to_num((between - within) / np.maximum(within, between))
