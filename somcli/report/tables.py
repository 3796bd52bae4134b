"""The report's tables hold the superclasses' means and moves, the measures, and the confusion."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from somcli.analysis.columns import ColumnStats
from somcli.analysis.requirements import split_measures
from somcli.number_text import counted, mean_text, measure_text, percent
from somcli.report import limits
from somcli.report.explorer import ranked_columns
from somcli.report.limits import LeftOut, clipped
from somcli.report.markup import each, html, joined
from somcli.superclasses.profiles import Profile
from somcli.view import Confusion, MapView

_FULL_SHADE_DEVIATIONS = 2.5
_MOST_COUNTED = 30
"""A square table of counts is left out if it would have more lines than this."""
_PRINTED_COLUMNS = 11

Line = tuple[str, list[tuple[str, int]]]
"""A line of a table has a name and cells. Each cell is a text and a shade from -4 to 4."""


def comparison_html(view: MapView, profiles: list[Profile], left_out: LeftOut) -> Markup | None:
    """Return the superclasses' means in the columns that differ most, and their moves."""
    found = view.superclasses
    if not found or not profiles:
        return None
    profiles = sorted(profiles, key=lambda profile: profile.superclass)
    heads = [clipped(f"{p.superclass} {view.name_of(p.superclass)}".strip(), 60) for p in profiles]
    first = len(view.columns.names) if view.has_pictures else 0  # Pixels are not listed.
    columns = [at for at in ranked_columns(view) if at >= first]
    sentence = "The table of means has the {} of {} columns that differ most between superclasses."
    sentence += " All are in superclasses.csv."
    tables = []
    if shown := left_out.cut(columns, limits.MAX_TABLE_COLUMNS, sentence):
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


_MEASURES = {
    "rows": ("Rows", "How many rows were scored."),
    "explained_variance_percent": (
        "Explained variance",
        "How much of the data's spread is kept when each row is replaced by its unit. "
        "Higher is better.",
    ),
    "quantization_error": (
        "Quantization error",
        "The mean distance from a row to its unit, after any scaling. Lower is better.",
    ),
    "squared_quantization_error": (
        "Squared quantization error",
        "The mean of that distance squared, so that badly fitted rows count for more.",
    ),
    "topographic_error": (
        "Topographic error",
        "The share of rows whose two nearest units are not neighbours. "
        "Near zero, the map has no folds.",
    ),
    "kaski_lagus_error": (
        "Kaski-Lagus error",
        "Fit and order in one figure: the distance from a row to its unit, then along the map "
        "to its second nearest. Lower is better.",
    ),
    "empty_units": ("Empty units", "Units that no row landed on, often between groups."),
    "outlier_share": ("Outliers", "The share of rows flagged as unlike the rows around them."),
    "error_rate": (
        "Error rate of the unit labels",
        "The share of labelled rows whose unit carries another label.",
    ),
    "balanced_error_rate": (
        "Balanced error rate",
        "The mean of the classes' own error rates, so that a rare class counts like a common one.",
    ),
    "refined_error_rate": (
        "Refined error rate",
        "The share of labelled rows whose refined prediction is wrong.",
    ),
    "auc": (
        "AUC of the predictions",
        "How well the probabilities rank each class's rows first: 1 is perfect, and 0.5 is chance.",
    ),
    "log_loss": (
        "Log loss of the predictions",
        "How little probability the true classes get. Lower is better.",
    ),
    "superclass_ari": (
        "Superclasses against labels",
        "Their agreement, as the adjusted Rand index: 1 is perfect, and 0 is chance.",
    ),
    "superclass_f1": (
        "F1 of the superclasses",
        "The classes' mean F1, with each matched to its own superclass. 1 is perfect.",
    ),
}
_TARGET_MEASURES = {
    "r2": ("R²", "The share of its variance that is predicted. 1 is perfect."),
    "rmse": ("RMSE", "The root of the mean squared error, in its own units."),
    "mae": ("MAE", "The mean size of an error, in its own units."),
}
_DECIMALS = {"auc": 3, "r2": 3, "superclass_ari": 2, "superclass_f1": 2}


def _measure_text(key: str, value: float | None) -> str:
    if value is None:
        return "n/a"
    if key.endswith(("_percent", "_share", "_rate", "topographic_error")):
        return percent(value / 100 if key.endswith("_percent") else value, 1)
    if key in ("rows", "empty_units"):
        return f"{value:,}"
    return f"{value:z.{_DECIMALS[key]}f}" if key in _DECIMALS else measure_text(value)


def measures_html(view: MapView) -> Markup:
    """Return how the map was made, its measures on each split, its outliers and its confusion."""
    grid, splits = view.grid, [split_measures(measures) for measures in view.metrics.values()]
    method = [
        f"A {grid.rows} × {grid.cols} {grid.topology} self-organizing map of "
        f"{counted(len(view.columns.names), 'feature')}.",
        f"Metric: {view.metric}. Scaling: {view.scale}.",
        *filter(None, [view.weights_text]),
    ]
    if found := view.superclasses:
        method += [f"Superclasses: {found.method}.", found.reason, *found.notes]
    measures = dict(_MEASURES)
    targets = (name for split in view.metrics.values() for name in split.get("targets", ()))
    for name in list(dict.fromkeys(targets))[: limits.MAX_TARGETS]:
        for key, (title, meaning) in _TARGET_MEASURES.items():
            measures[f"targets.{name}.{key}"] = f"{title} of {clipped(name)}", meaning
    lines = []
    for key, (title, meaning) in measures.items():
        if any(key in split for split in splits):
            texts = (_measure_text(key.rpartition(".")[2], split.get(key)) for split in splits)
            lines.append((title, each('<td class="number">{}</td>', zip(texts)), meaning))
    parts = [
        html(
            '<p class="quiet">{}</p><table id="scores">'
            '<thead><tr><td></td>{}<td class="meaning"></td></tr></thead>{}</table>',
            " ".join(method),
            each('<th scope="col" class="number">{}</th>', zip(view.metrics)),
            each('<tr><th scope="row">{}</th>{}<td class="meaning quiet">{}</td></tr>', lines),
        )
    ]
    if outliers := view.outlier_text():
        parts.append(html("<p><b>Outliers in training:</b> <bdi>{}</bdi></p>", outliers))
    for confusion in reversed(view.confusions):
        if len(confusion.classes) <= _MOST_COUNTED:
            parts.append(_confusion(confusion))
    return joined(parts)
