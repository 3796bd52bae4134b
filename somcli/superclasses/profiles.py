"""A profile says what sets a superclass apart, from per-unit summaries alone."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis.columns import UnitColumns
from somcli.number_text import decimals, fixed, percent

STANDOUTS = 3
NEGLIGIBLE_DEVIATIONS = 0.005
_TRUE_DIGITS = 13
"""A mean of means has this many true digits. The further ones are rounding noise."""


@dataclass(frozen=True)
class Standout:
    column: int
    """For a categorical variable, this is the level that the superclass has most in excess."""
    variable: str
    deviations: float
    """This is the signed distance from the overall mean, in standard deviations."""
    detail: str
    """An example is `yes for 94 %, against 17 % overall`."""

    @property
    def text(self) -> str:
        return f"{self.variable}: {self.detail}"


@dataclass(frozen=True)
class Profile:
    superclass: int
    units: int
    rows: int
    means: np.ndarray
    """These are the means of its training rows in original units, or NaN without observed cells."""
    deviations: np.ndarray
    """Each mean lies this many deviations above the overall one, or 0 if that is undefined."""
    standouts: tuple[Standout, ...]
    """These are its three most unusual variables, with those that it is low in last."""
    label_counts: np.ndarray | None
    """This counts its training rows of each class."""


def profile_superclasses(
    labels: np.ndarray,
    hits: np.ndarray,
    columns: UnitColumns,
    label_counts: np.ndarray | None,
) -> list[Profile]:
    """Return a profile of each superclass in the units' `labels`, which count from 1."""
    profiles = []
    for superclass in range(1, labels.max() + 1):
        members = labels == superclass
        means = _pooled_means(columns.means[members], columns.counts[members])
        deviations = _deviations(means, columns)
        profiles.append(
            Profile(
                superclass=superclass,
                units=int(members.sum()),
                rows=int(hits[members].sum()),
                means=means,
                deviations=deviations,
                standouts=_standouts(means, deviations, columns),
                label_counts=None if label_counts is None else label_counts[members].sum(axis=0),
            )
        )
    return profiles


def superclass_medians(labels: np.ndarray, columns: UnitColumns) -> np.ndarray:
    """Estimate (k, columns) medians. Each of a unit's quantiles stands for the rows nearest it."""
    medians = []
    for superclass in range(1, labels.max() + 1):
        members = labels == superclass
        values, counts = columns.quantiles[:, members], columns.counts[members]
        end, middle = (counts + 3) / 8, (counts - 1) / 4
        rows = np.where(np.isnan(values), 0, [end, middle, middle, middle, end])
        values, rows = (each.reshape(-1, each.shape[2]).T for each in (values, rows))
        order = np.ascontiguousarray(values).argsort(axis=1)
        reached = np.take_along_axis(rows, order, 1).cumsum(axis=1)
        half, column = reached[:, -1:] / 2, np.arange(len(values))
        lower = values[column, order[column, (reached >= half).argmax(axis=1)]]
        upper = values[column, order[column, (reached > half).argmax(axis=1)]]
        medians.append((lower + upper) / 2)
    return np.array(medians)


def rank_variables(columns: UnitColumns, labels: np.ndarray | None) -> dict[str, float]:
    """Return the share of each variable's variance between superclasses, the largest first.

    Without `labels`, it is the share between units.
    """
    means, counts = columns.means, columns.counts
    if labels is not None:
        members = [labels == superclass for superclass in range(1, labels.max() + 1)]
        means = np.array([_pooled_means(means[each], counts[each]) for each in members])
        counts = np.array([counts[each].sum(axis=0) for each in members])
    between = (np.nan_to_num(means - columns.stats.mean) ** 2 * counts).sum(axis=0)
    total = columns.stats.deviation**2 * np.maximum(counts.sum(axis=0) - 1, 0)
    names, variable = _variables(columns)
    between, total = np.bincount(variable, between), np.bincount(variable, total)
    shares = np.minimum(between / np.where(total > 0, total, np.inf), 1)
    return {names[at]: float(shares[at]) for at in np.argsort(-shares, kind="stable")}


def _variables(columns: UnitColumns) -> tuple[list[str], np.ndarray]:
    """Return the variables' names, and each column's index among them."""
    places: dict[str, int] = {}
    indices = [places.setdefault(name, len(places)) for name in columns.stats.variables]
    return list(places), np.array(indices)


def _pooled_means(means: np.ndarray, counts: np.ndarray) -> np.ndarray:
    means = np.where(counts > 0, means, np.nan)
    # Summed from the lowest, so that a constant is exact and large values keep their digits.
    lowest = np.fmin.reduce(means, axis=0)
    with np.errstate(invalid="ignore"):
        pooled = lowest + np.nansum((means - lowest) * counts, axis=0) / counts.sum(axis=0)
    _, bits = np.frexp(np.fmax.reduce(np.abs(means), axis=0))
    places = _TRUE_DIGITS - bits * 3 // 10
    return np.array(list(map(round, pooled.tolist(), places.tolist()))) + 0.0  # No -0.


def _deviations(means: np.ndarray, columns: UnitColumns) -> np.ndarray:
    stats = columns.stats
    return np.nan_to_num(means - stats.mean) / np.where(
        stats.deviation > 0, stats.deviation, np.inf
    )


def _standouts(
    means: np.ndarray, deviations: np.ndarray, columns: UnitColumns
) -> tuple[Standout, ...]:
    stats = columns.stats
    (levels,) = np.nonzero(stats.is_level & (deviations > 0))
    by_excess = levels[np.argsort(stats.mean[levels] - means[levels], kind="stable")]
    commonest = {stats.variables[level]: level for level in by_excess[::-1]}
    eligible = ~stats.is_level
    eligible[list(commonest.values())] = True
    sizes = np.abs(deviations) * eligible
    farthest = np.argsort(-sizes, kind="stable")[:STANDOUTS].tolist()
    return tuple(
        Standout(at, stats.variables[at], float(deviations[at]), _detail(means[at], at, columns))
        for at in sorted(farthest, key=lambda at: deviations[at] < 0)
        if sizes[at] >= NEGLIGIBLE_DEVIATIONS
    )


def _detail(mean: float, column: int, columns: UnitColumns) -> str:
    stats = columns.stats
    overall = stats.mean[column]
    if stats.is_level[column]:
        return f"{stats.level(column)} for {percent(mean)}, against {percent(overall)} overall"
    # Three digits, or as many as tell the two means apart.
    size = min(max(abs(mean), abs(overall)) / 10, abs(mean - overall)) or 1
    ours, theirs = (fixed(value, decimals(size, 2)) for value in (mean, overall))
    return f"{'high' if mean > overall else 'low'}, {ours} on average, against {theirs} overall"
