"""The evidence for a number of superclasses."""

from collections.abc import Mapping, Sequence

import numpy as np

from somcli.figures.page import (
    NAME_ROOM,
    Entry,
    Frame,
    Page,
    describe,
    line_entry,
    superclass_notes,
    weight_units,
)
from somcli.figures.palette import class_colors, superclass_colors
from somcli.figures.panel import CURVE_WIDTH, Axis
from somcli.figures.style import INK, MUTED, RULE_WIDTH, SMALL_SIZE, TINY_SIZE
from somcli.figures.text import fitted
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.view import MapView

_SCORES = {
    "score": "Score that chooses k",
    "unexplained_variance_percent": "Unexplained variance (%)",
    "silhouette": "Mean silhouette",
    "mean_within_distance": "Mean distance within classes",
}
_MAX_LEAVES = 60
_GUIDE_WIDTH = 0.9


def scree_charts(page: Page, curves: Mapping[str, Sequence[ScreeRow]]) -> None:
    """A chart for each score that there is, with a curve for each method."""
    ks = [[row.k for row in rows] for rows in curves.values()]
    x = Axis.spanning("bottom", "Number of superclasses, k", [1, max(map(max, ks))], whole=True)
    entries = [
        Entry(fitted(name, NAME_ROOM), color, "osD^v"[place % 5], 4, CURVE_WIDTH)
        for place, (name, color) in enumerate(zip(curves, class_colors(len(curves)), strict=True))
    ]
    for score, title in _SCORES.items():
        lines = [np.array([getattr(row, score) for row in rows], float) for rows in curves.values()]
        if np.isfinite(every := np.concatenate(lines)).any():
            panel = page.chart((2.5, 2), x, Axis.spanning("left", title, np.append(0, every)))
            for along, line, entry in zip(ks, lines, entries, strict=True):
                panel.curve(along, line, entry.color, entry.marker)
    page.across = 2 if len(page.panels) == 4 else 3
    page.key("Method", entries)
    page.notes.append(
        "A good k lies at a peak of the score or silhouette, or a bend in the variance."
    )


def scree(view: MapView, frame: Frame) -> Page:
    page, found = _page(view, frame, "Scores for each number of superclasses")
    scree_charts(page, {found.method: found.scree})
    entries = []
    for name, k, color in (("Chosen", found.k, INK), ("Runner-up", found.runner_up, "#a3abb4")):
        if k:
            for panel in page.panels:
                panel.upright(k, color, _GUIDE_WIDTH, dashed=True)
            entries.append(line_entry(f"{name}: k = {k}", color, _GUIDE_WIDTH, dashed=True))
    page.key("", entries)
    page.notes += [f"Distances are in {weight_units(view)}.", *superclass_notes(found)]
    return page


def dendrogram(view: MapView, frame: Frame) -> Page:
    page, found = _page(view, frame, "Dendrogram of the units")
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
    x = Axis("bottom", (0, len(shown)), [x for x, _ in feet], names, size=TINY_SIZE, angle=90)
    measure = "Separation of the parts" if found.method == "auto" else f"Distance ({units})"
    y = Axis.spanning("left", measure, heights)
    panel = page.chart((max(4.5, 0.125 * len(shown)), 3.2), x, y)
    palette = np.array([MUTED, *superclass_colors(found.k)])
    panel.lines(links, palette[owner[joins]], 1.4)
    panel.stamps(feet, palette[owner[shown]], "s", 4.5)
    page.superclass_key(view, list(palette[1:]))

    within, between = np.split(heights, [n_leaves - found.k + 1])
    # No level cut gives merged classes, nor those of joins that need not rise.
    cut_apart = np.count_nonzero(owner == 0) == found.k - 1 and not owner[1 - found.k :].any()
    if len(between) and within.max() < between.min() and cut_apart:
        panel.level((within.max() + between.min()) / 2, INK, _GUIDE_WIDTH, dashed=True)
        page.key("", [line_entry(f"Cut at k = {found.k}", INK, _GUIDE_WIDTH, dashed=True)])
    page.notes.append("A leaf shows its unit's number.")
    if len(shown) < view.grid.n_units:
        page.notes.append(
            "The lowest joins are left out: brackets count the units in such a group."
        )
    page.notes += found.notes
    return page


def silhouette(view: MapView, frame: Frame) -> Page:
    page, found = _page(view, frame, "Silhouette of each unit")
    height = float(np.clip(0.2 * found.k, 3.4, 14))
    scored = np.isfinite(found.silhouettes)
    bars = [-np.sort(-found.silhouettes[scored & (found.labels == n + 1)]) for n in range(found.k)]
    counts = np.array(list(map(len, bars)))
    # A space of at least a line of text keeps the numbers of small classes apart.
    space = 0.12 * counts.sum() / (height - 0.12 * found.k) if found.k <= 100 else 0.1
    tops = np.cumsum(counts + space) - counts - space / 2
    x = Axis.spanning("bottom", "Silhouette", [min(0, found.silhouettes[scored].min()), 1], 0.01)
    numbers = [str(n + 1) for n in range(found.k)]
    limits = (tops[-1] + counts[-1] + space / 2, 0)
    size = TINY_SIZE if found.k > 20 else SMALL_SIZE
    y = Axis("left", limits, (tops + counts / 2).tolist(), numbers, "Superclass", size=size)
    panel, palette = page.panel((4.4, height), x, y), superclass_colors(found.k)
    for widths, top, color in zip(bars, tops, palette, strict=True):
        edges = top + np.arange(len(widths) + 1).repeat(2)
        panel.shapes([np.column_stack([[0, *widths.repeat(2), 0], edges])], color)
    mean = found.silhouettes[scored].mean()
    panel.upright(0, MUTED, RULE_WIDTH)
    panel.upright(mean, INK, _GUIDE_WIDTH, dashed=True)
    means = [f"mean {widths.mean():z.2f}" if len(widths) else "not sampled" for widths in bars]
    page.superclass_key(view, palette, means)
    page.key("", [line_entry(f"Mean of all: {mean:z.2f}", INK, _GUIDE_WIDTH, dashed=True)])
    page.notes.append(
        "A bar for each unit. Near 1 it lies well inside its superclass; below 0 it is nearer "
        "to another."
    )
    page.notes += found.notes
    return page


def _page(view: MapView, frame: Frame, title: str) -> tuple[Page, Superclasses]:
    found = view.superclasses
    assert found
    subtitle = f"{describe(view)} · {found.method}, {found.distance} distance"
    return Page(frame, title, subtitle), found
