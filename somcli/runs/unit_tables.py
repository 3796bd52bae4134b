"""These tables are made from a run's `MapView`, and so can be renewed without the data."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.write import ColumnBlock
from somcli.pipeline.superclass_tables import profile_table
from somcli.view import MapView


def units(view: MapView) -> ColumnBlock:
    grid, numbers = view.grid, np.arange(view.grid.n_units)
    table: ColumnBlock = {
        "unit": numbers,
        "unit_row": numbers // grid.cols,
        "unit_col": numbers % grid.cols,
        "x": grid.positions[:, 0],
        "y": grid.positions[:, 1],
        "hits": view.hits,
        "neighbor_distance": view.neighbor_distance,
    }
    if view.superclasses:
        table["superclass"] = view.superclasses.labels
    if view.labels:
        table["unit_label"] = _texts(view.labels.classes, view.labels.of_units)
    if described := view.described:
        for at, name in enumerate(described.stats.names):
            statistic = "share" if described.stats.is_level[at] else "mean"
            table[f"{statistic}_{name}"] = described.means[:, at]
    return table | _name_columns(view, table, {"superclass": "superclass_name"})


def superclasses(view: MapView) -> ColumnBlock | None:
    return profile_table(view) if view.superclasses else None


def groups(view: MapView) -> ColumnBlock | None:
    if not view.groups or not view.superclasses:
        return None
    labels, by_unit = view.superclasses.labels, view.groups.counts
    numbers = np.arange(1, labels.max() + 1)
    counts = np.column_stack([by_unit[:, labels == number].sum(axis=1) for number in numbers])
    table = _by_group(view.groups.names, "superclass", numbers, counts)
    return table | _name_columns(view, table, {"superclass": "superclass_name"})


def group_units(view: MapView) -> ColumnBlock | None:
    if not view.groups:
        return None
    return _by_group(view.groups.names, "unit", np.arange(view.grid.n_units), view.groups.counts)


def transitions(view: MapView) -> ColumnBlock | None:
    if not view.transitions or not view.superclasses:
        return None
    counts = view.transitions.between(view.superclasses.labels)
    origins, destinations = np.nonzero(counts)
    table = _moves(origins + 1, destinations + 1, counts[origins, destinations])
    return table | _name_columns(view, table, {"from": "from_name", "to": "to_name"})


def unit_transitions(view: MapView) -> ColumnBlock | None:
    if not (moves := view.transitions):
        return None
    order = np.lexsort((moves.destinations, moves.origins))
    return _moves(moves.origins[order], moves.destinations[order], moves.counts[order])


TABLES: dict[str, Callable[[MapView], ColumnBlock | None]] = {
    "units.csv": units,
    "superclasses.csv": superclasses,
    "groups.csv": groups,
    "group_units.csv": group_units,
    "transitions.csv": transitions,
    "unit_transitions.csv": unit_transitions,
}
"""Each function returns None for a run that has no such table."""


def _by_group(
    names: tuple[str, ...], by: str, numbers: np.ndarray, counts: np.ndarray
) -> ColumnBlock:
    """Return a table with a line for each cell of `counts`, which is (groups, numbers)."""
    return {
        "group": _texts(names, np.repeat(np.arange(len(names), dtype=np.int32), len(numbers))),
        by: np.tile(numbers, len(names)),
        "rows": counts.ravel(),
        "share": (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel(),
    }


def _moves(origins: np.ndarray, destinations: np.ndarray, counts: np.ndarray) -> ColumnBlock:
    share = counts / np.bincount(origins, counts)[origins]
    return {"from": origins, "to": destinations, "count": counts, "share": share}


def _name_columns(view: MapView, table: ColumnBlock, headings: dict[str, str]) -> ColumnBlock:
    """Return a column of names for each column of superclass numbers, if there are names."""
    if not view.superclasses or not (names := view.superclasses.names):
        return {}
    return {heading: _texts(names, table[column] - 1) for column, heading in headings.items()}


def _texts(names: tuple[str | None, ...], indices: np.ndarray) -> pa.Array:
    return arrow.texts(names).take(arrow.from_numpy(indices))
