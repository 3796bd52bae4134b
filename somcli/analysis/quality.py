"""The measures of how faithfully a map represents rows are tallied a block at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somcli.analysis.moments import Moments
from somcli.analysis.paths import hop_costs, route_costs
from somcli.analysis.rounding import rounded
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT, Grid
from somcli.core.search import Found, Search
from somcli.core.threads import Threads

Measures = dict[str, float | int | None]


@dataclass(frozen=True)
class Tally:
    """A tally grows with the units and the distinct pairs of them, never with the rows."""

    hits: np.ndarray
    sums: np.ndarray
    """These are the sums of distances, of their squares, and of squared Euclidean distances."""
    moments: Moments
    pairs: np.ndarray
    """The rows' pairs of nearest two units are coded as `lower * units + higher`, and sorted."""
    pair_counts: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, found: Found, search: Search) -> Self:
        """Tally the rows that are not wholly blank. `found` must include their runners-up."""
        if not (placed := found.winners != NO_UNIT).all():
            rows, found = rows[placed], Found(*(column[placed] for column in found))
        (winners, distances, runners_up), n_units = found, len(search.weights)
        euclidean = distances
        if search.metric.name != "euclidean":
            ruler = Metric("euclidean", search.metric.shares)
            euclidean = ruler.to_units(rows, search.weights, winners)
        lower, higher = np.minimum(winners, runners_up), np.maximum(winners, runners_up)
        codes = (lower.astype(np.int64) * n_units + higher)[lower != NO_UNIT]
        return cls(
            np.bincount(winners, minlength=n_units),
            np.array([distances.sum(), (distances**2).sum(), (euclidean**2).sum()]),
            Moments.of(rows),
            *np.unique(codes, return_counts=True),
        )

    def merged(self, other: Self) -> Self:
        at = np.searchsorted(self.pairs, other.pairs)
        known = np.append(self.pairs, -1)[at] == other.pairs
        counts = self.pair_counts.copy()
        counts[at[known]] += other.pair_counts[known]
        return type(self)(
            self.hits + other.hits,
            self.sums + other.sums,
            self.moments.merged(other.moments),
            np.insert(self.pairs, at[~known], other.pairs[~known]),
            np.insert(counts, at[~known], other.pair_counts[~known]),
        )

    def measures(
        self, weights: np.ndarray, grid: Grid, metric: Metric, threads: Threads
    ) -> Measures:
        """Return the measures, with None for any that lacks rows, spread or a second unit."""
        n_rows, variance = int(self.hits.sum()), self.moments.total_variance
        distance, squared, squared_euclidean = self.sums / max(n_rows, 1)
        topographic = kaski_lagus = None
        if len(self.pairs):
            pairs = np.column_stack(np.divmod(self.pairs, grid.n_units))
            routes = route_costs(pairs, hop_costs(weights, grid, metric), grid, threads)
            topographic = self.pair_counts[grid.are_apart(*pairs.T)].sum() / n_rows
            kaski_lagus = distance + (routes * self.pair_counts).sum() / n_rows
        explained = 100 * (1 - squared_euclidean / variance) if variance > 0 else None
        return {
            "rows": n_rows,
            "quantization_error": rounded(distance if n_rows else None),
            "squared_quantization_error": rounded(squared if n_rows else None),
            "explained_variance_percent": rounded(explained),
            "topographic_error": rounded(topographic),
            "kaski_lagus_error": rounded(kaski_lagus),
            "empty_units": int((self.hits == 0).sum()),
        }


def balanced_error(quantization_error: float, topographic_error: float | None) -> float:
    """Return the score that restarts and sweeps minimise.

    One point of topographic error weighs as much as one per cent of quantization error.
    """
    return quantization_error * (1 + (topographic_error or 0))


def score_map(rows: np.ndarray, weights: np.ndarray, grid: Grid, metric: Metric) -> float:
    """Return the balanced error of `rows`, none of which may be wholly blank."""
    winners, distances, runners_up = Search(weights, metric).find(rows, runners_up=True)
    return balanced_error(distances.mean(), grid.are_apart(winners, runners_up).mean())
