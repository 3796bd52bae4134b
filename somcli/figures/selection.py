"""Which columns, groups or targets a figure shows: those named, or else the most distinctive."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from somcli.errors import InputError, cli_or_python, suggestion
from somcli.figures.plot import Plot
from somcli.figures.text import NAME_ROOM, fitted
from somcli.superclasses.titles import Terms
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
            listed = ", ".join(list(known)[:10])
            more = f" and {len(known) - 10:,} more" if len(known) > 10 else ""
            remedy = suggestion(entry, known) or f"; it has {listed}{more}"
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
    stats, found = view.profiled.stats, view.superclasses
    if plot.options.features:
        columns = named(plot.options.features, stats.names, "feature", stats.variables)
        return plot.first(columns, max(room, _MAX_CHOSEN), "columns")

    variables = _columns_by_variable(stats.variables)
    # The second of two levels says nothing new. The rarer is kept, as it is what a rate counts.
    for variable, levels in variables.items():
        if len(levels) == 2:
            variables[variable] = [min(levels[::-1], key=lambda level: stats.mean[level])]
    passive = set(view.described.stats.variables if view.described and described else ())
    trained = set(view.columns.variables) - passive
    columns, total = [], 0
    for names, most in ((trained, room), (passive, _MAX_DESCRIBED)):
        own = {name: variables[name] for name in view.ranking if name in names}
        distinct = _each_once(view, plot, own, most) if once else own
        columns += _most_distinctive(view, list(distinct.values()), most)
        total += len(distinct)

    shown = {stats.variables[column] for column in columns}
    if len(shown) < total:
        divided = found and found.k > 1
        best = "set the superclasses apart most" if divided else "the map explains best"
        plot.omissions.append(f"Shown: the {len(shown)} of {total:,} variables that {best}.")
    if len(columns) < sum(len(variables[variable]) for variable in shown):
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


def _each_once(
    view: MapView, plot: Plot, ranked: dict[str, list[int]], room: int
) -> dict[str, list[int]]:
    """Drop each column that repeats an earlier variable's, among those that may get `room`."""
    terms, left = Terms(view.profiled.means[:0], view.profiled), dict(ranked)
    kept, repeats = np.empty(0, int), []
    for variable in sorted(list(ranked)[: 3 * room], key=ranked.__getitem__):
        left[variable] = []
        for column in ranked[variable]:
            if len(same := kept[terms.alike(column, kept)]):
                pair = (view.profiled.stats.names[at] for at in (column, same[0]))
                repeats.append(" with ".join(fitted(name, NAME_ROOM) for name in pair))
            else:
                left[variable].append(column)
        kept = np.array([*kept, *left[variable]], int)
    if repeats:
        more = "; and more" * (len(repeats) > _MAX_REPEATS_NAMED)
        listed = "; ".join(repeats[:_MAX_REPEATS_NAMED])
        plot.omissions.append(f"Left out, as it varies in step: {listed}{more}.")
    return {variable: columns for variable, columns in left.items() if columns}


def _most_distinctive(view: MapView, ranked: list[list[int]], room: int) -> list[int]:
    """Choose a column of each variable, the best first, and more levels if room is left."""
    if len(view.profiles) > 1:
        means = np.array([profile.means for profile in view.profiles])
        rows = np.array([profile.share for profile in view.profiles])
    else:
        means, rows = view.profiled.means, view.mass
    spread = rows @ np.nan_to_num(means - view.profiled.stats.mean) ** 2
    firsts = [max(columns, key=lambda column: spread[column]) for columns in ranked[:room]]
    others = [column for columns in ranked[:room] for column in columns if column not in firsts]
    others.sort(key=lambda column: -spread[column])
    return sorted([*firsts, *others][:room])
