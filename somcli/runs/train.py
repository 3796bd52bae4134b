"""`som train`: from a config to a finished run folder."""

import platform
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from somcli.config.loading import config_text, load_config, relative_path
from somcli.config.schema import Config
from somcli.config.training import InitFile
from somcli.dataset.engine import Engine, start_engine
from somcli.dataset.splitting import DROPPED, SPLIT_NAMES, TEST, VALIDATION
from somcli.errors import InputError, SomError
from somcli.files import write_text
from somcli.formats.write import table_writer, write_table
from somcli.listener import SILENT, Listener
from somcli.pipeline import superclasses
from somcli.pipeline.checkpoint import Checkpoints
from somcli.pipeline.fit import Fitted, fit
from somcli.pipeline.prepare import Inputs, first_estimate, open_tables, prepare
from somcli.pipeline.view import build_view
from somcli.runs import assignments, outputs
from somcli.runs.folder import (
    CHECKPOINT,
    CONFIG,
    Change,
    Folder,
    check_unused,
    json_text,
    next_numbered,
    sha256,
)
from somcli.tables.table import Table
from somcli.version import ALGORITHM_VERSION, FORMAT_VERSION, __version__
from somcli.view import MapView

Tables = tuple[Table, Table | None]


@dataclass(frozen=True)
class Trainer:
    threads: int | None = None
    listener: Listener = SILENT

    def train(
        self, config: Config, out: Path | None = None, tables: Tables | None = None
    ) -> Folder:
        """`tables` stand in for the files of `config.data`."""
        if out is None:
            out = next_numbered(config.output.dir / config.name)
        check_unused(out)
        out.mkdir(parents=True, exist_ok=True)
        with (folder := Folder(out)).locked(wait=False):
            check_unused(out)
            write_text(out / CONFIG, config_text(config, out))
            self._run(folder, config, tables)
        return folder

    def resume(self, folder: Folder, overrides: Mapping[str, Any] | None = None) -> None:
        """`overrides` are compute.* keys. A scheduler's address in the folder is never used."""
        with folder.locked(wait=False):
            if folder.is_finished:
                self.listener.note(f"{folder.path} is already finished")
                return
            config = load_config(
                folder.path / CONFIG, {"compute.scheduler": None, **(overrides or {})}
            )
            if (folder.path / CHECKPOINT).exists():
                _check_unchanged(folder)
            self._run(folder, config, None)

    def train_or_resume(self, config: Config, folder: Folder) -> None:
        """For a folder that belongs to `config`, in whatever state an earlier try left it."""
        if (folder.path / CHECKPOINT).exists():
            self.resume(folder, {"compute": dict(config.compute)})
            return
        folder.path.mkdir(exist_ok=True)
        with folder.locked(wait=False):
            if not folder.is_finished:
                write_text(folder.path / CONFIG, config_text(config, folder.path))
                self._run(folder, config, None)

    def dry_run(self, config: Config) -> tuple[Config, dict[str, Any]]:
        """The resolved config, and the account of the data and memory that run.json would hold."""
        tables = open_tables(config.data)
        with self._engine(config, tables[0]) as engine:
            config, inputs = prepare(config, *tables, engine)
            return config, _account(inputs, engine)

    def _engine(self, config: Config, table: Table) -> AbstractContextManager[Engine]:
        job = first_estimate(config, table)
        return start_engine(config.compute, self.threads, job, self.listener)

    def _run(self, folder: Folder, config: Config, tables: Tables | None) -> None:
        try:
            folder.update_record(state="running", format_version=FORMAT_VERSION, error=None)
            self._compute(folder, config, tables)
        except KeyboardInterrupt:
            if not folder.is_finished:
                folder.update_record(state="interrupted")
                self.listener.note(f"interrupted; {folder.resume_advice}")
            raise
        except Exception as error:
            with suppress(OSError):
                folder.update_record(state="failed", error=_without_paths(error))
            if (folder.path / CHECKPOINT).exists():
                self.listener.note(f"once the cause is put right, {folder.resume_advice}")
            raise

    def _compute(self, folder: Folder, config: Config, tables: Tables | None) -> None:
        started = time.perf_counter()
        tables = tables or open_tables(config.data)
        files = input_files(config, tables)
        hashing = ThreadPoolExecutor(1).map(sha256, files)  # Beside the reading.
        record: dict[str, Any] = {"state": "finished"}
        with folder.change(record) as change:
            with self._engine(config, tables[0]) as engine:
                fitted = fit(
                    config,
                    *tables,
                    engine,
                    Checkpoints(folder.path / CHECKPOINT),
                    lambda resolved: _begin(
                        folder, resolved, dict(zip(files, hashing, strict=True))
                    ),
                )
                view = _write_results(change, folder, fitted)
                record |= _account(fitted.inputs, engine) | {"samples": fitted.samples}
                config, learned = fitted.config, fitted.learned
            del fitted, engine  # Frees the rows before the figures are drawn.
            kinds = outputs.configured_kinds(config.output.figures, view, self.listener)
            record["figures"] = {f"{kind}.png": {} for kind in kinds}
            outputs.draw_figures(change, view, record["figures"], self.listener)
            if config.output.report:
                outputs.write_report(change, view, [change.stage], record["figures"])
            change.remove(CHECKPOINT)
            record["training"] = {
                "stopped_early": learned.converged,
                "restart_scores": learned.restart_scores if len(learned.restart_scores) > 1 else [],
            }
            seconds = {
                "read": learned.started - started,
                "train": learned.seconds,
                "total": time.perf_counter() - started + learned.seconds_resumed,
            }
            record["seconds"] = {step: round(taken, 4) for step, taken in seconds.items()}


def input_files(config: Config, tables: Tables) -> list[Path]:
    init = config.training.init
    files = [file for table in tables if table for file in table.files]
    return list(dict.fromkeys(files + ([init.path] if isinstance(init, InitFile) else [])))


def changed_data(recorded: list[dict[str, str]], digests: dict[Path, str]) -> str | None:
    """How the files differ from those that a run was trained on, wherever they now lie."""
    if len(recorded) != len(digests):
        return f"the run read {len(recorded)} data files, and there are now {len(digests)}"
    for before, (path, digest) in zip(recorded, digests.items(), strict=True):
        if before["sha256"] != digest:
            return f"{path.name} now has SHA-256 {digest[:12]}, and had {before['sha256'][:12]}"
    return None


def _check_unchanged(folder: Folder) -> None:
    record = folder.record
    if (trained_with := record["versions"]["algorithm"]) != ALGORITHM_VERSION:
        raise InputError(
            f"{folder.path} was begun with algorithm version {trained_with}, and this is "
            f"{ALGORITHM_VERSION}; train again from its {CONFIG}"
        )
    if sha256(folder.path / CONFIG) != record["files"][CONFIG]:
        raise InputError(
            f"{folder.path / CONFIG} was edited; undo that, or start a new run from it"
        )
    config = folder.config
    files = input_files(config, open_tables(config.data))
    if difference := changed_data(record["data"], {file: sha256(file) for file in files}):
        raise InputError(
            f"cannot resume, as the data has changed: {difference}; restore it, or train again"
        )


def _begin(folder: Folder, config: Config, digests: dict[Path, str]) -> None:
    """Record all that a resumed run must find unchanged."""
    if (folder.path / CHECKPOINT).exists():
        return
    data = [{"path": relative_path(p, folder.path), "sha256": sha} for p, sha in digests.items()]
    if difference := folder.record.get("data") and changed_data(folder.record["data"], digests):
        raise InputError(
            f"cannot resume, as the data has changed: {difference}; restore it, or train again"
        )
    write_text(folder.path / CONFIG, config_text(config, folder.path))
    files = {CONFIG: sha256(folder.path / CONFIG)}
    folder.update_record(versions=_versions(), data=data, files=files)


def _write_results(change: Change, folder: Folder, fitted: Fitted) -> MapView:
    config, model, grouping = fitted.config, fitted.model, fitted.grouping
    if grouping:
        grouping.save(change / superclasses.FILE)
    text, found = config_text(config, folder.path), grouping.found if grouping else None
    view = build_view(config, text, model, fitted.summary, fitted.metrics, found)
    model.save(change / "model.npz")
    fitted.summary.save(change / "summary.npz")
    write_text(change / CONFIG, text)
    write_text(change / "metrics.json", json_text(fitted.metrics))
    write_table(change / "weights.csv", dict(zip(view.columns.names, view.values.T, strict=True)))
    write_table(
        change / "history.csv", view.history | {"step": view.history["step"].astype(np.int64)}
    )
    outputs.write_unit_tables(change, view)
    datasets = [placement.dataset for placement in fitted.placements]
    large = sum(dataset.n_rows for dataset in datasets) > assignments.PARQUET_ABOVE_ROWS
    flags = {
        "split": any(d.split_counts[[VALIDATION, TEST, DROPPED]].any() for d in datasets),
        "label": any(dataset.table.has_labels for dataset in datasets),
        "text_ids": any(dataset.table.layout.id_column is not None for dataset in datasets),
    }
    with table_writer(change / assignments.FILE_NAMES[large]) as writer:
        for placement in fitted.placements:
            for columns in assignments.assignment_blocks(model, placement, **flags):
                writer.write(columns)
    return view


def _account(inputs: Inputs, engine: Engine) -> dict[str, Any]:
    """What was read and used, and on what."""
    training, table = inputs.training, inputs.training.dataset.table
    counts = np.sum([dataset.split_counts for dataset in inputs.datasets], axis=0)
    used = dict.fromkeys(name for name, _ in training.encoding.columns)
    row_bytes = len(table.layout.features) * table.dtype.itemsize + 16
    row_bytes += len(training.encoding.columns) * training.dtype.itemsize
    return {
        "rows": {name or "blank": int(n) for name, n in zip(SPLIT_NAMES, counts, strict=True) if n},
        "columns": {
            "features": list(used),
            "categorical": [name for name in table.layout.categorical if name in used],
            "id": table.layout.id_column,
            "label": table.layout.label_column,
            "left_out": inputs.left_out,
        },
        "threads": engine.threads.count,
        "memory": {
            "limit": engine.limit,
            "working": engine.working_memory,
            "rows": int(counts.sum()) * row_bytes,
            "used_scratch_disk": engine.storage.used_disk,
        },
    }


@cache
def _versions() -> dict[str, Any]:
    libraries = ("numpy", "numba", "scipy", "pyarrow", "scikit-learn", "matplotlib")
    return {
        "package": __version__,
        "algorithm": ALGORITHM_VERSION,
        "python": platform.python_version(),
        "libraries": {name: version(name) for name in libraries},
    }


def _without_paths(error: Exception) -> str:
    """The reason for a failure, fit for a folder that may be shared."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    text = str(error) if isinstance(error, SomError) else f"{type(error).__name__}: {error}"
    return " ".join(
        Path(word).name if Path(word).is_absolute() else word for word in text.split(" ")
    )
