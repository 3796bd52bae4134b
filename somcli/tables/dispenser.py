"""Cutting one stream of blocks to the lengths of another."""

from collections.abc import Callable, Iterator
from typing import Any


class Dispenser:
    """A dispenser hands out the rows of consecutive blocks in portions of any length."""

    def __init__(self, blocks: Iterator[Any], join: Callable[[list[Any]], Any]) -> None:
        self._blocks, self._join = blocks, join
        self._held: list[Any] = []

    def take(self, count: int) -> Any:
        """Return the next `count` rows, or None if there are fewer."""
        while sum(map(len, self._held)) < count:
            if (block := next(self._blocks, None)) is None:
                return None
            self._held.append(block)
        rows = self._held[0] if len(self._held) == 1 else self._join(self._held)
        self._held = [rows[count:]]
        return rows[:count]
