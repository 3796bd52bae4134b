"""The quality measures as the report shows them: a name, a plain sentence, a figure per split."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Measure:
    title: str
    pattern: str
    meaning: str


MEASURES = {
    "rows": Measure("Rows", "{:,}", "How many rows were scored."),
    "explained_variance_percent": Measure(
        "Explained variance",
        "{:.1f}%",
        "How much of the data's spread is kept when each row is replaced by its unit. "
        "Higher is better.",
    ),
    "quantization_error": Measure(
        "Quantization error",
        "{:.4g}",
        "The mean distance from a row to its unit, in scaled units. Lower is better.",
    ),
    "squared_quantization_error": Measure(
        "Squared quantization error",
        "{:.4g}",
        "The mean of that distance squared, so that badly fitted rows count for more.",
    ),
    "topographic_error": Measure(
        "Topographic error",
        "{:.1%}",
        "The share of rows whose two nearest units are not neighbours. "
        "Near zero, the map has no folds.",
    ),
    "kaski_lagus_error": Measure(
        "Kaski-Lagus error",
        "{:.4g}",
        "Fit and order in one figure: the distance from a row to its unit, then along the map "
        "to its second nearest. Lower is better.",
    ),
    "empty_units": Measure(
        "Empty units",
        "{:,}",
        "Units that no row landed on. They often mark the gaps between groups.",
    ),
    "error_rate": Measure(
        "Error rate", "{:.1%}", "The share of labelled rows whose unit carries another label."
    ),
    "refined_error_rate": Measure(
        "Refined error rate",
        "{:.1%}",
        "The share of labelled rows that the supervised copy of the weights gets wrong.",
    ),
}


def measure_table(metrics: dict[str, dict[str, Any]]) -> list[tuple[Measure, list[str]]]:
    """Each measure that the run has, with its text for every split."""
    return [
        (measure, [_text(measure, split.get(key)) for split in metrics.values()])
        for key, measure in MEASURES.items()
        if any(key in split for split in metrics.values())
    ]


def _text(measure: Measure, value: float | None) -> str:
    return "n/a" if value is None else measure.pattern.format(value)
