"""Users see these errors as one message and an exit status, never as a traceback."""

from collections.abc import Collection, Iterable
from contextvars import ContextVar
from difflib import get_close_matches

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


class SomError(Exception):
    """The message of this error names the place, the offending value and the remedy."""

    status = 3


class InputError(SomError, ValueError):
    """The command, the config or the data has a mistake."""

    status = 2


class RunError(SomError):
    """The input was fine but the work failed, as on a full disk or a lost worker."""


def cli_or_python(option: str, argument: str) -> str:
    """Return the words that a message's reader would type: `--force` or `force=True`, say."""
    return option if ON_COMMAND_LINE.get() else argument


def suggestion(typed: str, valid: Iterable[str]) -> str:
    """Return '; did you mean X?' for the valid name closest to `typed`, or '' if none is close."""
    close = get_close_matches(typed, list(valid), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def alternatives(typed: str, valid: Collection[str], plural: str) -> str:
    """End a message about a wrong name with any close one, and then with the first valid ones."""
    listed = ", ".join([*valid][:60]) + (", …" if len(valid) > 60 else "")
    return f"{suggestion(typed, valid) or '.'} The {plural} are {listed}"
