"""Which of a sweep's settings to use, judged on validation rows alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from somcli.analysis.quality import balanced_error
from somcli.analysis.requirements import split_measures
from somcli.pipeline.metrics import Metrics

NEARLY_AS_GOOD = 1.02
RULE = (
    "the smallest map whose validation quantization error × (1 + topographic error), divided by "
    "the share of units that win a training row, is within 2% of the lowest; with labels or "
    "targets, only among the settings that predict them within one standard error of the best"
)


@dataclass(frozen=True)
class Setting:
    """The finished runs that differ only in their seeds."""

    values: dict[str, Any]
    n_units: int
    metrics: list[Metrics]
    """Each run's."""

    def __str__(self) -> str:
        return describe(self.values) or "as configured"

    @property
    def group(self) -> str:
        """Errors compare only within a group: they are then in the same units, on the same rows."""
        values = self.values.items()
        return describe(
            {k: v for k, v in values if k.startswith("data.") or k == "training.metric"}
        )

    def each(self, measure: str, split: str = "validation") -> list[float]:
        values = (split_measures(run[split]).get(measure) for run in self.metrics)
        return [value for value in values if value is not None]

    def mean(self, measure: str, split: str = "validation") -> float:
        """NaN if no run has the measure."""
        return float(np.mean(values)) if (values := self.each(measure, split)) else math.nan

    @property
    def errors(self) -> tuple[float, float]:
        """A single unit has no topographic error, and so cannot win by it."""
        return self.mean("quantization_error"), np.nan_to_num(self.mean("topographic_error"), nan=1)

    @property
    def error_rate(self) -> float:
        return self.mean("refined_error_rate" if self.each("refined_error_rate") else "error_rate")

    @property
    def targets(self) -> list[str]:
        return list(self.metrics[0]["validation"].get("targets", ()))

    @property
    def unexplained(self) -> float:
        """1 − R², averaged over the targets; NaN if none was scored."""
        scores = [r2 for target in self.targets for r2 in self.each(f"targets.{target}.r2")]
        return 1 - float(np.mean(scores)) if scores else math.nan

    @property
    def unused(self) -> float:
        """The share of units that win no training row."""
        return self.mean("empty_units", "train") / self.n_units

    @property
    def score(self) -> float:
        """More units always lie nearer to the rows, so those that win none count against a map."""
        return balanced_error(*self.errors) / (1 - self.unused)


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
    validation = settings[0].metrics[0]["validation"]
    if not any(math.isnan(setting.error_rate) for setting in settings):
        lowest = min(setting.error_rate for setting in settings)
        n_rows = validation["classification"]["labelled_rows"]
        # Half a mistake is added, so that a perfect score on a few rows does not look certain.
        rate = (lowest * n_rows + 0.5) / (n_rows + 1)
        margin = math.sqrt(rate * (1 - rate) / max(n_rows, 1))
        settings = [setting for setting in settings if setting.error_rate <= lowest + margin]
    if not any(math.isnan(setting.unexplained) for setting in settings):
        # The mean of n squared normal errors has a standard error of √(2/n) times itself.
        most = min(s.unexplained for s in settings) * (1 + math.sqrt(2 / validation["rows"]))
        settings = [setting for setting in settings if setting.unexplained <= most]
    least = min(setting.score for setting in settings)
    good = [setting for setting in settings if setting.score <= least * NEARLY_AS_GOOD]
    return min(good, key=lambda setting: (setting.n_units, setting.score))


def at_the_edge(best: Setting, settings: Sequence[Setting]) -> list[str]:
    """Words for each of its numbers that is the smallest or the largest of those tried."""
    edges = []
    for key, value in best.values.items():
        values = (other.values.get(key) for other in settings if other.group == best.group)
        tried = {
            each for each in values if isinstance(each, int | float) and not isinstance(each, bool)
        }
        if len(tried) > 1 and value in (min(tried), max(tried)):
            end = "smallest" if value == min(tried) else "largest"
            edges.append(f"{key}={value} is the {end} value tried")
    return edges
