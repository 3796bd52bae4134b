"""The data behind the table of rows, thinned to fit in the page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.markup import indices, rounded, size_of
from somcli.view import MapView

_LEAST_VALUE_BYTES = 4


def row_data(view: MapView, left_out: list[str]) -> dict[str, Any]:
    """Return the rows' ids, units and columns. `cells` are numbers, or indices into `names`."""
    listing = view.listing
    # Thinning evenly keeps some rows of every part of a sorted table.
    characters = min(sum(map(len, listing.ids)), limits.ID_LENGTH * len(listing.ids))
    step = 1 + characters // limits.ROW_BYTES
    while (size := size_of(rows := _thinned(view, step))) > limits.ROW_BYTES:
        step = step * size // limits.ROW_BYTES + 1
    listed = len(rows["ids"])
    if listed < listing.total:
        left_out.append(
            f"The table and the search cover a sample of {listed:,} of the {listing.total:,} rows. "
            "The run's assignments file has every row."
        )
    own, with_values = _own_values(view, step)
    if listing.values is not None and with_values < listed:
        left_out.append(f"Only the first {with_values:,} listed rows show their own values.")
    if len(view.predictions) > limits.MAX_TARGETS:
        left_out.append(f"The page scores and lists the first {limits.MAX_TARGETS} targets.")
    columns = []
    for column in rows["columns"]:
        if column["role"] == "estimate" and column["name"] in own:
            columns.append(own.pop(column["name"]))  # A target goes beside its prediction.
        columns.append(column)
    return rows | {"columns": [*columns, *own.values()]}


def _thinned(view: MapView, step: int) -> dict[str, Any]:
    """Return the table with one row in every `step`."""
    listing, groups, moves = view.listing, view.groups, view.transitions
    ids, ranks = listing.ids[::step], listing.time_ranks
    if max(map(len, ids), default=0) > limits.ID_LENGTH:
        ids = [clipped(name, limits.ID_LENGTH) for name in ids]
    of_groups = None
    if groups and listing.groups is not None:
        of_groups = np.array([*groups.names, None], object)[listing.groups].tolist()
    outliers = None
    if listing.outliers is not None:
        outliers = np.array([None, "yes"], object)[listing.outliers.astype(int)].tolist()
    texts = {
        "group": (groups.column if groups else "", of_groups),
        "time": (moves.column if moves else "Time", listing.times),
        "label": ("Label", listing.labels),
        "predicted": (_predicted_title(view), listing.predicted),
        "split": ("Split", listing.splits),
        "outlier": ("Outlier", outliers),
    }
    columns = {
        role: {"role": role, "title": clipped(title)} | _coded(cells[::step])
        for role, (title, cells) in texts.items()
        if cells and any(cells)
    }
    return {
        "total": listing.total,
        "named": listing.named,
        "ids": ids,
        "units": indices(listing.units[::step]),
        "columns": [*columns.values(), *_predictions(view, step)],
        "timeRanks": None if ranks is None else indices(ranks[::step]),
        "paths": bool(moves and moves.within_groups and ranks is not None),
        "filters": _filters(view, step),
    }


def _predicted_title(view: MapView) -> str:
    return "Predicted (refined)" if view.confusion and view.confusion.refined else "Predicted"


def _coded(texts: Sequence[str | None]) -> dict[str, Any]:
    """Return the distinct texts, and each cell's index among them, or -1 if it is blank."""
    names = list(filter(None, dict.fromkeys(texts)))
    codes = {None: -1, "": -1} | {name: code for code, name in enumerate(names)}
    cells = np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))
    return {"names": list(map(clipped, names)), "cells": indices(cells)}


def _filters(view: MapView, step: int) -> dict[str, Any]:
    """Return the rows that pass each filter, by its button's value. Omit those that none pass."""
    listing, passing = view.listing, {}
    if listing.outliers is not None:
        passing["outliers"] = listing.outliers[::step]
    if listing.splits:
        passing["held-out"] = np.array(listing.splits[::step], object) != "train"
    if listing.labels and listing.predicted:
        true, predicted = (
            np.array(each[::step], object) for each in (listing.labels, listing.predicted)
        )
        passing["wrong"] = true.astype(bool) & predicted.astype(bool) & (true != predicted)
        # The map was never taught a dropped class, and no measure counts its rows.
        passing["wrong"] &= np.array((listing.splits or ["train"])[::step], object) != "dropped"
    return {key: indices(np.flatnonzero(each)) for key, each in passing.items() if each.any()}


def _predictions(view: MapView, step: int) -> Iterator[dict[str, Any]]:
    if (estimates := view.listing.estimates) is None:
        return
    caveat = " (rounded)" if view.listing.values is None else ""
    for each, values in zip(view.predictions[: limits.MAX_TARGETS], estimates.T, strict=False):
        spread = float(np.nan_to_num(each.true).std()) if len(each.true) else 0.0
        yield {
            "role": "estimate",
            "name": each.target,
            "title": f"Predicted {clipped(each.target)}{caveat}",
            "cells": rounded(values[::step], spread, 3),
        }


def _own_values(view: MapView, step: int) -> tuple[dict[str, Any], int]:
    """Return the columns that `output.rows` adds, by name, and how many rows they hold."""
    listing = view.listing
    if listing.values is None:
        return {}, 0
    sources = [("feature", view.columns, listing.values[::step])]
    if view.described and listing.described is not None:
        sources.insert(0, ("described", view.described.stats, listing.described[::step]))
    width = sum(len(set(stats.variables)) for _, stats, _ in sources)
    count = min(len(listing.values[::step]), limits.ROW_VALUE_BYTES // _LEAST_VALUE_BYTES // width)
    while count:
        columns = {
            column["name"]: column
            for role, stats, values in sources
            for column in _variables(role, stats, values[:count])
        }
        if (size := size_of(list(columns.values()))) <= limits.ROW_VALUE_BYTES:
            return columns, count
        count = int(0.95 * count * limits.ROW_VALUE_BYTES / size)
    return {}, 0


def _variables(role: str, stats: ColumnStats, values: np.ndarray) -> Iterator[dict[str, Any]]:
    """Yield a column for each variable. A categorical one holds the level of each row."""
    for name, group in groupby(range(len(stats.names)), stats.variables.__getitem__):
        places = list(group)
        column = {"role": role, "name": name, "title": clipped(name)}
        if stats.is_level[places[0]]:
            is_set = values[:, places] > 0.5
            codes = np.where(is_set.any(axis=1), is_set.argmax(axis=1), -1)
            names = [clipped(stats.level(at)) for at in places]
            yield column | {"names": names, "cells": indices(codes)}
        else:
            yield column | {"cells": rounded(values[:, places[0]], stats.deviation[places[0]], 6)}
