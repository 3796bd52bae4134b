"""Between a table's own values and the scaled columns that a map is trained on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somcli.core.compiling import tight_kernel
from somcli.dataset.blocks import Block, Dataset
from somcli.errors import InputError
from somcli.formats.layout import Layout

LARGEST_SCALED = 1e30


@dataclass(frozen=True)
class Encoding:
    """scaled = (original - offset) / scale, where a categorical feature is a 0/1 column a level."""

    layout: Layout
    columns: tuple[tuple[str, str | None], ...]
    """Each column's feature and, for a categorical one, its level."""
    offset: np.ndarray
    scale: np.ndarray

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name if level is None else f"{name}={level}" for name, level in self.columns)

    @cached_property
    def sources(self) -> np.ndarray:
        """(columns,) the position of each column's feature in the layout."""
        position = {name: at for at, name in enumerate(self.layout.features)}
        return np.array([position[name] for name, _ in self.columns])

    @property
    def is_level(self) -> np.ndarray:
        return np.array([level is not None for _, level in self.columns])

    @property
    def shares(self) -> np.ndarray:
        """(columns,) how much of one variable each column is."""
        return 1 / np.bincount(self.sources)[self.sources]

    def levels(self, feature: str) -> list[str]:
        return [level for name, level in self.columns if name == feature and level is not None]

    def to_original(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.scale + self.offset

    def to_scaled(self, original: np.ndarray) -> np.ndarray:
        return self.scaled(original)

    def scaled(self, transformed: np.ndarray) -> np.ndarray:
        return (transformed - self.offset) / self.scale

    def encoder(self, dataset: Dataset | None, dtype: np.dtype) -> "Encoder":
        """For the blocks of `dataset`, or with None for arrays of numbers."""
        lookups, levels = [], dataset.table.levels if dataset else {}
        for feature in self.layout.categorical:
            if known := self.levels(feature):
                # An unseen level is all NaN, as is the last row, which gaps are sent to.
                lookup = np.full((len(levels[feature]) + 1, len(known)), np.nan)
                for code, level in enumerate(levels[feature]):
                    if level in known:
                        lookup[code] = [level == other for other in known]
                lookups.append((self.columns.index((feature, known[0])), lookup))
        return Encoder(self, tuple(lookups), dtype)


@dataclass(frozen=True)
class Encoder:
    encoding: Encoding
    lookups: tuple[tuple[int, np.ndarray], ...]
    dtype: np.dtype

    def expanded(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns) in original units."""
        if not self.lookups and values.shape[1] == len(self.encoding.columns):
            return values
        columns = values.take(self.encoding.sources, axis=1).astype(np.float64)
        for at, lookup in self.lookups:
            codes = np.nan_to_num(columns[:, at], nan=-1).astype(np.intp)
            columns[:, at : at + lookup.shape[1]] = lookup[codes]
        return columns

    def __call__(self, block: Block, rows: np.ndarray | None = None) -> np.ndarray:
        """A block's rows, or those at ascending positions, scaled."""
        return self.encode(block.values_at(rows))

    def original(self, block: Block, rows: np.ndarray | None = None) -> np.ndarray:
        return self.expanded(block.values_at(rows))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(rows, columns) scaled, with NaN for gaps."""
        columns = np.require(self.expanded(values), requirements=["C", "W"])
        scaled = np.empty(columns.shape, self.dtype)
        if _scale(columns, self.encoding.offset, self.encoding.scale, scaled):
            row, column = np.argwhere(np.abs(scaled) > LARGEST_SCALED)[0]
            raise InputError(
                f"column {self.encoding.names[column]} holds {columns[row, column]:g}, past the "
                f"limit of {LARGEST_SCALED:g} once scaled; if it marks a missing value, list it "
                "under data.missing"
            )
        return scaled


@tight_kernel
def _scale(columns: np.ndarray, offset: np.ndarray, scale: np.ndarray, scaled: np.ndarray) -> bool:
    """In float64 until the last moment, so values far from 0 keep their digits."""
    too_large = False
    for row in range(columns.shape[0]):
        for column in range(columns.shape[1]):
            scaled[row, column] = (columns[row, column] - offset[column]) / scale[column]
            too_large |= abs(scaled[row, column]) > LARGEST_SCALED
    return too_large
