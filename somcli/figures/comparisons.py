"""Figures that compare several methods or runs, and so belong to no one map."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from somcli.analysis.superclass_result import ScreeRow
from somcli.figures.evidence import scree_charts
from somcli.figures.page import Page, swatch
from somcli.figures.style import ACCENT, HIGHLIGHT, TINY_SIZE, house_style
from somcli.figures.text import fitted

MAX_PANELS = 12
_MAX_NAMED = 20
_OTHER = "#a3abb4"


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
    with house_style([title, *names, *groups]):
        page = Page("Quantization against topographic error", title)
        points = np.column_stack([quantization, topographic]).astype(np.float64)
        scored = np.isfinite(points).all(axis=1)
        is_best = np.arange(len(names)) == recommended
        every = list(dict.fromkeys(groups))
        shown = every[:MAX_PANELS]
        if recommended is not None and groups[recommended] not in shown:
            shown[-1] = groups[recommended]
        across = len(shown) if len(shown) <= 3 else math.ceil(math.sqrt(len(shown)))
        size = (4.4, 3.4) if len(shown) == 1 else (3.2, 2.5)
        named: list[int] = []
        for place, group in enumerate(shown):
            heading = (group or " ") if len(every) > 1 else ""
            labels = "Quantization error", "Topographic error (share of rows)"
            axes = page.chart(*labels, size, divmod(place, across), heading)
            members = scored & np.array([other == group for other in groups])
            front = np.flatnonzero(members & on_front)
            front = front[np.argsort(points[front, 0], kind="stable")]
            axes.plot(*points[members & ~on_front].T, "o", color=_OTHER, markersize=4, mew=0)
            axes.plot(*points[front].T, "o-", color=ACCENT, markersize=5, linewidth=1)
            axes.plot(
                *points[members & is_best].T, "*", color=HIGHLIGHT, markersize=15, mec="white"
            )
            axes.margins(0.1)
            candidates = dict.fromkeys([*np.flatnonzero(members & is_best), *front])
            spaced = _spaced_out(axes, points, list(candidates), size)
            spaced = spaced[: max(1, _MAX_NAMED // len(shown))]
            for setting in sorted(spaced, key=lambda setting: points[setting, 0]):
                named.append(setting)
                look = {"textcoords": "offset points", "size": TINY_SIZE + 1}
                axes.annotate(str(len(named)), points[setting], (5, 4), **look)

        key = [swatch("Best trade-offs", ACCENT, "o", 6), swatch("Other settings", _OTHER, "o", 5)]
        if recommended is not None:
            key.insert(0, swatch("Recommended", HIGHLIGHT, "*", 12))
        page.legend(None, key)
        if named:
            page.legend("Setting", [
                swatch(f"{number}  {fitted(names[setting], 3.6)}", *look)
                for number, setting in enumerate(named, 1)
                for look in [(HIGHLIGHT, "*", 9) if is_best[setting] else (ACCENT, "o", 5)]
            ])  # fmt: skip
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
    axes: Axes, points: np.ndarray, candidates: list[int], size: tuple[float, float]
) -> list[int]:
    """The candidates, in order, whose numbers would not run into an earlier one's."""
    inches = points * size / np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    kept: list[int] = []
    for candidate in candidates:
        if (np.abs(inches[kept] - inches[candidate]) > (0.18, 0.13)).any(axis=1).all():
            kept.append(candidate)
    return kept
