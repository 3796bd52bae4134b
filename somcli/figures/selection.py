"""Which columns, groups or targets a figure shows: those named, or else the most distinctive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from somcli.errors import InputError, cli_or_python, suggestion
from somcli.superclasses.profiles import rank_variables
from somcli.superclasses.titles import Terms
from somcli.view import MapView

MAX_CHOSEN = 48
MAX_DESCRIBED = 12


@dataclass(frozen=True)
class Selection:
    columns: list[int]
    """Indices into the columns of `view.profiled`."""
    names: list[str]
    notes: list[str]
    """Sentences that say what was left out."""
    advice: list[str]


def choose_others(option: str) -> str:
    return f"choose others with {cli_or_python(f'--{option}', f'{option}=')}"


def named(wanted: Sequence[str], known: Mapping[str, Sequence[int]], noun: str) -> list[int]:
    """Return what the `wanted` names and globs stand for, once each and in the order given."""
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


def first_only(count: int, most: int, nouns: str) -> list[str]:
    return [f"Shown: the first {most} of {count:,} {nouns}."] if count > most else []


def by_position(names: Sequence[str]) -> dict[str, list[int]]:
    return {name: [index] for index, name in enumerate(names)}


def select(
    view: MapView,
    features: Sequence[str],
    room: int,
    *,
    described: bool = False,
    once: bool = False,
) -> Selection:
    """Choose the named columns, or else up to `room` features and then the `described` ones.

    With `once`, a column that says the same as an earlier one gives up its place.
    """
    stats = view.profiled.stats
    variables: dict[str, list[int]] = {}
    for column, variable in enumerate(stats.variables):
        variables.setdefault(variable, []).append(column)
    if features:
        columns = named(features, variables | by_position(stats.names), "feature")
        notes = first_only(len(columns), max(room, MAX_CHOSEN), "columns")
        columns = columns[: max(room, MAX_CHOSEN)]
        return Selection(columns, [stats.names[column] for column in columns], notes, [])

    # The second of two levels says nothing new. The rarer is kept, as it is what a rate counts.
    for variable, levels in variables.items():
        if len(levels) == 2:
            variables[variable] = [min(levels[::-1], key=lambda level: stats.mean[level])]
    passive = set(view.described.stats.variables if view.described and described else ())
    trained = set(view.columns.variables) - passive
    columns, total, repeats = [], 0, False
    for names, most in ((trained, room), (passive, MAX_DESCRIBED)):
        own = {name: variables[name] for name in variables if name in names}
        distinct = _each_once(view, own, most) if once else own
        columns += _most_distinctive(view, distinct, most)
        total, repeats = total + len(distinct), repeats or distinct != own

    shown = {stats.variables[column] for column in columns}
    notes = []
    if len(shown) < total:
        best = (
            "set the superclasses apart most"
            if _labels(view) is not None
            else "the map explains best"
        )
        notes.append(f"Shown: the {len(shown)} of {total:,} variables that {best}.")
    if len(columns) < sum(len(variables[variable]) for variable in shown):
        notes.append("Some levels are left out.")
    if repeats:
        notes.append("Of columns that say the same, one is shown.")
    advice = [f"shows {len(columns)} columns; {choose_others('features')}"] if notes else []
    return Selection(columns, [stats.names[column] for column in columns], notes, advice)


def _labels(view: MapView) -> np.ndarray | None:
    found = view.superclasses
    return found.labels if found and found.k > 1 else None


def _each_once(view: MapView, variables: dict[str, list[int]], room: int) -> dict[str, list[int]]:
    """Drop each column that repeats an earlier variable's, among those that may get `room`."""
    terms, left = Terms(view.profiled.means[:0], view.profiled), dict(variables)
    ranked = [name for name in rank_variables(view.profiled, _labels(view)) if name in variables]
    kept = np.empty(0, int)
    for name in sorted(ranked[: 3 * room], key=variables.__getitem__):
        left[name] = [at for at in left[name] if not terms.alike(at, kept).any()]
        kept = np.array([*kept, *left[name]], int)
    return {name: columns for name, columns in left.items() if columns}


def _most_distinctive(view: MapView, variables: Mapping[str, list[int]], room: int) -> list[int]:
    """Choose a column of each variable, the best first, and more levels if room is left."""
    if sum(map(len, variables.values())) <= room:
        return [column for columns in variables.values() for column in columns]
    profiled, labels = view.profiled, _labels(view)
    best = [name for name in rank_variables(profiled, labels) if name in variables][:room]
    if labels is None:
        means, rows = profiled.means, view.mass
    else:
        means = np.array([profile.means for profile in view.profiles])
        rows = np.array([profile.share for profile in view.profiles])
    spread = rows @ np.nan_to_num(means - profiled.stats.mean) ** 2
    firsts = [max(variables[name], key=lambda column: spread[column]) for name in best]
    others = [column for name in best for column in variables[name] if column not in firsts]
    others.sort(key=lambda column: -spread[column])
    return sorted([*firsts, *others][:room])
