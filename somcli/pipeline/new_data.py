"""Rows that a finished map is asked about: opening them, placing them, filling their gaps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from somcli.config.data import Data
from somcli.config.loading import with_overrides
from somcli.config.schema import Compute
from somcli.config.validation import validate
from somcli.core.grid import NO_UNIT
from somcli.dataset.budget import Job
from somcli.dataset.engine import Engine, start_engine
from somcli.dataset.splitting import TEST
from somcli.errors import InputError
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline.fit import OUTLIER_QUANTILE
from somcli.pipeline.place import Placement, place
from somcli.tables.open import open_table, table_from_memory
from somcli.tables.table import Table

FORMAT_KEYS = (
    "header", "separator", "decimal", "skip", "encoding", "sheet", "key", "label_key", "samples",
)  # fmt: skip
_SETTABLE = (
    *(f"data.{key}" for key in (*FORMAT_KEYS, "missing", "id", "label", "label_path")),
    *(f"compute.{key}" for key in Compute.model_fields),
)
_SUSPICIOUS_SHARE = 0.25
_ENOUGH_TO_SPREAD = 25


def as_paths(data: Any) -> list[Path] | None:
    """None if `data` holds the rows themselves."""
    items = data if isinstance(data, list | tuple) else [data]
    are_paths = len(items) and all(isinstance(item, str | PathLike) for item in items)
    return [Path(item) for item in items] if are_paths else None


@dataclass(frozen=True)
class NewData:
    model: Model
    table: Table
    data: Data
    compute: Compute

    @classmethod
    def open(
        cls, model: Model, source: Any, settings: Mapping[str, Any], labels: Any = None
    ) -> "NewData":
        """`source` is a path, a list of them, a data frame or an array."""
        for key in settings:
            if key not in _SETTABLE:
                raise InputError(
                    f"{key} cannot be set for a finished map; those that can are "
                    f"{', '.join(_SETTABLE)}"
                )
        paths = as_paths(source)
        given = {"path": paths or "-", "drop_labels": model.drop_labels}
        config = validate(with_overrides({"data": given}, settings), "--set")
        data = config.data.model_copy(update={"missing": model.missing + config.data.missing})
        layout = model.encoding.layout
        if paths and labels is not None:
            raise InputError("labels go with rows in memory; for a file, set data.label_path")
        if paths:
            table = open_table(data, layout)
        else:
            table = table_from_memory(source, data, layout, labels)
        return cls(model, table, data, config.compute)

    @contextmanager
    def placed(
        self, threads: int | None, listener: Listener, *, measure: bool
    ) -> Iterator[tuple[Placement, Engine]]:
        """The rows that `drop_labels` leaves are all in the test split."""
        n_units, n_columns = self.model.weights.shape
        job = replace(Job.reading(self.table, n_units), n_columns=n_columns)
        with start_engine(self.compute, threads, job, listener) as engine:
            dataset = engine.read(self.table, self.data, all_in=TEST)
            placement = place(self.model, dataset, engine, measure=measure)
            self._note_outliers(placement, listener)
            self._note_crowding(placement, listener)
            yield placement, engine

    def fills(self, placement: Placement) -> Iterator[np.ndarray]:
        """Each row's unit in the table's own terms, where a level is the unit's likeliest."""
        encoding, values = self.model.encoding, self.model.values
        by_unit = np.full((len(values) + 1, len(encoding.layout.features)), np.nan)
        for source in np.unique(encoding.sources):
            name, columns = encoding.layout.features[source], values[:, encoding.sources == source]
            if levels := encoding.levels(name):
                known = self.table.levels[name]
                known += [level for level in levels if level not in known]
                codes = np.array([known.index(level) for level in levels])
                by_unit[:NO_UNIT, source] = codes[columns.argmax(axis=1)]
            else:
                by_unit[:NO_UNIT, source] = columns[:, 0]
        return (by_unit[block.winners] for block in placement.blocks())

    def _note_crowding(self, placement: Placement, listener: Listener) -> None:
        """Values on too small a scale are no outliers: they all lie near one unit."""
        n_units = self.model.grid.n_units
        hits = sum(
            np.bincount(b.winners + 1, minlength=n_units + 1)[1:] for b in placement.blocks()
        )
        if min(n_units, np.sum(hits)) >= _ENOUGH_TO_SPREAD and np.max(hits) > 0.95 * np.sum(hits):
            listener.note(
                f"{np.max(hits):,} of {np.sum(hits):,} rows land on unit {np.argmax(hits)}; they "
                "may be in other units than the training rows"
            )

    def _note_outliers(self, placement: Placement, listener: Listener) -> None:
        limit, n_placed = self.model.outlier_distance, placement.dataset.split_counts[TEST]
        n_far = sum((b.distances[b.tags.splits == TEST] > limit).sum() for b in placement.blocks())
        if n_far >= max(_SUSPICIOUS_SHARE * n_placed, 3):
            listener.note(
                f"{n_far:,} of {n_placed:,} rows are outliers, farther from the map than "
                f"{OUTLIER_QUANTILE:.0%} of the training rows (over {limit:.3g}); they may be in "
                "other units, or from another population"
            )
