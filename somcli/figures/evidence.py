"""How the units join into superclasses, and how well each fits its own."""

import math

import numpy as np
from matplotlib.collections import LineCollection

from somcli.figures.legends import (
    superclass_entries,
)
from somcli.figures.palette import numbered_colors
from somcli.figures.plot import Plot, Request, describe, weight_units
from somcli.figures.style import (
    GUIDE,
    MUTED,
    RULE_WIDTH,
    SMALL_SIZE,
    TINY_SIZE,
    limits_with_zero,
)
from somcli.superclasses.result import Superclasses
from somcli.view import MapView

_MAX_LEAVES = 60


def dendrogram(view: MapView, request: Request) -> Plot:
    plot, found = superclass_plot(view, request, "Dendrogram of the units")
    assert found.linkage is not None
    n_leaves = len(found.linkage) + 1
    children = dict(enumerate(found.linkage[:, :2].astype(int).tolist(), n_leaves))
    # For each node, leaves first: its units, and its superclass or 0 if it spans several.
    sizes = np.bincount(found.leaves, minlength=n_leaves).tolist()
    owner = np.zeros(2 * n_leaves - 1, dtype=int)
    owner[found.leaves] = found.labels
    for node, (left, right) in children.items():
        sizes.append(sizes[left] + sizes[right])
        owner[node] = owner[left] if owner[left] == owner[right] else 0

    joins = list(children)[1 - max(_MAX_LEAVES, found.k) :]
    shown = [joins[-1]]
    for join in reversed(joins):
        at = shown.index(join)
        shown[at : at + 1] = children[join]
    places = {node: (x + 0.5, 0.0) for x, node in enumerate(shown)}
    links = []
    for join in joins:
        left, right = (places[child] for child in children[join])
        height = found.linkage[join - n_leaves, 2]
        places[join] = ((left[0] + right[0]) / 2, height)
        links.append([left, (left[0], height), (right[0], height), right])

    names = [
        str(np.argmax(found.leaves == node)) if sizes[node] == 1 and node < n_leaves
        else f"({sizes[node]})"
        for node in shown
    ]  # fmt: skip
    units = "Bray-Curtis" if found.distance == "braycurtis" else weight_units(view)
    heights = np.append(0, found.linkage[:, 2])
    feet = [places[node] for node in shown]
    measure = "Separation of the parts" if found.method == "auto" else f"Distance ({units})"
    (ax,) = plot.charts(1, (max(4.5, 0.125 * len(shown)), 3.2))
    ax.set(xlim=(0, len(shown)), ylim=limits_with_zero(heights), ylabel=measure)
    x, y = np.transpose(feet)
    step = math.ceil(0.1 * len(shown) / plot.panel_size[0])  # A name needs a tenth of an inch.
    ax.set_xticks(x[::step], names[::step], size=TINY_SIZE, rotation=90)
    ax.tick_params(axis="x", length=0, pad=5)
    ax.spines["bottom"].set_visible(False)
    palette = np.array([MUTED, *numbered_colors(found.numbers)])
    ax.add_collection(LineCollection(links, colors=palette[owner[joins]]))
    ax.scatter(x, y, s=20, c=palette[owner[shown]], marker="s", lw=0, clip_on=False)
    plot.legend("Superclass", superclass_entries(view, plot.title_room, list(palette[1:])))

    within, between = np.split(heights, [n_leaves - found.k + 1])
    # No level cut gives merged classes, nor those of joins that need not rise.
    cut_apart = np.count_nonzero(owner == 0) == found.k - 1 and not owner[1 - found.k :].any()
    if len(between) and within.max() < between.min() and cut_apart:
        cut = (within.max() + between.min()) / 2
        plot.legend("", [ax.axhline(cut, label=f"Cut at k = {found.k}", **GUIDE)])
    plot.notes.append("A leaf shows its unit's number.")
    if len(shown) < view.grid.n_units:
        plot.notes.append(
            "The lowest joins are left out: brackets count the units in such a group."
        )
    plot.notes += found.notes
    return plot


def silhouette(view: MapView, request: Request) -> Plot:
    plot, found = superclass_plot(view, request, "Silhouette of each unit")
    height = float(np.clip(0.2 * found.k, 3.4, 14))
    scored = np.isfinite(found.silhouettes)
    bars = [-np.sort(-found.silhouettes[scored & (found.labels == n + 1)]) for n in range(found.k)]
    counts = np.array(list(map(len, bars)))
    # A space of at least a line of text keeps the numbers of small classes apart.
    space = 0.12 * counts.sum() / (height - 0.12 * found.k) if found.k <= 100 else 0.1
    tops = np.cumsum(counts + space) - counts - space / 2
    (ax,) = plot.charts(1, (4.4, height))
    plot.least_zoom = max(plot.least_zoom, min(found.k / 15, 0.9))  # The numbers must fit.
    ax.set(xlim=limits_with_zero([found.silhouettes[scored].min(), 1]), xlabel="Silhouette")
    ax.set(ylim=(tops[-1] + counts[-1] + space / 2, 0), ylabel="Superclass")
    numbered = np.arange(0, found.k, 1 if found.k <= 100 else 10)
    size = TINY_SIZE if found.k > 20 else SMALL_SIZE
    ax.set_yticks(
        (tops + counts / 2)[numbered], [str(found.numbers[at]) for at in numbered], size=size
    )
    ax.tick_params(axis="y", length=0, gridOn=False)
    ax.spines["left"].set_visible(False)
    palette = numbered_colors(found.numbers)
    for widths, top, color in zip(bars, tops, palette, strict=True):
        edges = top + np.arange(len(widths) + 1).repeat(2)
        ax.fill([0, *widths.repeat(2), 0], edges, color=color, linewidth=0)
    ax.axvline(0, color=MUTED, linewidth=RULE_WIDTH)
    means = [f"mean {widths.mean():z.2f}" if len(widths) else "not sampled" for widths in bars]
    plot.legend("Superclass", superclass_entries(view, plot.title_room, palette, means))
    mean = found.silhouettes[scored].mean()
    plot.legend("", [ax.axvline(mean, label=f"Mean of all: {mean:z.2f}", **GUIDE)])
    plot.notes.append(
        "A bar for each unit. Near 1 it lies well inside its superclass; below 0 it is nearer "
        "to another."
    )
    plot.notes += found.notes
    return plot


def superclass_plot(view: MapView, request: Request, title: str) -> tuple[Plot, Superclasses]:
    """Return a plot whose subtitle names the method and distance, and the superclasses."""
    found = view.superclasses
    assert found
    subtitle = f"{describe(view)} · {found.method}, {found.distance} distance"
    return Plot(request, title, subtitle), found
