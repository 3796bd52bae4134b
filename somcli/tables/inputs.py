"""The files of a table, each with the names by which its columns are found."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple, SupportsInt

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.formats.names import Names, folded
from somcli.formats.source import Cells, Source


class Input(NamedTuple):
    source: Source
    names: Names
    """These are the file's own names, or the names that its columns take by position."""
    file_name: str
    """The column `source_file` holds this."""

    def explaining(self) -> AbstractContextManager[object]:
        """Return a context in which a failure to read is reported with the file's name."""
        return self.source.origin.explaining() if self.source.origin else nullcontext()

    def cell_error(self, block: Cells, row: SupportsInt, column: int, complaint: str) -> InputError:
        place = f"{block.place(int(row))}, column {self.source.names[column]!r}"
        return InputError(f"{place}: {complaint}")


def named_inputs(
    sources: Sequence[Source], paths: Sequence[Path], data: Data, layout: Layout | None
) -> list[Input]:
    """Name the columns of each source as the first file does, or a trained map's `layout`."""
    file_names = _file_names(paths[: len(sources)]) or [sources[0].name]
    inputs = []
    for source, file_name in zip(sources, file_names, strict=True):
        names = _names_for_map(source, layout, data) if layout else _names_like(source, sources[0])
        inputs.append(Input(source, Names(source.name, names), file_name))
    return inputs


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
