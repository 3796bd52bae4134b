"""A run folder has named files, a record in run.json and a lock, and changes atomically."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from somcli.errors import InputError, RunError
from somcli.files import LOCK, PARTIAL_PREFIX, sha256, write_text
from somcli.version import FORMAT_VERSION

RECORD = "run.json"
CONFIG = "config.yaml"
MODEL = "model.npz"
SUMMARY = "summary.npz"
METRICS = "metrics.json"
ASSIGNMENTS = ("assignments.csv", "assignments.parquet")
REPORT = "report.html"
COMPARISON = "figures/scree-compare.png"
CHECKPOINT = "checkpoint.npz"
SWEEP_RECORD = "sweep.json"
SECONDS_TO_WAIT = 60
"""A command waits this long for another to release a run, since a suspended one never would."""
_STAGE, _COMMITTED, _REMOVED = ".stage", ".committed", ".removed"


class InputFile(BaseModel, frozen=True):
    path: str
    """The path is relative to the run folder."""
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Versions(BaseModel, frozen=True):
    package: str
    algorithm: int
    python: str
    libraries: dict[str, str]


class ColumnRoles(BaseModel, frozen=True):
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    id: str | None = None
    label: str | None = None
    left_out: dict[str, str] = Field(default_factory=dict)
    """Each unused column has a reason, which never quotes a cell."""
    describe: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None


class Memory(BaseModel, frozen=True):
    """These sizes are in bytes."""

    limit: int = 0
    working: int = 0
    rows: int = 0
    used_scratch_disk: bool = False


class TrainingOutcome(BaseModel, frozen=True):
    stopped_early: bool = False
    restart_scores: tuple[float, ...] = ()


class Seconds(BaseModel, frozen=True):
    read: float = 0
    train: float = 0
    total: float = 0


class Usage(BaseModel, frozen=True):
    """Usage is all that is known before training: the rows, columns, threads and memory."""

    rows: dict[str, int] = Field(default_factory=dict)
    """The rows are counted by split."""
    filtered_rows: int = 0
    """This many more rows fail `data.where`."""
    columns: ColumnRoles = ColumnRoles()
    threads: int = 0
    memory: Memory = Memory()


class _Status(BaseModel, frozen=True):
    state: Literal["running", "interrupted", "failed", "finished"] = "running"
    format_version: int = FORMAT_VERSION
    error: str | None = None


class Record(Usage, _Status, frozen=True):
    """A record is the content of run.json, which holds only the parts that have been set."""

    versions: Versions | None = None
    data: tuple[InputFile, ...] = ()
    """The files are in the order in which they were read. Rows in memory have none."""
    files: dict[str, str] = Field(default_factory=dict)
    """Each of the run's own files has its SHA-256 here, except figures and the report."""
    edited: tuple[str, ...] = ()
    """These files had been changed by hand before a command rewrote them."""
    samples: dict[str, int] = Field(default_factory=dict)
    """Each step that used a sample of the rows has the sample's size here."""
    figures: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each file in figures/ has the options that it was drawn with here."""
    training: TrainingOutcome = TrainingOutcome()
    seconds: Seconds = Seconds()

    def updated(self, **parts: Any) -> Self:
        return self.model_copy(update=parts)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def numbered_folders(parent: Path) -> list[Path]:
    """Return the folders 001, 002, … in `parent`, oldest first."""
    found = (p for p in parent.iterdir() if p.name.isascii() and p.name.isdecimal() and p.is_dir())
    return sorted(found, key=lambda path: int(path.name))


def next_numbered(parent: Path) -> Path:
    """Make the next of the folders 001, 002, …. Processes that race get different ones."""
    if (parent / CONFIG).exists():
        raise InputError(f"{parent} is itself a run, so none can go in it; set another name")
    parent.mkdir(parents=True, exist_ok=True)
    number = max((int(path.name) for path in numbered_folders(parent)), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (path := parent / f"{number:03}").mkdir()
            return path


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock the folder for writing, and finish or clear whatever a killed process left in it."""
    if (folder / LOCK).is_symlink():
        raise InputError(f"{folder / LOCK} is a link; remove it")
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=SECONDS_TO_WAIT if wait else 0)
    except Timeout:
        raise InputError(
            f"{folder} is in use by another som process; try again once that has ended"
        ) from None
    except OSError as error:
        raise RunError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        _move_into_place(folder)
        shutil.rmtree(folder / _STAGE, ignore_errors=True)
        for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
            partial.unlink()
        yield
    finally:
        lock.release()


def finish_commit(folder: Path) -> None:
    """Before reading, complete a killed process's commit, or wait for a live one's."""
    if (folder / _COMMITTED).exists():
        with locked(folder):
            pass


class Change:
    """A change stages new files for a locked folder. They take effect together or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.stage = folder, folder / _STAGE

    def __enter__(self) -> Self:
        (self.stage / "figures").mkdir(parents=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.stage, ignore_errors=True)

    def __truediv__(self, name: str) -> Path:
        """Return the path at which to stage the new content of the run's file `name`."""
        return self.stage / name

    def remove(self, name: str) -> None:
        (self.stage / f"{name}{_REMOVED}").touch()

    def commit(self, record: Record) -> None:
        """Add the staged files' digests to `record`, and commit them all with one rename."""
        staged = (p for p in sorted(self.stage.glob("*.*")) if p.suffix not in (_REMOVED, ".html"))
        digests = record.files | {path.name: sha256(path) for path in staged}
        write_json(self / RECORD, record.updated(files=digests).as_json())
        self.stage.rename(self.folder / _COMMITTED)
        _move_into_place(self.folder)


def _move_into_place(folder: Path) -> None:
    """Move committed files into the run, with run.json last. It is safe to repeat."""
    committed = folder / _COMMITTED
    if not committed.exists():
        return
    if any(p.is_symlink() for p in (committed, committed / "figures", folder / "figures")):
        raise InputError(f"{folder} has a link in place of a folder; remove the link")
    staged = [p for p in (*committed.glob("*"), *committed.glob("figures/*")) if p.is_file()]
    for path in sorted(staged, key=lambda path: path.name == RECORD):
        target = folder / path.relative_to(committed)
        if path.suffix == _REMOVED:
            target.with_suffix("").unlink(missing_ok=True)
        else:
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
    shutil.rmtree(committed)
