"""A tree of rows, grown by joining the groups that give each other most of their links.

The strength of a join is links × (1 / volume + 1 / volume), where a group's volume is all the
links of its rows: the normalised cut of Shi and Malik (2000).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from somcli.superclasses.links import Links

# Only the top of the tree is kept. It must hold more groups than are ever looked for.
_LEAVES = 128
# In rows' worth of links. Without it, a gap between a few rows would weigh as much as a wide one.
_DOUBT = 0.5


@dataclass(frozen=True)
class LinkTree:
    leaves: np.ndarray
    """(rows,) each row's leaf; or (rows, votes), with those of its neighbours too."""
    joins: np.ndarray
    """(leaves - 1, 2) the nodes that each join unites. Join j makes node `leaves + j`."""
    strengths: np.ndarray

    @classmethod
    def grown(cls, links: Links, rows: np.ndarray, copies: np.ndarray) -> Self:
        """The `rows` themselves only order the joins between groups that no link connects."""
        volumes = np.bincount(links.first, links.weights, len(rows))
        volumes = volumes + np.bincount(links.second, links.weights, len(rows))
        # The copies of a row are linked to each other, as much as a row is to its neighbours.
        volumes = volumes + (copies - 1) * (volumes.sum() / copies.sum() or 1)
        volumes = np.maximum(volumes, 1e-9)
        doubt = _DOUBT * volumes.mean()
        leaves, links, volumes = _join_in_rounds(links, volumes)
        sums = np.column_stack([np.bincount(leaves, column) for column in rows.T])
        means = sums / np.bincount(leaves)[:, None]
        squares = np.square(means[:, None] - means).sum(axis=2)
        between = 1e-15 * volumes[:, None] * volumes / (1e-3 + squares / (squares.mean() or 1))
        between[links.first, links.second] += links.weights
        between[links.second, links.first] += links.weights
        return cls(leaves, *_join_one_by_one(between, volumes, doubt))

    def divisions(self, units: np.ndarray, least: float) -> tuple["Divisions", np.ndarray]:
        """Split the units as the tree splits their rows, from its root down.

        `units` (rows,) count from 0 and all occur. A unit follows most of its rows, and a split
        that would leave either side under `least` rows is passed over. Also returns the gap of each
        division from two groups on: how many times stronger the next join is than the mean of
        those that were undone.
        """
        n_leaves, hits = len(self.joins) + 1, np.bincount(units)
        below = np.zeros((2 * n_leaves - 1, len(hits)), np.int32)
        np.add.at(below, (self.leaves.T, units), 1)
        for node, (left, right) in enumerate(self.joins.tolist(), n_leaves):
            below[node] = below[left] + below[right]
        at = np.full(len(hits), len(below) - 1)
        labels, parents, undone = [np.zeros(len(hits), np.intp)], [], []
        for join in reversed(range(n_leaves - 1)):
            (left, right), (here,) = self.joins[join], np.nonzero(at == n_leaves + join)
            rightwards = below[right, here] > below[left, here]
            on_left, on_right = hits[here[~rightwards]].sum(), hits[here[rightwards]].sum()
            if min(on_left, on_right) < max(least, 1):
                at[here] = right if on_right > on_left else left
                continue
            at[here] = np.where(rightwards, right, left)
            parents.append(labels[-1][here[0]])
            undone.append(join)
            labels.append(labels[-1].copy())
            labels[-1][here[rightwards]] = len(parents)
        strengths = self.strengths[[*undone, max(min(undone, default=0) - 1, 0)][: n_leaves - 1]]
        gaps = strengths[1:] / (strengths.cumsum() / np.arange(1, len(strengths) + 1))[:-1]
        heights = 1 / np.sqrt(self.strengths[undone])
        return Divisions(np.array(labels), np.array(parents, np.intp), heights), gaps


@dataclass(frozen=True)
class Divisions:
    """Nested divisions of the units into 1, 2, 3 and more groups."""

    labels: np.ndarray
    """(divisions, units) from 0. Line i has i + 1 groups, the last of them new."""
    parents: np.ndarray
    """(divisions - 1,) the group that each new one was split from."""
    heights: np.ndarray
    """(divisions - 1,) how far apart each split's parts are."""

    def of(self, places: np.ndarray) -> Self:
        return replace(self, labels=self.labels[:, places])

    def linkage(self) -> np.ndarray:
        """As SciPy lays it out, over the finest groups."""
        n_leaves = len(self.labels)
        nodes, sizes, lines = list(range(n_leaves)), [1] * n_leaves, []
        heights = np.maximum.accumulate(self.heights[::-1])
        for group, height in zip(range(n_leaves - 1, 0, -1), heights, strict=True):
            parent = self.parents[group - 1]
            sizes[parent] += sizes[group]
            lines.append((nodes[parent], nodes[group], height, sizes[parent]))
            nodes[parent] = n_leaves + len(lines) - 1
        return np.array(lines, float).reshape(-1, 4)


def _join_in_rounds(links: Links, volumes: np.ndarray) -> tuple[np.ndarray, Links, np.ndarray]:
    """Each round joins the pairs that are each other's first choice and nearly the strongest."""
    groups = np.arange(len(volumes))
    while len(volumes) > _LEAVES and len(links.weights):
        first, second, own = links.first, links.second, np.arange(len(volumes))
        strengths = links.weights * (1 / volumes[first] + 1 / volumes[second])
        (strong,) = np.nonzero(strengths >= strengths.max() / 2)
        strong = strong[np.argsort(-strengths[strong], kind="stable")]
        ranks, choices = np.arange(len(strong)), np.full(len(own), len(strong))
        np.minimum.at(choices, first[strong], ranks)
        np.minimum.at(choices, second[strong], ranks)
        mutual = (choices[first[strong]] == ranks) & (choices[second[strong]] == ranks)
        joined, into = strong[mutual][: len(own) - _LEAVES], own.copy()
        into[second[joined]] = first[joined]
        into = (np.cumsum(into == own) - 1)[into]
        groups, volumes = into[groups], np.bincount(into, volumes)
        links = Links.summed(into[first], into[second], links.weights, len(volumes))
    return groups, links, volumes


def _join_one_by_one(
    between: np.ndarray, volumes: np.ndarray, doubt: float
) -> tuple[np.ndarray, np.ndarray]:
    count, volumes = len(volumes), volumes.copy()
    nodes, joins, strengths = list(range(count)), np.empty((count - 1, 2), np.intp), []
    np.fill_diagonal(between, -np.inf)  # As is every link of a group that is gone.
    for join in range(count - 1):
        inverses = 1 / volumes[:, None] + 1 / volumes
        kept, gone = divmod(int((between * inverses).argmax()), count)
        strengths.append((between[kept, gone] + doubt) * inverses[kept, gone])
        joins[join], nodes[kept] = (nodes[kept], nodes[gone]), count + join
        volumes[kept] += volumes[gone]
        between[kept] = between[:, kept] = between[kept] + between[gone]
        between[gone] = between[:, gone] = -np.inf
    return joins, np.array(strengths)
