"""The tree of the superclasses: how groups divide as their number grows, and how units join."""

import math

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba

from somcli.figures.palette import numbered_colors
from somcli.figures.plot import Plot
from somcli.figures.style import FAINT, GUIDE, INK, MUTED, limits_with_zero, use_round_ticks
from somcli.figures.text import TINY_SIZE
from somcli.figures.wording import (
    superclass_legend,
    superclass_notes,
    superclass_sizes,
    superclass_titles,
)
from somcli.view import MapView

_FEWEST_TIPS, _MOST_TIPS = 8, 60
_SUGGESTED = "#f6ecc9"


class _Tree:
    """The nodes are numbered as SciPy does it: the leaves first, and the root last."""

    def __init__(self, view: MapView) -> None:
        assert view.superclasses and view.superclasses.linkage is not None
        self.found, linkage = view.superclasses, view.superclasses.linkage
        self.n_leaves, self.root = len(linkage) + 1, 2 * len(linkage)
        self.children = dict(enumerate(linkage[:, :2].astype(int).tolist(), self.n_leaves))
        self.heights = np.append(np.zeros(self.n_leaves), linkage[:, 2])
        self.owner = np.zeros(self.root + 1, int)
        """Each node has its superclass, or 0 if it spans several."""
        self.owner[self.found.leaves] = self.found.labels
        for node, (left, right) in self.children.items():
            self.owner[node] = self.owner[left] if self.owner[left] == self.owner[right] else 0

    def totals(self, of_units: np.ndarray | None = None) -> np.ndarray:
        """Return each node's sum of a number that units have, or else its count of units."""
        sums = np.bincount(self.found.leaves, of_units, self.root + 1)
        for node, (left, right) in self.children.items():
            sums[node] = sums[left] + sums[right]
        return sums

    def top(self, n_tips: int) -> tuple[range, list[int], dict[int, float]]:
        """Return the joins above `n_tips` tips, those tips, and each node's place along them."""
        joins, tips = range(self.root, self.root + 1 - n_tips, -1), [self.root]
        for join in joins:
            at = tips.index(join)
            tips[at : at + 1] = self.children[join]
        places = {node: float(place) for place, node in enumerate(tips)}
        for join in reversed(joins):
            places[join] = sum(places[child] for child in self.children[join]) / 2
        return joins, tips, places


def tree(view: MapView, plot: Plot) -> None:
    plot.title, nodes = "How the groups divide", _Tree(view)
    found, root, owner = nodes.found, nodes.root, nodes.owner
    # The tree goes on until every superclass and suggestion shows. The root divides at k = 2.
    needed = root + 2 - np.flatnonzero(np.append(owner, 0) == 0)[0]
    levels = min(max(needed + 2, _FEWEST_TIPS, *found.suggested), _MOST_TIPS, nodes.n_leaves)
    joins, tips, y = nodes.top(levels)
    born = {child: k for k, join in enumerate(joins, 2) for child in nodes.children[join]}

    (ax,) = plot.subplots(1, (np.clip(0.55 * levels, 4.5, 8), max(0.25 * levels, 2.6)))
    plot.least_zoom = 0.8  # This keeps room for the sizes.
    palette = [FAINT, *numbered_colors(found.numbers)]
    rows, mass = nodes.totals(view.hits), nodes.totals(view.mass)
    for node, first in ({root: 1} | born).items():
        last = root + 1 - node if node in joins else levels
        width = 1.2 + 6 * mass[node] / mass[root]
        lines = [[(first - 0.5, y[node]), (last + 0.5, y[node])]]
        if node in joins:
            lines.append([(last + 0.5, y[child]) for child in nodes.children[node]])
        ax.add_collection(LineCollection(lines, colors=palette[owner[node]], linewidths=width))
        size = f"{rows[node]:,.0f}"
        if node in tips or (last + 1 - first) * plot.panel_size[0] / levels > 0.07 * len(size):
            end, offset = (last + 0.5, y[node]), (-4, 1.5 + width / 2)
            ax.annotate(size, end, offset, textcoords="offset points", ha="right", size=TINY_SIZE)
    # A superclass has its title at its first tip, and only its number at the others.
    titles = dict(enumerate(superclass_titles(view, 5, superclass_sizes(view)), 1))
    numbers = ["", *map(str, found.numbers)]
    ax.set_yticks(range(levels), [titles.pop(label, numbers[label]) for label in owner[tips]])
    ax.tick_params("y", length=0, labelleft=False, labelright=True, labelcolor=INK, gridOn=False)
    ax.set(xlim=(0.5, levels + 0.5), ylim=(levels - 0.5, -1), xlabel="Number of groups, k")
    ax.spines["left"].set_visible(False)
    use_round_ticks(ax.xaxis, 13, whole=True)
    for k in found.suggested:
        ax.axvspan(k - 0.4, k + 0.4, color=_SUGGESTED, linewidth=0, zorder=0)
    plot.notes.append(
        "Each step to the right divides one group. Numbers count training rows. The superclasses "
        "are in colour, and grey branches hold several."
    )
    if found.suggested:
        plot.notes.append(f"Bands mark the suggested k: {', '.join(map(str, found.suggested))}.")
    if needed > levels:
        plot.notes.append(f"Divisions past k = {levels} are left out.")
    plot.notes += superclass_notes(view)


def dendrogram(view: MapView, plot: Plot) -> None:
    plot.title, nodes = "Dendrogram of the units", _Tree(view)
    found, owner, heights, sizes = nodes.found, nodes.owner, nodes.heights, nodes.totals()
    joins, tips, x = nodes.top(min(max(_MOST_TIPS, found.k), nodes.n_leaves))
    links = []
    for join in joins:
        left, right = ((x[end], heights[end] * (end in joins)) for end in nodes.children[join])
        links.append([left, (left[0], heights[join]), (right[0], heights[join]), right])

    units = "Bray-Curtis" if found.distance == "braycurtis" else view.weight_units
    measure = "Separation of the parts" if found.method == "auto" else f"Distance ({units})"
    (ax,) = plot.subplots(1, (max(4.5, 0.125 * len(tips)), 3.2))
    ax.set(xlim=(-0.5, len(tips) - 0.5), ylim=limits_with_zero(heights), ylabel=measure)
    alone = {leaf: str(unit) for unit, leaf in enumerate(found.leaves) if sizes[leaf] == 1}
    names = [alone.get(tip, f"({sizes[tip]})") for tip in tips]
    step = math.ceil(0.1 * len(tips) / plot.panel_size[0])  # A name needs a tenth of an inch.
    ax.set_xticks(range(0, len(tips), step), names[::step], size=TINY_SIZE, rotation=90)
    ax.tick_params(axis="x", length=0, pad=5)
    ax.spines["bottom"].set_visible(False)
    colors = np.vstack([to_rgba(MUTED), superclass_legend(view, plot)])[owner]
    ax.add_collection(LineCollection(links, colors=colors[joins]))
    ax.scatter(range(len(tips)), [0] * len(tips), 20, colors[tips], marker="s", lw=0, clip_on=False)

    within, between = np.split(heights, [len(heights) + 1 - found.k])
    # No level cut gives merged classes, nor those of joins that need not rise.
    cut_apart = np.count_nonzero(owner == 0) == found.k - 1 and not owner[1 - found.k :].any()
    if len(between) and within.max() < between.min() and cut_apart:
        cut = (within.max() + between.min()) / 2
        plot.legend("", [ax.axhline(cut, label=f"Cut at k = {found.k}", **GUIDE)])
    plot.notes.append("A leaf shows its unit's number.")
    if len(tips) < view.grid.n_units:
        plot.notes.append("The lowest joins are left out: brackets count a group's units.")
    plot.notes += superclass_notes(view)
