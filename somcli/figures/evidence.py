"""The evidence for a number of superclasses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from somcli.analysis.superclass_result import ScreeRow, Superclasses
from somcli.figures.map_page import describe, weight_units
from somcli.figures.page import NAME_ROOM, Page, stroke
from somcli.figures.palette import class_colors
from somcli.figures.style import INK, MUTED, TINY_SIZE
from somcli.figures.text import fitted, widest
from somcli.view import MapView

_SCORES = {
    "unexplained_variance_percent": "Unexplained variance (%)",
    "silhouette": "Mean silhouette",
    "mean_within_distance": "Mean distance within classes",
}
_MAX_LEAVES = 60
_DASHED: dict[str, Any] = {"linestyle": (0, (3, 2)), "linewidth": 0.9}


def scree_charts(page: Page, curves: Mapping[str, Sequence[ScreeRow]]) -> list[Axes]:
    """A chart for each score, with a curve for each method."""
    largest = max(row.k for rows in curves.values() for row in rows)
    looks: list[dict[str, Any]] = [
        {
            "color": color,
            "linewidth": 1.4,
            "marker": "osD^v"[place % 5] if largest <= 25 else "None",
        }
        for place, color in enumerate(class_colors(len(curves)))
    ]
    charts = []
    for place, (score, label) in enumerate(_SCORES.items()):
        axes = page.chart("Number of superclasses, k", label, (2.3, 2.3), (0, place))
        for rows, look in zip(curves.values(), looks, strict=True):
            scores = np.array([getattr(row, score) for row in rows], dtype=np.float64)
            axes.plot([row.k for row in rows], scores, markersize=3.5, **look)
        axes.update_datalim([(1, 0), (largest, 0)])
        axes.xaxis.set_major_locator(
            MaxNLocator(10 if largest <= 10 else 6, integer=True, steps=[1, 2, 5], min_n_ticks=1)
        )
        charts.append(axes)
    names = [fitted(name, NAME_ROOM) for name in curves]
    page.legend("Method", [stroke(name, **look) for name, look in zip(names, looks, strict=True)])
    page.notes.append("Look for a bend in the variance and a peak in the silhouette.")
    return charts


def scree(view: MapView) -> Figure:
    page, found = _page(view, "Scores for each number of superclasses")
    for axes in scree_charts(page, {found.method: found.scree}):
        axes.axvline(found.k, color=INK, **_DASHED)
    page.legend(None, [stroke(f"Chosen: k = {found.k}", INK, **_DASHED)])
    page.notes += [f"Distances are in {weight_units(view)}.", found.reason, *found.notes]
    return page.finish()


def dendrogram(view: MapView) -> Figure:
    from scipy.cluster import hierarchy

    page, found = _page(view, "Dendrogram of the units")
    assert found.linkage is not None
    n_leaves = len(found.linkage) + 1
    # For each node, leaves first: its units, and its superclass or 0 if it spans several.
    sizes = np.bincount(found.leaves, minlength=n_leaves).tolist()
    owner = np.zeros(2 * n_leaves - 1, dtype=int)
    owner[found.leaves] = found.labels
    for node, (left, right) in enumerate(found.linkage[:, :2].astype(int), n_leaves):
        sizes.append(sizes[left] + sizes[right])
        owner[node] = owner[left] if owner[left] == owner[right] else 0
    palette = [MUTED, *class_colors(found.k)]
    tree = hierarchy.dendrogram(
        found.linkage,
        p=max(_MAX_LEAVES, found.k),
        truncate_mode="lastp",
        no_plot=True,
        link_color_func=lambda node: palette[owner[node]],
    )

    shown = tree["leaves"]
    names = [
        str(np.argmax(found.leaves == node)) if sizes[node] == 1 and node < n_leaves
        else f"({sizes[node]})"
        for node in shown
    ]  # fmt: skip
    width, height = max(4.5, 0.125 * len(shown)), 3.2
    units = "Bray-Curtis" if found.distance == "braycurtis" else weight_units(view)
    axes = page.chart("", f"Distance of the join ({units})", (width, height))
    links = np.stack([tree["icoord"], tree["dcoord"]], axis=-1)
    axes.add_collection(LineCollection(list(links), colors=tree["color_list"], linewidths=1.2))
    places = 10 * np.arange(len(shown)) + 5  # Where SciPy puts the leaves.
    feet = [palette[owner[node]] for node in shown]
    axes.scatter(places, 0 * places, 20, feet, marker="s", linewidths=0, clip_on=False, zorder=3)
    axes.set(xlim=(0, 10 * len(shown)), ylim=(0, 1.04 * links[..., 1].max() or 1), xticks=[])
    axes.spines["bottom"].set_visible(False)
    x, y = page.boxes[axes][:2]
    for place, name in zip(x + width * places / (10 * len(shown)), names, strict=True):
        page.text(place, y + height + 0.08, name, TINY_SIZE, rotation=90, ha="center", va="top")
    page.reserve(0, y + height + 0.1 + widest(names, TINY_SIZE))

    page.superclass_legend(palette[1:])
    joins = np.append(0, found.linkage[:, 2])
    within, between = joins[: n_leaves - found.k + 1], joins[n_leaves - found.k + 1 :]
    # Joins limited to grid neighbours need not rise, and then no level cut gives the classes.
    if len(between) and within.max() < between.min():
        axes.axhline((within.max() + between.min()) / 2, color=INK, **_DASHED)
        page.legend(None, [stroke(f"Cut at k = {found.k}", INK, **_DASHED)])
    page.notes.append("A leaf shows its unit's number.")
    if len(shown) < view.grid.n_units:
        page.notes.append(
            "The lowest joins are left out: brackets count the units in such a group."
        )
    page.notes += found.notes
    return page.finish()


def silhouette(view: MapView) -> Figure:
    page, found = _page(view, "Silhouette of each unit")
    height = float(np.clip(0.2 * found.k, 3.4, 14))
    axes = page.chart("Silhouette", "Superclass", (4.4, height))
    scored = np.isfinite(found.silhouettes)
    # A gap of at least a line of text keeps the numbers of small classes apart.
    gap = 0.11 * scored.sum() / (height - 0.11 * found.k) if found.k <= 120 else 0
    top, middles, means = gap / 2, [], []
    for number, color in enumerate(class_colors(found.k), 1):
        widths = -np.sort(-found.silhouettes[scored & (found.labels == number)])
        if len(widths):
            edges = top + np.arange(len(widths) + 1)
            axes.stairs(widths, edges, orientation="horizontal", fill=True, color=color)
        middles.append(top + len(widths) / 2)
        means.append(f"mean {widths.mean():.2f}" if len(widths) else "not sampled")
        top += len(widths) + gap
    mean = found.silhouettes[scored].mean()
    axes.axvline(0, color=MUTED, linewidth=0.6)
    axes.axvline(mean, color=INK, **_DASHED)
    axes.set(xlim=(min(0, found.silhouettes[scored].min()) - 0.05, 1), ylim=(top - gap / 2, 0))
    step = 1 if gap else -(-found.k // 40)
    axes.set_yticks(middles[::step], map(str, range(1, found.k + 1, step)))
    axes.tick_params(axis="y", length=0, labelsize=TINY_SIZE if found.k > 20 else None)
    axes.grid(False)
    axes.spines["left"].set_visible(False)
    page.superclass_legend(class_colors(found.k), means)
    page.legend(None, [stroke(f"Mean of all: {mean:.2f}", INK, **_DASHED)])
    page.notes.append(
        "A bar for each unit. Near 1 it lies well inside its superclass; below 0 it is nearer "
        "to another."
    )
    page.notes += found.notes
    return page.finish()


def _page(view: MapView, title: str) -> tuple[Page, Superclasses]:
    found = view.superclasses
    assert found
    return Page(title, f"{describe(view)} · {found.method}, {found.distance} distance"), found
