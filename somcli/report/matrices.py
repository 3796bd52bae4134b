"""Tables of shaded numbers: the superclasses' means, moves between them, and confusion."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from somcli.analysis.columns import ColumnStats
from somcli.number_text import mean_text
from somcli.report import limits
from somcli.report.answer import title_of
from somcli.report.columns import has_pictures
from somcli.report.limits import clipped
from somcli.report.markup import each, html, joined
from somcli.superclasses.profiles import Profile
from somcli.view import Confusion, MapView

_FULL_SHADE_DEVIATIONS = 2.5
_MOST_COUNTED = 30
"""A square table of counts is left out if it would have more lines than this."""
_PRINTED_COLUMNS = 11

Line = tuple[str, list[tuple[str, int]]]
"""A line of a table has a name and cells. Each cell is a text and a shade from -4 to 4."""


def comparison_html(
    view: MapView, profiles: list[Profile], ranked: list[int], left_out: list[str]
) -> Markup | None:
    """Return the superclasses' means in the first `ranked` columns, and the moves between them."""
    found = view.superclasses
    if not found or not profiles:
        return None
    profiles = sorted(profiles, key=lambda profile: profile.superclass)
    titles = [clipped(title_of(found, profile.superclass), 30) for profile in profiles]
    heads = [title.removeprefix("Superclass ") for title in titles]
    columns = [at for at in ranked if not has_pictures(view) or at >= len(view.columns.names)]
    shown, tables = columns[: limits.MAX_TABLE_COLUMNS], []
    if len(shown) < len(columns):
        left_out.append(
            f"The table of means has the {len(shown)} of {len(columns):,} columns that differ most "
            "between superclasses. All are in superclasses.csv."
        )
    if shown:
        lines = [_means(profiles, view.profiled.stats, at) for at in shown]
        caption = "Of training rows, in original units. Orange is above all rows, and blue below."
        tables.append(_table("Means", caption, [*heads, "All rows"], lines))
    if view.transitions and len(profiles) <= _MOST_COUNTED:
        caption = (
            "How often a row in the superclass at the left is followed, by "
            f"{clipped(view.transitions.column)}, by a row in the one at the top."
        )
        tables.append(_counts("Moves", caption, heads, view.transitions.between(found.labels)))
    return joined(tables)


def confusion_html(view: MapView) -> Markup:
    """Return the confusion matrix of the map, and then that of its refined weights."""
    return joined(
        _confusion(confusion)
        for confusion in (view.map_confusion, view.confusion)
        if confusion and len(confusion.classes) <= _MOST_COUNTED
    )


def _confusion(confusion: Confusion) -> Markup:
    title, source = "Predictions of this map", "the label of their unit"
    if confusion.refined:
        title = "Predictions of the refined weights"
        source = "the class that a second, supervised copy of the weights predicts, not this map"
    split = "training" if confusion.split == "train" else confusion.split
    caption = f"The {split} rows by their true class, at the left, and at the top {source}."
    names = [clipped(name, 30) for name in confusion.classes]
    return _counts(title, caption, names, confusion.counts)


def _counts(title: str, caption: str, names: list[str], counts: np.ndarray) -> Markup:
    shades = np.ceil(4 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(int)
    lines = [
        (name, [(f"{n:,}", -shade) for n, shade in zip(line, shaded, strict=True)])
        for name, line, shaded in zip(names, counts.tolist(), shades.tolist(), strict=True)
    ]
    return _table(title, caption, names, lines)


def _means(profiles: list[Profile], stats: ColumnStats, at: int) -> Line:
    """Return one column's mean in each superclass, and then in all rows."""
    deviations = np.array([*(profile.deviations[at] for profile in profiles), 0])
    shades = np.rint(4 * deviations / _FULL_SHADE_DEVIATIONS).clip(-4, 4).astype(int).tolist()
    means = [*(profile.means[at] for profile in profiles), stats.mean[at]]
    texts = [mean_text(mean, stats.deviation[at], is_share=stats.is_level[at]) for mean in means]
    level = f": {stats.level(at)}" if stats.is_level[at] else ""
    return clipped(stats.variables[at] + level), list(zip(texts, shades, strict=True))


def _table(title: str, caption: str, heads: Sequence[str], lines: list[Line]) -> Markup:
    """Return a table as HTML. A wide one comes in parts, so that it fits on paper."""
    parts = [html('<h3>{}</h3><p class="quiet">{}</p>', title, caption)]
    for start in range(0, len(heads), _PRINTED_COLUMNS):
        shown = slice(start, start + _PRINTED_COLUMNS)
        rows = ((name, each('<td class="s{1}">{0}</td>', cells[shown])) for name, cells in lines)
        parts.append(
            html(
                '<div class="scroll"><table class="matrix"><thead><tr><td></td>{}</tr></thead>'
                "{}</table></div>",
                each('<th scope="col">{}</th>', zip(heads[shown])),
                each('<tr><th scope="row">{}</th>{}</tr>', rows),
            )
        )
    return joined(parts)
