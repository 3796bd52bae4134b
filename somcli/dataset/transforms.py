"""Each step of `data.transform` is defined here, with its inverse if it has one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from somcli.core import logarithm
from somcli.errors import InputError
from somcli.tables.table import Table

Function = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""This takes (rows, columns) values, and what was fitted for those columns."""


class BadCell(InputError):
    """This error holds a row's number and a complaint, for code that does not know the file."""

    def __str__(self) -> str:
        return f"row {self.args[0] + 1}, {self.args[1]}"


@contextmanager
def naming_places(table: Table) -> Iterator[None]:
    """Give a bad cell its place in the user's file."""
    try:
        yield
    except BadCell as error:
        row, complaint = error.args
        raise InputError(f"{table.place(row)}, {complaint}") from None


def _rank(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Tied values share the middle of their ranks, and others lie in line between two knots."""
    ranks = np.empty_like(x)
    for at, (column, known) in enumerate(zip(x.T, knots.T, strict=True)):
        column = np.clip(column, known[0], known[-1])
        below, up_to = (np.searchsorted(known, column, side) for side in ("left", "right"))
        low, high = known[np.maximum(below - 1, 0)], known[np.minimum(below, len(known) - 1)]
        between = below - 1 + (column - low) / np.where(high > low, high - low, 1)
        ranks[:, at] = np.where(up_to > below, (below + up_to - 1) / 2, between)
    return ranks / (len(knots) - 1)


def _unrank(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    at = np.clip(x, 0, 1) * (len(knots) - 1)
    low, high = (np.take_along_axis(knots, f(at).astype(int), 0) for f in (np.floor, np.ceil))
    return low + (high - low) * (at - np.floor(at))


def _row_sums(x: np.ndarray) -> np.ndarray:
    return np.nansum(x, axis=1, keepdims=True)


def _row_standardize(x: np.ndarray, _: np.ndarray) -> np.ndarray:
    """A row whose values are all equal becomes zeros."""
    count = np.maximum(_row_sums(~np.isnan(x)), 2)
    x = x - np.fmin.reduce(x, axis=1, keepdims=True)  # So that equal values cancel exactly.
    x -= _row_sums(x) / count
    deviation = np.sqrt(_row_sums(x * x) / (count - 1))
    return x / np.where(deviation > 0, deviation, 1)


def _row_sum(x: np.ndarray, _: np.ndarray) -> np.ndarray:
    """A row of zeros stays one."""
    return x / np.where((total := _row_sums(x)) != 0, total, 1)


class Transform(NamedTuple):
    forward: Function
    back: Function | None = None
    """This is None if the step cannot be undone from a unit's weights."""
    outside: Callable[[np.ndarray], np.ndarray] | None = None
    """This marks the cells that the step cannot take."""
    needs: str = ""


TRANSFORMS = {
    "log": Transform(
        lambda x, _: logarithm.log(x),
        lambda x, _: logarithm.exp(x),
        lambda x: x <= 0,
        "values above 0; use log1p or arcsinh",
    ),
    "log1p": Transform(
        lambda x, _: logarithm.log1p(x),
        lambda x, _: logarithm.expm1(x),
        lambda x: x <= -1,
        "values above -1; use arcsinh",
    ),
    "sqrt": Transform(
        lambda x, _: np.sqrt(x),
        lambda x, _: np.square(np.maximum(x, 0)),
        lambda x: x < 0,
        "values of 0 or more; use arcsinh",
    ),
    "arcsinh": Transform(
        lambda x, cofactor: logarithm.arcsinh(x / cofactor),
        lambda x, cofactor: logarithm.sinh(x) * cofactor,
    ),
    "clip": Transform(lambda x, ends: np.clip(x, ends[0], ends[1]), lambda x, _: x),
    "rank": Transform(_rank, _unrank),
    "row_standardize": Transform(_row_standardize),
    "row_sum": Transform(
        _row_sum,
        outside=lambda x: (x < 0) & (_row_sums(x) == 0),
        needs="a row whose sum is not 0; use row_standardize",
    ),
    "subtract_group_mean": Transform(np.subtract),
}


@dataclass(frozen=True)
class Step:
    """A step is a transform that has been fitted to the training rows."""

    apply: str
    columns: np.ndarray
    """These are positions among the map's columns."""
    fitted: np.ndarray
    """Each column has a cofactor, two ends, the knots of its ranks, or each group's mean."""
    by: str | None = None
    groups: tuple[str, ...] = ()

    def forward(
        self, rows: np.ndarray, names: Sequence[str], groups: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the new values of this step's columns. `groups` index `self.groups`."""
        kind, x = TRANSFORMS[self.apply], rows.take(self.columns, axis=1)
        if kind.outside and (outside := kind.outside(x)).any():
            row, at = np.argwhere(outside)[0].tolist()
            raise BadCell(
                row,
                f"column {names[self.columns[at]]!r}: {x[row, at]:g} cannot be transformed, as "
                f"{self.apply} needs {kind.needs}, or list a marker of missing values under "
                "data.missing",
            )
        if groups is not None and (unknown := (groups < 0) & ~np.isnan(x).all(axis=1)).any():
            raise BadCell(
                int(unknown.argmax()),
                f"column {self.by!r}: no training row is in this row's group, so there is no mean "
                "to subtract; train on rows of every group, or hold out with data.split: rows",
            )
        return kind.forward(x, self.fitted if groups is None else self.fitted[groups])

    @property
    def back(self) -> Function | None:
        return TRANSFORMS[self.apply].back
