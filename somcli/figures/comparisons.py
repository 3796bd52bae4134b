"""Figures that compare several methods or runs, and so belong to no one map."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from somcli.analysis.superclass_result import ScreeRow
from somcli.figures.evidence import scree_charts
from somcli.figures.page import Page, swatch
from somcli.figures.style import ACCENT, HIGHLIGHT, SMALL_SIZE, house_style
from somcli.figures.text import fitted

_MAX_PANELS = 12
_MAX_NAMED = 24
_NUMBER_ROOM = (0.2, 0.14)
_ABOVE_RIGHT: dict[str, Any] = {"textcoords": "offset points", "xytext": (3, 3)}
_BELOW_LEFT = _ABOVE_RIGHT | {"xytext": (-4, -3), "ha": "right", "va": "top"}
_RANKS = (
    ("Recommended", HIGHLIGHT, "*", 13),
    ("Best trade-off", ACCENT, "o", 6),
    ("Other setting", "#a3abb4", "o", 4.5),
)


def scree_comparison(curves: Mapping[str, Sequence[ScreeRow]], name: str) -> Figure:
    """The scree curves of several methods, by their names, on the map called `name`."""
    with house_style([name, *curves]):
        page = Page("Superclass methods compared", name)
        scree_charts(page, curves)
        return page.finish()


def tradeoff(
    names: Sequence[str],
    quantization: np.ndarray,
    topographic: np.ndarray,
    on_front: np.ndarray,
    recommended: int | None,
    groups: Sequence[str],
    title: str,
) -> Figure:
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
    across = len(shown) if len(shown) <= 3 else math.ceil(math.sqrt(len(shown)))
    size = (4.4, 3.4) if len(shown) == 1 else (3.2, 2.5)

    with house_style([title, *names, *groups]):
        page = Page("Quantization against topographic error", title)
        named: list[int] = []
        for place, group in enumerate(shown):
            heading = (group or " ") if len(every) > 1 else ""
            labels = "Quantization error", "Topographic error (share of rows)"
            axes = page.chart(*labels, size, divmod(place, across), heading)
            members = np.flatnonzero(scored & (np.array(groups) == group))
            members = members[np.argsort(points[members, 0], kind="stable")]
            axes.plot(*points[members[on_front[members]]].T, color=ACCENT, linewidth=1)
            for rank, (_, color, marker, dot) in reversed(list(enumerate(_RANKS))):
                axes.plot(
                    *points[members[ranks[members] == rank]].T, marker, color=color, ms=dot, mew=0
                )
            axes.margins(0.1)
            # In a large sweep only the front has room for numbers, on its free side.
            worthy = members[(ranks[members] < 2) | (len(names) <= _MAX_NAMED)]
            room = _MAX_NAMED // len(shown)
            for setting in worthy[_spaced_out(axes, size, points[worthy], ranks[worthy], room)]:
                named.append(setting)
                side = _BELOW_LEFT if on_front[setting] else _ABOVE_RIGHT
                axes.annotate(str(len(named)), points[setting], size=SMALL_SIZE, **side)

        if scored.any():
            page.legend(None, [swatch(*_RANKS[rank]) for rank in np.unique(ranks[scored])])
        if named:
            texts = (f"{n}: {fitted(names[setting], 4.5)}" for n, setting in enumerate(named, 1))
            looks = (_RANKS[rank][1:] for rank in ranks[named])
            page.legend(
                "Setting", [swatch(text, *look) for text, look in zip(texts, looks, strict=True)]
            )
        page.notes.append("Lower is better. No setting beats a best trade-off on both errors.")
        if len(every) > 1:
            page.notes.append("Errors cannot be compared between panels.")
        if len(every) > len(shown):
            page.notes.append(f"Shown: {len(shown)} of {len(every):,} groups.")
        if not scored.all():
            page.notes.append(
                f"Left out for lack of a measure: {(~scored).sum():,} of the settings."
            )
        return page.finish()


def _spaced_out(
    axes: Axes, size: tuple[float, float], points: np.ndarray, ranks: np.ndarray, most: int
) -> np.ndarray:
    """Which points to number: the best rank first, far from each other, and never overlapping."""
    places = points * size / np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1) / _NUMBER_ROOM
    chosen = np.zeros(len(points), dtype=bool)
    gaps = np.full(len(points), np.inf)
    while chosen.sum() < most and (gaps > 1).any():
        pick = np.lexsort((-gaps, ranks, gaps <= 1))[0]
        chosen[pick] = True
        gaps = np.minimum(gaps, np.abs(places - places[pick]).max(axis=1))
    return chosen
