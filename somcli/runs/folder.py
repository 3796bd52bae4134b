"""A run folder: claiming one, finding one, its state, and changing several files as one."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from somcli.archives import check_format
from somcli.config.loading import read_tree
from somcli.config.schema import Config
from somcli.config.validation import validate
from somcli.errors import InputError, RunError
from somcli.files import PARTIAL_PREFIX, check_unused, shell_quoted, write_text  # noqa: F401

RECORD = "run.json"
CONFIG = "config.yaml"
SWEEP_RECORD = "sweep.json"
CHECKPOINT = "checkpoint.npz"
_LOCK, _STAGE, _COMMITTED, _REMOVED = ".lock", ".stage", ".committed", ".removed"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def numbered_folders(parent: Path) -> list[Path]:
    """Oldest first."""
    found = (p for p in parent.iterdir() if p.name.isascii() and p.name.isdecimal() and p.is_dir())
    return sorted(found, key=lambda path: int(path.name))


def next_numbered(parent: Path) -> Path:
    """Make the next of 001, 002, …; of processes that race, only one can make each."""
    if (parent / CONFIG).exists():
        raise InputError(f"{parent} is itself a run, so none can go in it; set another name")
    parent.mkdir(parents=True, exist_ok=True)
    number = max((int(path.name) for path in numbered_folders(parent)), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (path := parent / f"{number:03}").mkdir()
            return path


@dataclass(frozen=True)
class Folder:
    path: Path

    @classmethod
    def newest(cls, path: Path) -> Self:
        """The run at `path`, or the newest one in it, in whatever state."""
        if not path.is_dir():
            raise InputError(f"{path} is not a folder; give a run such as outputs/NAME")
        if (path / SWEEP_RECORD).exists() or any(path.glob(f"*/{SWEEP_RECORD}")):
            raise InputError(
                f"{path} holds a sweep; give one of its runs, or finish it with som sweep --out"
            )
        if any((path / name).exists() for name in (RECORD, CONFIG, "model.npz", _LOCK)):
            return cls(path)
        if not (runs := numbered_folders(path)):
            raise InputError(f"{path} holds no run; give one such as outputs/NAME/001")
        return cls(runs[-1])

    @classmethod
    def finished(cls, path: Path) -> Self:
        """Never an older run in place of the newest: a script must not score a stale map."""
        folder = cls.newest(path)
        if (folder.path / _COMMITTED).exists():
            with folder.locked():
                pass
        if folder.is_finished:
            return folder
        record = folder.record
        if record.get("state") == "failed":
            message = f"{folder.path} failed: {record.get('error')}"
        else:
            message = f"{folder.path} is not finished; if it has stopped, {folder.resume_advice}"
        if folder.path != path:
            done = [run for run in numbered_folders(path) if cls(run).is_finished]
            message += f"\nThe last finished run is {done[-1]}" if done else "\nNo run has finished"
        raise InputError(message)

    @property
    def resume_advice(self) -> str:
        return f"finish it with: som train --resume {shell_quoted(self.path)}"

    @property
    def record(self) -> dict[str, Any]:
        """The content of run.json; empty if there is none."""
        if not (self.path / RECORD).exists():
            return {}
        record = self.read_json(RECORD)
        if isinstance(version := record.get("format_version"), int):
            check_format(self.path, version)
        return record

    @property
    def config(self) -> Config:
        """Without `compute`: a folder from elsewhere must not choose where code runs."""
        return validate(read_tree(self.path / CONFIG) | {"compute": {}}, str(self.path / CONFIG))

    @property
    def is_finished(self) -> bool:
        # A model that was copied out on its own is finished; a run writes its config first.
        alone = not (self.path / CONFIG).exists() and (self.path / "model.npz").exists()
        return self.record.get("state", "finished" if alone else None) == "finished"

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError) as error:
            problem = "missing" if isinstance(error, FileNotFoundError) else f"damaged ({error})"
            raise InputError(
                f"{self.path / name} is {problem}; restore it, or train again"
            ) from None

    def was_edited(self, name: str) -> bool:
        path = self.path / Path(name).name
        return not path.is_file() or sha256(path) != self.record.get("files", {}).get(name)

    def update_record(self, **changes: Any) -> None:
        write_text(self.path / RECORD, json_text(self.record | changes))

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Be the only writer, after finishing or clearing whatever a killed one left."""
        if (self.path / _LOCK).is_symlink():
            raise InputError(f"{self.path / _LOCK} is a link; remove it")
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise InputError(f"{self.path} is in use by another som process") from None
        except OSError as error:
            raise RunError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            self._finish_change()
            shutil.rmtree(self.path / _STAGE, ignore_errors=True)
            for partial in self.path.glob(f"{PARTIAL_PREFIX}*"):
                partial.unlink()
            yield
        finally:
            lock.release()

    @contextmanager
    def change(self, record: dict[str, Any] | None) -> Iterator["Change"]:
        """Replace files all together or not at all. `record` may be added to inside the block.

        New files are staged, one rename commits them, and they are then moved into place.
        """
        stage = self.path / _STAGE
        (stage / "figures").mkdir(parents=True)
        try:
            yield Change(stage)
            if record is not None:
                results = (
                    p for p in sorted(stage.glob("*.*")) if p.suffix not in (_REMOVED, ".html")
                )
                earlier = self.record
                digests = earlier.get("files", {}) | {path.name: sha256(path) for path in results}
                write_text(stage / RECORD, json_text(earlier | record | {"files": digests}))
            stage.rename(self.path / _COMMITTED)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        self._finish_change()

    def _finish_change(self) -> None:
        committed = self.path / _COMMITTED
        if not committed.exists():
            return
        if any(p.is_symlink() for p in (committed, committed / "figures", self.path / "figures")):
            raise InputError(f"{self.path} has a link in place of a folder; remove the link")
        staged = [p for p in (*committed.glob("*"), *committed.glob("figures/*")) if p.is_file()]
        for path in sorted(staged, key=lambda path: path.name == RECORD):
            target = self.path / path.relative_to(committed)
            if path.suffix == _REMOVED:
                target.with_suffix("").unlink(missing_ok=True)
            else:
                target.parent.mkdir(exist_ok=True)
                path.replace(target)
        shutil.rmtree(committed)


@dataclass(frozen=True)
class Change:
    stage: Path

    def __truediv__(self, name: str) -> Path:
        """Where to write the new content of the run's file `name`."""
        return self.stage / name

    def remove(self, name: str) -> None:
        (self.stage / f"{name}{_REMOVED}").touch()
