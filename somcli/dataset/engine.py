"""An engine is the threads, storage and workers that one command runs on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from somcli.config.schema import Compute
from somcli.core.compiling import when_compiling
from somcli.core.threads import Threads, one_blas_thread
from somcli.dataset.budget import Budget, Job, machine_threads, memory_limit
from somcli.dataset.passes import LocalPasses, Passes
from somcli.dataset.store import Storage
from somcli.errors import InputError
from somcli.listener import Listener

# The rest is left to the allocator, which holds on to freed blocks.
_SHARE_FOR_ROWS = 0.75


@dataclass(frozen=True)
class Engine:
    """A recipe such as `fit` takes the engine, and hands each step the parts that it uses."""

    threads: Threads
    storage: Storage
    passes: Passes
    listener: Listener
    budget: Budget

    @property
    def remote(self) -> bool:
        return not isinstance(self.passes, LocalPasses)


@contextmanager
def start_engine(
    compute: Compute, n_threads: int | None, job: Job, listener: Listener
) -> Iterator[Engine]:
    limit = memory_limit(compute)
    threads = Threads(job.threads_within(limit, n_threads or machine_threads()))
    if n_threads and threads.count < n_threads:
        listener.note(f"compute.memory has room for {threads.count} of {n_threads} threads")
    working = job.working_memory(threads.count)
    with ExitStack() as stack:
        storage = Storage(int((limit - working) * _SHARE_FOR_ROWS), compute.scratch)
        stack.enter_context(storage)
        stack.enter_context(one_blas_thread())
        stack.enter_context(
            when_compiling(
                lambda: listener.status("Compiling kernels, which later runs will reuse")
            )
        )
        passes: Passes = LocalPasses(threads, storage)
        if compute.scheduler:
            if not (find_spec("dask") and find_spec("distributed")):
                raise InputError(
                    f"the scheduler {compute.scheduler} needs Dask; install somcli with its extra, "
                    "as in: pip install '.[dask]'"
                )
            from somcli.dataset.dask_passes import connect

            cluster = connect(compute.scheduler, threads.count, limit, storage.folder)
            passes = stack.enter_context(cluster)
        yield Engine(threads, storage, passes, listener, Budget(limit, threads.count, job, storage))
