"""Read NetCDF as a table of times by grid cells, and write a map's prototypes as NetCDF."""

import math
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somcli.config.data import Condition, Data
from somcli.errors import InputError
from somcli.files import atomic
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
    least_size,
    numeric_variables,
)
from somcli.formats.numbers import plain_values
from somcli.formats.raster import Raster
from somcli.formats.source import Cells, Declared, Source, block_rows

_LOCK = threading.RLock()
"""The NetCDF library must never be called from two threads at once."""
_MOST_CACHE_BYTES = 256 << 20
_PATH_ENCODING = "mbcs" if sys.platform == "win32" else None
"""On Windows the library takes a path to be in the system's code page, and not in UTF-8."""
_PLANES = (("latitude", "longitude"), ("y", "x"))


@contextmanager
def _opened(file: DataFile) -> Iterator[Any]:
    with file.explaining(ValueError, IndexError, AttributeError):
        try:
            with _LOCK:  # Being absolute, the path is never taken for a URL.
                dataset = netCDF4.Dataset(file.path, encoding=_PATH_ENCODING)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{file.name}: the NetCDF library cannot open a path with "
                f"{error.object[error.start]!r} on this system; move or rename the file"
            ) from error
        try:
            yield dataset
        finally:
            with _LOCK:
                dataset.close()


@dataclass(frozen=True)
class _Columns:
    """These are the columns that one variable gives."""

    variable: Variable
    prefix: str
    axes: tuple[Dimension, ...]
    """They run from the slowest to the fastest. If `gridded`, the last two are y and x."""
    gridded: bool
    chosen: tuple[Dimension, ...]
    """These are all its dimensions but the rows', as `data.where` leaves them."""

    @classmethod
    def of(cls, variable: Variable, prefix: str, cut: Mapping[Dimension, Dimension]) -> "_Columns":
        rest = [cut[axis] for axis in variable.axes if axis in cut]
        for axis in rest if variable.level is None else ():
            if axis.kind == "vertical" and axis.size == 1 and axis.picked is not None:
                variable = replace(variable, level=axis.places()[0])
        by_kind = {axis.kind: axis for axis in rest}
        planes = ([by_kind[y], by_kind[x]] for y, x in _PLANES if {y, x} <= by_kind.keys())
        plane = next(planes, [])
        axes = [axis for axis in rest if axis not in plane and axis.size > 1] + plane
        return cls(variable, prefix, tuple(axis.upright() for axis in axes), bool(plane), (*rest,))

    @property
    def count(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def names(self, axes: Sequence[Dimension]) -> list[str]:
        labels = [axis.labels() for axis in axes]
        return ["_".join(parts) for parts in product([self.prefix], *labels)]

    def fields(self, first: int) -> Iterator[Field]:
        if not self.gridded:
            return
        *levels, y, x = self.axes
        units = str(self.variable.attributes.get("units", ""))
        geographic = y.kind == "latitude" and y.coordinates is not None
        for number, name in enumerate(self.names(levels)):
            at = first + number * y.size * x.size
            places = y.places(), x.places()
            yield Field(name, units, at, y.name, x.name, *places, geographic, self.variable.level)

    def cache_bytes(self, along: Dimension) -> int:
        """Return the size of the chunks that a block touches, so that each is unpacked once."""
        variable = self.variable
        if variable.chunks is None:
            return 0
        lengths = (
            chunk if axis is along else chunk * math.ceil(axis.size / chunk)
            for axis, chunk in zip(variable.axes, variable.chunks, strict=True)
        )
        return min(_MOST_CACHE_BYTES, math.prod(lengths) * variable.stored.itemsize)

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        """Return a (rows, columns) array. `rows` has a slice of each sample dimension."""
        names = [axis.name for axis in self.variable.axes]
        spans = {axis.name: axis.span for axis in self.chosen} | dict(rows)
        with _LOCK:
            stored = dataset[self.variable.name][tuple(spans[name] for name in names)]
        for axis in self.chosen:
            if axis.picked is not None:
                stored = stored.take(axis.picked - axis.span.start, names.index(axis.name))
        order = [names.index(name) for name in (*rows, *(axis.name for axis in self.axes))]
        flipped = tuple(names.index(axis.name) for axis in self.axes if axis.flipped)
        values = np.flip(self.variable.values(stored), flipped)
        return np.moveaxis(values, order, range(len(order))).reshape(-1, self.count)


def _choice(key: str, data: Data) -> Choice:
    given = data.where[key]
    if not isinstance(given, Condition):
        return Choice(key, given)
    ends = [[None] if end is None else plain_values([str(end)]) for end in (given.min, given.max)]
    if not all(ends):
        raise InputError(f"data.where.{key}: min and max must be numbers, such as -20 for 20S")
    return Choice(key, (), given.excluded, ends[0][0], ends[1][0])


class NetcdfSource(Source):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.file = file
        trained = layout.reading if layout else Reading()
        with _LOCK, _opened(file) as dataset:
            # The library would read zeros in place of what is cut off.
            if dataset.data_model.startswith("NETCDF3") and least_size(dataset) > file.size:
                raise file.damaged(f"it needs {least_size(dataset):,} bytes, and has {file.size:,}")
            found = numeric_variables(dataset)
        listed = dict.fromkeys((*data.describe, *trained.described))
        described = [n for n in listed if isinstance(n, str) and n in found]
        wanted = data.variable or trained.variables
        described = [n for n in described if n not in trained.variables or n in trained.described]
        variables = choose_variables(file.name, found, wanted, described)
        prefixes = [variable.name for variable in variables]
        self.lacking = [name for name in wanted if name not in found]
        """Other files must hold these variables."""
        variables += [found[name] for name in described]
        for variable in variables:
            variable.check_scale(file.name)
        given = (data.samples,) if isinstance(data.samples, str) else data.samples
        usable = set(trained.sample_dimensions) <= {axis.name for axis in variables[0].axes}
        self.samples = samples = choose_samples(
            file.name, variables, given or (trained.sample_dimensions if usable else ())
        )
        renamed = not self.lacking and set(prefixes).isdisjoint(trained.variables)
        if renamed and len(trained.variables) == len(prefixes):
            prefixes = list(trained.variables)  # The same quantities, under other names.
        cut = {axis: axis for each in variables for axis in each.axes if axis not in samples}
        self.own_conditions = [key for key in data.where if any(a.answers_to(key) for a in cut)]
        choices = (*(_choice(key, data) for key in self.own_conditions), *trained.choices)
        for axis in cut:
            if choice := next((c for c in choices if axis.answers_to(c.dimension)), None):
                cut[axis] = axis.chosen(choice, file.name)
        self._parts = [
            _Columns.of(variable, prefix, cut)
            for variable, prefix in zip(variables, prefixes + described, strict=True)
        ]
        spans = ([axis.span for axis in part.chosen] for part in self._parts)
        self.cells_read = sum(math.prod(s.stop - s.start for s in own) for own in spans)
        """A row takes this many cells while it is read, which sets the size of a block."""
        self.width = sum(part.count for part in self._parts)
        n_rows = math.prod(axis.size for axis in samples)
        self._check_size(n_rows)
        self._coordinates = [a for a in samples if a.coordinates is not None or len(samples) > 1]
        self.columns_of = {part.prefix: part.names(part.axes) for part in self._parts}
        names = [name for own in self.columns_of.values() for name in own]
        names += [axis.name for axis in self._coordinates]
        if len(samples) > 1:
            names.append("_".join(axis.name for axis in samples))
        super().__init__(file.name, names, n_rows, Declared(all_numeric=True))
        self.reading = Reading(
            variables=tuple(prefixes),
            sample_dimensions=tuple(axis.name for axis in samples),
            described=tuple(described),
            choices=choices,
        )
        self._dtype = np.result_type(*(variable.dtype for variable in variables))
        self.cache = sum(part.cache_bytes(samples[-1]) for part in self._parts)
        self.n_features = sum(part.count for part in self._parts[: len(prefixes)])
        self.bytes_per_column = 200 + self.cache // max(1, self.n_features)
        self._find_roles()
        self._find_fields(data, layout)
        self.note(
            f"{file.name}: read {listing(list(map(str, variables)))}, with a row for each "
            f"{' and '.join(axis.name for axis in samples)} (data.variable, data.samples)"
        )

    def _check_levels(self, others: Sequence[Field], whose: str) -> None:
        levels = {field.variable: field.level for field in others if field.level is not None}
        for field in self.declared.fields:
            if field.level is not None and levels.get(field.variable, field.level) != field.level:
                raise InputError(
                    f"{self.name} has {field.variable} at level {field.level:g}, but {whose} "
                    f"level {levels[field.variable]:g}; give data of one level"
                )

    def among(self, sources: Sequence[Source]) -> Source:
        self._check_levels(sources[0].declared.fields, f"{sources[0].name} has")
        return self

    def _check_size(self, n_rows: int) -> None:
        if not 0 < self.width <= MAX_COLUMNS:
            raise InputError(
                f"{self.file.name} has {self.width:,} values in each row, and the limit is 1 to "
                f"{MAX_COLUMNS:,}; choose a region with data.where, coarsen the grid, or check "
                "data.samples"
            )
        size = sum(n_rows * part.count * part.variable.stored.itemsize for part in self._parts)
        check_packing(self.file.name, self.file.size, size, n_rows, self.width)

    def _find_roles(self) -> None:
        beside = range(self.width, len(self.names))
        self.declared.not_features = dict.fromkeys(beside, "a coordinate")
        self.declared.index_levels = tuple(beside[-1:])
        self.declared.raster = self._raster()
        for column, axis in zip(beside, self._coordinates, strict=False):
            if axis.kind == "time":
                self.declared.calendar = axis.calendar
                self.declared.time_column = column if len(self.samples) == 1 else None
                if not axis.time_units and axis.values.dtype.kind == "f":
                    self.note(f"{self.name}: {axis.name} has no dates, and is read as numbers")

    def _raster(self) -> Raster | None:
        """Return where the rows lie, if they run over the two dimensions of a plane."""
        by_kind = {axis.kind: axis for axis in self.samples if axis.values.dtype.kind == "f"}
        plane = next((plane for plane in _PLANES if {*plane} == by_kind.keys()), None)
        if plane is None or len(self.samples) != 2:
            return None
        axes = [by_kind[kind] for kind in plane]
        return Raster(
            {axis.name: axis.values for axis in axes},
            geographic=plane[0] == "latitude" and axes[0].coordinates is not None,
            flipped=tuple(at for at, axis in enumerate(axes) if axis.upright().flipped),
            by_column=axes[0] is self.samples[1],
        )

    def _find_fields(self, data: Data, layout: Layout | None) -> None:
        first = 0
        for part in self._parts:
            fields = tuple(part.fields(first))
            weighed = data.area_weights and part.prefix in self.reading.variables
            if weighed and not (fields and fields[0].geographic):
                raise InputError(
                    f"data.area_weights needs each row to be a grid of latitudes and longitudes, "
                    f"and in {self.name} {part.variable} is not; remove it"
                )
            self.declared.fields += fields
            first += part.count
        sides = [axis.size for axis in self._parts[0].axes]
        if len(self.reading.variables) == 1 and len(sides) == 2:
            self.declared.image = (sides[0], sides[1])
        self._check_levels(layout.fields if layout else (), "the map was trained on")
        trained = {field.variable: field.units for field in layout.fields} if layout else {}
        for field in self.declared.fields:
            if field.units and trained.get(field.variable, "") not in ("", field.units):
                self.note(
                    f"{self.name}: {field.variable} is in {field.units}, but the map was trained "
                    f"on {trained[field.variable]}; check that these are the same unit"
                )

    def dtype(self, column: int) -> np.dtype:
        return self._dtype if column < self.width else np.dtype(np.float64)

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        parts = [part.read(dataset, rows) for part in self._parts]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _beside(self, rows: dict[str, slice], count: int) -> dict[int, pa.Array]:
        columns = [axis.column(rows[axis.name]) for axis in self._coordinates]
        columns = [
            cells if len(cells) == count else pa.repeat(cells[0], count) for cells in columns
        ]
        if len(self.samples) > 1:
            columns.append(pc.binary_join_element_wise(*map(arrow.as_text, columns), " "))
        return dict(enumerate(columns, self.width))

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with _opened(self.file) as dataset:
            with _LOCK:
                dataset.set_auto_maskandscale(False)
                for part in self._parts:
                    if size := part.cache_bytes(self.samples[-1]):
                        dataset[part.variable.name].set_var_chunk_cache(size, 10_007)
            yield dataset

    def blocks(self, columns: Sequence[int], start: int = 0) -> Iterator[Cells]:
        *outer, inner = self.samples
        step = block_rows(self.cells_read)
        with self.opened() as dataset:
            while start < self.estimated_rows:
                *at, first = map(int, np.unravel_index(start, [a.size for a in self.samples]))
                count = min(step, inner.size - first)
                rows = {axis.name: slice(i, i + 1) for axis, i in zip(outer, at, strict=True)}
                rows[inner.name] = slice(first, first + count)
                cells: Any = self.read(dataset, rows) if min(columns) < self.width else {}
                beside = self._beside(rows, count) if max(columns) >= self.width else {}
                yield Cells(start, count, cells, self.row_place(start), beside)
                start += count


@contextmanager
def created(path: Path) -> Iterator[Any]:
    """Yield a dataset in memory and write it afterwards, as Python can open any path."""
    with _LOCK:
        dataset = netCDF4.Dataset("new.nc", "w", format="NETCDF3_64BIT_OFFSET", memory=1)
        try:
            yield dataset
        finally:
            content = dataset.close()
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_prototypes(
    path: Path, fields: Sequence[Field], values: np.ndarray, shape: tuple[int, int]
) -> None:
    """Write each unit's fields, from (units, features) `values` with NaN for blank cells.

    `shape` is the map's rows and columns. NetCDF 3 has the same bytes from any library version.
    """
    units = np.arange(len(values), dtype=np.int32)
    with created(path) as dataset:

        def add(name: str, dimensions: tuple[str, ...], content: np.ndarray, **facts: str) -> None:
            blank = np.nan if len(dimensions) > 1 else None
            variable = dataset.createVariable(name, content.dtype, dimensions, fill_value=blank)
            variable.setncatts({key: fact for key, fact in facts.items() if fact})
            variable[:] = content

        dataset.setncatts({"Conventions": "CF-1.8", "title": "Prototypes of a self-organizing map"})
        dataset.createDimension("unit", len(units))
        add("unit", ("unit",), units)
        add("unit_row", ("unit",), units // shape[1])
        add("unit_col", ("unit",), units % shape[1])
        axes: dict[tuple[str, tuple[float, ...]], str] = {}
        for field in fields:
            variable = field.variable.replace("/", "_")
            for name, places, degrees in (
                (field.y_name, field.y, "degrees_north"),
                (field.x_name, field.x, "degrees_east"),
            ):
                if (name, places) not in axes:
                    own = f"{name}_{variable}" if name in dataset.dimensions else name
                    axes[name, places] = own
                    dataset.createDimension(own, len(places))
                    unit = degrees if field.geographic else ""
                    add(own, (own,), np.array(places, float), units=unit)
            cells = values[:, field.first_feature :][:, : len(field.y) * len(field.x)]
            add(
                variable,
                ("unit", axes[field.y_name, field.y], axes[field.x_name, field.x]),
                cells.reshape(len(units), len(field.y), len(field.x)),
                units=field.units,
                coordinates="unit_row unit_col",
            )
