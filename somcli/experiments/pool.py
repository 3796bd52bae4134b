"""A few long-lived processes train a sweep's runs, so that each imports the libraries once."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import active_children, connection, get_context, parent_process
from pathlib import Path

from somcli.config.schema import Config
from somcli.errors import RunError, SomError, cli_or_python
from somcli.listener import Listener
from somcli.runs.train import Trainer


@dataclass(frozen=True)
class Outcome:
    """An outcome says how one run ended. Its `status` is 0, or a command's exit status."""

    path: Path
    status: int = 0
    error: str = ""
    notes: tuple[str, ...] = ()


class _NoteKeeper(Listener):
    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)


def train_all(runs: Sequence[tuple[Config, Path]], n_jobs: int, threads: int) -> Iterator[Outcome]:
    """Train or finish each run. Outcomes come as they end, and a failure stops no other run."""
    if n_jobs == 1:
        yield from (_train(config, path, threads) for config, path in runs)
        return
    waiting, before = list(reversed(runs)), set(active_children())
    while waiting:  # A killed process breaks its pool, so what is left gets a new one.
        with ProcessPoolExecutor(n_jobs, get_context("spawn"), _start_worker) as pool:
            running: dict[Future[Outcome], Path] = {}
            broken = False
            try:
                while running or (waiting and not broken):
                    while waiting and not broken and len(running) < n_jobs:
                        config, path = waiting.pop()
                        running[pool.submit(_train, config, path, threads)] = path
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        path = running.pop(future)
                        broken |= isinstance(future.exception(), BrokenProcessPool)
                        lost = Outcome(path, RunError.status, _why_lost())
                        yield lost if future.exception() else future.result()
            except KeyboardInterrupt:
                for worker in set(active_children()) - before:
                    worker.terminate()
                raise


def _why_lost() -> str:
    unguarded = ', or does the script lack `if __name__ == "__main__":`'
    return f"its process ended; out of memory{cli_or_python('', unguarded)}?"


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := parent_process():
            connection.wait([parent.sentinel])
            os._exit(RunError.status)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _train(config: Config, path: Path, threads: int) -> Outcome:
    trainer = Trainer(threads, keeper := _NoteKeeper())
    try:
        trainer.train_or_resume(config, path)
    except Exception as error:
        status = error.status if isinstance(error, SomError) else RunError.status
        return Outcome(path, status, str(error) or type(error).__name__)
    return Outcome(path, notes=tuple(keeper.notes))
