"""A run maps new rows, scores them, and finds baselines and rules for them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import pyarrow as pa

from somcli.config.loading import compute_settings, overrides_name, validate, with_overrides
from somcli.config.schema import Compute
from somcli.dataset.budget import start_engine
from somcli.errors import InputError, RunError, cli_or_python
from somcli.files import sha256
from somcli.formats.raster import RASTER_SUFFIXES
from somcli.formats.registry import FORMAT_KEYS
from somcli.formats.write import SUFFIXES, ColumnBlock, as_table, check_fits, is_typed, write_table
from somcli.pipeline.assignments import Assignments
from somcli.pipeline.new_data import NewData
from somcli.pipeline.place import Metrics, score
from somcli.pipeline.prepare import first_estimate
from somcli.pipeline.reasons import Explainer
from somcli.pipeline.scene import write_fcs, write_superclasses
from somcli.runs import provenance, unit_tables
from somcli.runs.folder import CONFIG, SUMMARY
from somcli.runs.outputs import check_figure_file, save_figure
from somcli.runs.stored import OpenRun, StoredRun
from somcli.superclasses.rules import Rules
from somcli.tables.open import no_labels_note, open_table, table_from_memory
from somcli.tables.rewrite import free_names, with_input
from somcli.types import ArrayLike, FilePath, Rows, Settings, as_paths

if TYPE_CHECKING:
    import pandas as pd

_SETTABLE = (
    *(f"data.{key}" for key in (*FORMAT_KEYS, "missing", "day_first", "id", "label", "label_path")),
    "data.where",
    *(f"compute.{key}" for key in Compute.model_fields),
)
COPY_WRITERS = {".fcs": write_fcs, **dict.fromkeys(RASTER_SUFFIXES, write_superclasses)}
"""These write the results back in the form of the input, and not as a table."""


class ForNewRows(OpenRun):
    """These methods of `Run` place rows on its map."""

    def map(
        self,
        data: Rows,
        settings: Settings | None = None,
        *,
        keep: bool = False,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """Place rows on the map, as `som map` does.

        Args:
            data: The rows. A pandas frame's index is kept.
            settings: How to read them, such as `{"data.decimal": ","}`.
            keep: Put every input column first. A result whose name is taken gets `som_` before it.
            explain: Add `distance_percentile`, `reason`, and with labels each class's share.

        Returns:
            A line per row, with its unit, distance, superclass, predictions and outlier mark.
        """
        import pandas as pd

        new = self._new_data(data, settings)
        if not isinstance(data, pd.DataFrame):
            with _mapped(new, keep=keep, explain=explain) as (blocks, _):
                return data_frame(blocks)
        with _mapped(new, explain=explain) as (blocks, _):
            placed = data_frame(blocks).set_axis(data.index)
        names = free_names(list(placed.columns), list(map(str, data.columns)))
        return pd.concat([data, placed.set_axis(names, axis=1)], axis=1) if keep else placed

    def map_to(
        self,
        target: FilePath | BinaryIO,
        data: Rows,
        settings: Settings | None = None,
        *,
        keep: bool = False,
        explain: bool = False,
        impute: bool = False,
        verbatim: bool = False,
        force: bool = False,
    ) -> None:
        """Write what `map` returns, a block at a time, so that `data` may exceed the memory.

        Args:
            target: A .csv, .parquet or .xlsx file, or a binary stream for CSV. A workbook also
                gets a sheet of the superclasses' profiles. For pixels or cells, a .tif, .png or
                .nc file gets their superclasses. An .fcs file is a copy of FCS input.
            data, settings, keep, explain: As for `map`.
            impute: Write the input table, with each missing feature filled from the row's unit.
                With `keep` or `explain`, the results follow it.
            verbatim: Put no apostrophe before text that a spreadsheet would run as a formula.
            force: Replace `target` if it exists, unless it is the input or part of the run.
        """
        run, new, sheets = self._stored, self._new_data(data, settings), {}
        if isinstance(target, str | os.PathLike):
            _check_target(run, target := Path(target), new, force)
            if write_copy := COPY_WRITERS.get(target.suffix.lower()):
                if explain or impute:
                    raise InputError(f"{target.name} has no room for explanations or filled values")
                return write_copy(new, target)
            if target.suffix.lower() == ".xlsx" and run.has(SUMMARY):
                profiles = unit_tables.superclasses(run.view)
                sheets = {"Superclasses": profiles} if profiles else {}
        separator = new.table.separator if keep or impute else ","
        with _mapped(new, target, keep=keep, impute=impute, explain=explain) as (blocks, threads):
            write = partial(write_table, verbatim=verbatim, separator=separator, sheets=sheets)
            write(target, blocks, threads=threads)

    def evaluate(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        labels: ArrayLike | None = None,
        figure: FilePath | None = None,
    ) -> Metrics:
        """Measure how faithfully the map represents rows, how well it predicts, and their drift.

        Args:
            data: New rows. Without them, the stored measures are returned.
            settings: How to read them.
            labels: (rows,) known classes, for rows in memory.
            figure: A .png, .svg or .pdf file to draw the drift of `data` in.

        Returns:
            The measures of each split, or `{"data": measures}` of new rows.
        """
        from somcli.pipeline.drift import drift

        if figure and data is None:
            raise InputError("the drift figure needs new rows")
        check_figure_file(figure)
        if data is None:
            return self._stored.metrics
        new = self._new_data(data, settings, labels)
        if new.model.classifier and not new.table.has_labels:
            unapplied = ", and drop_labels cannot be applied" if new.model.drop_labels else ""
            self.listener.note(no_labels_note(new.table) + unapplied)
        with new.placed(measure=True) as (placement, engine):
            scored = score(new.model, placement, engine.threads, self.listener).get("test")
            if not scored or not scored["rows"]:
                raise InputError(
                    "no row can be scored: each is blank, or of a class in drop_labels"
                )
            if self._stored.has(SUMMARY):
                scored |= drift(new.model, self._stored.summary, placement, engine.passes)
        if figure:
            view = replace(self._stored.view, metrics={"data": scored})
            save_figure("drift", view, Path(figure), self.listener)
        return {"data": scored}

    def baselines(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        labels: ArrayLike | None = None,
    ) -> dict[str, Any]:
        """Score the map beside simpler methods, which are fitted on the run's training rows.

        Args:
            data: The rows to score. Default: the run's test, else validation, else training rows.
            settings, labels: As for `evaluate`.

        Returns:
            `split`, `fitted_rows`, `scored_rows`, and the scores of each of the `methods`.
        """
        from somcli.pipeline.baselines import WORKING_BYTES, baselines

        new = None if data is None else self._new_data(data, settings, labels)
        config, table, test_table = provenance.training_tables(self._stored, "baselines")
        compute = new.compute if new else compute_settings(settings or {})
        if compute.scheduler:
            self.listener.note("baselines use a sample, and run here in place of the scheduler")
            compute = compute.updated(scheduler=None)
        job = replace(first_estimate(config, table), refines=False, other_bytes=WORKING_BYTES)
        with start_engine(compute, self.threads, job, self.listener) as engine:
            scored = new.table if new else test_table
            return baselines(self._stored.model, config, table, scored, engine, is_new=bool(new))

    def rules(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        max_rules: int | None = None,
        sql: str | None = None,
    ) -> Rules:
        """Find short rules on the original columns that place rows as the map does.

        Args:
            data, settings: The rows to fit, and how to read them. Default: the training data.
            max_rules: The most rules. Default: 12, or two for each superclass if that is more.
            sql: A dialect that sqlglot writes, such as "postgres".

        Returns:
            The `rules`, their `agreement` with the map on held-out rows, and any `sql`.
        """
        from somcli.pipeline.rules import find_rules

        if data is not None:
            return find_rules(self._new_data(data, settings), max_rules, sql)
        compute = compute_settings(settings or {})
        _, table, _ = provenance.training_tables(self._stored, "rules without DATA")
        new = NewData(self._stored.model, table, compute, self.threads, self.listener)
        return find_rules(new, max_rules, sql)

    def _new_data(
        self, data: Rows, settings: Settings | None, labels: ArrayLike | None = None
    ) -> NewData:
        """Open `data` with the map's own columns."""
        model, paths = self._stored.model, as_paths(data)
        settings = {**_known_format(self._stored, paths or []), **(settings or {})}
        for key in settings:
            if key not in _SETTABLE and not key.startswith("data.where."):
                raise InputError(
                    f"{key} cannot be set for a finished map; only {', '.join(_SETTABLE)} can"
                )
        config = validate(with_overrides({"data": {"path": paths}}, settings), overrides_name())
        reading, layout = config.data, model.encoding.layout
        if model.missing is not None:
            reading = reading.updated(missing=model.missing + reading.markers)
        if not paths:
            table = table_from_memory(data, reading, layout, labels)
        elif labels is None:
            table = open_table(reading, layout)
        else:
            raise InputError("labels go with rows in memory; for a file, set data.label_path")
        return NewData(model, table, config.compute, self.threads, self.listener)


def _known_format(run: StoredRun, paths: list[Path]) -> Settings:
    """Return the run's reading settings if these are files that it was trained on."""
    paths = [path for path in paths if path.is_file()]
    if not paths or not run.has(CONFIG):
        return {}
    files = provenance.files_at(paths)
    keys = provenance.format_keys(files)
    needed = {f"data.{k}": v for k, v in run.config.data if k in keys and v is not None}
    digests = {file.sha256 for file in run.record.data}
    return needed if needed and all(sha256(file.path) in digests for file in files) else {}


def _check_target(run: StoredRun, target: Path, new: NewData, force: bool) -> None:
    """Refuse an output file that cannot be written, or that must not be replaced."""
    named = f"{cli_or_python('--out', 'target')} {target}"
    if target.suffix.lower() not in (suffixes := (*SUFFIXES, *COPY_WRITERS)):
        raise InputError(f"{named}: the name must end in one of {', '.join(suffixes)}")
    if not target.parent.is_dir() or target.is_dir():
        raise InputError(f"{named}: name a file in a folder that exists")
    if not os.access(target.parent, os.W_OK):
        raise RunError(f"{named}: cannot write to {target.parent}; name another folder")
    if not target.exists():
        return
    if any(target.samefile(file) for file in new.table.files):
        raise InputError(f"{named} is the input itself; give another name")
    if target.parent.samefile(run.path) and target.name in run.record.files:
        raise InputError(f"{named} is part of the run; give another name")
    if not force:
        option = cli_or_python("--force", "force=True")
        raise InputError(f"{target} exists; add {option} to replace it")


@contextmanager
def _mapped(
    new: NewData,
    target: Path | BinaryIO | None = None,
    *,
    keep: bool = False,
    impute: bool = False,
    explain: bool = False,
) -> Iterator[tuple[Iterator[ColumnBlock], int]]:
    """Yield the blocks for `target` or for a data frame, and how many threads may write them."""
    typed = target is None or is_typed(target)
    check_fits(target, new.table.n_rows or 0)
    with new.placed(measure=False) as (placement, engine):
        dataset, why, threads = placement.dataset, None, engine.threads.count
        check_fits(target, dataset.n_rows)
        if explain:
            why = engine.passes.map(dataset, Explainer(new.model, dataset), placement.rows.winners)
        blocks = Assignments(new.model, [placement], new=True, reasons=why).blocks()
        if keep or impute:
            beside = blocks if keep or explain else None
            fills = new.fills(placement) if impute else None
            blocks = with_input(new.table, beside, fills, typed=typed, threads=threads)
        yield blocks, threads


def data_frame(blocks: Iterable[ColumnBlock]) -> "pd.DataFrame":
    return pa.concat_tables(map(as_table, blocks)).to_pandas()
