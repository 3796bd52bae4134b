"""All terminal output passes through here as plain text: results to stdout, the rest to stderr."""

import json
import math
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import is_dataclass
from datetime import timedelta
from itertools import chain
from typing import Any, TextIO

import typer

from somcli.errors import ON_COMMAND_LINE, RunError, SomError
from somcli.listener import Listener
from somcli.number_text import measure_text

INTERRUPTED = 130
SHOW_TRACEBACK = "SOM_TRACEBACK"
_SECONDS_BEFORE_A_BAR = 0.5
_SECONDS_BETWEEN_LINES = 10.0
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
"""These are the control codes, lone surrogates, and the marks that turn the direction of text."""


def _printable(text: str) -> str:
    """Spell out the control characters in `text`, so that it cannot drive the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(*lines: str, aside: bool = False) -> None:
    """Print lines to stdout, or `aside` to stderr. A line break within one is spelt out."""
    stream = sys.stderr if aside else sys.stdout
    text, encoding = "".join(f"{_printable(line)}\n" for line in lines), stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:  # A reader such as `head` has seen enough, but the work goes on.
        _discard(stream)


def _discard(stream: TextIO) -> None:
    """Send the stream's remaining output nowhere, or Python would retry on exit and complain."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say_json(**fields: Any) -> None:
    """Print one object, whose fields may hold paths, dataclasses and arrays."""
    say(json.dumps(fields, allow_nan=False, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return str(value)
    return vars(value) if is_dataclass(value) else value.tolist()


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return measure_text(value)
    return f"{value:,}" if isinstance(value, int) else _printable(str(value))


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, text_columns: int = 1
) -> None:
    """Print a table whose first `text_columns` align left and the rest right."""
    from rich.cells import cell_len

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padding = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        pairs = enumerate(zip(line, padding, strict=True))
        say("  ".join(t + pad if at < text_columns else pad + t for at, (t, pad) in pairs).rstrip())


def say_records(records: Sequence[Mapping[str, Any]]) -> None:
    """Print a table with a line for each record, and a column for each key that has a value."""
    keys = [key for key in records[0] if any(record[key] is not None for record in records)]
    say_table(keys, ([record[key] for key in keys] for record in records))


def say_columns(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Print a table with these titled columns, and a line for each key that any of them has."""
    keys = dict.fromkeys(chain(*columns.values()))
    say_table(["", *columns], ([key, *(c.get(key) for c in columns.values())] for key in keys))


class TerminalListener(Listener):
    """This listener prints notes and, unless it is quiet, progress."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet

    def note(self, text: str) -> None:
        say(*f"note: {text}".split("\n"), aside=True)

    def status(self, text: str) -> None:
        if not self._quiet:
            say(text, aside=True)

    @contextmanager
    def task(self, description: str, total: float) -> Iterator[Callable[[float], None]]:
        with ExitStack() as cleanup:
            meter = _ProgressMeter(description, max(total, 1), cleanup)
            yield (lambda _: None) if self._quiet else meter.advance


class _ProgressMeter:
    """A meter shows a bar on a terminal, or occasional lines in a log, once work is slow."""

    def __init__(self, description: str, total: float, cleanup: ExitStack) -> None:
        self._description, self._total, self._cleanup = description, total, cleanup
        self._done, self._started, self._lock = 0.0, time.monotonic(), threading.Lock()
        self._on_terminal = sys.stderr.isatty()
        self._due = self._started + (_SECONDS_BEFORE_A_BAR if self._on_terminal else 2.0)
        self._bar: Any = None

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            if (now := time.monotonic()) < self._due or not self._done:
                return
            share = min(self._done / self._total, 1)
            if share < 0.01 and now < self._started + _SECONDS_BETWEEN_LINES:
                return  # The first steps wait for kernels to load, and would forecast hours.
            time_left = f"{timedelta(seconds=round((now - self._started) * (1 / share - 1)))} left"
            if self._on_terminal:
                self._show_bar(share, time_left)
            else:
                say(f"{self._description}: {share:.0%}, {time_left}", aside=True)
            self._due = now + (0.1 if self._on_terminal else _SECONDS_BETWEEN_LINES)

    def _show_bar(self, share: float, time_left: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            self._bar = Progress(
                self._description,
                BarColumn(),
                "{task.percentage:3.0f}%  {task.description}",
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(time_left, total=1)
            self._cleanup.enter_context(self._bar)
        self._bar.update(self._bar.task_ids[0], completed=share, description=time_left)


def report_error(error: Exception) -> int:
    """Print a failure, and return its exit status."""
    if isinstance(error, SomError):
        message = str(error)
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}"
    elif isinstance(error, MemoryError):
        message = "out of memory; set compute.memory lower, so that more rows stay on disk"
    else:
        cause = str(error).strip().partition("\n")[0][:300]
        message = (
            f"unexpected {type(error).__name__}: {cause}\n"
            f"To see the traceback, set the environment variable {SHOW_TRACEBACK}=1"
        )
    trace = "".join(traceback.format_exception(error)) if os.environ.get(SHOW_TRACEBACK) else ""
    with suppress(OSError):
        say(*f"{trace}error: {message}".split("\n"), aside=True)
    return error.status if isinstance(error, SomError) else RunError.status


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn a command's errors into messages and exit statuses."""
    before = ON_COMMAND_LINE.set(True)
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except typer.Exit:
        raise
    except Exception as error:
        # `som map | head` ends here: its output is all the work that there is.
        status = 0 if isinstance(error, BrokenPipeError) else report_error(error)
        try:
            sys.stdout.flush()
        except OSError:
            _discard(sys.stdout)
        raise typer.Exit(status) from None
    finally:
        ON_COMMAND_LINE.reset(before)
