"""Opening files, data frames and arrays as a `Table`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somcli.config.data import Data, TestFiles
from somcli.errors import InputError
from somcli.formats.arrays import array_table
from somcli.formats.data_file import find_files
from somcli.formats.layout import SOURCE_FILE, Layout
from somcli.formats.memory import frame_source, is_frame, labels_source
from somcli.formats.names import Names, folded
from somcli.formats.registry import check_settings, open_labels, open_sources
from somcli.formats.source import Source
from somcli.tables.label_files import label_columns, with_labels
from somcli.tables.missing_codes import missing_codes_refused
from somcli.tables.roles import new_table, training_table
from somcli.tables.table import Table
from somcli.tables.where import chosen_rows

_WITHOUT_ROLES: dict[str, Any] = {"exclude": (), "categorical": ()}
_WITHOUT_ROLES |= dict.fromkeys(("features", "id", "label", "label_path"))
"""These settings are cleared where a layout gives the roles."""


def open_table(data: Data, layout: Layout | None = None) -> Table:
    """Open the files of `data.path`, with roles from `data`, or from a trained map's `layout`."""
    if not data.path:
        raise InputError("data.path is required; add it")
    files = find_files(data.path)
    label_files = find_files([data.label_path] if data.label_path else [])
    if len(label_files) > 1:
        raise InputError(f"data.label_path matches {len(label_files)} files; name just one")
    labels = open_labels(label_files[0], data) if label_files else None
    sources = open_sources(files, data, layout, labels)
    if layout is None or data.test is None:  # Test files inherit the training files' keys.
        check_settings(data, sources, labels)
    if gridded := all(source.reading.sample_dimensions for source in sources):
        from somcli.formats import netcdf  # Its library is optional.

        data = netcdf.with_described_cells(data, sources)
        sources = netcdf.joined(sources)
        # A table takes its first files for those of its sources.
        leading = [source.origin for source in sources]
        files = sorted(files, key=lambda file: file not in leading)
    paths = tuple(file.path for file in files + label_files)
    for source, file_name in zip(sources, _file_names(paths[: len(sources)]), strict=True):
        source.file_name = file_name
    table = _table(sources, labels, data, layout)
    table.files = paths
    for part in table.parts if gridded else ():
        netcdf.check_times(part.source)
    return table


def open_tables(data: Data, table: Table | None = None) -> tuple[Table, Table | None]:
    """Return the main `table`, opened unless it is given, and that of any separate test files."""
    table = table or open_table(data)
    if not isinstance(data.test, TestFiles):
        return table, None
    own = {key: value for key, value in data.test if value is not None}
    if data.test.key and not data.test.label_path:  # The training rows' labels are not theirs.
        own.setdefault("label_key", None)
    label = data.label if data.test.label_path or data.label == SOURCE_FILE.name else None
    settings = data.updated(**_WITHOUT_ROLES | {"label": label} | own)
    test_table = open_table(settings, table.layout)
    tested = test_table.files[0]
    same_part = (settings.key, settings.sheet) == (data.key, data.sheet)
    if same_part and any(map(tested.samefile, table.files)):
        raise InputError(
            f"data.test: {tested.name} holds the training rows; name another file, or the test "
            "rows' own key or sheet in it"
        )
    if data.drop_labels and table.has_labels and not test_table.has_labels:
        raise InputError(f"data.drop_labels cannot be applied: {no_labels_note(test_table)}")
    return table, test_table


def reopened(table: Table, data: Data, layout: Layout) -> Table:
    """Return the same rows and weights, with the features of another map's `layout`."""
    extras = [extra for extra in layout.extras if extra.role in ("by", "time")]
    extras += [extra for extra in table.extras if extra.role == "weight"]
    layout = replace(layout, extras=tuple(extras), label_column=None)
    # A pipe can be read again only from its copy.
    files = table.files[:-1] if data.label_path else table.files
    data = data.updated(path=files, **_WITHOUT_ROLES)
    if files:
        return open_table(data, layout)
    chosen = [copy(part.source) for part in table.parts]
    return _table(chosen, None, data.updated(where={}), layout)


def no_labels_note(table: Table) -> str:
    name = table.files[0].name if table.files else "the data"
    return f"{name} has no labels, in a column or a label file, so its rows get no error rate"


def table_from_memory(
    rows: Any, data: Data, layout: Layout | None = None, labels: ArrayLike | None = None
) -> Table:
    """Open a data frame or an array under the same rules as a file. `data.path` is not used."""
    if labels is not None and data.label is not None:
        raise InputError(f"both labels and the label column {data.label!r} are given; drop one")
    source = frame_source(rows) if is_frame(rows) else _array_source(rows, data, layout)
    check_settings(data, [source], None)
    apart = None if labels is None else labels_source(labels, rows)
    return _table([source], apart, data, layout)


def _array_source(rows: Any, data: Data, layout: Layout | None) -> Source:
    try:
        array = np.asarray(rows)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the rows are not an array of numbers ({error}); give rows of equal length, "
            "or a data frame if some columns hold text"
        ) from error
    if np.ma.is_masked(rows):
        array = np.where(rows.mask, np.nan, array)
    source = array_table("the array", array, data, layout, None)
    source.settings = ("samples", "pixel_order")
    return source


def _table(
    sources: Sequence[Source], labels: Source | None, data: Data, layout: Layout | None
) -> Table:
    if not any(source.estimated_rows for source in sources):
        raise InputError(f"{sources[0].name} has no rows of data; give a table with at least one")
    apart = label_columns(sources, labels, data)
    for source in sources:
        names = _names_for_map(source, layout, data) if layout else _names_like(source, sources[0])
        source.lookup = Names(source.name, names)
    sources = chosen_rows(sources, data, layout)
    if apart:
        data = data.updated(label=None)
    if layout is None:
        table = training_table(sources, data, apart)
    else:
        table = new_table(sources, data, layout, labels_apart=bool(apart))
    if data.missing is None:
        table.steps.append(missing_codes_refused)
    if apart:
        table.steps.append(partial(with_labels, apart))
    return table


def _file_names(paths: Sequence[Path]) -> list[str]:
    """Return the files' names, with as many folders as it takes to tell them apart."""
    if len({path.name for path in paths}) == len(paths):
        return [path.name for path in paths]
    steps = zip(*(path.parts for path in paths), strict=False)
    shared = next(depth for depth, names in enumerate(steps) if len(set(names)) > 1)
    return ["/".join(path.parts[shared:]) for path in paths]


def _names_like(source: Source, first: Source) -> list[str]:
    if source.named and first.named:
        return source.names
    if len(source.names) != len(first.names):
        raise _wrong_width(source, f"{first.name} has {len(first.names):,}")
    return first.names


def _names_for_map(source: Source, layout: Layout, data: Data) -> list[str]:
    """Return the source's own names if both sides have names, or else the map's, by position."""
    own, declared = Names(source.name, source.names), source.declared
    if source.named and (layout.named or None not in map(own.find, layout.features)):
        return source.names
    every = range(len(source.names))
    aside = {*declared.index_levels, declared.label_column, declared.time_column}
    aside |= {own.find(data.id), own.find(data.label)}
    rest = [index for index in every if index not in aside and folded(source.names[index]) != "id"]
    for columns in (rest, every):
        for expected in (layout.columns, layout.features):
            if len(columns) == len(expected):
                renamed, taken = dict(zip(columns, expected, strict=True)), set(expected)
                # A column set aside must not keep a number that another has just been given.
                names = [f"({name})" if name in taken else name for name in source.names]
                return [renamed.get(index, name) for index, name in enumerate(names)]
    needs = f"the map has {len(layout.features):,} features"
    if len(layout.columns) > len(layout.features):
        needs += f", out of {len(layout.columns):,} columns in its training data"
    raise _wrong_width(source, needs)


def _wrong_width(source: Source, expected: str) -> InputError:
    remedy = "give the same columns in the same order"
    if source.declared.all_numeric:
        remedy += ", or set data.samples if the array lies the other way round"
    return InputError(
        f"{source.name} has {len(source.names):,} columns, but {expected}; without names on both "
        f"sides, columns go by position, so {remedy}"
    )


def with_roles(data: Data, table: Table) -> Data:
    """Return `data` with the guessed roles written out, so that later releases read it alike."""
    layout, data = table.layout, data.updated(image=table.image)
    if not layout.named or data.features is not None:
        return data
    label, describe = data.label or layout.label_column, data.describe or table.described
    return data.updated(features=layout.features, describe=describe, label=label)


def read_weights(path: Path, names: Sequence[str]) -> np.ndarray:
    """Read (units, names) weights from a table such as weights.csv, matching columns by name."""
    layout = Layout(features=tuple(names), columns=tuple(names))
    table = open_table(Data(path=(path,), missing=()), layout)
    weights = np.concatenate([chunk.values for chunk in table.chunks()]).astype(np.float64, "C")
    if np.isnan(weights).any():
        unit, feature = np.argwhere(np.isnan(weights))[0]
        raise InputError(f"{path}: unit {unit} has no weight for {names[feature]!r}; fill it in")
    return weights
