"""How long work tells of itself without printing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Listener:
    """Hears nothing. The command line has one that prints."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def status(self, text: str) -> None:
        """Something that only explains a wait."""

    @contextmanager
    def task(self, description: str, total: float) -> Iterator[Callable[[float], None]]:
        """Yield a function, safe on any thread, that takes each amount done."""
        yield lambda _: None


SILENT = Listener()
