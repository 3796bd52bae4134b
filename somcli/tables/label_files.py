"""Reading labels kept apart from the rows: in a second file, an array or a Python sequence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import ID, LABEL
from somcli.formats.names import Names, listing
from somcli.formats.source import Source
from somcli.tables.dispenser import Dispenser
from somcli.tables.guesses import may_be_id, sample_column
from somcli.tables.labels import Spelling, label_markers
from somcli.tables.parts import Roles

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
    return pc.coalesce(pa.concat_arrays(blocks or [arrow.texts([])]), arrow.text(""))


def _shared_ids(labels: Source, label: int, roles: Roles) -> pa.Array | None:
    """Return the label file's column of row ids, found by its name or else by its cells."""
    part = roles.parts[0]
    if ID not in part.extras:
        return None
    named = Names(labels.name, labels.names).find(roles.layout.id_column)
    if labels.named and part.source.named and named not in (None, label):
        return _ids_in(labels, named)
    wanted = arrow.texts(sample_column(part.source, part.extras[ID]).cells)
    for column in range(len(labels.names)):
        # Mere row numbers would match any ids that are small numbers.
        if column != label and not sample_column(labels, column).counts_up:
            ids = _ids_in(labels, column)
            if 2 * arrow.to_flags(pc.is_in(wanted, ids)).sum() > len(wanted):
                return ids
    return None


@dataclass(frozen=True)
class SeparateLabels:
    """These labels are matched to the rows by id where both have ids, or else by position."""

    columns: Sequence[LabelColumn]
    """These columns, one after another, hold the labels."""
    ids: pa.Array | None
    """Each label has this id beside it. It is None unless the rows have ids too."""
    rows_name: str
    markers: Sequence[str]
    keeps_na: bool

    @classmethod
    def of(cls, columns: Sequence[LabelColumn], roles: Roles, data: Data) -> "SeparateLabels":
        """Return the labels, after checking their number wherever that is known before reading."""
        sources = [part.source for part in roles.parts]
        rows_name = listing([source.name for source in sources], 3)
        ids = _shared_ids(*columns[0], roles) if len(columns) == 1 else None
        labels = cls(columns, ids, rows_name, data.markers, LABEL.name in roles.layout.na_levels)
        spans = [sources] if len(columns) == 1 else [[source] for source in sources]
        chosen = [source.chosen for source in sources if isinstance(source, ChosenRows)]
        if chosen:
            masks = [pa.concat_arrays(chosen)] if len(columns) == 1 else chosen
            return labels if labels.by_id else labels._chosen(masks)
        for (source, _), span in zip(columns, spans, strict=True):
            counts = [source.n_rows, *(rows.n_rows for rows in span)]
            n_labels, *n_rows = (count or 0 for count in counts)
            if ids is None and None not in counts and n_labels != sum(n_rows):
                names = listing([rows.name for rows in span], 3)
                raise _wrong_count(source.name, n_labels, names, sum(n_rows))
        return labels

    def _chosen(self, masks: Sequence[pa.Array]) -> "SeparateLabels":
        """Return the labels at the positions of the rows that meet `data.where`."""
        columns = []
        for (source, column), mask in zip(self.columns, masks, strict=True):
            if (count := sum(block.n_rows for block in source.blocks([column]))) != len(mask):
                raise _wrong_count(source.name, count, self.rows_name, len(mask))
            columns.append((ChosenRows(source, mask), column))
        return replace(self, columns=columns, ids=self.ids and self.ids.filter(masks[0]))

    @property
    def by_id(self) -> bool:
        return self.ids is not None and len(self.ids.unique()) == len(self.ids) > 0

    @property
    def name(self) -> str:
        return self.columns[0][0].name

    def blocks(self, start: int = 0) -> Iterator[pa.Array]:
        for source, column in self.columns:
            decimal = source.number_format.decimal
            spelling = Spelling.of(label_markers(self.markers), decimal, keeps_na=self.keeps_na)
            if source.n_rows is None or source.n_rows > start:
                for block in source.blocks([column], start):
                    cells = block.column(column)[max(0, start - block.start) :]
                    if len(cells):
                        yield spelling.canonical(cells)
            start = max(0, start - (source.n_rows or 0))

    def reader(self, start: int, count_rows: Callable[[], int]) -> "_ById | _ByPosition":
        """Return a reader whose `take` gives the labels from row `start` on, in portions."""
        return _ById(self) if self.by_id else _ByPosition(self, start, count_rows)


def _wrong_count(labels: str, n_labels: int, rows: str, n_rows: int) -> InputError:
    return InputError(
        f"{labels} has {n_labels} labels, but {rows} has {n_rows} rows; give one label for each row"
    )


class _ById:
    def __init__(self, labels: SeparateLabels) -> None:
        self._labels, self._all = labels, pa.concat_arrays(list(labels.blocks()))

    def take(self, count: int, ids: pa.Array) -> pa.Array:
        positions = pc.index_in(ids, self._labels.ids)
        for lacking in ids.filter(positions.is_null())[:1].to_pylist():
            raise InputError(
                f"{self._labels.name} has no label for the id {lacking[:60]!r} of "
                f"{self._labels.rows_name}; add a line for it, with a blank label if it has none"
            )
        return self._all.take(positions)

    def finish(self) -> None:
        """Do nothing, since labels for other ids do no harm."""


class _ByPosition:
    def __init__(self, labels: SeparateLabels, start: int, count_rows: Callable[[], int]) -> None:
        self._labels, self._next, self._count_rows = labels, start, count_rows
        self._dispenser = Dispenser(labels.blocks(start), pa.concat_arrays)

    def take(self, count: int, ids: pa.Array) -> pa.Array:
        if (labels := self._dispenser.take(count)) is None:
            raise self._count_error()
        if (own := self._labels.ids) is not None and own.slice(self._next, count) != ids:
            raise InputError(
                f"{self._labels.name} repeats some ids, and lists them in another order than "
                f"{self._labels.rows_name}; give each id one line, or sort both files alike"
            )
        self._next += count
        return labels

    def finish(self) -> None:
        if self._dispenser.take(1) is not None:
            raise self._count_error()

    def _count_error(self) -> InputError:
        labels = self._labels
        n_labels = sum(map(len, labels.blocks()))
        return _wrong_count(labels.name, n_labels, labels.rows_name, self._count_rows())
