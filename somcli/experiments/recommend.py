"""A sweep recommends one combination of settings, judged on validation rows alone."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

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
        keys = [key for key in self.values if key.startswith("data.") or key == "training.metric"]
        return describe({key: self.values[key] for key in keys})

    @cached_property
    def by_seed(self) -> dict[str, list[float]]:
        """Each measure of the validation rows has a value for each run that could take it."""
        values = defaultdict(list)
        for run in self.metrics:
            for name, value in split_measures(run["validation"]).items():
                if value is not None:
                    values[name].append(value)
        return dict(values)

    def mean(self, *measures: str) -> float:
        """Return the mean of these measures over the seeds, or NaN if no run has one."""
        values = [value for name in measures for value in self.by_seed.get(name, ())]
        return float(np.mean(values)) if values else math.nan

    @property
    def errors(self) -> tuple[float, float]:
        """These are the mean quantization and topographic errors.

        A map of one unit has no topographic error. It gets the worst, so that it cannot win by
        that.
        """
        return self.mean("quantization_error"), np.nan_to_num(self.mean("topographic_error"), nan=1)

    @property
    def error_rate(self) -> float:
        refined = "refined_error_rate" in self.by_seed
        return self.mean("refined_error_rate" if refined else "error_rate")

    @property
    def unexplained(self) -> float:
        """This is 1 − R², averaged over the targets, or NaN if none was scored."""
        return 1 - self.mean(*(name for name in self.by_seed if name.endswith(".r2")))

    @property
    def unused(self) -> float:
        """This is the share of units that win no training row."""
        return float(np.mean([run["train"]["empty_units"] for run in self.metrics])) / self.n_units

    @property
    def score(self) -> float:
        """Lower is better. Unused units count against a map, as more units always fit closer."""
        return balanced_error(*self.errors) / (1 - self.unused)

    def rivals(self, candidates: Sequence[Self]) -> list[Self]:
        return [other for other in candidates if other.group == self.group]

    def is_best_tradeoff(self, candidates: Sequence[Self]) -> bool:
        """Say whether no rival is better on one error and as good on the other."""
        ours, others = self.errors, (other.errors for other in self.rivals(candidates))
        return not any(o != ours and o[0] <= ours[0] and o[1] <= ours[1] for o in others)


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def recommend(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the best candidate of each group, as RULE defines it."""
    of_groups = {candidate.group: candidate for candidate in candidates}
    return [_best(candidate.rivals(candidates)) for candidate in of_groups.values()]


def _best(candidates: list[Candidate]) -> Candidate:
    validation = candidates[0].metrics[0]["validation"]
    if not any(math.isnan(candidate.error_rate) for candidate in candidates):
        lowest = min(candidate.error_rate for candidate in candidates)
        n_rows = validation["classification"]["labelled_rows"]
        # Half a mistake is added, so that a perfect score on a few rows does not look certain.
        rate = (lowest * n_rows + 0.5) / (n_rows + 1)
        margin = math.sqrt(rate * (1 - rate) / max(n_rows, 1))
        candidates = [each for each in candidates if each.error_rate <= lowest + margin]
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
        values = (other.values.get(key) for other in best.rivals(candidates))
        tried: set[Any] = {each for each in values if type(each) in (int, float)}
        if len(tried) > 1 and value in (min(tried), max(tried)):
            end = "smallest" if value == min(tried) else "largest"
            edges.append(f"{key}={value} is the {end} value tried")
    return edges
