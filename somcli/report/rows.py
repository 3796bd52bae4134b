"""The data behind the table of rows, thinned to fit in the page."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.markup import indices, rounded, size_of
from somcli.view import Listing, MapView

_LEAST_VALUE_BYTES = 4


def row_data(view: MapView, left_out: list[str]) -> dict[str, Any]:
    """Return the rows' ids, units and columns. `cells` are numbers, or indices into `names`."""
    ids = view.listing.ids
    step = 1 + min(sum(map(len, ids)), limits.ID_LENGTH * len(ids)) // limits.ROW_BYTES
    while True:
        listing = _thinned(view.listing, step)
        if (size := size_of(rows := _table(view, listing))) <= limits.ROW_BYTES:
            break
        step = step * size // limits.ROW_BYTES + 1
    if (listed := len(listing.ids)) < listing.total:
        left_out.append(
            f"The table and the search cover a sample of {listed:,} of the {listing.total:,} rows. "
            "The run's assignments file has every row."
        )
    own, with_values = _own_values(view, listing)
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


def _thinned(listing: Listing, step: int) -> Listing:
    """Keep one row in every `step`, and so some rows of every part of a sorted table."""
    by_row = (name for name, value in vars(listing).items() if isinstance(value, Sized))
    return replace(listing, **{name: getattr(listing, name)[::step] for name in by_row})


def _table(view: MapView, listing: Listing) -> dict[str, Any]:
    groups, moves, ids, ranks = view.groups, view.transitions, listing.ids, listing.time_ranks
    if max(map(len, ids), default=0) > limits.ID_LENGTH:
        ids = [clipped(name, limits.ID_LENGTH) for name in ids]
    refined = " (refined)" if view.confusion and view.confusion.refined else ""
    texts = {
        "group": (groups and groups.column, groups and _named(groups.names, listing.groups)),
        "time": (moves.column if moves else "Time", listing.times),
        "label": ("Label", listing.labels),
        "predicted": (f"Predicted{refined}", listing.predicted),
        "split": ("Split", listing.splits),
        "outlier": ("Outlier", _named(("", "yes"), listing.outliers)),
    }
    columns = [
        {"role": role, "title": clipped(title or "")} | _coded(cells)
        for role, (title, cells) in texts.items()
        if cells and any(cells)
    ]
    return {
        "total": listing.total,
        "named": listing.named,
        "ids": ids,
        "units": indices(listing.units),
        "columns": [*columns, *_predictions(view, listing)],
        "timeRanks": None if ranks is None else indices(ranks),
        "paths": bool(moves and moves.within_groups and ranks is not None),
        "filters": _filters(listing),
    }


def _named(names: Sequence[str], codes: np.ndarray | None) -> list[str | None]:
    """Return the name of each code, and None for -1."""
    return [] if codes is None else np.array([*names, None], object)[codes.astype(int)].tolist()


def _coded(texts: Sequence[str | None]) -> dict[str, Any]:
    """Return the distinct texts, and each cell's index among them, or -1 if it is blank."""
    names = list(filter(None, dict.fromkeys(texts)))
    codes = {None: -1, "": -1} | {name: code for code, name in enumerate(names)}
    cells = np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))
    return {"names": list(map(clipped, names)), "cells": indices(cells)}


def _filters(listing: Listing) -> dict[str, Any]:
    """Return the rows that pass each filter, by its button's value. Omit those that none pass."""
    splits = np.array(listing.splits or ["train"], object)
    passing = {"outliers": np.array(listing.outliers), "held-out": splits != "train"}
    if listing.labels and listing.predicted:
        true, predicted = np.array(listing.labels, object), np.array(listing.predicted, object)
        passing["wrong"] = true.astype(bool) & predicted.astype(bool) & (true != predicted)
        # The map was never taught a dropped class, and no measure counts its rows.
        passing["wrong"] &= splits != "dropped"
    return {key: indices(np.flatnonzero(each)) for key, each in passing.items() if each.any()}


def _predictions(view: MapView, listing: Listing) -> Iterator[dict[str, Any]]:
    if (estimates := listing.estimates) is None:
        return
    caveat = " (rounded)" if listing.values is None else ""
    for each, values in zip(view.predictions[: limits.MAX_TARGETS], estimates.T, strict=False):
        spread = float(np.nan_to_num(each.true).std()) if len(each.true) else 0.0
        yield {
            "role": "estimate",
            "name": each.target,
            "title": f"Predicted {clipped(each.target)}{caveat}",
            "cells": rounded(values, spread, 3),
        }


def _own_values(view: MapView, listing: Listing) -> tuple[dict[str, Any], int]:
    """Return the columns that `output.rows` adds, by name, and how many rows they hold."""
    if listing.values is None:
        return {}, 0
    sources = [("feature", view.columns, listing.values)]
    if view.described and listing.described is not None:
        sources.insert(0, ("described", view.described.stats, listing.described))
    width = sum(len(set(stats.variables)) for _, stats, _ in sources)
    count = min(len(listing.values), limits.ROW_VALUE_BYTES // _LEAST_VALUE_BYTES // width)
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
