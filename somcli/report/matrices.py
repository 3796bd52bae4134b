"""Tables of shaded numbers: the superclasses' means, moves between them, and confusion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.number_text import mean_text
from somcli.report import limits
from somcli.report.answer import Card
from somcli.report.columns import has_pictures
from somcli.report.limits import clipped
from somcli.view import Confusion, MapView

_FULL_SHADE_DEVIATIONS = 2.5
_MOST_COUNTED = 30
"""Of the lines of a square table of counts."""


@dataclass(frozen=True)
class Matrix:
    title: str
    caption: str
    heads: Sequence[str]
    lines: list[tuple[str, list[tuple[str, int]]]]
    """Each line's name, and its cells: a text, and a shade from -4 to 4."""


def superclass_matrices(
    view: MapView, cards: list[Card], telling: list[int], left_out: list[str]
) -> list[Matrix]:
    cards = sorted(cards, key=lambda card: card.profile.superclass)
    titles = [clipped(card.title, 30) for card in cards]
    heads = [title.removeprefix("Superclass ") for title in titles]
    stats, matrices = view.profiled.stats, []
    told = [at for at in telling if not has_pictures(view) or at >= len(view.columns.names)]
    shown = told[: limits.MAX_TABLE_COLUMNS]
    if cards and len(shown) < len(told):
        left_out.append(
            f"The table of means has the {len(shown)} of {len(told):,} columns that differ most "
            "between superclasses. All are in superclasses.csv."
        )
    if cards and shown:
        lines = [(_column_title(stats, at), _means(cards, stats, at)) for at in shown]
        caption = "Of training rows, in original units. Orange is above all rows, and blue below."
        matrices.append(Matrix("Means", caption, [*heads, "All rows"], lines))
    if view.transitions and view.superclasses and 0 < len(cards) <= _MOST_COUNTED:
        caption = (
            "How often a row in the superclass at the left is followed, by "
            f"{clipped(view.transitions.column)}, by a row in the one at the top."
        )
        moves = view.transitions.between(view.superclasses.labels)
        matrices.append(_counted("Moves", caption, heads, moves))
    return matrices


def confusion_matrices(view: MapView) -> list[Matrix]:
    """The map's own first, since that is what the page shows."""
    return [
        _confusion(each)
        for each in (view.map_confusion, view.confusion)
        if each and len(each.classes) <= _MOST_COUNTED
    ]


def _confusion(confusion: Confusion) -> Matrix:
    title, source = "Predictions of this map", "the label of their unit"
    if confusion.refined:
        title = "Predictions of the refined weights"
        source = "the class that a second, supervised copy of the weights predicts, not this map"
    split = "training" if confusion.split == "train" else confusion.split
    caption = f"The {split} rows by their true class, at the left, and at the top {source}."
    names = [clipped(name, 30) for name in confusion.classes]
    return _counted(title, caption, names, confusion.counts)


def _counted(title: str, caption: str, names: list[str], counts: np.ndarray) -> Matrix:
    shades = np.ceil(4 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(int)
    lines = [
        (name, [(f"{n:,}", -shade) for n, shade in zip(line, shaded, strict=True)])
        for name, line, shaded in zip(names, counts.tolist(), shades.tolist(), strict=True)
    ]
    return Matrix(title, caption, names, lines)


def _column_title(stats: ColumnStats, at: int) -> str:
    level = f": {stats.level(at)}" if stats.is_level[at] else ""
    return clipped(stats.variables[at] + level)


def _means(cards: list[Card], stats: ColumnStats, at: int) -> list[tuple[str, int]]:
    deviations = np.array([card.profile.deviations[at] for card in cards])
    shades = np.rint(4 * deviations / _FULL_SHADE_DEVIATIONS).clip(-4, 4).astype(int).tolist()
    means = [*(card.profile.means[at] for card in cards), stats.mean[at]]
    texts = [mean_text(mean, stats.deviation[at], is_share=stats.is_level[at]) for mean in means]
    return list(zip(texts, [*shades, 0], strict=True))
