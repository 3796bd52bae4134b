"""The table of a line per row, which `train` stores and `map` prints."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from somcli.core.grid import NO_UNIT
from somcli.dataset.splitting import SPLIT_NAMES
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.write import Columns, table_writer
from somcli.model import Model
from somcli.pipeline.place import Placement

PARQUET_ABOVE_ROWS = 2_000_000
FILE_NAMES = ("assignments.csv", "assignments.parquet")


def assignment_blocks(
    model: Model,
    placement: Placement,
    *,
    split: bool = False,
    label: bool,
    outlier: bool = False,
    text_ids: bool = False,
) -> Iterator[Columns]:
    """The flags ask for the columns that not every table has."""
    dataset, classifier = placement.dataset, model.classifier
    for number, (tags, winners, distances, refined) in enumerate(placement.blocks()):
        ids, unplaced = dataset.ids(number), winners == NO_UNIT
        columns: Columns = {
            "id": ids.astype(str) if text_ids and isinstance(ids, np.ndarray) else ids,
            "unit": np.ma.array(winners, mask=unplaced),
            "unit_row": np.ma.array(winners // model.grid.cols, mask=unplaced),
            "unit_col": np.ma.array(winners % model.grid.cols, mask=unplaced),
            "distance": distances,
        }
        if split:
            columns["split"] = _named(tags.splits, SPLIT_NAMES)
        if model.superclasses is not None:
            columns["superclass"] = _superclasses(model.superclasses, winners)
        if label:
            columns["label"] = _named(tags.labels, list(dataset.classes))
        if classifier:
            units = classifier.of_refined or classifier.of_map
            deciding = winners if refined is None else refined
            predicted = np.where(unplaced, NO_UNIT, units.labels[deciding])
            columns["predicted"] = _named(predicted, classifier.classes)
            columns["confidence"] = np.where(unplaced, np.nan, units.confidence[deciding])
        if outlier:
            columns["outlier"] = np.ma.array(distances > model.outlier_distance, mask=unplaced)
        yield columns


def _named(codes: np.ndarray, names: Sequence[str]) -> pa.Array:
    indices = arrow.from_numpy(np.ma.array(codes.astype(np.int32), mask=codes < 0))
    return pa.DictionaryArray.from_arrays(indices, arrow.texts(names))


def _superclasses(of_units: np.ndarray, winners: np.ndarray) -> np.ndarray:
    return np.ma.array(of_units[winners].astype(np.int32), mask=winners == NO_UNIT)


def stored_assignments(folder: Path) -> Path:
    for name in FILE_NAMES:
        if (folder / name).exists():
            return folder / name
    raise InputError(f"{folder / FILE_NAMES[0]} is missing; restore it, or train again")


def read_assignments(path: Path) -> Iterator[Columns]:
    """Blocks of the stored table. From CSV, every cell is the text that stands in the file."""
    try:
        if path.suffix == ".parquet":
            from pyarrow import parquet

            with parquet.ParquetFile(path) as file:
                for group in range(file.num_row_groups):
                    block = file.read_row_group(group).combine_chunks()
                    yield {name: block[name].chunk(0) for name in block.column_names}
            return
        from pyarrow import csv as arrow_csv

        with path.open(encoding="utf-8", newline="") as text:
            names = next(csv.reader(text))
        for batch in arrow_csv.open_csv(
            path,
            parse_options=arrow_csv.ParseOptions(newlines_in_values=True),
            convert_options=arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string())
            ),
        ):
            yield dict(zip(names, batch.columns, strict=True))
    except (pa.ArrowInvalid, UnicodeError, StopIteration) as error:
        raise InputError(f"{path} is damaged ({error}); restore it, or train again") from None


def numbers_in(column: pa.Array, dtype: type = np.intp) -> np.ndarray:
    """A stored column of numbers, with NO_UNIT for empty cells."""
    if pa.types.is_string(column.type):
        column = pa.compute.replace_substring_regex(column, "^$", str(NO_UNIT))
    return np.nan_to_num(arrow.to_floats(column), nan=NO_UNIT).astype(dtype)


def with_new_superclasses(source: Path, target: Path, of_units: np.ndarray) -> None:
    """Copy the stored table with only its superclass column changed, so no data is needed."""
    with table_writer(target, verbatim=True) as writer:  # The text is guarded already.
        for columns in read_assignments(source):
            columns.pop("superclass", None)
            after = {
                n: columns.pop(n) for n in ("label", "predicted", "confidence") if n in columns
            }
            try:
                superclasses = _superclasses(of_units, numbers_in(columns["unit"]))
            except (LookupError, pa.ArrowInvalid):
                raise InputError(f"{source} has no sound unit column; restore it") from None
            writer.write(columns | {"superclass": superclasses} | after)
