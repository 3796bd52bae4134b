"""Which columns, groups or targets a figure shows: those named, or else the most distinctive."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from somcli.errors import InputError, cli_or_python, suggestion
from somcli.figures.plot import Plot
from somcli.figures.text import NAME_ROOM, fitted
from somcli.formats.names import listing
from somcli.superclasses.profiles import Terms
from somcli.view import MapView

_MAX_CHOSEN = 48
_MAX_DESCRIBED = 12
_MAX_REPEATS_NAMED = 8


def named(
    wanted: Sequence[str], names: Sequence[str], noun: str, variables: Sequence[str] = ()
) -> list[int]:
    """Return the places of the `wanted` names and globs, once each and in the order given.

    If each name has one of `variables`, a variable stands for all its names.
    """
    known = _columns_by_variable(variables) | {name: [at] for at, name in enumerate(names)}
    chosen: dict[int, None] = {}
    for entry in wanted:
        matches = [entry] if entry in known else [n for n in known if fnmatchcase(n, entry)]
        if not matches:
            remedy = suggestion(entry, known) or f"; it has {listing(list(known), 10)}"
            raise InputError(f"the map has no {noun} {entry!r}{remedy}")
        chosen |= dict.fromkeys(index for name in matches for index in known[name])
    return list(chosen)


def select_groups(
    plot: Plot, names: Sequence[str], scores: np.ndarray, room: int, best: str
) -> list[int]:
    """Choose the named groups, or else up to `room` with the highest scores, which are `best`."""
    if plot.options.groups:
        return plot.first(named(plot.options.groups, names, "group"), _MAX_CHOSEN, "groups")
    if len(names) > room:
        _advise(plot, f"{room} of {len(names):,} groups", "groups")
    return plot.highest(scores, room, f"groups {best}").tolist()


def select_columns(
    view: MapView, plot: Plot, room: int, *, described: bool = False, once: bool = False
) -> list[int]:
    """Choose the named columns of `view.profiled`, or else up to `room` and the `described` ones.

    With `once`, a column that says the same as an earlier one gives up its place.
    """
    stats, divided = view.profiled.stats, len(view.profiles) > 1
    if plot.options.features:
        columns = named(plot.options.features, stats.names, "feature", stats.variables)
        return plot.first(columns, max(room, _MAX_CHOSEN), "columns")

    passive = set(view.described.stats.variables if view.described and described else ())
    trained, ranked = set(view.columns.variables) - passive, _ranked(view)
    columns, spare = [], set()
    for variables, most in ((trained, room), (passive, _MAX_DESCRIBED)):
        own = [column for column in ranked if stats.variables[column] in variables]
        repeats = _repeats(view, plot, sorted(own[: 3 * most])) if once else {}
        own = [column for column in own if column not in repeats]
        columns += sorted(own[:most])
        spare |= {stats.variables[column] for column in own[most:]}

    shown = {stats.variables[column] for column in columns}
    if len(shown) < (total := len(shown | spare)):
        best = "set the superclasses apart most" if divided else "the map explains best"
        plot.omissions.append(f"Shown: the {len(shown)} of {total:,} variables that {best}.")
    if spare & shown:
        plot.omissions.append("Some levels are left out.")
    if plot.omissions:
        _advise(plot, f"{len(columns)} columns", "features")
    return columns


def _advise(plot: Plot, shown: str, option: str) -> None:
    plot.advice = f"shows {shown}; choose others with {cli_or_python(f'--{option}', f'{option}=')}"


def _columns_by_variable(variables: Sequence[str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, variable in enumerate(variables):
        columns.setdefault(variable, []).append(column)
    return columns


def _ranked(view: MapView) -> list[int]:
    """Return the most distinctive column of each variable, by rank, and then the other levels."""
    stats, means, rows = view.profiled.stats, view.profiled.means, view.mass
    if len(view.profiles) > 1:
        means = np.array([profile.means for profile in view.profiles])
        rows = np.array([profile.share for profile in view.profiles])
    spread = rows @ np.nan_to_num(means - stats.mean) ** 2
    variables, firsts, others = _columns_by_variable(stats.variables), [], []
    for levels in (variables[name] for name in view.ranking):
        if len(levels) == 2:  # One says it all. The rarer is kept, as it is what a rate counts.
            levels = [min(levels[::-1], key=lambda level: stats.mean[level])]
        first, *rest = sorted(levels, key=lambda level: -spread[level])
        firsts.append(first)
        others += rest
    return firsts + sorted(others, key=lambda level: -spread[level])


def _repeats(view: MapView, plot: Plot, columns: list[int]) -> dict[int, str]:
    """Return the columns that say the same as an earlier one, and name them in the caption."""
    terms, names = Terms(view.profiled.means[:0], view.profiled), view.profiled.stats.names
    kept, repeats = np.empty(0, int), {}
    for column in columns:
        if len(same := kept[terms.alike(column, kept)]):
            repeats[column] = " with ".join(fitted(names[n], NAME_ROOM) for n in (column, same[0]))
        else:
            kept = np.append(kept, column)
    if repeats:
        more = "; and more" * (len(repeats) > _MAX_REPEATS_NAMED)
        listed = "; ".join(list(repeats.values())[:_MAX_REPEATS_NAMED])
        plot.omissions.append(f"Left out, as it varies in step: {listed}{more}.")
    return repeats
