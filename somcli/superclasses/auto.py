"""`method: auto`: superclasses that follow the links between rows, and the choice of how many."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from somcli.core.grid import Grid
from somcli.superclasses.bisection import bisect
from somcli.superclasses.companions import Companions
from somcli.superclasses.link_tree import Divisions, LinkTree
from somcli.superclasses.named import best_first, checked_ks, described
from somcli.superclasses.partitions import Partitions, by_lowest_unit, stand_ins
from somcli.superclasses.result import DISSOLVED, Superclasses
from somcli.superclasses.scree import Scorer
from somcli.superclasses.stability import crossing, stability

# The evidence at which links are worth following, and the one that a single cloud rarely reaches.
_TELLING, _BEYOND_CHANCE = 1.15, 1.6
_STRONG_SILHOUETTE = 0.7  # As Kaufman and Rousseeuw (1990) read it.
_ACCIDENT = 0.5  # A stability.
_MOST_COMPACT_K = 50
# A superclass needs this many rows or this share of all, and some rows in the sample.
_ENOUGH_ROWS, _ENOUGH_SHARE, _FEWEST_SAMPLED = 20, 0.005, 5
# A compact division makes no sliver, which the silhouette would favour.
_SMALLEST_PIECE = 0.03
_ONE_CLOUD = "k = 1, as the rows form a single cloud."


class LinkedMap:
    """A map's units, divided along the gaps between its rows, or compactly if there are none."""

    def __init__(
        self, weights: np.ndarray, hits: np.ndarray, grid: Grid, companions: Companions
    ) -> None:
        self.weights, self.hits, self.grid, self.companions = weights, hits, grid, companions
        # A stray row can be joined to any small group that it touches, so its neighbours vote too.
        leaves = companions.tree.leaves
        tree = replace(
            companions.tree, leaves=np.column_stack([leaves, leaves[companions.neighbours]])
        )
        self._linked, self._gaps = self._along(tree, companions.units, weights)
        self._draws = [self._along(d.tree, d.units, d.weights)[0] for d in companions.draws]
        self._evidence = {k: self._evidence_for(k, gap) for k, gap in enumerate(self._gaps, 2)}
        least = _BEYOND_CHANCE if companions.single_cloud else _TELLING
        self._has_gaps = max(self._evidence.values(), default=0) >= least

    def scores(self) -> dict[int, float]:
        """For each k from 2 that the links offer."""
        scores = {}
        for k, evidence in self._evidence.items():
            labels = self._linked.labels[k - 1] + 1
            # A clean cut stands, even if a thin group falls to pieces on half its rows.
            if self._is_clean(k):
                evidence = math.sqrt(self._gaps[k - 2])
            # Parting one group from all the rest is easy, and says little.
            together = float(np.square(np.bincount(labels, self.hits) / self.hits.sum()).sum())
            scores[k] = evidence * (1 - together / 3)
        return scores

    def has_groups(self, k: int | None = None) -> bool:
        """Whether the rows fall into groups at all, or with `k` into the k of this method."""
        if self._has_gaps:
            return k is None or self._follows_links(k)
        return max(self._silhouettes.values()) >= _STRONG_SILHOUETTE

    def superclasses(self, k: int | Literal["auto"], max_k: int) -> Superclasses:
        ks = checked_ks(self.grid, "auto", k, max_k)
        scores, why = self._choice(max_k)
        chosen, reason = (best_first(scores)[0], why) if k == "auto" else (k, None)
        along_links, most = self._follows_links(chosen), max(ks[-1], chosen)
        if along_links or most <= len(self._compact.labels):
            divisions = self._linked if along_links else self._compact
        else:
            divisions = self._bisected(self.weights, self.hits, most)
        cuts = dict(enumerate(map(by_lowest_unit, divisions.labels), 1))
        linkage = divisions.linkage() if len(cuts) > 1 else None
        notes = []
        if self._has_gaps and not along_links:
            notes.append(f"Gaps in the rows give no {chosen} groups, so the map is cut compactly.")
        found, ks = Partitions(cuts, linkage, divisions.labels[-1]), ks[: len(cuts)]
        return described(
            "auto", "euclidean", found, chosen, ks, self._scorer, scores, reason, notes
        )

    def found_again(self, k: int) -> list[np.ndarray]:
        """The superclasses of each draw's map."""
        if self._follows_links(k):
            return self._cuts_of_draws(k)
        return [self._bisected(d.weights, d.hits, k).labels[-1] + 1 for d in self.companions.draws]

    def _choice(self, max_k: int) -> tuple[dict[int, float], str]:
        """The scores that choose k, and why the best is the best."""
        if self._has_gaps:
            scores = {1: 0.0} | self.scores()
            why = "has the best score, for stable groups with few near neighbours between them"
        elif self.has_groups() or not self.companions.single_cloud:
            scores = self._silhouettes
            why = "has the highest silhouette, as no gaps between the rows single out a k"
        else:
            scores = {1: _BEYOND_CHANCE} | self.scores()
            return {k: min(score, scores[1]) for k, score in scores.items()}, _ONE_CLOUD
        scores = {k: score for k, score in scores.items() if k <= max_k}
        k = best_first(scores)[0]
        return scores, f"k = {k} {why}." if k > 1 else f"k = 1, as no k up to {max_k} finds groups."

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.weights)

    @cached_property
    def _compact(self) -> Divisions:
        return self._bisected(self.weights, self.hits, min(_MOST_COMPACT_K, self.grid.n_units))

    @cached_property
    def _silhouettes(self) -> dict[int, float]:
        return {
            k: self._scorer.blurred_silhouette(labels + 1, self.hits, self.companions.spread)
            for k, labels in enumerate(self._compact.labels, 1)
            if np.bincount(labels, self.hits).min() >= self._smallest_piece(self.hits)
        }

    def _follows_links(self, k: int) -> bool:
        """Not to a k so far past the gaps that most of its groups are accidents of the sample."""
        if not self._has_gaps or k > len(self._linked.labels):
            return False
        return bool(np.median(self._stability(k)) >= _ACCIDENT) or self._is_clean(k)

    def _evidence_for(self, k: int, gap: float) -> float:
        """The mean stability, times the root of the gap unless the groups dissolve."""
        stable = float(self._stability(k).mean())
        return stable * math.sqrt(gap) if stable >= DISSOLVED else stable

    def _stability(self, k: int) -> np.ndarray:
        return stability(self._linked.labels[k - 1] + 1, self.companions, self._cuts_of_draws(k))

    def _is_clean(self, k: int) -> bool:
        return not crossing(self._linked.labels[k - 1] + 1, self.companions).any()

    def _cuts_of_draws(self, k: int) -> list[np.ndarray]:
        return [draw.labels[:k][-1] + 1 for draw in self._draws]

    @property
    def _least_share(self) -> float:
        share = min(_ENOUGH_ROWS / self.hits.sum(), _ENOUGH_SHARE)
        n_sampled = len(self.companions.units)
        fewest = np.clip(n_sampled / 6, 2, _FEWEST_SAMPLED)  # A toy table has smaller groups.
        return min(max(share, fewest / n_sampled), 1) * (1 - 1e-9)

    def _smallest_piece(self, hits: np.ndarray) -> float:
        return max(self._least_share, _SMALLEST_PIECE) * hits.sum()

    def _bisected(self, weights: np.ndarray, hits: np.ndarray, k: int) -> Divisions:
        return bisect(weights, hits, k, self._smallest_piece(hits))

    def _along(
        self, tree: LinkTree, units: np.ndarray, weights: np.ndarray
    ) -> tuple[Divisions, np.ndarray]:
        """A unit without sampled rows goes with the nearest unit that has some."""
        hits = np.bincount(units, minlength=len(weights))
        places = (np.cumsum(hits > 0) - 1)[stand_ins(weights, hits)]
        divisions, gaps = tree.divisions(places[units], self._least_share * len(units))
        return divisions.of(places), gaps
