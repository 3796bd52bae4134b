"""`map --explain` names the features in which each row differs most from the map."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.analysis.rounding import without_noise
from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import Block, Dataset
from somcli.dataset.encoding import Encoder
from somcli.dataset.passes import Passes
from somcli.formats import arrow
from somcli.model import Model
from somcli.pipeline.place import Placement

MOST_NAMED = 3
LEAST_PART = 0.1
"""A further feature is named if its part of the distance is this share of the largest."""
_NO_COLUMN = -1
_UNSEEN = "(in no training row)"


def reasons(model: Model, placement: Placement, passes: Passes) -> Iterator[pa.Array]:
    """Yield each block's reasons. A row that is blank, or equals its unit, has null."""
    dataset, around = placement.dataset, model.surroundings
    wording = _Wording.of(model, dataset)
    wider = _Wording.of(replace(model, weights=around.centres), dataset) if around else None
    work = partial(_block_reasons, model, model.encoder(dataset), wording, wider)
    return passes.map(dataset, work, placement.rows.winners)


def _block_reasons(
    model: Model,
    encoder: Encoder,
    wording: "_Wording",
    wider: "_Wording | None",
    block: Block,
    winners: np.ndarray,
) -> pa.Array:
    named = _farthest_features(model, encoder, block, winners)
    text, *further = (_clauses(wording, wider, winners, *feature) for feature in named)
    for clauses in further:
        text = pc.coalesce(_joined(text, "; ", clauses), text)
    return text


def _farthest_features(
    model: Model, encoder: Encoder, block: Block, winners: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each row's farthest column with its value there, and then the next farthest."""
    encoding, rows, around = model.encoding, encoder(block), model.surroundings
    centres = around.centres if around else model.weights
    parts = _parts_of_distance(rows, centres[winners], model.metric_name)
    constant = np.flatnonzero(encoding.constant)
    parts[:, constant] = np.where(encoder.off_constants(block), np.inf if around else 0, 0)
    if around:
        parts = np.where(around.wild_cells(rows), np.inf, parts)
    features, starts = np.unique(encoding.sources, return_index=True)
    if len(starts) < parts.shape[1]:
        parts = np.add.reduceat(parts, starts, axis=1)
    least = LEAST_PART * parts.max(axis=1, where=np.isfinite(parts), initial=0)
    values = block.values.take(features, axis=1).astype(np.float64, copy=False)
    unseen = encoding.is_level[starts] & np.isnan(rows).take(starts, axis=1) & ~np.isnan(values)
    parts[unseen] = np.inf
    if (lost := encoding.irreversible[starts]).any():
        values[:, lost] = encoder.transformed(block)[:, starts[lost]]

    each = np.arange(len(rows))
    for _ in range(MOST_NAMED):
        at = parts.argmax(axis=1)
        counts = (parts[each, at] > 0) & (parts[each, at] >= least)
        yield np.where(counts, starts[at], _NO_COLUMN), values[each, at]
        parts[each, at] = 0


def _parts_of_distance(rows: np.ndarray, units: np.ndarray, metric: str) -> np.ndarray:
    """Return what each cell adds to its row's distance, or to the square of that."""
    if metric == "cosine":
        rows, units = (np.where(np.isnan(rows), 0, e.astype(np.float64)) for e in (rows, units))
        for each in (rows, units):
            lengths = np.sqrt(np.square(each).sum(axis=1, keepdims=True))
            each /= np.where(lengths > 0, lengths, 1)
    gaps = np.subtract(rows, units, dtype=np.float64)
    (np.abs if metric == "manhattan" else np.square)(gaps, out=gaps)
    return np.fmax(gaps, 0, out=gaps)  # A missing cell adds nothing.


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

    def of_rows(self, winners: np.ndarray, columns: np.ndarray, values: np.ndarray) -> pa.Array:
        """Word one feature of each row, as in `area: 2501`."""
        texts = _digits(values, self.unit_values[winners, columns], values, 7)
        is_new = arrow.from_numpy(np.isin(columns, self.constant))
        texts = pc.if_else(is_new, _joined(texts, " ", arrow.text(_UNSEEN)), texts)
        for first in self.levels.keys() & set(np.unique(columns).tolist()):
            texts = pc.coalesce(_take(self.levels[first], values, columns == first), texts)
        return _joined(_take(self.names, columns, columns != _NO_COLUMN), ": ", texts)

    def of_units(self, winners: np.ndarray, columns: np.ndarray, values: np.ndarray) -> pa.Array:
        """Word the value of that feature in each row's unit."""
        units = self.unit_values[winners, columns]
        texts = _digits(units, units, values, 4)
        for first in self.levels.keys() & set(np.unique(columns).tolist()):
            levels = _take(self.unit_levels[first], winners.clip(0), columns == first)
            texts = pc.coalesce(levels, texts)
        return pc.if_else(arrow.from_numpy(winners != NO_UNIT), texts, arrow.text(None))


def _digits(numbers: np.ndarray, units: np.ndarray, values: np.ndarray, least: int) -> pa.Array:
    """Write `numbers` with enough digits to tell `units` from `values`, also far from 0."""
    shared = (np.frexp(units)[1] - np.frexp(values - units)[1]).clip(0, 40) * 3 // 10
    return arrow.as_text(arrow.from_numpy(without_noise(numbers, least + shared) + 0.0))


def _clauses(wording: _Wording, wider: _Wording | None, *cells: np.ndarray) -> pa.Array:
    """Word one feature of each row, as in `area: 2501, unit has 2210, units around it 788.3`."""
    ours, theirs = wording.of_rows(*cells), wording.of_units(*cells)
    if wider:
        around = wider.of_units(*cells)
        both = _joined(theirs, ", units around it ", around)
        theirs = pc.if_else(pc.equal(theirs, around), theirs, both)
    return pc.coalesce(_joined(ours, ", unit has ", theirs), ours)


def _take(texts: pa.Array, indices: np.ndarray, wanted: np.ndarray) -> pa.Array:
    indices = np.ma.array(np.where(wanted, indices, 0).astype(np.int32), mask=~wanted)
    return texts.take(arrow.from_numpy(indices))


def _joined(first: pa.Array, separator: str, second: pa.Array) -> pa.Array:
    """Join two texts for each row. The result is null where either is."""
    return pc.binary_join_element_wise(first, second, arrow.text(separator))
