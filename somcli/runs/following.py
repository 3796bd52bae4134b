"""A run's rows are placed on the map of an earlier run, whose superclasses it follows."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from somcli.config.data import Data
from somcli.config.schema import Compute, Config
from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import TEST
from somcli.dataset.budget import Engine, Job, start_engine
from somcli.dataset.reading import read_dataset
from somcli.errors import InputError
from somcli.listener import SILENT, Listener
from somcli.pipeline.fit import Fitted
from somcli.pipeline.place import place
from somcli.runs import provenance
from somcli.runs.stored import StoredRun, winners_in
from somcli.superclasses.grouping import fingerprint
from somcli.superclasses.result import Earlier
from somcli.tables.dispenser import Dispenser
from somcli.tables.open import reopened
from somcli.tables.table import Table


def run_to_follow(path: Path) -> StoredRun:
    try:
        if (run := StoredRun.finished(path)).grouping is None:
            raise InputError(f"{run.path} has no superclasses; find them with som superclass")
    except InputError as error:
        raise InputError(f"cannot follow: {error}") from None
    return run


def with_follow(config: Config, path: Path) -> Config:
    """Return the config with `superclass.follow` set to the very run that `path` stands for."""
    assert config.superclass
    return config.updated(superclass=config.superclass.updated(follow=run_to_follow(path).path))


def rows_for(old: StoredRun, table: Table, data: Data) -> Table:
    """Open a table again, with the columns of the old map."""
    if old.model.missing is not None:
        data = data.updated(missing=old.model.missing + data.markers)
    try:
        return reopened(table, data, old.model.encoding.layout)
    except InputError as error:
        raise InputError(f"cannot follow {old.path}: {error}") from None


def after_training(fitted: Fitted, config: Config, old: StoredRun, engine: Engine) -> Fitted:
    """Return the results with their superclasses numbered and named after those of `old`."""
    asked, grouping, model = config.superclass, fitted.grouping, fitted.model
    assert asked and grouping and old.grouping
    old_groups = fingerprint(old.model, old.grouping.found.labels)
    if asked.given_to == grouping.asked.given_to == old_groups:
        # These are the old run's very groups, so they keep its past.
        return replace(fitted, grouping=grouping.with_found(earlier=old.grouping.found.earlier))
    placed, grouper = fitted.placements[0], fitted.grouper
    rows = rows_for(old, placed.dataset.table, config.data)
    earlier = _counted(old, rows, placed.rows.winners, model.grid.n_units, engine)
    typed = {} if asked.given_to else asked.names
    grouping = grouper.revised(grouper.followed(grouping, earlier), typed, ())
    return replace(fitted, grouping=grouping, model=model.with_superclasses(grouping.shown))


def of_stored(run: StoredRun, path: Path, threads: int | None, listener: Listener) -> Earlier:
    """Read a finished run's data again, and count its rows by their superclasses at `path`."""
    old = run_to_follow(path)
    if not run.record.data:
        raise InputError("the run's rows were in memory; train again with superclass.follow")
    config, table, _ = provenance.training_tables(run, "following")
    rows = rows_for(old, table, config.data)
    units = map(winners_in, run.assignments(["unit"]))
    n_units, n_columns = old.model.weights.shape
    job = Job(rows, rows.estimated_rows, n_columns, n_units)
    with start_engine(Compute(), threads, job, listener) as engine:
        return _counted(old, rows, units, run.model.grid.n_units, engine)


def _counted(
    old: StoredRun, rows: Table, units: Iterable[np.ndarray], n_units: int, engine: Engine
) -> Earlier:
    """Count rows by old superclass and new unit. The blocks of `units` may be of any size."""
    assert old.grouping
    found, engine = old.grouping.shown, replace(engine, listener=SILENT)
    placed = place(old.model, read_dataset(rows, engine, (), TEST), engine, measure=False)
    counts, mass = np.zeros((found.k, n_units), np.int64), np.zeros((found.k, n_units))
    in_turn = Dispenser(units, np.concatenate)
    for block, theirs in enumerate(placed.rows.winners):
        ours = in_turn.take(len(theirs))
        both = (ours != NO_UNIT) & (theirs != NO_UNIT)
        cells, weights = (found.labels[theirs[both]] - 1, ours[both]), placed.dataset.weights(block)
        np.add.at(counts, cells, 1)
        np.add.at(mass, cells, 1 if weights is None else weights[both])
    names = list(found.names or [None] * found.k)
    return Earlier(list(found.numbers), names, old.grouping.last_number, counts, mass)
