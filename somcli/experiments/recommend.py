"""Which of a sweep's settings to use, judged on validation rows alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from somcli.analysis.quality import balanced_error

NEARLY_AS_GOOD = 1.02
RULE = (
    "the smallest map whose validation quantization error × (1 + topographic error), averaged "
    "over seeds, is within 2% of the lowest; with labels, only among the settings whose "
    "validation error rate is within one standard error of the lowest"
)


@dataclass(frozen=True)
class Setting:
    """The finished runs that differ only in their seeds."""

    values: dict[str, Any]
    n_units: int
    validation: list[dict[str, Any]]
    """Each run's measures."""

    @property
    def group(self) -> str:
        """Errors compare only within a group: they are then in the same units, on the same rows."""
        values = self.values.items()
        return describe(
            {k: v for k, v in values if k.startswith("data.") or k == "training.metric"}
        )

    def each(self, measure: str) -> list[float]:
        return [run[measure] for run in self.validation if run.get(measure) is not None]

    def mean(self, measure: str) -> float:
        """NaN if no run has the measure."""
        return float(np.mean(values)) if (values := self.each(measure)) else math.nan

    @property
    def errors(self) -> tuple[float, float]:
        """A single unit has no topographic error, and so cannot win by it."""
        return self.mean("quantization_error"), np.nan_to_num(self.mean("topographic_error"), nan=1)

    @property
    def error_rate(self) -> float:
        return self.mean("refined_error_rate" if self.each("refined_error_rate") else "error_rate")


def describe(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def on_front(setting: Setting, all_settings: Sequence[Setting]) -> bool:
    """No other setting of its group is better on one error and as good on the other."""
    ours = setting.errors
    others = (other.errors for other in all_settings if other.group == setting.group)
    return not any(o != ours and o[0] <= ours[0] and o[1] <= ours[1] for o in others)


def recommend(settings: Sequence[Setting]) -> list[Setting]:
    """One for each group, by RULE."""
    groups = dict.fromkeys(setting.group for setting in settings)
    return [_best([s for s in settings if s.group == group]) for group in groups]


def _best(settings: list[Setting]) -> Setting:
    if not any(math.isnan(setting.error_rate) for setting in settings):
        lowest = min(setting.error_rate for setting in settings)
        n_rows = settings[0].validation[0]["classification"]["labelled_rows"]
        # Half a mistake is added, so that a perfect score on a few rows does not look certain.
        rate = (lowest * n_rows + 0.5) / (n_rows + 1)
        margin = math.sqrt(rate * (1 - rate) / max(n_rows, 1))
        settings = [setting for setting in settings if setting.error_rate <= lowest + margin]
    least = min(balanced_error(*setting.errors) for setting in settings)
    good = [s for s in settings if balanced_error(*s.errors) <= least * NEARLY_AS_GOOD]
    return min(good, key=lambda setting: (setting.n_units, balanced_error(*setting.errors)))
