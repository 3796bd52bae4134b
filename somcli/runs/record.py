"""run.json: how a run came about. All that may differ between equal runs is here."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from somcli.version import FORMAT_VERSION


class _Part(BaseModel, frozen=True):
    pass


class InputFile(_Part, frozen=True):
    path: str
    """From the run folder."""
    sha256: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Versions(_Part, frozen=True):
    package: str
    algorithm: int
    python: str
    libraries: dict[str, str]


class ColumnRoles(_Part, frozen=True):
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    id: str | None = None
    label: str | None = None
    left_out: dict[str, str] = Field(default_factory=dict)
    """Each unused column with the reason, which quotes no cell."""
    describe: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None


class Memory(_Part, frozen=True):
    """In bytes."""

    limit: int = 0
    working: int = 0
    rows: int = 0
    used_scratch_disk: bool = False


class TrainingOutcome(_Part, frozen=True):
    stopped_early: bool = False
    restart_scores: tuple[float, ...] = ()


class Seconds(_Part, frozen=True):
    read: float = 0
    train: float = 0
    total: float = 0


class Usage(_Part, frozen=True):
    """What was read and used, and on what: all that is known before training."""

    rows: dict[str, int] = Field(default_factory=dict)
    """By split."""
    columns: ColumnRoles = ColumnRoles()
    threads: int = 0
    memory: Memory = Memory()


class _Status(_Part, frozen=True):
    state: Literal["running", "interrupted", "failed", "finished"] = "running"
    format_version: int = FORMAT_VERSION
    error: str | None = None


class Record(Usage, _Status, frozen=True):
    """The file holds only the parts that have been set."""

    versions: Versions | None = None
    data: tuple[InputFile, ...] = ()
    """In the order in which they were read. Empty for rows in memory."""
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each of the run's own files, but for figures and the report."""
    edited: tuple[str, ...] = ()
    """Files that had been changed by hand before a command rewrote them."""
    samples: dict[str, int] = Field(default_factory=dict)
    """The size of each sample that stood in for more rows."""
    figures: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each file in figures/, with the options that it was drawn with."""
    training: TrainingOutcome = TrainingOutcome()
    seconds: Seconds = Seconds()

    def updated(self, **parts: Any) -> Self:
        return self.model_copy(update=parts)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)
