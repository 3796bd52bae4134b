"""Work reports its progress and its notes to a listener."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Listener:
    """This listener ignores everything. Subclass it to receive notes and progress."""

    def note(self, text: str) -> None:
        """Receive something that the user should know."""

    def status(self, text: str) -> None:
        """Receive a message that only explains a wait."""

    @contextmanager
    def task(self, description: str, total: float) -> Iterator[Callable[[float], None]]:
        """Yield a function that any thread may call with each amount of `total` done."""
        yield lambda _: None


SILENT = Listener()
