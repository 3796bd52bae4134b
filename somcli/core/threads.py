"""Work is shared among threads, and no result depends on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


_libraries = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, since its others would only spin beside ours."""
    return _libraries().limit(limits=1)


def machine_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count)

    def share(self, work: Callable[[Iterator[int]], Result], starts: range) -> list[Result]:
        """Run `work` once on each thread, all drawing from one supply of `starts`."""
        supply = iter(starts)
        others = [self._pool.submit(work, supply) for _ in range(min(self.count, len(starts)) - 1)]
        try:
            return [work(supply), *(other.result() for other in others)]
        finally:
            deque(supply, maxlen=0)  # After Ctrl-C, leave the others nothing more to start.

    def beside(self, *works: Callable[[], Any]) -> Callable[[], list[Any]]:
        """Begin the `works` in order on a further thread, where they hold up no pass.

        Call what is returned for their results. Rather than wait, it does the last ones itself.
        """
        aside = ThreadPoolExecutor(1)
        futures = [aside.submit(work) if self.count > 1 else Future() for work in works]

        def results() -> list[Any]:
            try:
                own = {at: works[at]() for at in range(len(works))[::-1] if futures[at].cancel()}
                return [own[at] if at in own else futures[at].result() for at in range(len(works))]
            finally:
                aside.shutdown(cancel_futures=True)

        return results

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order, with only a few in memory at a time."""
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(self._pool.submit(work, item))
                if len(pending) > self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
