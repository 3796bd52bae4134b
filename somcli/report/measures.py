"""The table of quality measures, with a plain sentence on each and a value for each split."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from markupsafe import Markup

from somcli.number_text import counted, measure_text, percent
from somcli.report.limits import MAX_TARGETS, clipped
from somcli.report.markup import each, html, joined
from somcli.view import MapView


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
    "error_rate": Measure(
        "Error rate", _rate, "The share of labelled rows whose unit carries another label."
    ),
    "balanced_error_rate": Measure(
        "Balanced error rate",
        _rate,
        "The mean of the classes' own error rates, so that a rare class counts like a common one.",
    ),
    "refined_error_rate": Measure(
        "Refined error rate",
        _rate,
        "The share of labelled rows that the supervised copy of the weights gets wrong.",
    ),
    "superclass_ari": Measure(
        "Superclasses against labels",
        "{:z.2f}".format,
        "Their agreement, as the adjusted Rand index: 1 is perfect, and 0 is chance.",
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
