"""Other processes draw the figures side by side, since Matplotlib can use only one thread.

They are plain subprocesses, because `multiprocessing` would run the user's script again.
"""

import gc
import pickle
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import import_module
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from somcli.figures import kinds
from somcli.figures.options import Options
from somcli.view import MapView

_MOST_PAINTERS = 4
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class Painters(ExitStack):
    """Leaving this context ends its processes."""

    def __init__(self) -> None:
        super().__init__()
        self._processes: list[Popen[bytes]] = []
        self._pool = ThreadPoolExecutor(_MOST_PAINTERS)

    def start(self, count: int) -> None:
        """Start up to `count` processes. They load Matplotlib while this one does other work."""
        # A program that has loaded Matplotlib may have added fonts, which a new process would lack.
        if "matplotlib" in sys.modules or hasattr(sys, "frozen") or not sys.executable:
            return
        command = [sys.executable, "-c", _SERVE, *map(str, sys.path)]
        for _ in range(min(count, _MOST_PAINTERS)):
            with suppress(OSError):
                process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
                self._processes.append(self.enter_context(process))
        self.enter_context(self._pool)  # On leaving, its threads end after the kills.
        for process in self._processes:
            self.callback(process.kill)

    def files(self, view: MapView, wanted: Mapping[str, Options]) -> Iterator[tuple[str, bytes]]:
        """Set the processes drawing. Reading the result waits, and draws here what they did not."""
        supply = reversed(list(wanted.items()))  # The later kinds take longer.
        # No figure shows the bins, and reading them would import numba.
        sent = pickle.dumps(replace(view, bins=None)) if self._processes else b""
        others = [self._pool.submit(_employ, each, sent, supply) for each in self._processes]

        def collect() -> Iterator[tuple[str, bytes]]:
            left = dict(wanted)
            for other in others:
                for name, content in other.result():
                    del left[name]
                    yield name, content
            if left:  # What failed there raises its error here.
                yield from kinds.files(view, left)

        return collect()


def _employ(process: Any, view: bytes, supply: Iterator[Any]) -> list[tuple[str, bytes]]:
    drawn = []
    with suppress(Exception), process:
        process.stdin.write(view)
        for order in supply:
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            drawn += pickle.load(process.stdout)
    return drawn


def serve() -> None:
    """Read a view, and then draw each figure that is asked for, until the input ends."""
    gc.set_threshold(400_000)
    import_module("somcli.figures.render")
    view = pickle.load(sys.stdin.buffer)
    with suppress(EOFError):
        while True:
            name, options = pickle.load(sys.stdin.buffer)
            pickle.dump(list(kinds.files(view, {name: options})), sys.stdout.buffer)
            sys.stdout.flush()
    gc.freeze()  # The last sweep would only delay the exit.
