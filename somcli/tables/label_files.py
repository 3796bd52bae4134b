"""Labels that lie apart from the rows: in a second file, a second array, or a Python sequence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.names import Names, listing
from somcli.formats.source import Source
from somcli.tables.dispenser import Dispenser
from somcli.tables.labels import Spelling


def _wrong_count(labels: str, n_labels: int, rows: str, n_rows: int) -> InputError:
    return InputError(
        f"{labels} has {n_labels} labels, but {rows} has {n_rows} rows; give one label for each row"
    )


@dataclass(frozen=True)
class LabelsApart:
    columns: list[tuple[Source, int]]
    """The labels, end to end."""
    rows_name: str
    markers: Sequence[str]

    def blocks(self, start: int = 0) -> Iterator[pa.Array]:
        for source, column in self.columns:
            spelling = Spelling.of(self.markers, source.number_format.decimal, is_class=True)
            if source.n_rows is None or source.n_rows > start:
                for block in source.blocks([column], start):
                    cells = block.column(column)[max(0, start - block.start) :]
                    if len(cells):
                        yield spelling.canonical(cells)
            start = max(0, start - (source.n_rows or 0))

    def reader(self, start: int, count_rows: Callable[[], int]) -> "_ByPosition":
        return _ByPosition(self, start, count_rows)


class _ByPosition:
    def __init__(self, labels: LabelsApart, start: int, count_rows: Callable[[], int]) -> None:
        self._labels, self._count_rows = labels, count_rows
        self._dispenser = Dispenser(labels.blocks(start), pa.concat_arrays)

    def take(self, count: int, ids: pa.Array | None) -> pa.Array:
        if (labels := self._dispenser.take(count)) is None:
            raise self._do_not_fit()
        return labels

    def finish(self) -> None:
        if self._dispenser.take(1) is not None:
            raise self._do_not_fit()

    def _do_not_fit(self) -> InputError:
        labels = self._labels
        n_labels = sum(map(len, labels.blocks()))
        return _wrong_count(
            labels.columns[0][0].name, n_labels, labels.rows_name, self._count_rows()
        )


def _label_columns(
    sources: Sequence[Source], labels: Source | None, data: Data
) -> list[tuple[Source, int]]:
    if labels is None:
        labelled = [source for source in sources if source.labels]
        if labelled and len(labelled) < len(sources):
            bare = next(source for source in sources if not source.labels)
            raise InputError(f"{labelled[0].name} has labels, but {bare.name} has none; add them")
        return [
            column
            for source in labelled
            for column in _label_columns([source], source.labels, data)
        ]
    counts = [source.n_rows for source in sources if source.n_rows is not None]
    if labels.n_rows is not None and len(counts) == len(sources) and labels.n_rows != sum(counts):
        rows = listing([source.name for source in sources], 3)
        raise _wrong_count(labels.name, labels.n_rows, rows, sum(counts))
    if data.label is not None and labels.named:
        return [(labels, Names(labels.name, labels.names).require(data.label, "data.label names"))]
    columns = [index for index in range(len(labels.names)) if index != labels.index_column]
    if len(columns) > 1:
        raise InputError(
            f"{labels.name} has several columns; set data.label to one of {listing(labels.names)}"
        )
    return [(labels, columns[0])]


def labels_apart(
    sources: Sequence[Source], labels: Source | None, data: Data
) -> LabelsApart | None:
    """From `labels`, or else those that came with each source; checked for length if known."""
    columns = _label_columns(sources, labels, data)
    rows_name = listing([source.name for source in sources], 3)
    return LabelsApart(columns, rows_name, data.markers) if columns else None
