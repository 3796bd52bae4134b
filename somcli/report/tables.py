"""The report's tables hold the superclasses' means and moves, the measures, and the confusion."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from somcli.analysis.columns import ColumnStats
from somcli.number_text import counted, mean_text, measure_text, percent
from somcli.report import limits
from somcli.report.explorer import has_pictures
from somcli.report.limits import MAX_TARGETS, clipped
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
    titles = [clipped(view.heading(profile.superclass), 60) for profile in profiles]
    named = found.names or [None] * found.k
    heads = [
        title if named[found.at(profile.superclass)] else str(profile.superclass)
        for title, profile in zip(titles, profiles, strict=True)
    ]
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
        title = "Weighted means" if view.weighted else "Means"
        tables.append(_table(title, caption, [*heads, "All rows"], lines))
    if view.transitions and len(profiles) <= _MOST_COUNTED:
        caption = (
            "How often a row in the superclass at the left is followed, by "
            f"{clipped(view.transitions.column)}, by a row in the one at the top."
        )
        tables.append(_counts("Moves", caption, heads, view.transitions.between(found.labels)))
    return joined(tables)


def confusion_html(view: MapView) -> Markup:
    """Return the confusion matrix of the unit labels, and then that of the refined predictions."""
    return joined(
        _confusion(confusion)
        for confusion in (view.map_confusion, view.confusion)
        if confusion and len(confusion.classes) <= _MOST_COUNTED
    )


def _confusion(confusion: Confusion) -> Markup:
    title, source = "Predictions by the unit labels", "the label of their unit, as the map shows it"
    if confusion.refined:
        title, source = "Refined predictions", "the class that the table of rows gives them"
    split = "training" if confusion.split == "train" else confusion.split
    caption = f"The {split} rows by their true class, at the left, and at the top {source}."
    caption += f" {confusion.wrong}."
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


class Measure(NamedTuple):
    title: str
    text: Callable[[float], str]
    meaning: str


def _rate(share: float) -> str:
    return percent(share, 1)


_MEASURES = {
    "rows": Measure("Rows", "{:,}".format, "How many rows were scored."),
    "explained_variance_percent": Measure(
        "Explained variance",
        lambda value: percent(value / 100, 1),
        "How much of the data's spread is kept when each row is replaced by its unit. "
        "Higher is better.",
    ),
    "quantization_error": Measure(
        "Quantization error",
        measure_text,
        "The mean distance from a row to its unit, in scaled units. Lower is better.",
    ),
    "squared_quantization_error": Measure(
        "Squared quantization error",
        measure_text,
        "The mean of that distance squared, so that badly fitted rows count for more.",
    ),
    "topographic_error": Measure(
        "Topographic error",
        _rate,
        "The share of rows whose two nearest units are not neighbours. "
        "Near zero, the map has no folds.",
    ),
    "kaski_lagus_error": Measure(
        "Kaski-Lagus error",
        measure_text,
        "Fit and order in one figure: the distance from a row to its unit, then along the map "
        "to its second nearest. Lower is better.",
    ),
    "empty_units": Measure(
        "Empty units",
        "{:,}".format,
        "Units that no row landed on. They often mark the gaps between groups.",
    ),
    "outlier_share": Measure(
        "Outliers", _rate, "The share of rows that are flagged as unlike the rows around them."
    ),
    "error_rate": Measure(
        "Error rate of the unit labels",
        _rate,
        "The share of labelled rows whose unit carries another label.",
    ),
    "balanced_error_rate": Measure(
        "Balanced error rate",
        _rate,
        "The mean of the classes' own error rates, so that a rare class counts like a common one.",
    ),
    "refined_error_rate": Measure(
        "Refined error rate",
        _rate,
        "The share of labelled rows whose refined prediction is wrong.",
    ),
    "auc": Measure(
        "AUC of the predictions",
        "{:.3f}".format,
        "How well the probabilities rank each class's rows first: 1 is perfect, and 0.5 is chance.",
    ),
    "log_loss": Measure(
        "Log loss of the predictions",
        measure_text,
        "How little probability the true classes get. Lower is better.",
    ),
    "superclass_ari": Measure(
        "Superclasses against labels",
        "{:z.2f}".format,
        "Their agreement, as the adjusted Rand index: 1 is perfect, and 0 is chance.",
    ),
    "superclass_f1": Measure(
        "F1 of the superclasses",
        "{:.2f}".format,
        "The classes' mean F1, with each matched to its own superclass. 1 is perfect.",
    ),
}
_TARGET_MEASURES = {
    "r2": Measure(
        "R²", "{:z.3f}".format, "The share of its variance that is predicted. 1 is perfect."
    ),
    "rmse": Measure("RMSE", measure_text, "The root of the mean squared error, in its own units."),
    "mae": Measure("MAE", measure_text, "The mean size of an error, in its own units."),
}


def measures_html(view: MapView) -> Markup:
    """Return how the map was made, and a table of its measures on each split."""
    grid, splits = view.grid, list(view.metrics.values())
    method = [
        f"A {grid.rows} × {grid.cols} {grid.topology} self-organizing map of "
        f"{counted(len(view.columns.names), 'feature')}.",
        f"Metric: {view.metric}. Scaling: {view.scale}.",
        *filter(None, [view.weights_text]),
    ]
    if found := view.superclasses:
        method += [f"Superclasses: {found.method}.", found.reason, *found.notes]
    lines = list(_lines(_MEASURES, splits, ""))
    targets = dict.fromkeys(name for split in splits for name in split.get("targets", ()))
    for name in list(targets)[:MAX_TARGETS]:
        scores = [split.get("targets", {}).get(name) or {} for split in splits]
        lines += _lines(_TARGET_MEASURES, scores, f" of {clipped(name)}")
    return html(
        '<p class="quiet">{}</p><table id="scores">'
        '<thead><tr><td></td>{}<td class="meaning"></td></tr></thead>{}</table>',
        " ".join(method),
        each('<th scope="col" class="number">{}</th>', zip(view.metrics)),
        joined(lines),
    )


def _lines(
    measures: dict[str, Measure], splits: list[dict[str, Any]], suffix: str
) -> Iterator[Markup]:
    """Yield a line of the table for each of `measures` that some split has."""
    line = '<tr><th scope="row">{}</th>{}<td class="meaning quiet">{}</td></tr>'
    for key, (title, text, meaning) in measures.items():
        if any(key in split for split in splits):
            texts = ("n/a" if split.get(key) is None else text(split[key]) for split in splits)
            yield html(
                line, title + suffix, each('<td class="number">{}</td>', zip(texts)), meaning
            )
