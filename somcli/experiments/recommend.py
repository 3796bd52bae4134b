"""A sweep recommends one combination of settings, judged on validation rows alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from somcli.analysis.quality import balanced_error
from somcli.analysis.requirements import split_measures
from somcli.pipeline.place import Metrics

NEARLY_AS_GOOD = 1.02
RULE = (
    "the smallest map whose validation quantization error × (1 + topographic error), divided by "
    "the share of units that win a training row, is within 2% of the lowest; with labels or "
    "targets, only among the settings that predict them within one standard error of the best"
)


@dataclass(frozen=True)
class Candidate:
    """A candidate is a combination of settings, with its finished runs over all seeds."""

    values: dict[str, Any]
    n_units: int
    metrics: list[Metrics]
    """These are the measures of each of the runs."""

    def __str__(self) -> str:
        return describe(self.values) or "as configured"

    @property
    def group(self) -> str:
        """Candidates of one group have errors in the same units and on the same rows."""
        values = self.values.items()
        return describe(
            {k: v for k, v in values if k.startswith("data.") or k == "training.metric"}
        )

    def by_seed(self, measure: str, split: str = "validation") -> list[float]:
        """Return the measure of each run that has it."""
        values = (split_measures(run[split]).get(measure) for run in self.metrics)
        return [value for value in values if value is not None]

    def mean(self, measure: str, split: str = "validation") -> float:
        """Return the measure's mean over the seeds, or NaN if no run has it."""
        return float(np.mean(values)) if (values := self.by_seed(measure, split)) else math.nan

    @property
    def errors(self) -> tuple[float, float]:
        """These are the mean quantization and topographic errors.

        A map of one unit has no topographic error. It gets the worst, so that it cannot win by
        that.
        """
        return self.mean("quantization_error"), np.nan_to_num(self.mean("topographic_error"), nan=1)

    @property
    def error_rate(self) -> float:
        return self.mean(
            "refined_error_rate" if self.by_seed("refined_error_rate") else "error_rate"
        )

    @property
    def targets(self) -> list[str]:
        return list(self.metrics[0]["validation"].get("targets", ()))

    @property
    def unexplained(self) -> float:
        """This is 1 − R², averaged over the targets, or NaN if none was scored."""
        scores = [r2 for target in self.targets for r2 in self.by_seed(f"targets.{target}.r2")]
        return 1 - float(np.mean(scores)) if scores else math.nan

    @property
    def unused(self) -> float:
        """This is the share of units that win no training row."""
        return self.mean("empty_units", "train") / self.n_units

    @property
    def score(self) -> float:
        """Lower is better. Unused units count against a map, as more units always fit closer."""
        return balanced_error(*self.errors) / (1 - self.unused)


def describe(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def on_pareto_front(candidate: Candidate, candidates: Sequence[Candidate]) -> bool:
    """Say whether no other of its group is better on one error and as good on the other."""
    ours = candidate.errors
    others = (other.errors for other in candidates if other.group == candidate.group)
    return not any(o != ours and o[0] <= ours[0] and o[1] <= ours[1] for o in others)


def recommend(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the best candidate of each group, as RULE defines it."""
    groups = dict.fromkeys(candidate.group for candidate in candidates)
    return [_best([s for s in candidates if s.group == group]) for group in groups]


def _best(candidates: list[Candidate]) -> Candidate:
    validation = candidates[0].metrics[0]["validation"]
    if not any(math.isnan(candidate.error_rate) for candidate in candidates):
        lowest = min(candidate.error_rate for candidate in candidates)
        n_rows = validation["classification"]["labelled_rows"]
        # Half a mistake is added, so that a perfect score on a few rows does not look certain.
        rate = (lowest * n_rows + 0.5) / (n_rows + 1)
        margin = math.sqrt(rate * (1 - rate) / max(n_rows, 1))
        candidates = [
            candidate for candidate in candidates if candidate.error_rate <= lowest + margin
        ]
    if not any(math.isnan(candidate.unexplained) for candidate in candidates):
        # The mean of n squared normal errors has a standard error of √(2/n) times itself.
        most = min(s.unexplained for s in candidates) * (1 + math.sqrt(2 / validation["rows"]))
        candidates = [candidate for candidate in candidates if candidate.unexplained <= most]
    least = min(candidate.score for candidate in candidates)
    good = [candidate for candidate in candidates if candidate.score <= least * NEARLY_AS_GOOD]
    return min(good, key=lambda candidate: (candidate.n_units, candidate.score))


def at_the_edge(best: Candidate, candidates: Sequence[Candidate]) -> list[str]:
    """Describe each of the best candidate's numbers that is the smallest or largest tried."""
    edges = []
    for key, value in best.values.items():
        values = (other.values.get(key) for other in candidates if other.group == best.group)
        tried = {
            each for each in values if isinstance(each, int | float) and not isinstance(each, bool)
        }
        if len(tried) > 1 and value in (min(tried), max(tried)):
            end = "smallest" if value == min(tried) else "largest"
            edges.append(f"{key}={value} is the {end} value tried")
    return edges
