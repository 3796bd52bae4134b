"""Which columns a figure shows when it has no room for all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.errors import InputError, suggestion
from somcli.view import MapView

MAX_CHOSEN = 48


@dataclass(frozen=True)
class Selection:
    columns: np.ndarray
    names: list[str]
    notes: list[str]
    """What was left out, if anything."""


def select(view: MapView, features: Sequence[str] | None, room: int) -> Selection:
    """The named features in the order given, else all; of too many, the most telling."""
    columns = np.arange(len(view.columns.names))
    if features:
        named = (column for feature in features for column in _columns_of(feature, view.columns))
        columns, room = np.array(list(dict.fromkeys(named))), MAX_CHOSEN
    notes = []
    if len(columns) > room:
        notes.append(
            f"Shown: the {room} of {len(columns):,} features that the map explains best. "
            "Choose others with --features."
        )
        ranking = np.argsort(-_explained_share(view)[columns], kind="stable")
        columns = columns[np.sort(ranking[:room])]
    return Selection(columns, [view.columns.names[column] for column in columns], notes)


def _columns_of(feature: str, columns: ColumnStats) -> list[int]:
    if feature in columns.names:
        return [columns.names.index(feature)]
    levels = {int(column): columns.names[column] for column in np.flatnonzero(columns.is_level)}
    if found := [column for column, name in levels.items() if name.startswith(f"{feature}=")]:
        return found
    known = list(dict.fromkeys(
        name.partition("=")[0] if column in levels else name
        for column, name in enumerate(columns.names)
    ))  # fmt: skip
    listed = ", ".join(known[:10]) + (f" and {len(known) - 10:,} more" if len(known) > 10 else "")
    remedy = suggestion(feature, [*known, *levels.values()]) or f"; it has {listed}"
    raise InputError(f"the map has no feature {feature!r}{remedy}")


def _explained_share(view: MapView) -> np.ndarray:
    """(columns,) the variance of the weights, each counted once per row, over that of the rows."""
    shares = view.hits / max(view.hits.sum(), 1)
    of_units = shares @ (view.values - shares @ view.values) ** 2
    of_rows = view.columns.deviation**2
    return np.divide(of_units, of_rows, out=np.zeros(len(of_rows)), where=of_rows > 0)
