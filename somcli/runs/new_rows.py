"""These functions open new rows for a stored run, map them, and score them against baselines."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from somcli.config.loading import compute_settings, overrides_name, validate, with_overrides
from somcli.config.schema import Compute
from somcli.dataset.budget import start_engine
from somcli.errors import InputError, cli_or_python
from somcli.files import sha256
from somcli.formats.raster import RASTER_SUFFIXES
from somcli.formats.registry import FORMAT_KEYS
from somcli.formats.write import SUFFIXES, ColumnBlock, check_fits, is_typed
from somcli.listener import Listener
from somcli.pipeline.assignments import Assignments
from somcli.pipeline.cells import write_fcs
from somcli.pipeline.new_data import NewData, as_paths
from somcli.pipeline.prepare import first_estimate
from somcli.pipeline.reasons import reasons
from somcli.pipeline.scene import write_superclasses
from somcli.runs import provenance, unit_tables
from somcli.runs.folder import CONFIG, SUMMARY
from somcli.runs.stored import StoredRun
from somcli.tables.open import open_table, table_from_memory
from somcli.tables.rewrite import with_input
from somcli.tables.table import Table
from somcli.types import ArrayLike, Rows, Settings

_SETTABLE = (
    *(f"data.{key}" for key in (*FORMAT_KEYS, "missing", "day_first", "id", "label", "label_path")),
    "data.where",
    *(f"compute.{key}" for key in Compute.model_fields),
)
COPY_WRITERS = {".fcs": write_fcs, **dict.fromkeys(RASTER_SUFFIXES, write_superclasses)}
"""These write the results back in the form of the input, and not as a table."""


def open_rows(
    run: StoredRun, data: Rows, settings: Settings | None, labels: ArrayLike | None
) -> tuple[Table, Compute]:
    """Open `data` with the map's own columns, and return it with the `compute` settings."""
    model, paths = run.model, as_paths(data)
    settings = {**_known_format(run, data), **(settings or {})}
    for key in settings:
        if key not in _SETTABLE and not key.startswith("data.where."):
            raise InputError(
                f"{key} cannot be set for a finished map; those that can are {', '.join(_SETTABLE)}"
            )
    config = validate(with_overrides({"data": {"path": paths}}, settings), overrides_name())
    reading, layout = config.data, model.encoding.layout
    if model.missing is not None:
        reading = reading.model_copy(update={"missing": model.missing + reading.markers})
    if not paths:
        return table_from_memory(data, reading, layout, labels), config.compute
    if labels is not None:
        raise InputError("labels go with rows in memory; for a file, set data.label_path")
    return open_table(reading, layout), config.compute


def _known_format(run: StoredRun, data: Rows) -> Settings:
    """Return the run's reading settings if `data` is a file that it was trained on."""
    paths = [path for path in as_paths(data) or () if path.is_file()]
    if not paths or not run.has(CONFIG):
        return {}
    files = provenance.files_at(paths)
    keys = provenance.format_keys(files)
    needed = {f"data.{k}": v for k, v in run.config.data if k in keys and v is not None}
    digests = {file.sha256 for file in run.record.data}
    return needed if needed and all(sha256(file.path) in digests for file in files) else {}


def check_target(run: StoredRun, target: Path, new: NewData, force: bool) -> None:
    """Refuse an output file that cannot be written, or that must not be replaced."""
    named = f"{cli_or_python('--out', 'target')} {target}"
    if target.suffix.lower() not in (suffixes := (*SUFFIXES, *COPY_WRITERS)):
        raise InputError(f"{named}: the name must end in one of {', '.join(suffixes)}")
    if not target.parent.is_dir() or target.is_dir():
        raise InputError(f"{named}: name a file in a folder that exists")
    if not target.exists():
        return
    if any(target.samefile(file) for file in new.table.files):
        raise InputError(f"{named} is the input itself; give another name")
    if target.parent.samefile(run.path) and target.name in run.record.files:
        raise InputError(f"{named} is part of the run; give another name")
    if not force:
        raise InputError(
            f"{target} exists; add {cli_or_python('--force', 'force=True')} to replace it"
        )


def profile_sheets(run: StoredRun, target: Path | BinaryIO) -> dict[str, ColumnBlock]:
    """Return a workbook's extra sheet of profiles, if the run has superclasses and a summary."""
    is_workbook = isinstance(target, Path) and target.suffix.lower() == ".xlsx"
    if is_workbook and run.has(SUMMARY) and (profiles := unit_tables.superclasses(run.view)):
        return {"Superclasses": profiles}
    return {}


def mapped(
    new: NewData,
    *,
    keep: bool = False,
    impute: bool = False,
    explain: bool = False,
    target: Path | BinaryIO | None = None,
) -> Iterator[ColumnBlock]:
    """Yield the blocks that `som map` writes to `target`, or that make a data frame."""
    typed = target is None or is_typed(target)
    if target:
        check_fits(target, new.table.n_rows or 0)
    with new.placed(measure=False) as (placement, engine):
        if target:
            check_fits(target, placement.dataset.n_rows)
        why = reasons(new.model, placement, engine.passes) if explain else None
        results = Assignments(new.model, [placement], new=True, reasons=why).blocks()
        if impute:
            beside = results if keep or explain else None
            yield from with_input(new.table, beside, new.fills(placement), typed=typed)
        else:
            yield from with_input(new.table, results, typed=typed) if keep else results


def compare_with_baselines(
    run: StoredRun, new: NewData | None, settings: Settings, threads: int | None, listener: Listener
) -> dict[str, Any]:
    """Score the map and the baselines on `new`, or else on the run's most held-out split."""
    from somcli.pipeline.baselines import WORKING_BYTES, baselines

    config, table, test_table = provenance.training_tables(run, "baselines")
    compute = new.compute if new else compute_settings(settings)
    if compute.scheduler:
        listener.note("baselines use a sample, and run here in place of the scheduler")
    compute = compute.model_copy(update={"scheduler": None})
    job = replace(first_estimate(config, table), refines=False, other_bytes=WORKING_BYTES)
    with start_engine(compute, threads, job, listener) as engine:
        found = baselines(run.model, config, table, new.table if new else test_table, engine)
    return found | ({"split": "data"} if new else {})
