"""Read NetCDF as a table of times by grid cells. Files of other variables stand side by side."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from typing import Any, cast

import netCDF4
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Condition, Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Choice, Field, Layout, Reading
from somcli.formats.limits import MAX_COLUMNS, check_packing
from somcli.formats.names import listing
from somcli.formats.netcdf_variables import (
    Dimension,
    Variable,
    choose_samples,
    choose_variables,
    numeric_variables,
    plane_of,
)
from somcli.formats.numbers import plain_values
from somcli.formats.raster import NETCDF_LOCK, Raster
from somcli.formats.source import Cells, ChosenRows, Declared, Source, block_rows

_MOST_CACHE_BYTES = 256 << 20
_MOST_HECTOPASCALS = 1100
_PATH_ENCODING = "mbcs" if sys.platform == "win32" else None
"""On Windows the library takes a path to be in the system's code page, and not in UTF-8."""
_PERIODS = {"year": (360, 4), "month": (27, 7), "day": (0.9, 10), "part of a day": (0, None)}
"""Each has the least days between two of its times, and the characters of a date that name it."""


@contextmanager
def _opened(file: DataFile) -> Iterator[Any]:
    with file.explaining(ValueError, IndexError, AttributeError):
        try:
            with NETCDF_LOCK:  # Being absolute, the path is never taken for a URL.
                dataset = netCDF4.Dataset(file.path, encoding=_PATH_ENCODING)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{file.name}: the NetCDF library cannot open a path with "
                f"{error.object[error.start]!r} on this system; move or rename the file"
            ) from error
        try:
            yield dataset
        finally:
            with NETCDF_LOCK:
                dataset.close()


def _least_size(dataset: Any) -> int:
    """Return the bytes that a whole NetCDF 3 file takes, by the format's specification."""

    def padded(fact: Any) -> int:
        size = len(fact) if isinstance(fact, str | bytes) else fact.nbytes
        return size + -size % 4

    def attributes(owner: Any) -> int:
        return 8 + sum(12 + padded(name) + padded(fact) for name, fact in vars(owner).items())

    offset = 4 if dataset.data_model == "NETCDF3_CLASSIC" else 8
    size = 24 + attributes(dataset) + sum(8 + padded(name) for name in dataset.dimensions)
    for name, variable in dataset.variables.items():
        size += 16 + padded(name) + offset + 4 * variable.ndim + attributes(variable)
        size += math.prod(variable.shape) * variable.dtype.itemsize
    return size


class CellColumns:
    """A variable gives a column for each of its cells that `data.where` leaves."""

    def __init__(
        self, variable: Variable, prefix: str, cut: Sequence[Dimension], along: Dimension
    ) -> None:
        """`cut` has its dimensions but the rows', and a block of rows runs `along` one."""
        self.variable, self.prefix = variable, prefix
        self.cut = [axis.upright() for axis in cut]
        self.plane = plane_of(self.cut)
        self.geographic = bool(self.plane) and self.plane[0].in_degrees
        self.levels = [axis for axis in self.cut if axis not in self.plane and axis.size > 1]
        self.axes = self.levels + self.plane
        """They run from the slowest to the fastest."""
        self.count = math.prod(axis.size for axis in self.axes)
        self.cache_bytes = 0
        """The chunks that a block touches are kept, so that each is unpacked once."""
        if variable.chunks:
            lengths = (
                chunk if axis is along else chunk * math.ceil(axis.size / chunk)
                for axis, chunk in zip(variable.axes, variable.chunks, strict=True)
            )
            self.cache_bytes = min(_MOST_CACHE_BYTES, math.prod(lengths) * variable.stored.itemsize)

    def names(self, axes: Sequence[Dimension]) -> list[str]:
        return ["_".join(parts) for parts in product([self.prefix], *map(Dimension.labels, axes))]

    def fields(self, first: int) -> Iterator[Field]:
        """Yield the grid of each level. `first` is the position of the first column."""
        units = str(self.variable.attributes.get("units", ""))
        level = next((a.level for a in self.cut if a.level is not None), self.variable.level)
        for name in self.names(self.levels) if self.plane else ():
            y, x = self.plane
            yield Field(
                name, units, first, y.name, x.name, y.places(), x.places(), self.geographic, level
            )
            first += y.size * x.size

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        """Return a (rows, columns) array. `rows` has a slice of each sample dimension."""
        names = [axis.name for axis in self.variable.axes]
        spans = {axis.name: axis.span for axis in self.cut} | dict(rows)
        with NETCDF_LOCK:
            stored = dataset[self.variable.name][tuple(spans[name] for name in names)]
        for axis in self.cut:
            if axis.picked is not None:
                stored = stored.take(axis.picked - axis.span.start, names.index(axis.name))
        order = [names.index(name) for name in (*rows, *(axis.name for axis in self.axes))]
        values = np.moveaxis(self.variable.values(stored), order, range(len(order)))
        return values.reshape(-1, self.count)


class NetcdfSource(Source):
    """The columns are the cells of each variable, and then the coordinates of the rows."""

    lacking: Sequence[str] = ()
    """Other files must hold these variables."""

    def __init__(
        self, file: DataFile, samples: list[Dimension], parts: list[CellColumns], reading: Reading
    ) -> None:
        self.file, self.samples, self.parts, self.reading = file, samples, parts, reading
        self.columns_of = {part.prefix: part.names(part.axes) for part in parts}
        self._coordinates = [a for a in samples if a.coordinates is not None or len(samples) > 1]
        names: list[str] = []
        fields: list[Field] = []
        for part in parts:
            fields += part.fields(len(names))
            names += self.columns_of[part.prefix]
        self.width = len(names)
        names += [axis.name for axis in self._coordinates]
        if len(samples) > 1:
            names.append("_".join(axis.name for axis in samples))
        beside = range(self.width, len(names))
        declared = Declared(
            index_levels=tuple(beside[-1:]),
            not_features=dict.fromkeys(beside, "a coordinate"),
            all_numeric=True,
            fields=tuple(fields),
            raster=_raster(samples),
        )
        super().__init__(file.name, names, math.prod(axis.size for axis in samples), declared)
        for column, axis in enumerate(self._coordinates, self.width):
            if axis.kind == "time":
                declared.calendar = axis.calendar or "standard"
                declared.time_column = column if len(samples) == 1 else None
                if not axis.calendar and axis.values.dtype.kind == "f":
                    self.note(f"{self.name}: {axis.name} has no dates, and is read as numbers")
        if len(reading.variables) == 1 and len(axes := parts[0].axes) == 2:
            declared.image = (axes[0].size, axes[1].size)
        dtype = np.result_type(*(part.variable.dtype for part in parts))
        self.dtypes[: self.width] = [dtype] * self.width
        n_features = sum(part.count for part in parts if part.prefix in reading.variables)
        self.bytes_per_column = 200 + sum(part.cache_bytes for part in parts) // max(1, n_features)

    def _is_same_level(self, own: float | None, other: float | None) -> bool:
        """Compare levels. A map of version 0.3.0 holds a chosen one unrounded, and maybe in Pa."""
        if own is None or other is None:
            return True
        in_pascals = any(axis.units.lower() == "pa" for part in self.parts for axis in part.cut)
        other /= 100 if in_pascals and other > _MOST_HECTOPASCALS else 1
        return math.isclose(own, other, rel_tol=1e-5)

    def compare(self, others: Sequence[Field], whose: str) -> None:
        """Refuse a field on another level than in `others`, and note one in another unit."""
        by_variable = {field.variable: field for field in others}
        for own in self.declared.fields:
            other = by_variable.get(own.variable, own)
            if not self._is_same_level(own.level, other.level):
                raise InputError(
                    f"{self.name} has {own.variable} at level {own.level:g}, but {whose} "
                    f"level {other.level:g}; give data of one level"
                )
            if own.units and other.units and own.units != other.units:
                self.note(
                    f"{self.name}: {own.variable} is in {own.units}, but {whose} {other.units}; "
                    "check that these are the same unit"
                )

    def settle_with(self, sources: Sequence[Source]) -> None:
        self.compare(sources[0].declared.fields, f"{sources[0].name} has")

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with _opened(self.file) as dataset:
            with NETCDF_LOCK:
                dataset.set_auto_maskandscale(False)
                for part in self.parts:
                    if part.cache_bytes:
                        dataset[part.variable.name].set_var_chunk_cache(part.cache_bytes, 10_007)
            yield dataset

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        parts = [part.read(dataset, rows) for part in self.parts]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _beside(self, rows: dict[str, slice], count: int) -> dict[int, pa.Array]:
        columns = [axis.column(rows[axis.name]) for axis in self._coordinates]
        if len(self.samples) > 1:
            columns[:-1] = [pa.repeat(cells[0], count) for cells in columns[:-1]]
            columns.append(pc.binary_join_element_wise(*map(arrow.as_text, columns), " "))
        return dict(enumerate(columns, self.width))

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        *outer, inner = self.samples
        spans = ([axis.span for axis in part.cut] for part in self.parts)
        step = block_rows(sum(math.prod(s.stop - s.start for s in own) for own in spans))
        with self.opened() as dataset:
            while start < self.estimated_rows:
                *at, first = map(int, np.unravel_index(start, [a.size for a in self.samples]))
                count = min(step, inner.size - first)
                rows = {axis.name: slice(i, i + 1) for axis, i in zip(outer, at, strict=True)}
                rows[inner.name] = slice(first, first + count)
                cells = self.read(dataset, rows) if min(columns) < self.width else None
                beside = self._beside(rows, count) if max(columns) >= self.width else {}
                yield Cells(start, count, self.row_place(start), beside, cells)
                start += count


def _raster(samples: Sequence[Dimension]) -> Raster | None:
    """Return where the rows lie, if they run over the two dimensions of a plane."""
    plane = plane_of(samples)
    if len(plane) < len(samples) or any(axis.values.dtype.kind != "f" for axis in plane):
        return None
    return Raster(
        {axis.name: axis.values for axis in plane},
        georeference={},
        geographic=plane[0].in_degrees,
        flipped=tuple(at for at, axis in enumerate(plane) if axis.runs_backwards),
        by_column=plane[0] is samples[1],
    )


def _choice(key: str, data: Data) -> Choice:
    given = data.where[key]
    if not isinstance(given, Condition):
        return Choice(key, given)
    ends = [[None] if end is None else plain_values([str(end)]) for end in (given.min, given.max)]
    if not all(ends):
        raise InputError(f"data.where.{key}: min and max must be numbers, such as -20 for 20S")
    return Choice(key, (), given.excluded, ends[0][0], ends[1][0])


def _check_size(file: DataFile, parts: Sequence[CellColumns], n_rows: int) -> None:
    width = sum(part.count for part in parts)
    if not 0 < width <= MAX_COLUMNS:
        raise InputError(
            f"{file.name} has {width:,} values in each row, and the limit is 1 to {MAX_COLUMNS:,}; "
            "choose a region with data.where, coarsen the grid, or check data.samples"
        )
    size = sum(n_rows * part.count * part.variable.stored.itemsize for part in parts)
    check_packing(file.name, file.size, size, n_rows, width)


def read_netcdf(file: DataFile, data: Data, layout: Layout | None) -> Source:
    """Choose the variables, rows and cells as `data` says, or else as the map's training did."""
    with NETCDF_LOCK, _opened(file) as dataset:
        # The library would read zeros in place of what is cut off.
        if dataset.data_model.startswith("NETCDF3") and _least_size(dataset) > file.size:
            raise file.damaged(f"it needs {_least_size(dataset):,} bytes, and has {file.size:,}")
        found = numeric_variables(dataset)

    trained = layout.reading if layout else Reading()
    wanted = data.variable or trained.variables
    lacking = [name for name in wanted if name not in found]
    listed = map(str, dict.fromkeys((*data.describe, *trained.described)))
    described = tuple(name for name in listed if name in found and name not in trained.variables)
    variables = choose_variables(file.name, found, wanted, described)
    prefixes = tuple(variable.name for variable in variables)
    renamed = not lacking and set(prefixes).isdisjoint(trained.variables)
    if renamed and len(trained.variables) == len(prefixes):
        prefixes = trained.variables  # These are the same quantities, under other names.
    variables += [found[name] for name in described]

    given = (data.samples,) if isinstance(data.samples, str) else data.samples
    if not given and set(trained.sample_dimensions) <= {axis.name for axis in variables[0].axes}:
        given = trained.sample_dimensions
    samples = choose_samples(file.name, variables, given or ())
    across = {axis for variable in variables for axis in variable.axes} - set(samples)
    keys = [key for key in data.where if any(axis.answers_to(key) for axis in across)]
    choices = (*(_choice(key, data) for key in keys), *trained.choices)

    parts, fields = [], layout.fields if layout else ()
    levelled = {field.variable for field in fields if field.level is not None}
    for variable, prefix in zip(variables, prefixes + described, strict=True):
        variable.check_scale(file.name)
        cut = [axis for axis in variable.axes if axis in across]
        # A lone level is compared with the map's below, whatever its unit.
        cut = [a if a.level and prefix in levelled else a.chosen(choices, file.name) for a in cut]
        parts.append(part := CellColumns(variable, prefix, cut, samples[-1]))
        if data.area_weights and prefix in prefixes and not part.geographic:
            raise InputError(
                "data.area_weights needs each row to be a grid of latitudes and longitudes, "
                f"and in {file.name} {variable} is not; remove it"
            )
    _check_size(file, parts, math.prod(axis.size for axis in samples))

    along = tuple(axis.name for axis in samples)
    reading = Reading(
        variables=prefixes, sample_dimensions=along, described=described, choices=choices
    )
    source = NetcdfSource(file, samples, parts, reading)
    source.lacking, source.own_conditions = lacking, keys
    source.compare(fields, "the map was trained on")
    source.note(
        f"{file.name}: read {listing(list(map(str, variables)))}, with a row for each "
        f"{' and '.join(along)} (data.variable, data.samples)"
    )
    return source


def _times(source: NetcdfSource) -> tuple[list[str], set[str]]:
    """Return the dates of the rows, and the period that a row stands for if there are several."""
    axis = source.samples[0]
    if len(source.samples) > 1 or not axis.calendar:
        raise InputError(
            f"files with different variables are matched by time, but the rows of {source.name} "
            "do not lie along dates alone; merge the files, or check data.samples"
        )
    if not len(steps := np.diff(np.unique(axis.values))):
        return axis.texts(), set()
    days = steps.min() * axis.clock()[1] / 86_400
    return axis.texts(), {next(name for name, (least, _) in _PERIODS.items() if days >= least)}


def _matched(lead: NetcdfSource, files: Sequence[NetcdfSource]) -> np.ndarray:
    """Return the file and row that go with each row of `lead`, or -1 for both."""
    dates, periods = _times(lead)
    others = [_times(file) for file in files]
    periods = periods.union(*(own for _, own in others))
    if len(periods) > 1:
        raise InputError(
            f"the times of {lead.name} and {files[0].name} do not match, as the rows are by "
            f"{' and by '.join(sorted(periods))}; average them over the same periods"
        )
    length = _PERIODS[periods.pop() if periods else "day"][1]
    places: dict[str, tuple[int, int]] = {}
    for number, (own, _) in enumerate(others):
        for row, date in enumerate(own):
            if places.setdefault(date[:length], (number, row)) != (number, row):
                raise InputError(
                    f"{files[number].name} repeats the time {date[:length]}, so it cannot be "
                    f"matched with {lead.name}; give each time once"
                )
    return np.array([places.get(date[:length], (-1, -1)) for date in dates]).reshape(-1, 2)


class _Joined(NetcdfSource):
    """This has the rows of `lead`, and after its cells those of each other set of files."""

    def __init__(self, lead: NetcdfSource, others: Sequence[Sequence[NetcdfSource]]) -> None:
        self.lead, self.others = lead, [(files, _matched(lead, files)) for files in others]
        each = [lead, *(files[0] for files in others)]
        gathered: dict[str, Any] = {
            key: tuple(dict.fromkeys(one for s in each for one in getattr(s.reading, key)))
            for key in ("variables", "described", "choices")
        }
        parts = [part for source in each for part in source.parts]
        super().__init__(lead.file, lead.samples, parts, replace(lead.reading, **gathered))
        self.origin, self.settings = lead.origin, lead.settings
        self.notes = [note for source in each for note in source.notes]
        self.own_conditions = {key for source in each for key in source.own_conditions}
        dtype = np.result_type(*(s.dtypes[0] for files in ([lead], *others) for s in files))
        self.dtypes[: self.width] = [dtype] * self.width

    def opened(self) -> Any:
        return self.lead.opened()

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        parts = [self.lead.read(dataset, rows)]
        for files, places in self.others:
            numbers, own_rows = places[rows[self.samples[0].name]].T
            parts.append(cells := np.full((len(numbers), files[0].width), np.nan, self.dtypes[0]))
            for number in np.unique(numbers[numbers >= 0]):
                file, own = files[number], numbers == number
                with file.opened() as other:
                    cells[own] = file.read(other, {file.samples[0].name: own_rows[own]})
        return np.hstack(parts)


def joined(sources: Sequence[Source]) -> list[Source]:
    """Return a source for each file of the first variable, with the other variables beside it."""
    sets: dict[frozenset[str], list[NetcdfSource]] = {}
    for source in sorted(cast(list[NetcdfSource], sources), key=lambda s: not s.reading.variables):
        sets.setdefault(frozenset(source.columns_of), []).append(source)
    leads, *others = sets.values()
    if sum(map(len, sets)) > len(frozenset().union(*sets)):  # They share a variable.
        leads, others = cast(list[NetcdfSource], sources), []
    for lead in leads:
        for name in lead.lacking:
            if not any(name in files[0].columns_of for files in others):
                raise InputError(
                    f"{lead.name} has no variable {name!r} with numbers to read; add the file "
                    "that holds it, or correct data.variable"
                )
    for first, *later in others:
        for file in later:
            if file.names != first.names:
                raise InputError(f"{file.name} and {first.name} differ in their grids; give one")
    return [_Joined(lead, others) if others else lead for lead in leads]


def check_times(source: Source) -> None:
    """Refuse a row that `data.where` keeps, but for which some variable has no time."""
    if not isinstance(whole := source.whole, _Joined):
        return
    kept = arrow.to_flags(source.chosen) if isinstance(source, ChosenRows) else True
    for files, places in whole.others:
        if len(rows := np.flatnonzero((places[:, 0] < 0) & kept)):
            dates = whole.samples[0].texts()
            raise InputError(
                f"{listing([file.name for file in files], 3)} has no time to match {len(rows):,} "
                f"of {whole.name}: {listing([dates[row] for row in rows], 3)}; give the same "
                f"times, or choose those in common with data.where.{whole.names[-1]}"
            )


def with_described_cells(data: Data, sources: Sequence[Source]) -> Data:
    """Return `data` with each variable under `describe` spelt out as its columns."""
    columns = {k: own for s in cast(list[NetcdfSource], sources) for k, own in s.columns_of.items()}
    spelt = (columns.get(n, [n]) if isinstance(n, str) else [n] for n in data.describe)
    return data.updated(describe=tuple(name for own in spelt for name in own))
