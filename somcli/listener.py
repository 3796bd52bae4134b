"""Progress and message callbacks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Listener:
    """Ignores everything. Subclass it to receive notes and progress, as the command line does."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def status(self, text: str) -> None:
        """Something that only explains a wait."""

    @contextmanager
    def task(self, description: str, total: float) -> Iterator[Callable[[float], None]]:
        """Yield a function, safe on any thread, that takes each amount done."""
        yield lambda _: None


SILENT = Listener()
