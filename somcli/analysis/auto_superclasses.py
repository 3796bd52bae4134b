"""`method: auto`: superclasses that follow the links between rows, and the choice of how many."""

from functools import cached_property
from typing import Literal

import numpy as np

from somcli.analysis.companions import Companions
from somcli.analysis.link_tree import Divisions, LinkTree
from somcli.analysis.partitions import Partitions, by_lowest_unit, partition, stand_ins
from somcli.analysis.scree import Scorer
from somcli.analysis.stability import stability
from somcli.analysis.superclass_result import Superclasses
from somcli.analysis.superclasses import best_first, checked_ks, described
from somcli.core.grid import Grid

CLEAR = 1.15
"""A score that chance rarely gives to rows without groups."""
_STRONG_SILHOUETTE = 0.7
_MOST_K = 50
# A superclass needs this many rows or this share of all, and some rows in the sample.
_ENOUGH_ROWS, _ENOUGH_SHARE, _FEWEST_SAMPLED = 20, 0.005, 5
_SMALLEST_PIECE = 0.03
_WARD_NOTE = "The links between rows offer no {} groups, so Ward's method divided the map."


class LinkedMap:
    """A map's units, divided as the links between its rows suggest."""

    def __init__(
        self, weights: np.ndarray, hits: np.ndarray, grid: Grid, companions: Companions
    ) -> None:
        self.weights, self.hits, self.grid, self.companions = weights, hits, grid, companions
        self.divisions = self._divided(companions.tree, companions.units, weights)
        self._draws = [self._divided(d.tree, d.units, d.weights) for d in companions.draws]

    @cached_property
    def scores(self) -> dict[int, float]:
        """For each k from 2, the mean stability times the fourth root of the gap.

        The gap is how many times stronger the next join to undo is than those that are undone.
        """
        strengths = np.append(self.divisions.strengths, self.divisions.next_strength)
        gaps = strengths[1:] / (strengths.cumsum() / np.arange(1, len(strengths) + 1))[:-1]
        return {
            k: float(self._mean_stability(k) * np.sqrt(np.sqrt(gap)))
            for k, gap in enumerate(gaps, 2)
        }

    @cached_property
    def clear(self) -> bool:
        """Whether the rows fall into groups."""
        return any(score >= CLEAR for k, score in self.scores.items() if k <= _MOST_K) or (
            max(self._silhouettes.values(), default=0) >= _STRONG_SILHOUETTE
        )

    def superclasses(self, k: int | Literal["auto"], max_k: int) -> Superclasses:
        ks = checked_ks(self.grid, "ward", k, max_k)
        scores, reason = self._choice(max_k)
        chosen = best_first(scores)[0] if k == "auto" else k
        if self._follows_links(chosen):
            cuts = dict(enumerate(map(by_lowest_unit, self.divisions.labels), 1))
            linkage = self.divisions.linkage() if len(cuts) > 1 else None
            found, notes = Partitions(cuts, linkage, self.divisions.labels[-1]), []
        else:
            found = self._by_ward(self.weights, self.hits, [*ks, chosen])
            notes = [_WARD_NOTE.format(chosen)] if chosen > 1 else []
        reason = reason if k == "auto" else f"k = {k} was asked for."
        ks = [each for each in ks if each in found.labels]
        return described("auto", "euclidean", found, chosen, ks, self._scorer, scores, reason, notes)

    def found_again(self, k: int) -> list[np.ndarray]:
        """The superclasses of each draw's map."""
        if self._follows_links(k):
            return self._cuts_of_draws(k)
        return [self._by_ward(d.weights, d.hits, [k]).labels[k] for d in self.companions.draws]

    def _choice(self, max_k: int) -> tuple[dict[int, float], str]:
        """The score that chooses k, and why its best k is the best."""
        linked = {k: score for k, score in self.scores.items() if k <= max_k}
        if max(linked.values(), default=0) >= CLEAR:
            k = best_first(linked)[0]
            return linked, (
                f"k = {k} has the best score ({linked[k]:.2f}): its groups come back on other "
                "draws of the rows, and few near neighbours lie across their borders."
            )
        compact = {k: score for k, score in self._silhouettes.items() if k <= max_k}
        if compact and not self._single_cloud:
            k = best_first(compact)[0]
            return compact, (
                f"The links between rows single out no k, so k = {k} is the one with the "
                f"highest silhouette ({compact[k]:.2f})."
            )
        return {1: CLEAR} | linked, "k = 1, as the rows show no groups."

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.weights)

    @cached_property
    def _silhouettes(self) -> dict[int, float]:
        """Of the divisions without a sliver, which a silhouette would favour."""
        return {
            k: self._scorer.row_silhouette(labels + 1, self.hits)
            for k, labels in enumerate(self.divisions.labels[1:], 2)
            if np.bincount(labels, self.hits).min() >= _SMALLEST_PIECE * self.hits.sum()
        }

    @property
    def _single_cloud(self) -> bool:
        return self.companions.single_cloud and not self.clear

    def _follows_links(self, k: int) -> bool:
        return k <= len(self.divisions.labels) > 1 and not self._single_cloud

    def _by_ward(self, weights: np.ndarray, hits: np.ndarray, ks: list[int]) -> Partitions:
        return partition(weights[stand_ins(weights, hits)], self.grid, "ward", "euclidean", ks)

    def _cuts_of_draws(self, k: int) -> list[np.ndarray]:
        return [draw.labels[:k][-1] + 1 for draw in self._draws]

    def _mean_stability(self, k: int) -> float:
        labels = self.divisions.labels[k - 1] + 1
        return stability(labels, self.companions, self._cuts_of_draws(k)).mean()

    def _divided(self, tree: LinkTree, units: np.ndarray, weights: np.ndarray) -> Divisions:
        """A unit without sampled rows goes with the nearest unit that has some."""
        n_sampled = len(self.companions.units)
        share = min(_ENOUGH_ROWS / self.hits.sum(), _ENOUGH_SHARE)
        share = max(share, min(_FEWEST_SAMPLED / n_sampled, 1 / 8))
        hits = np.bincount(units, minlength=len(weights))
        places = (np.cumsum(hits > 0) - 1)[stand_ins(weights, hits)]
        return tree.divisions(places[units], share * len(units) - 1e-9).of(places)
