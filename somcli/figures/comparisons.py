"""Figures that compare several methods or runs, and so belong to no one map."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from somcli.figures.evidence import scree_charts
from somcli.figures.layout import Sheet, lay_out
from somcli.figures.options import Options
from somcli.figures.page import Entry, Frame, Page
from somcli.figures.panel import Axis
from somcli.figures.style import ACCENT, HIGHLIGHT
from somcli.figures.text import fitted
from somcli.superclasses.result import ScreeRow

_MAX_PANELS = 12
_MAX_NAMED = 24
_NUMBER_ROOM = (0.2, 0.14)
_NUMBER_OFFSET = np.array([0.05, 0.09])
_RANKS = (
    Entry("Recommended", HIGHLIGHT, "*", 13),
    Entry("Best trade-off", ACCENT, "o", 6),
    Entry("Other setting", "#a3abb4", "o", 4.5),
)


def scree_comparison(curves: Mapping[str, Sequence[ScreeRow]], name: str) -> Sheet:
    """The scree curves of several methods, by their names, on the map called `name`."""
    page = Page(Frame(Options()), "Superclass methods compared", name)
    scree_charts(page, curves)
    return lay_out(page)


def tradeoff(
    names: Sequence[str],
    quantization: np.ndarray,
    topographic: np.ndarray,
    on_front: np.ndarray,
    recommended: int | None,
    groups: Sequence[str],
    title: str,
) -> Sheet:
    """A point for each setting of a sweep, and a panel for each group whose errors compare.

    The arrays and `groups` have an entry per name. `on_front` marks the best trade-offs.
    """
    points = np.column_stack([quantization, topographic]).astype(np.float64)
    scored = np.isfinite(points).all(axis=1)
    ranks = np.where(on_front, 1, 2)
    every = list(dict.fromkeys(groups))
    shown = every[:_MAX_PANELS]
    if recommended is not None:
        ranks[recommended] = 0
        if groups[recommended] not in shown:
            shown[-1] = groups[recommended]
    size = (4.4, 3.4) if len(shown) == 1 else (3.2, 2.5)

    page = Page(Frame(Options()), "Quantization against topographic error", title)
    named: list[int] = []
    for group in shown:
        members = np.flatnonzero(scored & (np.array(groups) == group))
        members = members[np.argsort(points[members, 0], kind="stable")]
        x = Axis.spanning("bottom", "Quantization error", points[members, 0], margin=0.1)
        y = Axis.spanning("left", "Topographic error (share of rows)", points[members, 1], 0.1)
        panel = page.chart(size, x, y, (group or " ") if len(every) > 1 else "")
        panel.lines([points[members[on_front[members]]]], ACCENT, 1)
        for rank, look in reversed(list(enumerate(_RANKS))):
            panel.stamps(
                points[members[ranks[members] == rank]], look.color, look.marker, look.size
            )
        # In a large sweep only the front has room for numbers.
        worthy = members[(ranks[members] < 2) | (len(names) <= _MAX_NAMED)]
        inch = np.ptp([x.limits, y.limits], axis=1) / size
        room = _MAX_NAMED // len(shown)
        for setting in worthy[_spaced_out(points[worthy] / inch, ranks[worthy], room)]:
            named.append(setting)
            across, up = points[setting] + _NUMBER_OFFSET * inch
            panel.write(across, up, str(len(named)), align="left")

    if scored.any():
        page.key("", [_RANKS[rank] for rank in np.unique(ranks[scored])])
    if named:
        labels = (f"{n}: {fitted(names[setting], 4.5)}" for n, setting in enumerate(named, 1))
        pairs = zip(ranks[named], labels, strict=True)
        page.key("Setting", [replace(_RANKS[rank], label=label) for rank, label in pairs])
    page.notes.append("Lower is better. No setting beats a best trade-off on both errors.")
    if len(every) > 1:
        page.notes.append("Errors cannot be compared between panels.")
    if len(every) > len(shown):
        page.notes.append(f"Shown: {len(shown)} of {len(every):,} groups.")
    if not scored.all():
        page.notes.append(f"Left out for lack of a measure: {(~scored).sum():,} of the settings.")
    return lay_out(page)


def _spaced_out(inches: np.ndarray, ranks: np.ndarray, most: int) -> np.ndarray:
    """Which points to number: the best rank first, far from each other, and never overlapping."""
    places = inches / _NUMBER_ROOM
    chosen = np.zeros(len(places), dtype=bool)
    nearest = np.full(len(places), np.inf)
    while chosen.sum() < most and (nearest > 1).any():
        pick = np.lexsort((-nearest, ranks, nearest <= 1))[0]
        chosen[pick] = True
        nearest = np.minimum(nearest, np.abs(places - places[pick]).max(axis=1))
    return chosen
