"""The quality measures as the report shows them: a name, a plain sentence, a figure per split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from somcli.number_text import measure_text, percent
from somcli.report.limits import MAX_TARGETS, clipped


@dataclass(frozen=True)
class Measure:
    title: str
    text: Callable[[float], str]
    meaning: str


def _rate(share: float) -> str:
    return percent(share, 1)


MEASURES = {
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
TARGET_MEASURES = {
    "r2": Measure(
        "R²", "{:z.3f}".format, "The share of its variance that is predicted. 1 is perfect."
    ),
    "rmse": Measure("RMSE", measure_text, "The root of the mean squared error, in its own units."),
    "mae": Measure("MAE", measure_text, "The mean size of an error, in its own units."),
}


def measure_table(metrics: dict[str, dict[str, Any]]) -> list[tuple[Measure, list[str]]]:
    """Each measure that the run has, with its text for every split."""
    splits = list(metrics.values())
    table = _lines(MEASURES, splits, "")
    targets = dict.fromkeys(name for split in splits for name in split.get("targets", ()))
    for name in list(targets)[:MAX_TARGETS]:
        scores = [split.get("targets", {}).get(name) or {} for split in splits]
        table += _lines(TARGET_MEASURES, scores, f" of {clipped(name)}")
    return table


def _lines(
    measures: dict[str, Measure], splits: list[dict[str, Any]], suffix: str
) -> list[tuple[Measure, list[str]]]:
    return [
        (
            replace(measure, title=measure.title + suffix),
            ["n/a" if split.get(key) is None else measure.text(split[key]) for split in splits],
        )
        for key, measure in measures.items()
        if any(key in split for split in splits)
    ]
