"""A profile says what sets a superclass apart, from per-unit summaries alone."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis.columns import UnitColumns
from somcli.superclasses.titles import Standout, Terms

_FEW_VALUES = 20
_NEARLY_ALL = 0.9
_SLIGHT = 0.25
"""A variable with less of its variance between superclasses plays little part in them."""
_TRUE_DIGITS = 13
"""A mean of means has this many true digits. The further ones are rounding noise."""


@dataclass(frozen=True)
class Profile:
    superclass: int
    title: str
    units: int
    rows: int
    share: float
    """This is its part of all training rows, by weight if they have weights."""
    means: np.ndarray
    """These are the means of its training rows in original units, or NaN without observed cells."""
    deviations: np.ndarray
    """Each mean lies this many deviations above the overall one, or 0 if that is undefined."""
    standouts: tuple[Standout, ...]
    """Up to three variables tell it from the others. Those that it is low in come last."""
    label_counts: np.ndarray | None
    """Its training rows of each class have this mass."""


def profile_superclasses(
    labels: np.ndarray,
    hits: np.ndarray,
    columns: UnitColumns,
    label_counts: np.ndarray | None,
    n_features: int | None = None,
    masses: np.ndarray | None = None,
) -> list[Profile]:
    """Return a profile of each superclass in the units' `labels`, by rising number.

    Titles rest on the first `n_features` columns.
    """
    numbers = np.unique(labels).tolist()
    members = [labels == number for number in numbers]
    mass = hits if masses is None else masses
    terms = Terms(np.array([_pooled_means(columns, own) for own in members]), columns)
    telling = [terms.telling(at, n_features) for at in range(len(members))]
    return [
        Profile(
            superclass=numbers[at],
            title=title,
            units=int(own.sum()),
            rows=int(hits[own].sum()),
            share=float(mass[own].sum() / mass.sum()),
            means=terms.means[at],
            deviations=terms.deviations[at],
            standouts=terms.standouts(at, telling[at]),
            label_counts=None if label_counts is None else label_counts[own].sum(axis=0),
        )
        for at, (own, title) in enumerate(zip(members, terms.titles(telling, numbers), strict=True))
    ]


def superclass_medians(labels: np.ndarray, columns: UnitColumns) -> np.ndarray:
    """Estimate (k, columns) medians. Each of a unit's quantiles stands for the rows nearest it."""
    medians = []
    for superclass in range(1, labels.max() + 1):
        members = labels == superclass
        values, counts = columns.quantiles[:, members], columns.counts[members]
        if columns.masses is not None:  # A sample by weight misses many light units.
            values = np.where(np.isnan(values), columns.means[members], values)
        end, middle = (counts + 3) / 8, (counts - 1) / 4
        rows = np.where(np.isnan(values), 0, [end, middle, middle, middle, end])
        rows *= columns.mass[members] / np.maximum(counts, 1)
        values, rows = (each.reshape(-1, each.shape[2]).T for each in (values, rows))
        order = np.fmin(values, np.inf, order="C").argsort(axis=1)  # A NaN would slow the sort.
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
    means, counts = columns.means, columns.mass
    if labels is not None:
        members = [labels == superclass for superclass in range(1, labels.max() + 1)]
        means = np.array([_pooled_means(columns, each) for each in members])
        counts = np.array([counts[each].sum(axis=0) for each in members])
    between = (np.nan_to_num(means - columns.stats.mean) ** 2 * counts).sum(axis=0)
    total = columns.stats.deviation**2 * np.maximum(counts.sum(axis=0) - 1, 0)
    places = {name: at for at, name in enumerate(dict.fromkeys(columns.stats.variables))}
    names, variable = list(places), [places[name] for name in columns.stats.variables]
    between, total = np.bincount(variable, between), np.bincount(variable, total)
    shares = np.minimum(between / np.where(total > 0, total, np.inf), 1)
    return {names[at]: float(shares[at]) for at in np.argsort(-shares, kind="stable")}


def _pooled_means(columns: UnitColumns, members: np.ndarray) -> np.ndarray:
    counts = columns.mass[members]
    means = np.where(counts > 0, columns.means[members], np.nan)
    # Summed from the lowest, so that a constant is exact and large values keep their digits.
    lowest = np.fmin.reduce(means, axis=0)
    with np.errstate(invalid="ignore"):
        pooled = lowest + np.nansum((means - lowest) * counts, axis=0) / counts.sum(axis=0)
    _, bits = np.frexp(np.fmax.reduce(np.abs(means), axis=0))
    places = _TRUE_DIGITS - bits * 3 // 10
    return np.array(list(map(round, pooled.tolist(), places.tolist()))) + 0.0  # No -0.


def repeated_variables(labels: np.ndarray, features: UnitColumns) -> list[str]:
    """Return the one or two features whose few values alone make the superclasses, if any do."""
    ranked = rank_variables(features, labels)
    if len(ranked) <= 2:
        return []
    terms, every = Terms(features.means[:0], features), np.arange(len(features.stats.names))
    for names in (list(ranked)[:1], list(ranked)[:2]):
        own = np.flatnonzero([name in names for name in terms.variables])
        if _values_decide(labels, features, own):
            same = {name for at in own for name in terms.variables[terms.echoes(int(at), every)]}
            if all(share < _SLIGHT for name, share in ranked.items() if name not in same):
                return names
    return []


def _values_decide(labels: np.ndarray, features: UnitColumns, own: np.ndarray) -> bool:
    """Return whether the exact values of some columns give nearly all rows of each superclass."""
    rows = features.with_each_count.counts[:, own].min(axis=1)
    used = features.with_each_count.mass[:, own].min(axis=1) > 0
    labels, rows, means = labels[used], rows[used], features.means[used][:, own]
    low, high = features.quantiles[[0, -1]][..., own][:, used]
    # A continuous column has another mean on each unit, however tight its clusters are.
    _, mean, units = np.unique(means, axis=0, return_inverse=True, return_counts=True)
    exact = ((units[mean] > 1) & ~(low < high).any(axis=1)) | np.isin(means, (0, 1)).all(axis=1)
    if len(set(labels)) < 2 or rows[exact & (rows > 1)].sum() <= rows[rows > 1].sum() / 5:
        return False
    # Half of a unit's rows stand at each end of its range. A quantile's sample may miss a unit.
    ends = np.where(np.isnan([low, high]), means, [low, high]).reshape(-1, len(own))
    values, value = np.unique(ends, axis=0, return_inverse=True)
    table = np.zeros((len(values), labels.max() + 1))
    np.add.at(table, (value, np.tile(labels, 2)), np.tile(rows / 2, 2))
    decided = np.bincount(table.argmax(axis=1), table.max(axis=1), table.shape[1])
    return len(values) <= _FEW_VALUES and bool((decided >= _NEARLY_ALL * table.sum(axis=0)).all())
