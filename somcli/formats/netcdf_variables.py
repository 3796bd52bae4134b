"""Choose the variables and sample dimensions of a NetCDF file, and unpack their values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import netCDF4
import numpy as np

from somcli.errors import InputError
from somcli.formats.names import listing
from somcli.formats.netcdf_axes import Dimension, attributes, read_axis, single_level
from somcli.formats.source import exact_dtype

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
    file: str, variables: Mapping[str, Variable], wanted: Sequence[str]
) -> list[Variable]:
    """Return the variables to read.

    Without `wanted`, that is the only variable, the only one over time, or all the columns of a
    table.
    """
    if not variables:
        raise InputError(f"{file} has no variable of numbers; give a file with one")
    data = [each for each in variables.values() if not each.auxiliary] or list(variables.values())
    choices = f"set data.variable to one or several of: {listing(list(map(str, data)), 30)}"
    for name in wanted:
        if name not in variables:
            raise InputError(f"{file} has no variable {name!r} with numbers to read; {choices}")
    if wanted:
        return [variables[name] for name in dict.fromkeys(wanted)]
    data = [each for each in data if any(axis.kind == "time" for axis in each.axes)] or data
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
