"""`evaluate --require` sets conditions on measures, which can serve as gates in CI."""

import operator
import re
from dataclasses import dataclass
from typing import Any, Self

from somcli.errors import InputError, alternatives

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_BY_NAME = ("drift", "superclasses")
_CONDITION = re.compile(
    rf"\s*(\w.*?)\s*({'|'.join(_COMPARISONS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
)


@dataclass(frozen=True)
class Requirement:
    measure: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CONDITION.fullmatch(text)):
            raise InputError(
                f"--require {text}: expected a measure, one of {' '.join(_COMPARISONS)} and a "
                "number, in quotes, such as 'test.error_rate<=0.1'"
            )
        return cls(match[1], match[2], float(match[3]))

    def __str__(self) -> str:
        return f"{self.measure} {self.comparison} {self.bound:.10g}"

    def value_in(self, metrics: dict[str, Any]) -> float | None:
        measures = flat_measures(metrics)
        if self.measure not in measures:
            hint = alternatives(self.measure, measures, "measures")
            raise InputError(f"--require: there is no measure {self.measure}{hint}")
        return measures[self.measure]

    def holds_for(self, value: float | None) -> bool:
        return value is not None and _COMPARISONS[self.comparison](value, self.bound)


def flat_measures(metrics: dict[str, Any]) -> dict[str, float | None]:
    """Return each number under its dotted name, such as SPLIT.MEASURE or data.drift.NAME.psi."""
    flat = {
        f"{split}.{name}": value
        for split, measures in metrics.items()
        for name, value in split_measures(measures).items()
    }
    for part in _BY_NAME:
        for name, found in metrics.get("data", {}).get(part, {}).items():
            flat |= {f"data.{part}.{name}.{k}": v for k, v in found.items() if k != "change"}
    return flat


def split_measures(measures: dict[str, Any]) -> dict[str, float | None]:
    """Return the measures of one split, with those of its targets under dotted names."""
    flat = {name: value for name, value in measures.items() if not isinstance(value, dict)}
    for target, scores in measures.get("targets", {}).items():
        flat |= {f"targets.{target}.{name}": value for name, value in scores.items()}
    return flat
