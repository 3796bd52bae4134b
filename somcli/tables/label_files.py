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
from somcli.formats.names import Names, listing
from somcli.formats.source import ChosenRows, Source
from somcli.tables.dispenser import Dispenser
from somcli.tables.guesses import may_be_id, sample_column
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


def _spelt(apart: Sequence[LabelColumn], part: Part) -> Iterator[pa.Array]:
    own = part.spelling(LABEL.name, LABEL.role)
    for source, column in apart:
        spelling = replace(own, decimal=source.number_format.decimal)
        yield from (spelling.canonical(block.column(column)) for block in source.blocks([column]))


def with_labels(
    chunks: Iterator[Chunk], apart: Sequence[LabelColumn], parts: Sequence[Part]
) -> Iterator[Chunk]:
    """Yield all of a table's chunks with the labels that are kept `apart`.

    These go by id if both sides have ids and theirs never repeat, or else by position.
    """
    labels, rows = apart[0][0], [part.source for part in parts]
    rows_name = listing([source.name for source in rows], 3)
    ids = _shared_ids(*apart[0], parts[0]) if len(apart) == 1 else None
    if ids and len(ids.unique()) == len(ids):
        listed = pa.concat_arrays(list(_spelt(apart, parts[0])))
        for chunk in chunks:
            positions = pc.index_in(chunk.extras[ID], ids)
            for lacking in chunk.extras[ID].filter(positions.is_null()):
                raise InputError(
                    f"{labels.name} has no label for the id {lacking.as_py()[:60]!r} of "
                    f"{rows_name}; add a line for it, with a blank label if it has none"
                )
            chunk.extras[LABEL] = listed.take(positions)
            yield chunk
        return

    spans = [rows] if len(apart) == 1 else [[source] for source in rows]
    apart = [_beside(*column, span) for column, span in zip(apart, spans, strict=True)]
    if ids and isinstance(chosen := apart[0][0], ChosenRows):
        ids = ids.filter(chosen.chosen)
    in_turn, n_rows, n_labels = Dispenser(_spelt(apart, parts[0]), pa.concat_arrays), 0, 0
    for chunk in chunks:
        chunk.extras[LABEL] = in_turn.take(len(chunk))
        n_rows, n_labels = n_rows + len(chunk), n_labels + len(chunk.extras[LABEL])
        if n_labels < n_rows:
            continue  # The remaining rows are only counted.
        if ids and ids[n_rows - len(chunk) : n_rows] != chunk.extras[ID]:
            raise InputError(
                f"{labels.name} repeats some ids, and lists them in another order than "
                f"{rows_name}; give each id one line, or sort both files alike"
            )
        yield chunk
    _check_count(labels, n_labels + len(in_turn.take(sys.maxsize)), rows, n_rows)
