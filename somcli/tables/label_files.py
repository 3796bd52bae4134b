"""Reading labels kept apart from the rows: in a second file, an array or a Python sequence."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import ID, LABEL
from somcli.formats.names import listing
from somcli.formats.source import ChosenRows, Source
from somcli.tables.dispenser import Dispenser
from somcli.tables.guesses import may_be_id, sample_column
from somcli.tables.table import Chunk, Part, Table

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
        return [(source.labels, 0) for source in sources if source.labels]
    if data.label is not None and labels.named:
        return [(labels, labels.lookup.require(data.label, "data.label names"))]
    columns = list(range(len(labels.names)))
    ids = {labels.declared.index_column, labels.lookup.find(data.id)}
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
    named = labels.lookup.find(part.names.names[part.extras[ID]])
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


def _spelt(apart: list[LabelColumn], table: Table) -> Iterator[pa.Array]:
    own = table.parts[0].spelling(LABEL.name, LABEL.role)
    for source, column in apart:
        spelling = replace(own, decimal=source.number_format.decimal)
        yield from (spelling.canonical(block.column(column)) for block in source.blocks([column]))


def with_labels(apart: list[LabelColumn], table: Table, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Yield all the chunks with the labels, by id if each id has one line, or else by position."""
    ids = _shared_ids(*apart[0], table.parts[0]) if len(apart) == 1 else None
    if not ids or len(ids.unique()) < len(ids):
        yield from _by_position(apart, ids, table, chunks)
        return
    labels = pa.concat_arrays(list(_spelt(apart, table)))
    for chunk in chunks:
        positions = pc.index_in(chunk.extras[ID], ids)
        for lacking in chunk.extras[ID].filter(positions.is_null()):
            raise InputError(
                f"{apart[0][0].name} has no label for the id {lacking.as_py()[:60]!r} of "
                f"{table.name}; add a line for it, with a blank label if it has none"
            )
        chunk.extras[LABEL] = labels.take(positions)
        yield chunk


def _by_position(
    apart: list[LabelColumn], ids: pa.Array | None, table: Table, chunks: Iterator[Chunk]
) -> Iterator[Chunk]:
    rows = [part.source for part in table.parts]
    spans = [rows] if len(apart) == 1 else [[source] for source in rows]
    apart = [_beside(*column, span) for column, span in zip(apart, spans, strict=True)]
    source, labels = apart[0][0], Dispenser(_spelt(apart, table), pa.concat_arrays)
    if ids and isinstance(source, ChosenRows):
        ids = ids.filter(source.chosen)
    n_rows = n_labels = 0
    for chunk in chunks:
        chunk.extras[LABEL] = labels.take(len(chunk))
        n_rows, n_labels = n_rows + len(chunk), n_labels + len(chunk.extras[LABEL])
        if n_labels < n_rows:
            continue  # The remaining rows are only counted.
        if ids and ids[n_rows - len(chunk) : n_rows] != chunk.extras[ID]:
            raise InputError(
                f"{source.name} repeats some ids, and lists them in another order than "
                f"{table.name}; give each id one line, or sort both files alike"
            )
        yield chunk
    _check_count(source, n_labels + len(labels.take(sys.maxsize)), rows, n_rows)
