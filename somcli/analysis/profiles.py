"""What sets each superclass apart, from per-unit summaries alone."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis.columns import UnitColumns

STANDOUTS = 3
NEGLIGIBLE_DEVIATIONS = 0.005


@dataclass(frozen=True)
class Profile:
    superclass: int
    units: int
    rows: int
    means: np.ndarray
    """(columns,) of its training rows, in original units; NaN where it has no observed cell."""
    standouts: tuple[tuple[int, float], ...]
    """Up to three of (column, signed deviations from the overall mean), the farthest first."""
    label_counts: np.ndarray | None
    """(classes,) training rows."""


def profile_superclasses(
    labels: np.ndarray,
    hits: np.ndarray,
    columns: UnitColumns,
    label_counts: np.ndarray | None,
) -> list[Profile]:
    """A profile for each superclass in `labels`, (units,) counted from 1."""
    unit_means, unit_counts = columns.means, columns.counts
    column_mean, column_deviation = columns.stats.mean, columns.stats.deviation
    # Summing gaps from the mean keeps the digits of values far from the origin.
    unit_gaps = np.where(unit_counts > 0, unit_means - column_mean, 0.0) * unit_counts
    deviation = np.where(column_deviation > 0, column_deviation, np.inf)
    profiles = []
    for superclass in range(1, labels.max() + 1):
        members = labels == superclass
        with np.errstate(invalid="ignore"):
            gaps = unit_gaps[members].sum(axis=0) / unit_counts[members].sum(axis=0)
        profiles.append(
            Profile(
                superclass=superclass,
                units=int(members.sum()),
                rows=int(hits[members].sum()),
                means=column_mean + gaps,
                standouts=_standouts(np.nan_to_num(gaps / deviation)),
                label_counts=None if label_counts is None else label_counts[members].sum(axis=0),
            )
        )
    return profiles


def _standouts(deviations: np.ndarray) -> tuple[tuple[int, float], ...]:
    farthest = np.argsort(-np.abs(deviations), kind="stable")[:STANDOUTS]
    return tuple(
        (int(column), float(deviations[column]))
        for column in farthest
        if abs(deviations[column]) >= NEGLIGIBLE_DEVIATIONS
    )
