"""Figures that compare several methods or runs, and so belong to no one map."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
from matplotlib.figure import Figure

from somcli.figures.curves import scree_charts
from somcli.figures.options import Options
from somcli.figures.plot import Plot, marker_entry
from somcli.figures.style import ACCENT, FAINT, HIGHLIGHT, house_style
from somcli.figures.text import SMALL_SIZE, fitted
from somcli.superclasses.result import ScreeRow

_MAX_PANELS = 12
_MAX_NAMED = 24
_NUMBER_ROOM = (0.2, 0.14)
_RANKS = (
    ("Recommended", HIGHLIGHT, "*", 13),
    ("Best trade-off", ACCENT, "o", 6),
    ("Other setting", FAINT, "o", 4.5),
)


@house_style()
def scree_comparison(curves: Mapping[str, Sequence[ScreeRow]], name: str) -> Figure:
    """Draw the scree curves of several methods, by their names, on the map called `name`."""
    plot = Plot(Options(), name)
    plot.title = "Superclass methods compared"
    scree_charts(plot, curves)
    return plot.finish()


@house_style()
def tradeoff(
    names: Sequence[str],
    quantization: np.ndarray,
    topographic: np.ndarray,
    on_front: np.ndarray,
    recommended: int,
    groups: Sequence[str],
    title: str,
) -> Figure:
    """Draw a point for each setting of a sweep, in a panel for each group of comparable errors.

    The arrays and `groups` have an entry per name. `on_front` marks the best trade-offs.
    """
    points = np.column_stack([quantization, topographic]).astype(np.float64)
    scored = np.isfinite(points).all(axis=1)
    ranks = np.where(on_front, 1, 2)
    ranks[recommended] = 0
    every = list(dict.fromkeys([groups[recommended], *groups]))

    plot = Plot(Options(), title)
    plot.title = "Quantization against topographic error"
    shown = plot.first(every, _MAX_PANELS, "groups")
    size = (4.4, 3.4) if len(shown) == 1 else (3.2, 2.5)
    plot.legend("Rank", [marker_entry(*_RANKS[rank]) for rank in np.unique(ranks[scored])])
    numbers = count(1)
    for ax, group in zip(plot.subplots(len(shown), size), shown, strict=True):
        members = np.flatnonzero(scored & (np.array(groups) == group))
        members = members[np.argsort(points[members, 0], kind="stable")]
        ax.set(xlabel="Quantization error", ylabel="Topographic error (share of rows)")
        ax.margins(0.1)
        if len(every) > 1:
            plot.heading(ax, group or " ")
        ax.plot(*points[members[on_front[members]]].T, color=ACCENT, linewidth=1)
        for rank, (_, color, marker, width) in reversed(list(enumerate(_RANKS))):
            own = members[ranks[members] == rank]
            ax.plot(*points[own].T, marker, color=color, ms=width, mew=0)
        # In a large sweep only the front has room for numbers. The best ranks get them first.
        worthy = members[(ranks[members] < 2) | (len(names) <= _MAX_NAMED)]
        places = points / np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1) * size / _NUMBER_ROOM
        apart: list[int] = []
        for setting in sorted(worthy, key=ranks.__getitem__):
            if (np.abs(places[apart] - places[setting]).max(axis=1) > 1).all():
                apart.append(setting)
        for setting in apart[: _MAX_NAMED // len(shown)]:
            number, look = str(next(numbers)), _RANKS[ranks[setting]][1:]
            ax.annotate(
                number, points[setting], (4, 4), textcoords="offset points", size=SMALL_SIZE
            )
            label = f"{number}: {fitted(names[setting], 4.5)}"
            plot.legend("Setting", [marker_entry(label, *look)])

    plot.notes.append("Lower is better. No setting beats a best trade-off on both errors.")
    if len(every) > 1:
        plot.notes.append("Errors cannot be compared between panels.")
    if not scored.all():
        plot.notes.append(f"Left out for lack of a measure: {(~scored).sum():,} of the settings.")
    return plot.finish()
