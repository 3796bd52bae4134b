"""Rows are put in order of time, and their moves across the map are counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from somcli.analysis.sequences import consecutive, count_moves
from somcli.dataset.blocks import DROPPED, NO_LEVEL, Dataset
from somcli.listener import Listener
from somcli.pipeline.place import Placement
from somcli.view import Transitions

_PARTS_OF_TIME = ("time.year", "time.month")


class Successions(NamedTuple):
    """Each row number in `earlier` is followed in time by the one in `later`."""

    earlier: np.ndarray
    later: np.ndarray
    within_groups: bool


def successions(dataset: Dataset, listener: Listener) -> Successions | None:
    """Order the rows, if they have times. A time repeated within a group breaks its sequence."""
    time, shown = dataset.find("time", "number"), dataset.find("time", "text")
    if not time or not shown:
        return None
    group = dataset.find("group")
    group = None if group and group.name in _PARTS_OF_TIME else group
    groups = np.concatenate([*dataset.cells[group]]) if group else 0
    groups = np.where(np.concatenate([*dataset.splits]) == DROPPED, NO_LEVEL, groups)
    times = np.concatenate([*dataset.cells[time]])
    parts = dataset.table.parts
    dates = all(part.dates and part.dates.has_weekends for part in parts)
    earlier, later, repeats = consecutive(groups, times, dates=dates)
    if not len(repeats):
        return Successions(earlier, later, group is not None)
    first = int(repeats[0])
    number, at = divmod(first, dataset.block_rows)
    fault = f"the time {dataset.extra(shown, number)[at].as_py()} of column {time.name!r}"
    if group:
        others = f", and so are {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
        listener.note(
            f"{dataset.table.place(first)}: {fault} is repeated within the group "
            f"{dataset.extra_levels[group][groups[first]]!r}{others}; the sequence breaks there"
        )
        return Successions(earlier, later, True)
    listener.note(
        f"{fault} is repeated, so the rows form no sequence and get no transitions; to follow "
        "each site, patient or the like through time, set data.group"
    )
    return None


def count_transitions(
    placements: Sequence[Placement], found: Sequence[Successions | None], n_units: int
) -> Transitions | None:
    """Count the moves in each placement. Separate test files are their own sequences."""
    time = placements[0].dataset.find("time", "number")
    if not time or not found[0]:
        return None
    moves = []
    for placement, pairs in zip(placements, found, strict=True):
        if pairs:
            units = np.concatenate([*placement.rows.winners])
            moves.append([units[pairs.earlier], units[pairs.later]])
    origins, destinations = np.concatenate(moves, axis=1)
    counted = count_moves(origins, destinations, n_units)
    return Transitions(time.name, found[0].within_groups, *counted)
