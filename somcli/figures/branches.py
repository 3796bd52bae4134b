"""How the groups divide as their number grows."""

import numpy as np
from matplotlib.collections import LineCollection

from somcli.figures.evidence import superclass_plot
from somcli.figures.legends import superclass_titles
from somcli.figures.palette import numbered_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.style import INK, TINY_SIZE, use_round_ticks
from somcli.view import MapView

_FEWEST_LEVELS, _MOST_LEVELS = 8, 60
_MIXED, _SUGGESTED = "#a3abb4", "#f6ecc9"


def tree(view: MapView, request: Request) -> Plot:
    plot, found = superclass_plot(view, request, "How the groups divide")
    assert found.linkage is not None
    n_leaves = len(found.linkage) + 1
    children = dict(enumerate(found.linkage[:, :2].astype(int).tolist(), n_leaves))
    # Each node has its rows, its mass, and its superclass or 0 if it spans several.
    rows = np.bincount(found.leaves, view.hits, n_leaves).astype(int).tolist()
    mass = np.bincount(found.leaves, view.mass, n_leaves).tolist()
    owner = np.zeros(2 * n_leaves - 1, int)
    owner[found.leaves] = found.labels
    for node, (left, right) in children.items():
        rows.append(rows[left] + rows[right])
        mass.append(mass[left] + mass[right])
        owner[node] = owner[left] if owner[left] == owner[right] else 0

    # The tree goes on until every superclass and suggestion shows. The root divides at k = 2.
    root = 2 * n_leaves - 2
    needed = root + 2 - np.flatnonzero(np.append(owner[n_leaves:], 0) == 0)[0] - n_leaves
    levels = min(max(needed + 2, _FEWEST_LEVELS, *found.suggested), _MOST_LEVELS, n_leaves)
    joins, tips, born = range(root, root + 1 - levels, -1), [root], {root: 1}
    for k, join in enumerate(joins, 2):
        tips[tips.index(join) : tips.index(join) + 1] = children[join]
        born |= dict.fromkeys(children[join], k)
    y = {node: float(place) for place, node in enumerate(tips)}
    for join in reversed(joins):
        y[join] = sum(y[child] for child in children[join]) / 2

    (ax,) = plot.subplots(1, (np.clip(0.55 * levels, 4.5, 8), max(0.25 * levels, 2.6)))
    plot.least_zoom = 0.8  # This keeps room for the sizes.
    palette = [_MIXED, *numbered_colors(found.numbers)]
    for node, first in born.items():
        last = root + 1 - node if node in joins else levels
        width = 1.2 + 6 * mass[node] / mass[root]
        lines = [[(first - 0.5, y[node]), (last + 0.5, y[node])]]
        if node in joins:
            lines.append([(last + 0.5, y[child]) for child in children[node]])
        ax.add_collection(LineCollection(lines, colors=palette[owner[node]], linewidths=width))
        size = f"{rows[node]:,}"
        if node in tips or (last + 1 - first) * plot.panel_size[0] / levels > 0.07 * len(size):
            end, offset = (last + 0.5, y[node]), (-4, 1.5 + width / 2)
            ax.annotate(size, end, offset, textcoords="offset points", ha="right", size=TINY_SIZE)
    sized = zip(superclass_titles(view, 1.25 * plot.title_room), view.profiles, strict=True)
    titles = [f"{title} ({view.size_text(profile)})" for title, profile in sized]
    shown = [int(owner[node]) for node in tips]
    names = [
        ""
        if not number
        else titles[number - 1]
        if shown.index(number) == at
        else str(found.numbers[number - 1])
        for at, number in enumerate(shown)
    ]
    ax.set_yticks(range(levels), names)
    ax.tick_params(axis="y", length=0, labelleft=False, labelright=True, labelcolor=INK)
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
    return plot
