"""New rows are opened and placed, and `map --explain` says what is odd about each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.analysis.outliers import Surroundings
from somcli.analysis.rounding import without_noise
from somcli.config.schema import Compute
from somcli.core.grid import NO_UNIT
from somcli.core.search import Search
from somcli.dataset.blocks import TEST, Block, Dataset
from somcli.dataset.budget import Engine, Job, start_engine
from somcli.dataset.encoding import Encoder
from somcli.dataset.passes import Passes
from somcli.dataset.reading import read_dataset
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.names import listing
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline.place import Placement, place
from somcli.tables.labels import lookalike_notes
from somcli.tables.rewrite import Fills
from somcli.tables.table import Table

_SUSPICIOUS_SHARE = 0.25
_ENOUGH_TO_SPREAD = 25
MOST_NAMED = 3
LEAST_PART = 0.1
"""A further feature is named if its part of the distance is this share of the largest."""
_NO_COLUMN = -1
_UNSEEN = "(in no training row)"


def as_paths(data: Any) -> list[Path] | None:
    """Return the paths that `data` names, or None if it holds the rows themselves."""
    items = data if isinstance(data, list | tuple) else [data]
    are_paths = len(items) and all(isinstance(item, str | PathLike) for item in items)
    return [Path(item) for item in items] if are_paths else None


def _observed_features(block: Block) -> np.ndarray:
    return ~np.isnan(block.values_at(np.flatnonzero(block.tags.splits == TEST))).all(axis=0)


@dataclass(frozen=True)
class NewData:
    """These rows are new to a map, and are read and placed with these resources."""

    model: Model
    table: Table
    compute: Compute
    threads: int | None
    listener: Listener

    @contextmanager
    def placed(self, *, measure: bool) -> Iterator[tuple[Placement, Engine]]:
        """Read and place the rows. Those that `drop_labels` leaves are all in the test split."""
        n_units, n_columns = self.model.weights.shape
        n_targets = len(self.model.regressions)
        job = replace(Job.reading(self.table, n_units), n_columns=n_columns, n_targets=n_targets)
        with start_engine(self.compute, self.threads, job, self.listener) as engine:
            dataset = read_dataset(self.table, engine, self.model.drop_labels, TEST)
            known = self.model.classifier.classes if self.model.classifier else ()
            if set(dataset.classes) - set(known):
                for note in lookalike_notes((*known, *dataset.classes), "the classes"):
                    self.listener.note(note)
            self._check_blank_features(dataset, engine.passes, measure=measure)
            placement = place(self.model, dataset, engine, measure=measure)
            self._note_outliers(placement)
            winners = (units[units != NO_UNIT] for units in placement.rows.winners)
            hits = sum(
                map(partial(np.bincount, minlength=n_units), winners), np.zeros(n_units, int)
            )
            self._note_crowding(hits)
            self._note_uncovered(hits)
            yield placement, engine

    def fills(self, placement: Placement) -> Fills:
        """Return the values of each row's unit, with the likeliest level for a category."""
        encoding, by_unit = self.model.encoding, self.model.values_by_feature
        if lost := [encoding.names[at] for at in np.flatnonzero(encoding.irreversible)]:
            raise InputError(
                f"missing values cannot be filled in: a step of data.transform cannot be undone, "
                f"so the map lacks the original units of {listing(lost, 3)}; train without it"
            )
        levels = {name: encoding.levels(name) for name in encoding.layout.categorical}
        for source in np.unique(encoding.sources[encoding.is_level]):
            by_unit[:, source] = self.model.values[:, encoding.sources == source].argmax(axis=1)
        for name, listed in encoding.layout.ordered.items():
            at, levels[name] = encoding.layout.feature_positions[name], list(listed)
            by_unit[:, at] = np.clip(np.rint(by_unit[:, at]), 1, len(listed)) - 1
        by_unit = np.vstack([by_unit, np.full(by_unit.shape[1], np.nan)])  # For NO_UNIT.
        return Fills((by_unit[winners] for winners in placement.rows.winners), levels)

    def _check_blank_features(self, dataset: Dataset, passes: Passes, *, measure: bool) -> None:
        """Treat a blank feature as a missing column, since errors would fall without it."""
        layout = self.model.encoding.layout
        observed = np.any(list(passes.map(dataset, _observed_features)), axis=0)
        seen = {name for name, has in zip(layout.features, observed, strict=True) if has}
        absent = {
            name for layer in layout.layers.values() if seen.isdisjoint(layer) for name in layer
        }
        used = dict.fromkeys(name for name, _ in self.model.encoding.columns)
        blank = [name for name in used if name not in seen and name not in absent]
        if not seen or not blank:
            return
        fault = f"{self.table.name} has no value of {listing(blank, 5)} in any row"
        if measure:
            raise InputError(f"{fault}, so its measures would look too good; supply the values")
        self.listener.note(f"{fault}; the rows are placed by their other features")

    def _note_crowding(self, hits: np.ndarray) -> None:
        """Warn if nearly all rows share a unit, as values on too small a scale do."""
        if min(len(hits), hits.sum()) >= _ENOUGH_TO_SPREAD and hits.max() > 0.95 * hits.sum():
            self.listener.note(
                f"{np.max(hits):,} of {np.sum(hits):,} rows land on unit {np.argmax(hits)}; they "
                "may be in other units than the training rows"
            )

    def _note_uncovered(self, hits: np.ndarray) -> None:
        if self.model.support is None:
            return
        for name, support in zip(self.model.targets, self.model.support.T, strict=True):
            if uncovered := hits[support == 0].sum():
                self.listener.note(
                    f"{uncovered:,} of {hits.sum():,} rows lie where no training row has a value "
                    f"of {name}, so their predictions are guesses; their support_{name} is 0 in "
                    "`som map --explain`"
                )

    def _note_outliers(self, placement: Placement) -> None:
        limit, n_placed = self.model.outlier_distance, placement.dataset.split_counts[TEST]
        blocks = zip(placement.rows.outliers, placement.dataset.splits, strict=True)
        n_far = sum(outliers[splits == TEST].sum() for outliers, splits in blocks)
        # Of ordinary rows, `outliers.share` are expected there.
        usual = 1 - np.nan_to_num(self.model.distance_percentiles(np.array([limit])), nan=100) / 100
        if n_far >= max((_SUSPICIOUS_SHARE + usual[0]) * n_placed, 3):
            self.listener.note(
                f"{n_far:,} of {n_placed:,} rows are outliers; they may be in other units, or "
                "from another population"
            )


def reasons(model: Model, dataset: Dataset, passes: Passes) -> Iterator[pa.Array]:
    """Yield each block's reasons. A row that is blank, or equals its unit, has null."""
    search, around = Search(model.weights, model.metric), model.surroundings
    farthest = partial(_farthest_features, model.encoder(dataset), search, around)
    wording = _Wording.of(model, dataset)
    wider = _Wording.of(replace(model, weights=around.centres), dataset) if around else None
    return passes.map(dataset, partial(_block_reasons, farthest, partial(_clauses, wording, wider)))


def _block_reasons(farthest: Callable, word: Callable, block: Block) -> pa.Array:
    winners, columns, values = farthest(block)
    text, *further = map(partial(word, winners), columns.T, values.T)
    for clauses in further:
        text = pc.coalesce(_joined(text, "; ", clauses), text)
    return text


def _farthest_features(
    encoder: Encoder, search: Search, around: Surroundings | None, block: Block
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's unit, the columns to name, and its values in those columns."""
    encoding, rows = encoder.encoding, encoder(block)
    winners = search.find(rows).winners.copy()
    centres = around.centres if around else search.weights
    parts = _parts_of_distance(rows, centres[winners], search.metric.name)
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
