"""Reading labels kept apart from the rows: in a second file, an array or a Python sequence."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import ID, LABEL, Layout
from somcli.formats.names import Names, listing
from somcli.formats.source import Source
from somcli.tables.dispenser import Dispenser
from somcli.tables.guesses import may_be_id, sample_column
from somcli.tables.labels import Spelling, label_markers
from somcli.tables.parts import Chunk, Part

LabelColumn = tuple[Source, int]


def label_columns(
    sources: Sequence[Source], labels: Source | None, data: Data
) -> list[LabelColumn]:
    """Return the column of labels in `labels`, or else the one that came with each source."""
    if labels is None:
        labelled = [source for source in sources if source.labels]
        if labelled and len(labelled) < len(sources):
            bare = next(source for source in sources if not source.labels)
            raise InputError(f"{labelled[0].name} has labels, but {bare.name} has none; add them")
        return [column for source in labelled for column in label_columns([], source.labels, data)]
    names = Names(labels.name, labels.names)
    if data.label is not None and labels.named:
        return [(labels, names.require(data.label, "data.label names"))]
    columns = list(range(len(labels.names)))
    ids = {labels.declared.index_column, names.find(data.id)}
    if len(columns) > 1:
        columns = [i for i in columns if i not in ids and not may_be_id(labels.names[i])]
    if len(columns) != 1:
        raise InputError(
            f"{labels.name} has several columns; set data.label to one of {listing(labels.names)}"
        )
    return [(labels, columns[0])]


def _ids_in(source: Source, column: int) -> pa.Array:
    blocks = [arrow.trimmed(block.column(column)) for block in source.blocks([column])]
    return pa.chunked_array(blocks, pa.string()).combine_chunks().fill_null("")


def _shared_ids(labels: Source, label: int, part: Part) -> pa.Array | None:
    """Return the label file's column of row ids, found by its name or else by its cells."""
    if ID not in part.extras:
        return None
    named = Names(labels.name, labels.names).find(part.names.names[part.extras[ID]])
    if labels.named and part.source.named and named not in (None, label):
        return _ids_in(labels, named)
    wanted = arrow.texts(sample_column(part.source, part.extras[ID]).cells)
    for column in range(len(labels.names)):
        # Mere row numbers would match any ids that are small numbers.
        if column != label and not sample_column(labels, column).counts_up:
            ids = _ids_in(labels, column)
            if 2 * pc.is_in(wanted, ids).true_count > len(wanted):
                return ids
    return None


def _check_count(labels: Source, n_labels: int, rows: Sequence[Source], n_rows: int) -> None:
    if n_labels != n_rows:
        raise InputError(
            f"{labels.name} has {n_labels} labels, but {listing([s.name for s in rows], 3)} has "
            f"{n_rows} rows; give one label for each row"
        )


def _beside(labels: Source, column: int, rows: Sequence[Source]) -> LabelColumn:
    """Return the labels of the rows that meet `data.where`. Counts that are known must agree."""
    if masks := [source.chosen for source in rows if isinstance(source, ChosenRows)]:
        n_labels = sum(block.n_rows for block in labels.blocks([column]))
        _check_count(labels, n_labels, rows, sum(map(len, masks)))
        return ChosenRows(labels, pa.concat_arrays(masks)), column
    if all(source.n_rows is not None for source in (labels, *rows)):
        _check_count(labels, labels.estimated_rows, rows, sum(s.estimated_rows for s in rows))
    return labels, column


class SeparateLabels:
    """These labels are matched to the rows by id where both have ids, or else by position."""

    def __init__(
        self, columns: list[LabelColumn], parts: Sequence[Part], layout: Layout, data: Data
    ) -> None:
        self._columns, self._rows = columns, [part.source for part in parts]
        self._markers, self._keeps_na = label_markers(data.markers), LABEL.name in layout.na_levels
        self._name, self._rows_name = columns[0][0].name, listing([s.name for s in self._rows], 3)
        ids = _shared_ids(*columns[0], parts[0]) if len(columns) == 1 else None
        self._by_id = ids is not None and len(ids.unique()) == len(ids) > 0
        if not self._by_id:
            spans = [self._rows] if len(columns) == 1 else [[rows] for rows in self._rows]
            self._columns = [_beside(*own, rows) for own, rows in zip(columns, spans, strict=True)]
            if ids and isinstance(labels := self._columns[0][0], ChosenRows):
                ids = ids.filter(labels.chosen)
        self._ids = ids

    def added_to(self, chunks: Iterator[Chunk], start: int, *, to_the_end: bool) -> Iterator[Chunk]:
        """Yield the chunks, which begin at row `start`, with their labels."""
        return self._joined(chunks) if self._by_id else self._in_turn(chunks, start, to_the_end)

    def _blocks(self, start: int = 0) -> Iterator[pa.Array]:
        for source, column in self._columns:
            decimal = source.number_format.decimal
            spelling = Spelling.of(self._markers, decimal, keeps_na=self._keeps_na)
            if source.n_rows is None or source.n_rows > start:
                for block in source.blocks([column], start):
                    if cells := block.column(column)[max(0, start - block.start) :]:
                        yield spelling.canonical(cells)
            start = max(0, start - (source.n_rows or 0))

    def _joined(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        labels = pa.concat_arrays(list(self._blocks()))
        for chunk in chunks:
            positions = pc.index_in(chunk.extras[ID], self._ids)
            for lacking in chunk.extras[ID].filter(positions.is_null()):
                raise InputError(
                    f"{self._name} has no label for the id {lacking.as_py()[:60]!r} of "
                    f"{self._rows_name}; add a line for it, with a blank label if it has none"
                )
            chunk.extras[LABEL] = labels.take(positions)
            yield chunk

    def _in_turn(self, chunks: Iterator[Chunk], row: int, to_the_end: bool) -> Iterator[Chunk]:
        labels, ran_out = Dispenser(self._blocks(row), pa.concat_arrays), False
        for chunk in chunks:
            first, row = row, row + len(chunk.values)
            chunk.extras[LABEL] = labels.take(row - first)
            if ran_out := ran_out or chunk.extras[LABEL] is None:
                continue  # The remaining rows are only counted.
            if self._ids and self._ids[first:row] != chunk.extras[ID]:
                raise InputError(
                    f"{self._name} repeats some ids, and lists them in another order than "
                    f"{self._rows_name}; give each id one line, or sort both files alike"
                )
            yield chunk
        if ran_out or (to_the_end and labels.take(1) is not None):
            _check_count(self._columns[0][0], sum(map(len, self._blocks())), self._rows, row)
