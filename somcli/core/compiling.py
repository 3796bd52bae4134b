"""How kernels are compiled: on first use, once, and cached where a folder is writable.

No kernel uses `fastmath`, which would let results depend on the processor.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from numba.core import event

from somcli.core.kernel_cache import KernelCache

njit: Any = numba.njit  # Its stubs leave out the options that are used here.


def kernel(function: Callable[..., Any], **options: bool) -> Any:
    """Compile `function` to run without the GIL."""
    compiled = njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # No folder is writable, as in many containers.
        compiled._cache = KernelCache(function)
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
