"""An encoding converts between a table's own values and the scaled columns of a map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from somcli.core.compiling import tight_kernel
from somcli.dataset.blocks import NO_LEVEL, Block, Dataset
from somcli.dataset.transforms import BadCell, Step
from somcli.formats.layout import Layout

LARGEST_SCALED = 1e30
_SAME = 2.0**-23
"""A relative difference this small may come from storing a number as float32."""

ColumnKeys = tuple[tuple[str, str | None], ...]
"""A column's key is its feature and, if that is categorical, its level."""


@dataclass(frozen=True)
class Encoding:
    """A column is scaled as (transformed - offset) / scale.

    A categorical feature has a 0/1 column for each level. The arrays are all (columns,).
    """

    layout: Layout
    columns: ColumnKeys
    offset: np.ndarray
    scale: np.ndarray
    steps: tuple[Step, ...] = ()
    constant: np.ndarray | bool = False
    """This marks the columns that never varied in training, which are 0 for every row."""
    layer_shares: np.ndarray | None = None
    """With layers, each column's feature counts as this many variables."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return column_names(self.columns)

    @cached_property
    def sources(self) -> np.ndarray:
        """Return the position of each column's feature in the layout."""
        return np.array([self.layout.feature_positions[name] for name, _ in self.columns])

    @cached_property
    def is_level(self) -> np.ndarray:
        return np.array([level is not None for _, level in self.columns])

    @property
    def shares(self) -> np.ndarray:
        """Return how much of one variable each column is."""
        whole = 1 if self.layer_shares is None else self.layer_shares
        return whole / np.bincount(self.sources)[self.sources]

    @cached_property
    def irreversible(self) -> np.ndarray:
        """Mark the columns that `to_original` leaves in transformed units."""
        marked = np.zeros(len(self.columns), bool)
        for step in self.steps:
            marked[step.columns] |= not step.back
        return marked

    @cached_property
    def markers(self) -> list[int]:
        """Return the columns that share a logarithmic scale, if most do, as a cytometer's would.

        They share it if one step transforms them all, or if they are scaled alike.
        """
        logs = [step.columns for step in self.steps if step.apply in ("arcsinh", "log", "log1p")]
        found = sorted({at for columns in logs for at in columns.tolist()})
        if len(found) <= max(len(self.columns) / 2, 2) or self.irreversible.any():
            return []
        return found if len(logs) == 1 or not np.ptp(self.scale[found]) else []

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        levels: dict[str, list[str]] = {}
        for name, level in self.columns:
            if level is not None:
                levels.setdefault(name, []).append(level)
        return levels

    def scaled(self, transformed: np.ndarray) -> np.ndarray:
        return (transformed - self.offset) / self.scale

    def to_original(self, weights: np.ndarray) -> np.ndarray:
        transformed = weights * self.scale + self.offset
        values = transformed.copy()
        for step in reversed(self.steps):
            if step.back:
                values[:, step.columns] = step.back(values.take(step.columns, axis=1), step.fitted)
        return np.where(self.irreversible, transformed, values)

    def to_scaled(self, values: np.ndarray) -> np.ndarray:
        """Undo `to_original`."""
        transformed = np.where(self.irreversible, np.nan, values)
        for step in self.steps:
            if step.back:
                transformed[:, step.columns] = step.forward(transformed, self.names)
        return self.scaled(np.where(self.irreversible, values, transformed))

    def encoder(self, dataset: Dataset | None, dtype: DTypeLike = "f8") -> "Encoder":
        """Return an encoder for the blocks of `dataset`, or with None for plain arrays."""
        if dataset is None:
            return Encoder(self, {}, {}, np.dtype(dtype))
        first = {name: at for at, (name, _) in reversed(list(enumerate(self.columns)))}
        lookups = {}
        for feature, known in self.levels.items():
            # An unseen level is all NaN, as is the last row, which missing cells are sent to.
            found = indices_in(known, dataset.levels[feature])[:, None]
            lookups[first[feature]] = np.where(found < 0, np.nan, found == np.arange(len(known)))
        by = {e.name: levels for e, levels in dataset.extra_levels.items() if e.role == "by"}
        groups = {step.by: indices_in(step.groups, by[step.by]) for step in self.steps if step.by}
        return Encoder(self, lookups, groups, np.dtype(dtype))


def column_names(columns: ColumnKeys) -> tuple[str, ...]:
    return tuple(name if level is None else f"{name}={level}" for name, level in columns)


def indices_in(known: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Return a table from the codes of `levels` to indices into `known`, or to NO_LEVEL.

    It ends with one more entry, so that the code NO_LEVEL stays NO_LEVEL.
    """
    position = {name: at for at, name in enumerate(known)}
    return np.array([*(position.get(name, NO_LEVEL) for name in levels), NO_LEVEL])


@dataclass(frozen=True)
class Encoder:
    """An encoder converts all the rows of a block, or those at the ascending positions `rows`."""

    encoding: Encoding
    lookups: Mapping[int, np.ndarray]
    """Under a categorical feature's first column are its 0/1 values for each code."""
    groups: Mapping[str, np.ndarray]
    """Under each column that a step groups by is the step's group for each code."""
    dtype: np.dtype
    zeros_are_blank: bool = False
    """This is set for the cosine metric, where a row of zeros has no direction."""

    def __call__(self, block: Block, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the scaled (rows, columns), with NaN for missing cells."""
        return self._through(block, rows, scale=True)

    def transformed(self, block: Block, rows: np.ndarray | None = None) -> np.ndarray:
        return self._through(block, rows, scale=False)

    def original(self, block: Block, rows: np.ndarray | None = None) -> np.ndarray:
        return self._expanded(block.values_at(rows))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Scale (rows, features) numbers that belong to no dataset."""
        return self._scaled(self._transformed(self._expanded(values), {}))

    def off_constants(self, block: Block) -> np.ndarray:
        """Mark, as (rows, constant columns), the cells that differ from the training value."""
        constant = np.flatnonzero(self.encoding.constant)
        if not len(constant):
            return np.zeros((len(block.values), 0), bool)
        usual = self.encoding.offset[constant]
        return np.abs(self.transformed(block)[:, constant] - usual) > _SAME * np.abs(usual)

    def has_unseen_level(self, block: Block) -> np.ndarray:
        unseen = np.zeros(len(block.values), bool)
        for at, lookup in self.lookups.items():
            if len(codes := np.flatnonzero(np.isnan(lookup[:NO_LEVEL, 0]))):
                unseen |= np.isin(block.values[:, self.encoding.sources[at]], codes)
        return unseen

    def _through(self, block: Block, rows: np.ndarray | None, *, scale: bool) -> np.ndarray:
        chosen = slice(None) if rows is None else rows
        groups = {by: known[block.tags.by[by][chosen]] for by, known in self.groups.items()}
        try:
            columns = self._transformed(self.original(block, rows), groups)
            return self._scaled(columns) if scale else columns
        except BadCell as error:
            row = np.arange(len(block.values))[chosen][error.args[0]]
            raise BadCell(block.tags.first_row + int(row), error.args[1]) from None

    def _expanded(self, values: np.ndarray) -> np.ndarray:
        if not self.lookups and values.shape[1] == len(self.encoding.columns):
            return values
        columns = values.take(self.encoding.sources, axis=1).astype(np.float64, copy=False)
        for at, lookup in self.lookups.items():
            codes = np.fmax(columns[:, at], NO_LEVEL).astype(np.intp)  # NaN becomes NO_LEVEL.
            columns[:, at : at + lookup.shape[1]] = lookup.take(codes, axis=0)
        return columns

    def _transformed(self, columns: np.ndarray, groups: Mapping[str, np.ndarray]) -> np.ndarray:
        if self.encoding.steps:
            columns = np.array(columns, np.float64, order="C")
        for step in self.encoding.steps:
            own = groups[step.by] if step.by else None
            columns[:, step.columns] = step.forward(columns, self.encoding.names, own)
        return columns

    def _scaled(self, columns: np.ndarray) -> np.ndarray:
        encoding, scaled = self.encoding, np.empty(columns.shape, self.dtype)
        # Dividing by infinity gives 0, and keeps a missing cell missing.
        scale = np.where(encoding.constant, np.inf, encoding.scale)
        if _scale(np.require(columns, requirements=["C", "W"]), encoding.offset, scale, scaled):
            row, column = np.argwhere(np.abs(scaled) > LARGEST_SCALED)[0].tolist()
            raise BadCell(
                row,
                f"column {encoding.names[column]} holds {columns[row, column]:g}, past the "
                f"limit of {LARGEST_SCALED:g} once scaled; if it marks a missing value, list it "
                "under data.missing",
            )
        if self.zeros_are_blank:
            scaled[~(np.abs(scaled) > 0).any(axis=1)] = np.nan
        return scaled


@tight_kernel
def _scale(columns: np.ndarray, offset: np.ndarray, scale: np.ndarray, scaled: np.ndarray) -> bool:
    """Scale in float64, so that values far from 0 keep their digits. Return True on overflow."""
    too_large = False
    for row in range(columns.shape[0]):
        for column in range(columns.shape[1]):
            scaled[row, column] = (columns[row, column] - offset[column]) / scale[column]
            too_large |= abs(scaled[row, column]) > LARGEST_SCALED
    return too_large
