"""Named columns are summarised over all training rows, and by unit."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np


def share_of(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """Divide counts or masses by their totals. A part of nothing is 0."""
    return parts / np.where(wholes > 0, wholes, 1)


def summed_by(groups: np.ndarray, sizes: np.ndarray, n_groups: int) -> np.ndarray:
    """Add up the lines of a table by their `groups`, which count from 0."""
    summed = np.zeros((n_groups, sizes.shape[1]), sizes.dtype)
    np.add.at(summed, groups, sizes)
    return summed


class Weighed:
    """A mass is the summed weight of the rows behind a count. Without weights, the two are one."""

    counts: np.ndarray
    masses: np.ndarray | None

    @property
    def mass(self) -> np.ndarray:
        return self.counts if self.masses is None else self.masses


@dataclass(frozen=True)
class ColumnStats:
    """Each array holds one statistic of the training rows for each column, in original units.

    A categorical feature has a column per level, named `feature=level`, that holds shares.
    """

    names: tuple[str, ...]
    is_level: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray
    """In a stored run, this and the minimum are rounded outward."""
    variables: tuple[str, ...] = ()
    """Each column belongs to a variable, which by default is its name up to a level's `=`."""
    ordered: tuple[tuple[str, ...], ...] = ()
    """Each column has the levels whose ranks it holds, if it is an ordered feature."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "ordered", self.ordered or ((),) * len(self.names))
        if not self.variables:
            pairs = zip(self.names, self.is_level, strict=True)
            variables = tuple(name.partition("=")[0] if level else name for name, level in pairs)
            object.__setattr__(self, "variables", variables)

    def level(self, column: int) -> str:
        return self.names[column].removeprefix(f"{self.variables[column]}=")

    def rank_text(self, column: int, rank: float) -> str:
        """Return the ordered level nearest to a mean rank, or nothing for another column."""
        levels = self.ordered[column]
        return levels[round(rank) - 1] if levels and 1 <= rank <= len(levels) else ""


@dataclass(frozen=True)
class UnitColumns(Weighed):
    """These statistics are in original units, and NaN where a unit has no observed cell."""

    stats: ColumnStats
    means: np.ndarray
    """These are the means of each unit's training rows, as (units, columns)."""
    counts: np.ndarray
    """These count the observed cells behind each mean, as (units, 1) if none is missing."""
    quantiles: np.ndarray
    """The minimum, quartiles and maximum, as (5, units, columns), may come from a sample."""
    masses: np.ndarray | None = None

    def joined(self, other: Self) -> Self:
        """Return these columns, and then those of `other` that have another name."""
        known = set(self.stats.names)
        new = [at for at, name in enumerate(other.stats.names) if name not in known]

        def both(ours: np.ndarray | tuple, theirs: np.ndarray | tuple) -> np.ndarray | tuple:
            if isinstance(ours, tuple):
                return ours + tuple(theirs[at] for at in new)
            return np.concatenate([ours, np.asarray(theirs)[..., new]], axis=-1)

        def merged(ours: object, theirs: object, names: list[str]) -> dict:
            return {name: both(getattr(ours, name), getattr(theirs, name)) for name in names}

        stats = merged(self.stats, other.stats, [field.name for field in fields(ColumnStats)])
        arrays = ["means", "counts", "quantiles", *([] if self.masses is None else ["masses"])]
        by_unit = merged(self.with_each_count, other.with_each_count, arrays)
        return type(self)(ColumnStats(**stats), **by_unit)

    @property
    def with_each_count(self) -> Self:
        counts, mass = (np.broadcast_to(a, self.means.shape) for a in (self.counts, self.mass))
        return replace(self, counts=counts, masses=None if self.masses is None else mass)
