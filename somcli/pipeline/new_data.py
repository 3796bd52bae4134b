"""New rows are read and placed, with notes on whatever looks wrong about them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from somcli.config.schema import Compute
from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import TEST, Block, Dataset
from somcli.dataset.budget import Engine, Job, start_engine
from somcli.dataset.passes import Passes
from somcli.dataset.reading import read_dataset
from somcli.errors import InputError
from somcli.formats.names import listing
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline.place import Placement, place
from somcli.tables.labels import note_lookalikes
from somcli.tables.rewrite import Fills
from somcli.tables.table import Table

_SUSPICIOUS_SHARE = 0.25
_ENOUGH_TO_SPREAD = 25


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
        job = Job(self.table, self.table.estimated_rows, n_columns, n_units, n_targets=n_targets)
        with start_engine(self.compute, self.threads, job, self.listener) as engine:
            dataset = read_dataset(self.table, engine, self.model.drop_labels, TEST)
            known = self.model.classifier.classes if self.model.classifier else ()
            if set(dataset.classes) - set(known):
                note_lookalikes((*known, *dataset.classes), "the classes", self.listener.note)
            self._check_blank_features(dataset, engine.passes, measure=measure)
            placement = place(self.model, dataset, engine, measure=measure)
            for note in _doubts(self.model, placement):
                self.listener.note(note)
            yield placement, engine

    def fills(self, placement: Placement) -> Fills:
        """Return the values of each row's unit, with the likeliest level for a category."""
        encoding, by_unit = self.model.encoding, self.model.values_by_feature
        if lost := [encoding.names[at] for at in np.flatnonzero(encoding.irreversible)]:
            raise InputError(
                f"missing values cannot be filled in: a step of data.transform cannot be undone, "
                f"so the map lacks the original units of {listing(lost, 3)}; train without it"
            )
        levels = {name: encoding.levels.get(name, []) for name in encoding.layout.categorical}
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
        absent = set().union(*filter(seen.isdisjoint, layout.layers.values()))
        used = dict.fromkeys(name for name, _ in self.model.encoding.columns)
        blank = [name for name in used if name not in seen and name not in absent]
        if not seen or not blank:
            return
        fault = f"{self.table.name} has no value of {listing(blank, 5)} in any row"
        if measure:
            raise InputError(f"{fault}, so its measures would look too good; supply the values")
        self.listener.note(f"{fault}; the rows are placed by their other features")


def _doubts(model: Model, placement: Placement) -> Iterator[str]:
    """Yield a note for each sign that the placed rows are unlike the training rows."""
    n_placed, n_far = placement.dataset.split_counts[TEST], 0
    hits = np.zeros(model.grid.n_units, int)
    for block, units in enumerate(placement.rows.winners):
        hits += np.bincount(units[units != NO_UNIT], minlength=len(hits))
        n_far += placement.rows.outliers[block][placement.dataset.splits[block] == TEST].sum()
    # Of ordinary rows, `outliers.share` are expected there.
    percentile = model.distance_percentiles(np.array([model.outlier_distance]))[0]
    usual = 1 - np.nan_to_num(percentile, nan=100) / 100
    if n_far >= max((_SUSPICIOUS_SHARE + usual) * n_placed, 3):
        yield (
            f"{n_far:,} of {n_placed:,} rows are outliers; they may be in other units, or from "
            "another population"
        )
    if min(len(hits), hits.sum()) >= _ENOUGH_TO_SPREAD and hits.max() > 0.95 * hits.sum():
        yield (
            f"{np.max(hits):,} of {np.sum(hits):,} rows land on unit {np.argmax(hits)}; they may "
            "be in other units than the training rows"
        )
    for at, name in enumerate(model.targets):
        if model.support is not None and (uncovered := hits[model.support[:, at] == 0].sum()):
            yield (
                f"{uncovered:,} of {hits.sum():,} rows lie where no training row has a value of "
                f"{name}, so their predictions are guesses; their support_{name} is 0 in "
                "`som map --explain`"
            )
