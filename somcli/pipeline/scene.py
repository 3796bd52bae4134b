"""Put the results of rows that are pixels or cells back in their places."""

import math

import numpy as np

from somcli.formats.raster import Raster
from somcli.tables.table import Table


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
