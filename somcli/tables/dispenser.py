"""Cut a stream of blocks to other lengths."""

from collections.abc import Callable, Iterable
from typing import Any


class Dispenser:
    """A dispenser hands out the rows of consecutive blocks in portions of any length."""

    def __init__(self, blocks: Iterable[Any], join: Callable[[list[Any]], Any]) -> None:
        self._blocks, self._join = filter(len, blocks), join
        self._rest: Any = ()

    def take(self, count: int) -> Any:
        """Return the next `count` rows, or as many as are left, which may be an empty tuple."""
        pieces = []
        while count > 0:
            block = self._rest if len(self._rest) else next(self._blocks, None)
            if block is None:
                break
            pieces.append(block[:count])
            self._rest, count = block[count:] if count < len(block) else (), count - len(block)
        return self._join(pieces) if pieces else ()
