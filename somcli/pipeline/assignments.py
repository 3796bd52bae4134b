"""The assignments are the table of a line per row, which `train` stores and `map` prints.

Each of its columns is an entry in `COLUMNS`. The report lists a sample of it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import DROPPED, SPLIT_NAMES, TEST, VALIDATION, Dataset
from somcli.formats import arrow
from somcli.formats.layout import SOURCE_FILE, Extra
from somcli.formats.write import ColumnBlock
from somcli.model import Model
from somcli.pipeline.place import Placement, RowResults

_SHOWN = ("source_file", "group", "time")


@dataclass(frozen=True)
class Assignments:
    """The table holds the rows of these placements, end to end."""

    model: Model
    placements: Sequence[Placement]
    new: bool = False
    """This is True for `map`, and False for the rows of the run itself."""
    reasons: Iterator[pa.Array] | None = None
    """With `map --explain`, this yields the reasons of each block in turn."""

    @property
    def datasets(self) -> list[Dataset]:
        return [placement.dataset for placement in self.placements]

    @property
    def n_rows(self) -> int:
        return sum(dataset.n_rows for dataset in self.datasets)

    @cached_property
    def extras(self) -> dict[str, Extra]:
        """Return the columns for the file, group and time of the rows, by their headings."""
        every = dict.fromkeys(extra for dataset in self.datasets for extra in dataset.extras)
        shown = (e for role in _SHOWN for e in every if e.role == role and e.kind != "number")
        return {_heading(extra, self.model): extra for extra in shown}

    def blocks(self, also: Collection[str] = ()) -> Iterator[ColumnBlock]:
        """Yield the columns that apply to these rows, and those named in `also`, by block."""
        wanted = [column for column in COLUMNS if column.when(self) or column.name in also]
        for placement in self.placements:
            for number, results in enumerate(zip(*placement.rows, strict=True)):
                reasons = self.reasons and next(self.reasons)
                rows = _Rows(self, placement, number, RowResults(*results), reasons)
                columns: ColumnBlock = {}
                for column in wanted:
                    if isinstance(cells := column.how(rows), dict):
                        columns |= {column.name.format(key): cells[key] for key in cells}
                    else:
                        columns[column.name] = cells
                yield columns

    def sample(self, numbers: Sequence[np.ndarray]) -> dict[str, list]:
        """Return the cells of the rows with these ascending `numbers` in each placement."""
        chosen = chain(*map(Dataset.by_block, self.datasets, numbers))
        sample: dict[str, list] = defaultdict(list)
        for columns, rows in zip(self.blocks(("split", "outlier")), chosen, strict=True):
            for name, cells in columns.items():
                taken = arrow.as_array(cells).take(arrow.as_array(rows))
                sample[name] += arrow.without_dictionary(taken).to_pylist()
        return dict(sample)


@dataclass(frozen=True)
class _Rows:
    """This is what the columns of one block are made from."""

    table: Assignments
    placement: Placement
    number: int
    placed: RowResults[np.ndarray]
    reasons: pa.Array | None

    @property
    def dataset(self) -> Dataset:
        return self.placement.dataset

    @property
    def model(self) -> Model:
        return self.table.model

    def where_placed(self, values: np.ndarray) -> np.ndarray:
        return np.ma.array(values, mask=self.placed.winners == NO_UNIT)

    @cached_property
    def predictions(self) -> tuple[pa.Array, np.ndarray]:
        """Return each row's class and confidence, by the refined weights if there are any."""
        classifier, placed = self.model.classifier, self.placed
        assert classifier
        units = classifier.of_refined or classifier.of_map
        deciding = (self.placement.refined or self.placement).rows.winners[self.number]
        codes = np.where(placed.winners == NO_UNIT, -1, units.labels[deciding])
        return _named(codes, classifier.classes), self.where_placed(units.confidence[deciding])


class Column(NamedTuple):
    name: str
    """A name with {} is a family of columns, for which `how` returns the cells by word."""
    how: Callable[[_Rows], np.ndarray | pa.Array | ColumnBlock]
    when: Callable[[Assignments], object] = lambda _: True


def _ids(rows: _Rows) -> np.ndarray | pa.Array:
    """Return the id column, or else each row's number from 1."""
    if extra := rows.dataset.find("id", "text"):
        return rows.dataset.extra(extra, rows.number)
    ids = np.arange(len(rows.placed.winners)) + rows.number * rows.dataset.block_rows + 1
    as_text = any(dataset.table.layout.id_column is not None for dataset in rows.table.datasets)
    return ids.astype(str) if as_text else ids


def _is_split(table: Assignments) -> bool:
    held = [VALIDATION, TEST, DROPPED]
    return not table.new and any(dataset.split_counts[held].any() for dataset in table.datasets)


def _named(codes: np.ndarray, names: Sequence[str | None]) -> pa.Array:
    indices = arrow.from_numpy(np.ma.array(codes.astype(np.int32), mask=codes < 0))
    return pa.DictionaryArray.from_arrays(indices, arrow.texts(names))


def superclass_numbers(model: Model, winners: np.ndarray) -> np.ndarray:
    assert model.superclasses is not None
    return np.ma.array(model.superclasses[winners].astype(np.int32), mask=winners == NO_UNIT)


def superclass_names(model: Model, winners: np.ndarray) -> pa.Array:
    names = arrow.texts(model.superclass_names)
    return names.take(arrow.from_numpy(superclass_numbers(model, winners) - 1))


def _outliers(rows: _Rows) -> np.ndarray:
    """A row with nothing but an unseen level has no unit, and is an outlier all the same."""
    outliers = rows.placed.outliers
    return np.ma.array(outliers, mask=(rows.placed.winners == NO_UNIT) & ~outliers)


def _heading(extra: Extra, model: Model) -> str:
    """A group or time column keeps its own name, unless this table has another use for it."""
    words = ("", *model.targets, *(model.classifier.classes if model.classifier else ()))
    names = (column.name for column in COLUMNS if column.how is not _extras)
    taken = any(extra.name == name.format(word) for name in names for word in words)
    return f"{extra.role}_{extra.name}" if taken else extra.name


def _extras(rows: _Rows) -> ColumnBlock:
    """Test files may lack what the training files have, or be one file beside several."""

    def cells(extra: Extra) -> pa.Array:
        if extra in rows.dataset.extras:
            return rows.dataset.extra(extra, rows.number)
        files = rows.dataset.table.files
        only = files[0].name if extra == SOURCE_FILE and files else None
        return pa.repeat(arrow.text(only), len(rows.placed.winners))

    return {heading: cells(extra) for heading, extra in rows.table.extras.items()}


def _estimates(rows: _Rows) -> ColumnBlock:
    return dict(zip(rows.model.targets, rows.placed.estimates.T, strict=True))


def _percentiles(rows: _Rows) -> np.ndarray:
    return rows.where_placed(rows.model.distance_percentiles(rows.placed.distances).round(2))


def _class_shares(rows: _Rows) -> ColumnBlock:
    classifier, shares = rows.model.classifier, rows.model.class_shares
    assert classifier and shares is not None
    by_class = zip(classifier.classes, shares.T, strict=True)
    return {name: rows.where_placed(of_units[rows.placed.winners]) for name, of_units in by_class}


COLUMNS = (
    Column("id", _ids),
    Column("unit", lambda rows: rows.where_placed(rows.placed.winners)),
    Column("unit_row", lambda rows: rows.where_placed(rows.placed.winners // rows.model.grid.cols)),
    Column("unit_col", lambda rows: rows.where_placed(rows.placed.winners % rows.model.grid.cols)),
    Column("distance", lambda rows: rows.placed.distances),
    Column("split", lambda rows: _named(rows.dataset.splits[rows.number], SPLIT_NAMES), _is_split),
    Column(
        "superclass",
        lambda rows: superclass_numbers(rows.model, rows.placed.winners),
        lambda table: table.model.superclasses is not None,
    ),
    Column(
        "label",
        lambda rows: _named(rows.dataset.tags(rows.number).labels, list(rows.dataset.classes)),
        lambda table: any(dataset.table.has_labels for dataset in table.datasets),
    ),
    Column("predicted", lambda rows: rows.predictions[0], lambda table: table.model.classifier),
    Column("confidence", lambda rows: rows.predictions[1], lambda table: table.model.classifier),
    Column("outlier", _outliers, lambda table: table.new),
    Column("{}", _extras),
    Column("predicted_{}", _estimates, lambda table: table.model.targets),
    Column(
        "superclass_name",
        lambda rows: superclass_names(rows.model, rows.placed.winners),
        lambda table: table.model.superclass_names,
    ),
    Column("distance_percentile", _percentiles, lambda table: table.reasons),
    Column("reason", lambda rows: rows.reasons, lambda table: table.reasons),
    Column(
        "share_{}",
        _class_shares,
        lambda table: table.reasons and table.model.class_shares is not None,
    ),
)
