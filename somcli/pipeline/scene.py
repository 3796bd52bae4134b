"""Put the results of rows that are pixels or cells back in the form that they came in."""

import math
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from somcli.core.grid import NO_UNIT
from somcli.errors import InputError
from somcli.figures.palette import numbered_colors
from somcli.formats.raster import RASTER_SUFFIXES, Raster, write_raster
from somcli.pipeline.new_data import NewData
from somcli.pipeline.place import Placement
from somcli.tables.rewrite import free_names
from somcli.tables.table import Table
from somcli.view import Scene

_MOST_SIDE = 800


def rasters(table: Table) -> list[Raster]:
    """Return the raster of each file, or none unless all have one."""
    found = [raster for part in table.parts if (raster := part.source.declared.raster)]
    return found if len(found) == len(table.parts) else []


def coordinates(table: Table, start: int, stop: int) -> dict[str, np.ndarray]:
    """Return those coordinates of rows `start` to `stop` that every file has."""
    rows, parts = table.row_numbers(start, stop) - 1, []
    for raster in rasters(table):
        size = math.prod(raster.shape)
        parts.append(raster.coordinates(rows[(rows >= 0) & (rows < size)]))
        rows = rows - size
    shared = (name for name in parts[0] if all(name in part for part in parts)) if parts else ()
    return {name: np.concatenate([part[name] for part in parts]) for name in shared}


def painted(placement: Placement, of_units: np.ndarray, step: int = 1) -> np.ndarray:
    """Return the first raster at every `step`, with each row's value `of_units`, and else 0."""
    table, start = placement.dataset.table, 0
    raster = rasters(table)[0]
    grid = np.zeros([math.ceil(side / step) for side in raster.shape], of_units.dtype)
    for units in placement.rows.winners:
        rows = table.row_numbers(start, start := start + len(units)) - 1
        shown = (units != NO_UNIT) & (rows < math.prod(raster.shape))
        lines, columns = raster.places(rows[shown])
        kept = (lines % step == 0) & (columns % step == 0)
        grid[lines[kept] // step, columns[kept] // step] = of_units[units[shown][kept]]
    return grid


def write_superclasses(new: NewData, target: Path) -> None:
    """Write the superclass of each pixel or cell as a raster or a picture."""
    found, numbers = rasters(new.table), new.model.superclasses
    if len(found) != 1:
        raise InputError(
            f"{target} can be written only from one picture, one GeoTIFF, or one NetCDF file whose "
            f"rows are the cells of a grid, which {new.table.name} is not; write a .csv file"
        )
    if numbers is None:
        raise InputError(f"{target} would show superclasses, but the run has none; find them first")
    if not find_spec(library := RASTER_SUFFIXES[target.suffix.lower()]):
        raise InputError(f'{target} needs {library}; install it: pip install "somcli[formats]"')
    with new.placed(measure=False) as (placement, _):
        grid = painted(placement, numbers.astype(np.min_scalar_type(numbers.max())))
    write_raster(target, found[0], grid, numbered_colors(range(1, numbers.max() + 1)))


def thinned_scene(placement: Placement, n_units: int) -> Scene | None:
    if not (found := rasters(placement.dataset.table)):
        return None
    step = math.ceil(max(found[0].shape) / _MOST_SIDE)
    units = painted(placement, np.arange(1, n_units + 1, dtype=np.min_scalar_type(n_units)), step)
    (y_name, y), (x_name, x) = found[0].map_axes().items()
    return Scene(units, y_name, x_name, y[::step], x[::step], step, len(found))


def write_fcs(new: NewData, target: Path) -> None:
    """Copy every event with its unit and superclass, which are -1 and 0 if it was not placed."""
    source, *others = (part.source.whole for part in new.table.parts)
    if others or not hasattr(source, "write_copy"):
        raise InputError(
            f"{target.name} can be written only from one FCS file; map each FCS file by itself, "
            "or write a .csv or .parquet file"
        )
    added = {"som_unit": (units := np.full(source.estimated_rows, NO_UNIT))}
    with new.placed(measure=False) as (placement, _):
        winners = np.concatenate([*placement.rows.winners])
    units[new.table.row_numbers(0, len(winners)) - 1] = winners
    if new.model.superclasses is not None:
        added["som_superclass"] = np.where(units == NO_UNIT, 0, new.model.superclasses[units])
    names = free_names(list(added), source.names)
    source.write_copy(target, dict(zip(names, added.values(), strict=True)))
