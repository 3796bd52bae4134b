"""Find what each dimension of a NetCDF variable stands for, and read its coordinates."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import netCDF4
import numpy as np
import pyarrow as pa

from somcli.formats import arrow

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
