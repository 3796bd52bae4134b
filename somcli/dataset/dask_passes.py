"""Dask workers make these passes. Each reads its own part of the files, and keeps it."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

import dask
import numpy as np
from distributed import Client, KilledWorker, LocalCluster, wait
from distributed.comm import CommClosedError

from somcli.core.batch import SumBounds, UnitSums, sum_by_winner
from somcli.core.distances import Metric
from somcli.core.pruning import PIECE_BYTES, Bunch, bunch_up
from somcli.core.search import Search
from somcli.core.threads import Threads, one_blas_thread
from somcli.dataset.blocks import Block, Dataset, Tags, in_blocks
from somcli.dataset.passes import Passes, Result, RowSummer, TrainingRows
from somcli.dataset.store import Storage
from somcli.errors import InputError, RunError
from somcli.tables.table import Levels, Table
from somcli.version import ALGORITHM_VERSION, __version__

CONNECT_SECONDS = 5
WORKER_SECONDS = 20
ANSWER_SECONDS = 60
_FAN_IN = 8
_LOST = (CommClosedError, CancelledError, TimeoutError)

_Blocks = list[tuple[np.ndarray, Tags]]
_Bunched = tuple[np.ndarray, list[Bunch]]


@contextmanager
def connect(scheduler: str, threads: Threads, storage: Storage, memory: int) -> Iterator[Passes]:
    """Connect to a scheduler. A `local` one has a worker for each thread, which share `memory`."""
    with ExitStack() as stack:
        log = logging.getLogger("distributed.client")  # Its tracebacks only repeat our errors.
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        address: Any = scheduler
        if scheduler == "local":
            folder = stack.enter_context(TemporaryDirectory(prefix="som-", dir=storage.folder))
            stack.enter_context(dask.config.set({"temporary-directory": folder}))
            address = stack.enter_context(local_cluster(threads.count, memory // threads.count))
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"scheduler {scheduler}: {error}; give `local` or an address like tcp://host:8786"
            ) from None
        except OSError:
            raise RunError(
                f"no Dask scheduler answered at {scheduler} within {CONNECT_SECONDS} s; "
                "check the address, or start one with `dask scheduler`"
            ) from None
        stack.callback(client.close, timeout=2)
        with _explaining(client):
            _check_workers(client)
            passes = DaskPasses(client, threads, storage)
        yield passes


@contextmanager
def _explaining(client: Client) -> Iterator[None]:
    """Turn the various errors that a lost worker or scheduler causes into plain messages."""
    try:
        yield
    except KilledWorker:
        raise RunError("the Dask workers keep dying; give each more memory") from None
    except Exception as error:
        if client.status == "running" and not isinstance(error, _LOST):
            raise
        raise RunError("the connection to the Dask scheduler was lost") from None


def local_cluster(n_workers: int, memory_each: int | None = None) -> LocalCluster:
    """Start a cluster on loopback only. By default, dashboards open on every interface."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=memory_each and max(memory_each, 10**9),
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def _await_a_worker(client: Client) -> None:
    """`Client.wait_for_workers` would wait for ever on a scheduler that has stopped answering."""
    deadline = time.monotonic() + WORKER_SECONDS
    while not client.nthreads(callback_timeout=ANSWER_SECONDS):
        if time.monotonic() > deadline:
            raise RunError(
                f"the Dask scheduler has had no worker for {WORKER_SECONDS} s; start one with "
                "`dask worker ADDRESS`"
            )
        time.sleep(0.1)


def _check_workers(client: Client) -> None:
    _await_a_worker(client)

    def installed() -> tuple[str, int] | None:  # Nested, so that it travels without our package.
        try:
            from somcli import version
        except ImportError:
            return None
        return version.__version__, version.ALGORITHM_VERSION

    for worker, found in client.run(installed).items():
        if found is None or tuple(found) != (__version__, ALGORITHM_VERSION):
            has = "no somcli" if found is None else "somcli {} (algorithm {})".format(*found)
            raise InputError(
                f"worker {worker} has {has}, but this is somcli {__version__} (algorithm "
                f"{ALGORITHM_VERSION}); install the same version on every worker"
            )


class DaskPasses(Passes):
    """Every task is a plain function of its inputs, so Dask can redo what a lost worker held."""

    def __init__(self, client: Client, threads: Threads, storage: Storage) -> None:
        super().__init__(threads, storage)
        self._client = client
        self._n_threads = sum(client.nthreads().values())
        self._parts: dict[Dataset, list[Any]] = {}

    def map(
        self, dataset: Dataset, work: Callable[..., Result], *beside: Sequence[np.ndarray]
    ) -> Iterator[Result]:
        tasks = (
            self._submit(_apply, work, part, *([store[n] for n in numbers] for store in beside))
            for numbers, part in self._parts_of(dataset)
        )
        pending = deque(islice(tasks, 2 * self._n_threads))
        while pending:
            yield from self._result(pending.popleft())
            pending.extend(islice(tasks, 1))

    def row_summer(
        self, dataset: Dataset, rows: TrainingRows, n_units: int, metric: Metric, bounds: SumBounds
    ) -> RowSummer:
        scaled = [
            self._submit(_scaled, rows, part, n_units, metric)
            for _, part in self._parts_of(dataset)
        ]

        def sum_rows(weights: np.ndarray, advance: Callable[[int], None]) -> UnitSums:
            shared = self._submit(np.asarray, weights)
            sums = level = [self._submit(_sum, part, shared, metric, bounds) for part in scaled]
            while len(level) > 1:
                groups = (level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN))
                level = [self._submit(reduce, UnitSums.merged, group) for group in groups]
            for part in sums:
                self._wait_for(part)
                advance(bounds.n_rows // len(sums))
            return self._result(level[0])

        return sum_rows

    def _parts_of(self, dataset: Dataset) -> list[tuple[np.ndarray, Any]]:
        """Return the numbers of each part's blocks, and the future that holds them."""
        if dataset not in self._parts:
            table, levels = dataset.table, dataset.levels
            size = dataset.n_rows * len(table.layout.features) * table.dtype.itemsize
            # Text can only be read from the start of a file, so it is cut into few parts.
            wanted = len(table.files) if table.n_rows is None else size // PIECE_BYTES + 1
            wanted += -wanted % self._n_threads
            self._parts[dataset] = [
                (part, self._submit(partial(_read, table, [*map(dataset.tags, part)], levels)))
                for part in np.array_split(np.arange(len(dataset)), wanted)
                if len(part)
            ]
        return self._parts[dataset]

    def _result(self, future: Any) -> Any:
        self._wait_for(future)
        with _explaining(self._client):
            return future.result()

    def _wait_for(self, future: Any) -> None:
        """Dask itself would wait for ever on a cluster that has lost its last worker."""
        with _explaining(self._client), self._client.as_current():
            while not future.done():
                try:
                    wait(future, timeout=1)
                except TimeoutError:
                    _await_a_worker(self._client)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with _explaining(self._client):
            return self._client.submit(function, *arguments, pure=False)


def _read(table: Table, tags: list[Tags], levels: Levels) -> _Blocks:
    """Read the blocks as bare arrays, whose size Dask can see when it moves or spills."""
    start, stop = tags[0].first_row, tags[-1].first_row + len(tags[-1].splits)
    chunks = table.span(start, stop, levels)
    blocks = [block.values for block in in_blocks(chunks, len(tags[0].splits))]
    if sum(map(len, blocks)) != stop - start:
        raise InputError(
            f"a worker sees other rows in {table.files[0]} than this machine does; "
            "every worker needs the same files at the same path"
        )
    return list(zip(blocks, tags, strict=True))


def _apply(work: Callable[..., Result], part: _Blocks, *beside: list[np.ndarray]) -> list[Result]:
    return [work(Block(*block), *entries) for block, *entries in zip(part, *beside, strict=True)]


def _scaled(rows: TrainingRows, part: _Blocks, n_units: int, metric: Metric) -> _Bunched:
    scaled = np.concatenate(_apply(rows, part))
    return scaled, bunch_up(scaled, n_units, metric, Threads(), rows.carry_weights)


def _sum(part: _Bunched, weights: np.ndarray, metric: Metric, bounds: SumBounds) -> UnitSums:
    search, (rows, bunches) = Search(weights, metric, missing=bounds.missing), part
    with one_blas_thread():
        return sum_by_winner(np.require(rows, requirements="W"), search, bounds, Threads(), bunches)
