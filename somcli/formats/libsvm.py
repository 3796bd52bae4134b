"""Read the sparse text of libsvm and SVMlight. It is loaded whole, and absent cells are 0."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_columns, check_loadable
from somcli.formats.source import Cells, Declared, Source, block_rows


class LibsvmSource(Source):
    """The columns are x1, x2 and so on by the file's indices, and then `label`, if it has any."""

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self._matrix, self._labels = _load(file)
        first, stop = (0 if (self._matrix.indices == 0).any() else 1), self._matrix.shape[1]
        named = layout is None or (
            layout.named and all(re.fullmatch(r"x[0-9]+", name) for name in layout.features)
        )
        if layout and named:
            trained = [int(name[1:]) for name in layout.features]
            first, stop = min(first, *trained), max(stop, max(trained) + 1)
        elif layout:
            stop = max(stop, first + len(layout.features))
        self._lay_out(file.name, range(first, stop), named)

    def _lay_out(self, name: str, indices: range, named: bool) -> None:
        check_columns(name, len(indices) + 1)
        self._indices, names = indices, [f"x{index}" for index in indices]
        declared = Declared(all_numeric=True, named=named)
        if len(given := self._labels[~np.isnan(self._labels)]):
            declared.label_column = len(names) if (given == given.round()).all() else None
            declared.not_features = {len(names): "the file's labels; data.target predicts them"}
            names.append("label")
        super().__init__(name, names, len(self._labels), declared)

    def settle_with(self, sources: Sequence[Source]) -> None:
        """Widen this source to the columns of all, since a file omits its last columns of zeros."""
        ranges = [source._indices for source in sources if isinstance(source, LibsvmSource)]
        indices = range(min(r.start for r in ranges), max(r.stop for r in ranges))
        self._lay_out(self.name, indices, self.named)

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        step = block_rows(len(self._indices))
        for first in range(start, self.estimated_rows, step):
            rows = self._matrix[first : first + step]
            rows.resize(rows.shape[0], self._indices.stop)
            cells = rows.toarray()[:, self._indices.start :]
            labels = {len(self._indices): arrow.from_numpy(self._labels[first : first + step])}
            yield Cells(first, len(cells), self.row_place(first), labels, cells)


def _load(file: DataFile) -> tuple[Any, np.ndarray]:
    """Return the sparse matrix, and the labels with NaN for a line that has none."""
    check_loadable(file.name, file.size)
    with file.open() as stream:
        try:
            # Only as several labels may a line have none.
            matrix, found = load_svmlight_file(stream, zero_based=True, multilabel=True)
            if max(map(len, found), default=0) > 1:
                raise ValueError("a line has several labels")
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{file.name} is not in libsvm format throughout ({str(error)[:100]}); each line "
                "must be at most one label, then index:value pairs with rising indices"
            ) from error
    return matrix, np.array([label[0] if label else np.nan for label in found])
