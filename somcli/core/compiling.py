"""How kernels are compiled: on first use, once, and cached where a folder is writable.

No kernel uses `fastmath`, which would let results depend on the processor.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event

njit: Any = numba.njit  # Its stubs leave out the options that are used here.
_cache_folder: list[Path] = []


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile `function` to run without the GIL."""
    settings = {"nogil": True, "error_model": "numpy", **options}
    try:
        compiled = njit(function, cache=True, **settings)
    except RuntimeError:  # No folder is writable, as in many containers.
        return njit(function, **settings)
    if folder := getattr(getattr(compiled, "stats", None), "cache_path", None):
        _cache_folder[:] = _cache_folder or [Path(folder)]
    return compiled


def tight_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so needs no reference counts in its loops."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A piece of a tight kernel, compiled into its callers."""
    return njit(
        function, error_model="numpy", forceinline=True, _nrt=False, no_cpython_wrapper=True
    )


Constant = tuple[int, ...]


def constant(value: int) -> Constant:
    """A small number as the length of a tuple, which is part of its type. A kernel that takes
    `len` of it is compiled for that value, without the branches that it does not need."""
    return (0,) * value


class _CacheGuard(event.Listener):
    """Numba's cache has no lock, so processes that start together take turns at it."""

    def __init__(self) -> None:
        self.lock: FileLock | None = None

    def on_start(self, _: event.Event) -> None:
        if _cache_folder:
            self.lock = self.lock or FileLock(_cache_folder[0] / "kernels.lock")
            with suppress(OSError):
                self.lock.acquire()

    def on_end(self, _: event.Event) -> None:
        if self.lock:
            self.lock.release()


class _Announcer(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.announce: Callable[[], None] | None = announce

    def on_start(self, _: event.Event) -> None:
        if self.announce:
            self.announce()
        self.announce = None

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def when_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if a kernel is not found in the cache."""
    with event.install_listener("numba:compile", _Announcer(announce)):
        yield


event.register("numba:compiler_lock", _CacheGuard())
