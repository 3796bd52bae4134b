"""A command's memory is budgeted, and its threads, storage and workers are started within it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Any

import psutil

from somcli.analysis.regression import GRAM_CELLS, MOST_DIRECTIONS
from somcli.config.schema import Compute, byte_size
from somcli.core.compiling import when_compiling
from somcli.core.threads import Threads, machine_threads, one_blas_thread
from somcli.dataset.blocks import BLOCK_CELLS
from somcli.dataset.passes import Passes, most_draws
from somcli.dataset.store import Storage
from somcli.errors import InputError
from somcli.listener import Listener
from somcli.number_text import size_text
from somcli.tables.table import Table

_PROGRAM_BYTES = 300_000_000
_READER_BYTES = 130_000_000  # Also covers sorting a piece of the rows, which comes later.
_TEXT_COPIES = 5  # Of a block's ids, on their way in or out.
_LISTED_ROWS = 100_000  # Their predictions are held at once.
_SMALLEST_DEFAULT = 500_000_000
# The rest is left to the allocator, which holds on to freed blocks.
_SHARE_FOR_ROWS = 0.75


def cgroup_limits(root: Path) -> list[int]:
    """Return the memory limits of our control group and those above it, as Slurm nests them."""
    own, limits = ["/"], []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers == "" or "memory" in controllers.split(","):
                own.append(path)
    for group in {above for path in own for above in (PurePath(path), *PurePath(path).parents)}:
        for name in (f"{group}/memory.max", f"/memory{group}/memory.limit_in_bytes"):  # v2 and v1
            with suppress(OSError, ValueError):
                limits.append(int(Path(f"{root}/sys/fs/cgroup{name}").read_text()))
    return limits


def memory_limit(compute: Compute) -> int:
    limits = [psutil.virtual_memory().total, *cgroup_limits(Path("/"))]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    machine = min(limit for limit in limits if limit > 0)
    wanted = byte_size(compute.memory) if compute.memory else max(machine // 2, _SMALLEST_DEFAULT)
    return min(wanted, machine)


def summary_rows(n_columns: int) -> int:
    """Return the most rows to sample for initial weights, restarts, quantiles and outliers."""
    return min(100_000, max(2**22 // n_columns, 200))


def refinement_rows(n_columns: int) -> int:
    return min(50_000, max(2**24 // n_columns, 200))


@dataclass(frozen=True)
class Job:
    """A job holds the sizes that decide how much memory a command needs."""

    table: Table
    n_rows: int
    n_columns: int
    n_units: int
    n_classes: int = 0
    n_groups: int = 0
    n_targets: int = 0
    n_levels: int = 0
    """The described columns have this many levels, which only reading shows."""
    text_bytes: int = 0
    """The ids of one block take this many bytes."""
    timed: bool = False
    refines: bool = False
    other_bytes: int = 0

    def working_memory(self, n_threads: int) -> int:
        """Return the bytes needed besides the rows, which go to disk if there is no room."""
        return _PROGRAM_BYTES + self.other_bytes + sum(self._needs(n_threads).values())

    def _needs(self, n_threads: int) -> dict[str, int]:
        """Return each need in bytes, under the advice that would lower it."""
        cells, extras = self.n_rows * self.n_columns, self.table.extras
        reader_bytes = _READER_BYTES + len(self.table.layout.features) * self.table.bytes_per_column
        described = (extra for extra in extras if extra.role in ("describe", "target"))
        n_numbers = len({extra.name for extra in described if extra.kind == "number"})
        weighted = any(extra.role == "weight" for extra in extras)
        n_draws = most_draws(self.n_rows) if weighted else self.n_rows
        sample_rows = min(n_draws, summary_rows(self.n_columns))
        block_rows = min(sample_rows, BLOCK_CELLS // self.n_columns)
        sampled = sample_rows * 16
        sampled += min(n_draws, refinement_rows(self.n_columns)) * 4 * self.refines
        per_unit = self.n_columns * (120 + 40 * n_threads) + 80 * len(extras) + 1400
        grams = min(self.n_units * min(self.n_columns + 2, MOST_DIRECTIONS) ** 2, GRAM_CELLS)
        return {
            "use a smaller grid or fewer features": (
                min(reader_bytes, 20 * cells)
                + sampled * self.n_columns
                + per_unit * self.n_units
                + 60 * min(self.n_units, 1000) ** 2 * (n_threads > 1)  # A tree grows beside a pass.
                + min(BLOCK_CELLS, cells) * 24 * (n_threads + 1)
                + self.n_rows // 8  # The order of the runs that online training shuffles.
            ),
            # Confusion matrices are written as JSON.
            f"use fewer than its {self.n_classes:,} classes": (
                self.n_classes * (80 * self.n_units + 200 * self.n_classes)
                + self.n_classes * block_rows * (32 + 8 * n_threads)  # The probabilities.
            ),
            f"use a smaller grid, or fewer than its {self.n_groups:,} groups": (
                40 * self.n_groups * self.n_units
            ),
            "use a smaller grid, or describe fewer columns and levels": (
                (220 * self.n_units + 5000) * (n_numbers + self.n_levels)
                + 16 * (sample_rows + block_rows * n_threads) * n_numbers
            ),
            "set classify.refine: false": (
                self.refines * (40 * min(2**21, 8 * cells) + (50 + 30 * min(n_threads, 4)) * grams)
            ),
            "predict fewer targets": (
                16 * self.n_units * self.n_columns * self.n_targets
                + 50 * min(self.n_rows, _LISTED_ROWS) * self.n_targets
                + (50 + 40 * min(n_threads, 4)) * grams * bool(self.n_targets)
            ),
            "do without data.time, by which all rows are sorted": 80 * self.n_rows * self.timed,
            "use shorter ids": _TEXT_COPIES * self.text_bytes,
        }

    def threads_within(self, limit: int, wanted: int) -> int:
        """Return how many of the `wanted` threads fit, and refuse if not even one does."""
        if (needed := self.working_memory(1)) > limit:
            needs = self._needs(1)
            raise InputError(
                f"a map of {self.n_units:,} units and {self.n_columns:,} columns needs about "
                f"{size_text(needed)} of memory, but the limit is {size_text(limit)}; raise "
                f"compute.memory, or {max(needs, key=needs.__getitem__)}"
            )
        return next(n for n in range(wanted, 0, -1) if self.working_memory(n) <= limit)


@dataclass
class Engine:
    """A recipe such as `fit` takes the engine, and hands each step the parts that it uses."""

    threads: Threads
    storage: Storage
    passes: Passes
    listener: Listener
    job: Job
    memory_limit: int
    """This is shared between the job's working memory and its stored rows."""

    @property
    def remote(self) -> bool:
        return type(self.passes) is not Passes

    @property
    def working_memory(self) -> int:
        return self.job.working_memory(self.threads.count)

    def revise(self, **shape: Any) -> None:
        """Update the job with what reading has shown, and refuse it if it cannot fit."""
        before, self.job = self.working_memory, replace(self.job, **shape)
        self.job.threads_within(self.memory_limit, 1)
        self.storage.allowance = max(self.storage.allowance + before - self.working_memory, 0)


@contextmanager
def start_engine(
    compute: Compute, n_threads: int | None, job: Job, listener: Listener
) -> Iterator[Engine]:
    limit = memory_limit(compute)
    threads = Threads(job.threads_within(limit, n_threads or machine_threads()))
    if n_threads and threads.count < n_threads:
        listener.note(f"compute.memory has room for {threads.count} of {n_threads} threads")
    allowance = int((limit - job.working_memory(threads.count)) * _SHARE_FOR_ROWS)
    with ExitStack() as stack:
        storage = stack.enter_context(closing(Storage(allowance, compute.scratch)))
        stack.enter_context(one_blas_thread())
        announce = partial(listener.status, "Compiling kernels, which later runs will reuse")
        stack.enter_context(when_compiling(announce))
        passes = Passes(threads, storage)
        if compute.scheduler:
            if not (find_spec("dask") and find_spec("distributed")):
                raise InputError(
                    f"the scheduler {compute.scheduler} needs Dask; install somcli with its extra, "
                    "as in: pip install '.[dask]'"
                )
            from somcli.dataset.dask_passes import connect

            passes = stack.enter_context(connect(compute.scheduler, threads, storage, limit))
        yield Engine(threads, storage, passes, listener, job, limit)
