"""run.json records how a run came about. Whatever may differ between equal runs is in it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from somcli.version import FORMAT_VERSION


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
