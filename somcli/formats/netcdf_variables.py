"""Find the axes, variables and sample dimensions of a NetCDF file, and unpack their values."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import netCDF4
import numpy as np
import pyarrow as pa

from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.layout import Choice
from somcli.formats.names import listing
from somcli.formats.numbers import plain_values
from somcli.formats.source import exact_dtype

_SIGNS = {
    "time": r"units:\w+ since .*|axis:t|(standard_)?name:(valid_|x)?(time|date)s?",
    "latitude": r"units:degrees?_?n(orth)?|(standard_)?name:(r|grid_)?lat(itude)?s?",
    "longitude": r"units:degrees?_?e(ast)?|(standard_)?name:(r|grid_)?lon(gitude)?s?",
    "vertical": r"axis:z|positive:.*|units:(h?pa|mb|millibars?)"
    r"|name:(z|p?lev|(\w+_)?level|depth|height|altitude|bottom_top)s?",
    "y": r"axis:y|name:(y|n?j|nlat|south_north|northing)",
    "x": r"axis:x|name:(x|n?i|nlon|west_east|easting)",
}
"""The CF conventions' attributes, or the usual names, tell the kind. The first match holds."""
_GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")


def attributes(variable: Any) -> dict[str, Any]:
    return {name: variable.getncattr(name) for name in variable.ncattrs()}


def _is_monotonic(values: np.ndarray, sign: int) -> bool:
    return values.dtype.kind == "f" and len(values) > 1 and bool((sign * np.diff(values) > 0).all())


@dataclass(frozen=True, eq=False)
class Dimension:
    name: str
    kind: str | None
    size: int
    coordinates: np.ndarray | None = None
    """They are float64 or text, in the order in which the cells become columns."""
    time_units: str = ""
    """These are set, as to "days since 1970-01-01", if the coordinates can be read as dates."""
    calendar: str = "standard"
    flipped: bool = False
    backwards: bool | None = None
    """Whether y runs north, or x west, where the latitudes or longitudes of the cells tell."""
    picked: np.ndarray | None = None
    """These are the positions in the file, if `data.where` chose among them."""

    @property
    def values(self) -> np.ndarray:
        if self.coordinates is not None:
            return self.coordinates
        return np.arange(self.size, dtype=np.float64)[:: -1 if self.flipped else 1]

    def upright(self) -> "Dimension":
        """Return this dimension running north to south or west to east, whatever the file does."""
        sign = {"latitude": 1, "y": 1, "longitude": -1, "x": -1}.get(self.kind or "")
        by_coordinates = sign and _is_monotonic(self.values, sign)
        if by_coordinates if self.backwards is None else self.backwards:
            return replace(self, coordinates=self.values[::-1], flipped=True)
        return self

    def answers_to(self, key: str) -> bool:
        """Tell whether `key` names this dimension. Files differ, as in lat and latitude."""
        alike = self.kind in ("latitude", "longitude", "vertical") and _kind(key, {}) == self.kind
        return alike or key.lower() == self.name.lower()

    def chosen(self, choice: Choice, file: str) -> "Dimension":
        """Return the part that meets `choice`. Longitudes run east from its low end."""
        values, (key, listed, excluded, low, high) = self.values, choice
        numeric = values.dtype.kind == "f" and not self.time_units
        circular = numeric and self.kind == "longitude" and self.coordinates is not None

        def among(words: Sequence[str]) -> np.ndarray:
            if not numeric:
                return np.isin(arrow.as_text(self.column()).to_pylist(), words)
            apart = np.subtract.outer(values, plain_values(words)).round(4)
            return ((apart % 360 if circular else apart) == 0).any(axis=1)

        meets = ~among(excluded) & (among(listed) if listed else True)
        if (low, high) != (None, None):
            if not numeric:
                raise InputError(f"data.where.{key}: min and max need numbers; list its values")
            west, east = (
                values.min() if low is None else low,
                values.max() if high is None else high,
            )
            if circular:
                whole = None not in (low, high) and east - west >= 360
                east = west + (360 if whole else round(east - west, 4) % 360)
                turn = 360 * (east > 360)
                west, east = round(west - turn, 4), round(east - turn, 4)
                values = (west + (values - west).round(4) % 360).round(4)
            meets &= (values >= west) & (values <= east)
        picked = np.flatnonzero(meets)
        if circular and (low, high) != (None, None):
            picked = picked[np.unique(values[picked], return_index=True)[1]]
        if not len(picked):
            held = listing(arrow.as_text(self.column()).to_pylist(), 20)
            raise InputError(f"no {self.name} of {file} meets data.where.{key}; it has {held}")
        return replace(self, size=len(picked), coordinates=values[picked], picked=picked)

    @property
    def span(self) -> slice:
        """Return the stretch of the file that holds all of this dimension."""
        if self.picked is None:
            return slice(0, self.size)
        return slice(int(self.picked.min()), int(self.picked.max()) + 1)

    def places(self) -> tuple[float, ...]:
        """Return where an upright axis's cells are drawn, with y rising to the north."""
        sign = -1 if self.kind == "y" else 1
        if self.backwards is not None and not _is_monotonic(self.values, sign):
            return tuple(range(self.size)[::sign])
        return tuple(self.values.tolist() if self.values.dtype.kind == "f" else range(self.size))

    def column(self, part: slice = slice(None)) -> pa.Array:
        values = self.values[part]
        if self.time_units:
            return self._dates(values)
        numeric = values.dtype.kind == "f"
        return arrow.texts(f"{value:.15g}" if numeric else value for value in values.tolist())

    def _dates(self, values: np.ndarray) -> pa.Array:
        first = self.values[0]
        origin, later = np.asarray(
            netCDF4.num2date([first, first + 1], self.time_units, self.calendar)
        )
        unit = (later - origin).total_seconds()
        # Fractions of a day are seldom exact, so round to the second unless the step is shorter.
        fine = self.size > 1 and 0 < abs(self.values[1] - first) * unit < 0.9
        seconds = (values - first) * unit + origin.microsecond / 1e6
        steps = np.rint(seconds * (1e6 if fine else 1)).astype("m8[us]" if fine else "m8[s]")
        origin = origin.replace(microsecond=0)
        if self.calendar in _GREGORIAN and origin.year > 1582 and not fine:
            return pa.array(np.datetime64(origin.isoformat()) + steps, pa.timestamp("s"))
        precision = "microseconds" if fine else "seconds"
        return arrow.texts((origin + step).isoformat(" ", precision) for step in steps.tolist())

    def labels(self) -> list[str]:
        """Return the parts of column names, such as 22.5S, 175E or level500.

        20W is written as 340E, so that files with either convention get the same names.
        """
        spellings = []
        if self.values.dtype.kind == "f" and self.kind == "latitude":
            spellings.append([f"{abs(y):.7g}{'S' if y < 0 else 'N'}" for y in self.values.round(4)])
        if self.values.dtype.kind == "f" and self.kind == "longitude":
            spellings.append([f"{x:.7g}E" for x in self.values.round(4) % 360])
        spellings.append(
            [f"{self.name}{text}" for text in arrow.as_text(self.column()).to_pylist()]
        )
        spellings.append([f"{self.name}{index}" for index in range(self.size)])
        return next(labels for labels in spellings if len(set(labels)) == self.size)


def _coordinates(variable: Any, is_time: bool) -> np.ndarray:
    values = np.asarray(variable[:])
    if values.dtype.kind == "S" and values.ndim == 2:
        values = netCDF4.chartostring(values)
    if values.dtype.kind not in "iuf":
        return values.astype(str)
    if values.dtype == np.float32 and not is_time:
        values = values.astype(str)  # So that 0.1 is the same place in single and double precision.
    return values.astype(np.float64)


def _kind(name: str, facts: dict[str, Any]) -> str | None:
    signs = [f"{key}:{value}".lower().strip() for key, value in facts.items()]
    signs.append(f"name:{name.lower()}")
    fitting = (kind for kind, sign in _SIGNS.items() if any(re.fullmatch(sign, s) for s in signs))
    return next(fitting, None)


def _runs_backwards(dimension: Any, kind: str | None) -> bool | None:
    """Judge y by the latitudes, and x by the longitudes, along the middle line of the grid."""
    if kind not in ("y", "x"):
        return None
    wanted, sign = ("latitude", 1) if kind == "y" else ("longitude", -1)
    for name, variable in dimension.group().variables.items():
        along = [each == dimension.name for each in variable.dimensions]
        if any(along) and variable.size and _kind(name, attributes(variable)) == wanted:
            middle = zip(along, variable.shape, strict=True)
            line = np.asarray(variable[tuple(slice(None) if on else n // 2 for on, n in middle)])
            if _is_monotonic(line, sign) or _is_monotonic(line, -sign):
                return _is_monotonic(line, sign)
    return None


def single_level(variable: Any) -> float | None:
    """Return the height, depth or pressure (in hPa) of a variable that lies on just one."""
    for name in (*variable.dimensions, *str(attributes(variable).get("coordinates", "")).split()):
        level = variable.group().variables.get(name)
        if level is not None and level.size == 1 and np.dtype(level.dtype).kind in "iuf":
            facts = attributes(level)
            if _kind(name, facts) == "vertical":
                in_pascals = str(facts.get("units")).lower() == "pa"
                return float(f"{level[...].item() / (100 if in_pascals else 1):.6g}")
    return None


def read_axis(dimension: Any) -> Dimension:
    variable = dimension.group().variables.get(dimension.name)
    if variable is not None and variable.dimensions[:1] != (dimension.name,):
        variable = None
    facts = {} if variable is None else attributes(variable)
    kind = _kind(dimension.name, facts)
    axis = Dimension(
        dimension.name, kind, len(dimension), backwards=_runs_backwards(dimension, kind)
    )
    if variable is None or (values := _coordinates(variable, axis.kind == "time")).ndim != 1:
        return axis
    axis = replace(axis, coordinates=values)
    if axis.kind == "time" and values.dtype.kind == "f" and np.isfinite(values).all():
        units, calendar = str(facts.get("units")), str(facts.get("calendar", "standard")).lower()
        calendar = {"360": "360_day", "365": "noleap"}.get(calendar, calendar)
        with suppress(ValueError, OverflowError):  # As for months, which have no fixed length.
            netCDF4.num2date([values.min(), values.max()], units, calendar)
            axis = replace(axis, time_units=units, calendar=calendar)
    return axis


_REFERENCES = (
    "bounds", "climatology", "coordinates", "grid_mapping", "cell_measures", "ancillary_variables",
)  # fmt: skip
_HORIZONTAL = ("latitude", "longitude", "y", "x")


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    """It includes the path of the variable's group, if it lies in one."""
    axes: tuple[Dimension, ...]
    stored: np.dtype
    attributes: Mapping[str, Any]
    chunks: Sequence[int] | None
    auxiliary: bool
    """Whether it only describes another variable, as the bounds of cells do."""
    level: float | None

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(axis.name for axis in self.axes)})"

    def _numbers(self, *keys: str) -> list[Any]:
        """Return the numbers of these attributes, which may be written as text."""
        numbers: list[Any] = []
        for key in keys:
            fact = self.attributes.get(key, [])
            try:
                if isinstance(fact, str):
                    fact = np.array(fact.replace(",", " ").split(), np.float64)
                numbers.extend(np.ravel(fact))
            except ValueError:
                pass  # Such as a missing_value of "none". `check_scale` guards the rest.
        return numbers

    def check_scale(self, file: str) -> None:
        for key in ("scale_factor", "add_offset"):
            if key in self.attributes and len(self._numbers(key)) != 1:
                raise InputError(
                    f"{file}: the {key} of {self.name} is {str(self.attributes[key])[:30]!r}, "
                    "which is not one number; correct it, or choose another data.variable"
                )

    def _bounds(self, key: str) -> list[Any]:
        """Return bounds on the stored values, if the stored type holds them exactly."""
        given = np.array(self._numbers(key))
        packed = self.stored.kind != "f" and self._numbers("scale_factor", "add_offset")
        if packed and given.dtype.kind == "f":  # These are in unpacked units.
            return []
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = given.astype(self.stored)
        return list(self._unsigned(bounds)) if (bounds == given).all() else []

    def _unsigned(self, stored: np.ndarray) -> np.ndarray:
        marked = str(self.attributes.get("_Unsigned")).lower() == "true"
        return stored.view(stored.dtype.str.replace("i", "u")) if marked else stored

    @property
    def dtype(self) -> np.dtype:
        packing = self._numbers("scale_factor", "add_offset")
        return np.result_type(np.float32, exact_dtype(self.stored), *packing)

    def values(self, stored: np.ndarray) -> np.ndarray:
        """Return the unpacked values, with NaN where they are missing.

        netCDF4 would do this, but passes over a `missing_value` of another precision, and applies a
        `valid_range` that is in unpacked units to the packed values.
        """
        markers = self._numbers("_FillValue", "missing_value")
        if "_FillValue" not in self.attributes and self.stored.itemsize > 1:
            markers.append(netCDF4.default_fillvals[self.stored.str[1:]])
        missing = np.zeros(stored.shape, bool)
        with np.errstate(over="ignore"):
            for marker in set(markers):
                missing |= stored == (float(marker) if self.stored.kind == "f" else marker)
        stored = self._unsigned(stored)
        low, high = self._bounds("valid_min"), self._bounds("valid_max")
        if len(both := self._bounds("valid_range")) == 2:
            low, high = both[:1], both[1:]
        for bounds, beyond in ((low, np.less), (high, np.greater)):
            if bounds:
                missing |= beyond(stored, bounds[0])
        if scales := self._numbers("scale_factor"):
            values = np.multiply(stored, scales[0], dtype=self.dtype)
        else:
            values = stored.astype(self.dtype, copy=False)
        for offset in self._numbers("add_offset"):
            values += offset
        values[missing] = np.nan
        return values


def _walk(group: Any) -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield f"{group.path}/{name}".lstrip("/"), variable
    for inner in group.groups.values():
        yield from _walk(inner)


def numeric_variables(dataset: Any) -> dict[str, Variable]:
    """Return the numeric variables that have a dimension and are not coordinates."""
    dataset.set_auto_mask(False)
    referred = {
        word
        for _, variable in _walk(dataset)
        for key in _REFERENCES
        for word in str(attributes(variable).get(key, "")).split()
    }
    axes: dict[Any, Dimension] = {}
    found = {}
    for name, variable in _walk(dataset):
        plain = isinstance(variable.datatype, np.dtype) and variable.datatype.kind in "iuf"
        if plain and variable.dimensions and variable.name not in variable.dimensions:
            dimensions = variable.get_dims()
            axes |= {each: read_axis(each) for each in dimensions if each not in axes}
            chunks = variable.chunking()
            found[name] = Variable(
                name,
                tuple(axes[dimension] for dimension in dimensions),
                variable.dtype,
                attributes(variable),
                chunks if isinstance(chunks, list) else None,
                variable.name in referred or name.endswith(("_bnds", "_bounds")),
                single_level(variable),
            )
    return found


def choose_variables(
    file: str, variables: Mapping[str, Variable], wanted: Sequence[str], described: Sequence[str]
) -> list[Variable]:
    """Return the variables to train on. Other files may hold some of those that are `wanted`.

    Without `wanted`, that is the only variable, the only one over time, or all the columns of a
    table.
    """
    if not variables:
        raise InputError(f"{file} has no variable of numbers; give a file with one")
    data = [each for each in variables.values() if not each.auxiliary] or list(variables.values())
    choices = f"set data.variable to one or several of: {listing(list(map(str, data)), 30)}"
    if wanted and not described and variables.keys().isdisjoint(wanted):
        raise InputError(f"{file} has no variable {wanted[0]!r} with numbers to read; {choices}")
    if wanted:
        return [variables[n] for n in dict.fromkeys(wanted) if n in variables.keys() - described]
    data = [each for each in data if any(axis.kind == "time" for axis in each.axes)] or data
    data = [each for each in data if each.name not in described]
    if len(data) > 1 and any(each.axes != data[0].axes[:1] for each in data):
        raise InputError(f"{file} has several variables; {choices}")
    return data


def choose_samples(
    file: str, variables: Sequence[Variable], wanted: Sequence[str]
) -> list[Dimension]:
    """Return the dimensions along which the rows lie.

    Without `wanted`, that is time, or else the one dimension that is not part of a grid.
    """
    axes = variables[0].axes
    shared = {axis.name: axis for axis in axes if all(axis in each.axes for each in variables)}
    if not shared:
        raise InputError(
            f"{file}: {listing(list(map(str, variables)))} share no dimension along which rows "
            "could lie; change data.variable"
        )
    sizes = listing([f"{name} ({axis.size:,})" for name, axis in shared.items()])
    choices = f"set data.samples to one or several of: {sizes}"
    for name in wanted:
        if name not in shared:
            raise InputError(f"{file} has no dimension {name!r} for rows to lie along; {choices}")
    if wanted:
        return [shared[name] for name in dict.fromkeys(wanted)]
    long = [axis for axis in axes if axis.size > 1]
    times = [axis for axis in axes if axis.kind == "time"]
    times = [axis for axis in times if axis in long] or times[:1]
    others = [axis for axis in long if axis.kind not in ("time", "vertical", *_HORIZONTAL)]
    # Beside a grid, a dimension such as an ensemble's members might be either rows or features.
    gridded = any(axis.kind in _HORIZONTAL for axis in long)
    candidates = times + others if gridded else times
    if len(axes) == 1:
        candidates = list(axes)
    if len(candidates) != 1 or candidates[0].name not in shared:
        raise InputError(f"{file}: it is not clear along which dimension the rows lie; {choices}")
    return candidates


def least_size(dataset: Any) -> int:
    """Return the bytes that a whole NetCDF 3 file takes, by the format's specification."""

    def padded(size: int) -> int:
        return size + -size % 4

    def entry(name: str, size: int) -> int:
        return 4 + padded(len(name.encode())) + size

    def attribute_list(owner: Any) -> int:
        sizes = {
            name: len(value) if isinstance(value, str | bytes) else np.asarray(value).nbytes
            for name, value in attributes(owner).items()
        }
        return 8 + sum(entry(name, 8 + padded(size)) for name, size in sizes.items())

    offset = 4 if dataset.data_model == "NETCDF3_CLASSIC" else 8
    size = 24 + attribute_list(dataset) + sum(entry(name, 4) for name in dataset.dimensions)
    for name, variable in dataset.variables.items():
        size += entry(name, 12 + offset + 4 * variable.ndim + attribute_list(variable))
        size += math.prod(variable.shape) * variable.dtype.itemsize
    return size
