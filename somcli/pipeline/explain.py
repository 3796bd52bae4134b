"""`map --explain` names the features that put each row far from its unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.analysis.rounding import without_noise
from somcli.core.grid import NO_UNIT
from somcli.core.search import Search
from somcli.dataset.blocks import Block, Dataset
from somcli.dataset.encoding import Encoder
from somcli.dataset.passes import Passes
from somcli.formats import arrow
from somcli.model import Model

MOST_NAMED = 3
LEAST_PART = 0.1
"""A further feature is named if its part of the distance is this share of the largest."""
_NO_COLUMN = -1
_UNSEEN = "(in no training row)"


def reasons(model: Model, dataset: Dataset, passes: Passes) -> Iterator[pa.Array]:
    """Yield each block's reasons. A row that is blank, or equals its unit, has null."""
    work = partial(_farthest_features, model.encoder(dataset), Search(model.weights, model.metric))
    wording = _Wording.of(model, dataset)
    for winners, columns, values in passes.map(dataset, work):
        text, *further = map(partial(wording.clauses, winners), columns.T, values.T)
        for clauses in further:
            text = pc.coalesce(_joined(text, "; ", clauses), text)
        yield text


def _farthest_features(
    encoder: Encoder, search: Search, block: Block
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's unit, the columns to name, and its values in those columns."""
    encoding, rows = encoder.encoding, encoder(block)
    winners = search.find(rows).winners.copy()
    parts = _parts_of_distance(rows, search.weights[winners], search.metric.name)
    constant = np.flatnonzero(encoding.constant)
    parts[:, constant] = np.where(encoder.off_constants(block), np.inf, 0)
    features, starts = np.unique(encoding.sources, return_index=True)
    parts = np.add.reduceat(parts, starts, axis=1)
    least = LEAST_PART * parts.max(axis=1, where=np.isfinite(parts), initial=0)
    values = block.values[:, features].astype(np.float64)
    unseen = encoding.is_level[starts] & np.isnan(rows[:, starts]) & ~np.isnan(values)
    parts[unseen] = np.inf
    if (lost := encoding.irreversible[starts]).any():
        values[:, lost] = encoder.transformed(block)[:, starts[lost]]

    each, columns, named = np.arange(len(rows)), [], []
    for _ in range(MOST_NAMED):
        at = parts.argmax(axis=1)
        counts = (parts[each, at] > 0) & (parts[each, at] >= least)
        columns.append(np.where(counts, starts[at], _NO_COLUMN))
        named.append(values[each, at])
        parts[each, at] = 0
    return winners, np.column_stack(columns), np.column_stack(named)


def _parts_of_distance(rows: np.ndarray, units: np.ndarray, metric: str) -> np.ndarray:
    """Return what each cell adds to its row's distance, or to the square of that."""
    missing = np.isnan(rows)
    rows, units = (np.where(missing, 0, each.astype(np.float64)) for each in (rows, units))
    if metric == "cosine":
        for each in (rows, units):
            lengths = np.sqrt(np.square(each).sum(axis=1, keepdims=True))
            each /= np.where(lengths > 0, lengths, 1)
    return np.abs(rows - units) if metric == "manhattan" else np.square(rows - units)


@dataclass(frozen=True)
class _Wording:
    unit_values: np.ndarray
    names: pa.Array
    levels: dict[int, pa.Array]
    """Under a categorical feature's first column is the text of each level code."""
    unit_levels: dict[int, pa.Array]
    """Under the same key is the text of each unit's commonest level."""
    constant: np.ndarray
    """These columns never varied, and are named only if a row has another value."""

    @classmethod
    def of(cls, model: Model, dataset: Dataset) -> "_Wording":
        encoding, levels, unit_levels = model.encoding, {}, {}
        for name, found in dataset.levels.items():
            if known := encoding.levels(name):
                first = encoding.columns.index((name, known[0]))
                shares = model.values[:, first : first + len(known)]
                levels[first] = arrow.texts(
                    level if level in known else f"{level} {_UNSEEN}" for level in found
                )
                unit_levels[first] = arrow.texts(
                    f"{known[unit.argmax()]} for {100 * unit.max():.0f} %" for unit in shares
                )
        names = (
            f"{name} (transformed)" if lost else name
            for (name, _), lost in zip(encoding.columns, encoding.irreversible, strict=True)
        )
        return cls(
            model.values, arrow.texts(names), levels, unit_levels, np.flatnonzero(encoding.constant)
        )

    def clauses(self, winners: np.ndarray, columns: np.ndarray, values: np.ndarray) -> pa.Array:
        """Word one feature of each row, as in `area: 2501, unit has 788.3`."""
        units = self.unit_values[winners, columns]
        # Enough digits to tell the two apart, also far from 0.
        shared = (np.frexp(units)[1] - np.frexp(values - units)[1]).clip(0, 40) * 3 // 10
        ours, theirs = (
            arrow.as_text(arrow.from_numpy(without_noise(numbers, digits + shared) + 0.0))
            for numbers, digits in ((values, 7), (units, 4))
        )
        is_new = arrow.from_numpy(np.isin(columns, self.constant))
        ours = pc.if_else(is_new, _joined(ours, " ", arrow.text(_UNSEEN)), ours)
        for first in self.levels.keys() & set(np.unique(columns).tolist()):
            ours = pc.coalesce(_take(self.levels[first], values, columns == first), ours)
            theirs = pc.coalesce(
                _take(self.unit_levels[first], winners.clip(0), columns == first), theirs
            )
        clauses = _joined(_take(self.names, columns, columns != _NO_COLUMN), ": ", ours)
        placed = pc.if_else(arrow.from_numpy(winners != NO_UNIT), theirs, arrow.text(None))
        return pc.coalesce(_joined(clauses, ", unit has ", placed), clauses)


def _take(texts: pa.Array, indices: np.ndarray, wanted: np.ndarray) -> pa.Array:
    indices = np.ma.array(np.where(wanted, indices, 0).astype(np.int32), mask=~wanted)
    return texts.take(arrow.from_numpy(indices))


def _joined(first: pa.Array, separator: str, second: pa.Array) -> pa.Array:
    """Join two texts for each row. The result is null where either is."""
    return pc.binary_join_element_wise(first, second, arrow.text(separator))
