"""`map --explain` names the features in which each row differs most from the map."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.analysis.rounding import without_noise
from somcli.core.distances import at_length_one
from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import Block, Dataset
from somcli.formats import arrow
from somcli.model import Model

MOST_NAMED = 3
LEAST_PART = 0.1
"""A further feature is named if its part of the distance is this share of the largest."""
_NO_COLUMN = -1
_UNSEEN = "(in no training row)"


class Explainer:
    """Call this with a block and its winners. A row that is blank, or equals its unit, has null."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        encoding, around = model.encoding, model.surroundings
        wider = replace(model, weights=around.centres) if around else model
        self.model, self.encoder = model, model.encoder(dataset)
        self.centres, self.of_units, self.of_centres = wider.weights, model.values, wider.values
        self.constant = np.flatnonzero(encoding.constant)
        self.names = arrow.texts(
            f"{name} (transformed)" if lost else name
            for (name, _), lost in zip(encoding.columns, encoding.irreversible, strict=True)
        )
        # A category's first column leads to the map's levels, and to the text of each level code.
        self.levels: dict[int, tuple[pa.Array, pa.Array]] = {}
        for name, found in dataset.levels.items():
            if known := encoding.levels.get(name):
                first = encoding.columns.index((name, known[0]))
                texts = (level if level in known else f"{level} {_UNSEEN}" for level in found)
                self.levels[first] = arrow.texts(known), arrow.texts(texts)

    def __call__(self, block: Block, winners: np.ndarray) -> pa.Array:
        text, *further = (self._clauses(winners, *each) for each in self._farthest(block, winners))
        for clauses in further:
            text = pc.coalesce(_joined(text, "; ", clauses), text)
        return text

    def _farthest(self, block: Block, winners: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield each row's farthest column with its value there, and then the next farthest."""
        model, encoder = self.model, self.encoder
        encoding, rows, around = model.encoding, encoder(block), model.surroundings
        parts = _parts_of_distance(rows, self.centres[winners], model.metric_name)
        parts[:, self.constant] = np.where(encoder.off_constants(block), np.inf if around else 0, 0)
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

    def _clauses(self, winners: np.ndarray, columns: np.ndarray, values: np.ndarray) -> pa.Array:
        """Word a feature of each row, as in `area: 2501, unit has 2210, units around it 788.3`."""
        categories = {at: self.levels[at] for at in self.levels.keys() & set(np.unique(columns))}

        def on_map(by_unit: np.ndarray) -> pa.Array:
            texts = _digits(by_unit[winners, columns], by_unit[winners, columns], values, 4)
            for first, (known, _) in categories.items():
                shares = by_unit[:, first : first + len(known)]
                most = arrow.from_numpy(np.rint(100 * shares.max(axis=1)).astype(int))
                level = known.take(arrow.from_numpy(shares.argmax(axis=1)))
                commonest = _joined(level, " for ", arrow.as_text(most), " %")
                texts = pc.coalesce(_take(commonest, winners.clip(0), columns == first), texts)
            return pc.if_else(arrow.from_numpy(winners != NO_UNIT), texts, arrow.text(None))

        own = _digits(values, self.of_units[winners, columns], values, 7)
        is_new = arrow.from_numpy(np.isin(columns, self.constant))
        own = pc.if_else(is_new, _joined(own, " ", _UNSEEN), own)
        for first, (_, found) in categories.items():
            own = pc.coalesce(_take(found, values, columns == first), own)
        own = _joined(_take(self.names, columns, columns != _NO_COLUMN), ": ", own)
        unit, around = on_map(self.of_units), on_map(self.of_centres)
        both = pc.if_else(pc.equal(unit, around), unit, _joined(unit, ", units around it ", around))
        return pc.coalesce(_joined(own, ", unit has ", both), own)


def _parts_of_distance(rows: np.ndarray, units: np.ndarray, metric: str) -> np.ndarray:
    """Return what each cell adds to its row's distance, or to the square of that."""
    if metric == "cosine":
        observed = (np.where(np.isnan(rows), 0, each.astype(np.float64)) for each in (rows, units))
        rows, units = map(at_length_one, observed)
    gaps = np.subtract(rows, units, dtype=np.float64)
    (np.abs if metric == "manhattan" else np.square)(gaps, out=gaps)
    return np.fmax(gaps, 0, out=gaps)  # A missing cell adds nothing.


def _digits(numbers: np.ndarray, units: np.ndarray, values: np.ndarray, least: int) -> pa.Array:
    """Write `numbers` with enough digits to tell `units` from `values`, also far from 0."""
    shared = (np.frexp(units)[1] - np.frexp(values - units)[1]).clip(0, 40) * 3 // 10
    return arrow.as_text(arrow.from_numpy(without_noise(numbers, least + shared) + 0.0))


def _take(texts: pa.Array, indices: np.ndarray, wanted: np.ndarray) -> pa.Array:
    indices = np.ma.array(np.where(wanted, indices, 0).astype(np.int32), mask=~wanted)
    return texts.take(arrow.from_numpy(indices))


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Join texts for each row. The result is null where any is."""
    cells = (arrow.text(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*cells, arrow.EMPTY)
