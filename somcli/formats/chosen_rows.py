"""Present the rows that `data.where` chooses as a source of their own."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.formats.source import Cells, Source

_STRETCH = 1 << 16
_SHARED = ("origin", "settings", "bytes_per_column", "separator", "number_format", "reading")


class ChosenRows(Source):
    """This reads like a file of only the `chosen` rows, but its messages name the real lines."""

    def __init__(self, whole: Source, chosen: pa.BooleanArray) -> None:
        super().__init__(
            whole.name, whole.headings, chosen.true_count, whole.declared, named=whole.named
        )
        for name in (*_SHARED, "names", "notes"):
            setattr(self, name, getattr(whole, name))
        self.whole, self.chosen = whole, chosen
        counts = (chosen[at : at + _STRETCH].true_count for at in range(0, len(chosen), _STRETCH))
        self._before = np.cumsum([0, *counts])
        """This many chosen rows lie ahead of each stretch of the file."""

    def dtype(self, column: int) -> np.dtype:
        return self.whole.dtype(column)

    def in_file(self, start: int, stop: int) -> np.ndarray:
        """Return the numbers, from 0, that the chosen rows `start` to `stop` have in the file."""
        first = int(np.searchsorted(self._before, start, "right")) - 1
        last = int(np.searchsorted(self._before, stop))
        found = pc.indices_nonzero(self.chosen[first * _STRETCH : last * _STRETCH]).to_numpy()
        skipped = self._before[first]
        return found[start - skipped : stop - skipped].astype(np.int64) + first * _STRETCH

    def blocks(self, columns: Sequence[int], start: int = 0) -> Iterator[Cells]:
        return self.parsed_blocks(columns, start, (), 1)

    def parsed_blocks(
        self, columns: Sequence[int], start: int, numeric: Collection[int], threads: int
    ) -> Iterator[Cells]:
        if start >= self.estimated_rows:
            return
        row = None
        first = int(self.in_file(start, start + 1)[0])
        # The numbers are checked only after the choice, so that no other row can be at fault.
        for block in self.whole.parsed_blocks(columns, first, (), threads):
            row = self.chosen[: block.start].true_count if row is None else row
            rows = pc.indices_nonzero(self.chosen.slice(block.start, block.n_rows)).to_numpy()
            if len(rows):
                taken = block.take(rows, columns, row)
                self._check_numbers(taken, numeric)
                yield taken
            if (row := row + len(rows)) == self.n_rows:
                return
