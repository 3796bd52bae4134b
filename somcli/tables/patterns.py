"""Turn the config's names, globs and ranges into the columns of each role."""

from collections import Counter
from collections.abc import Sequence

from somcli.config.data import Data
from somcli.config.fields import ColumnRange, as_list
from somcli.errors import InputError
from somcli.formats.layout import SOURCE_FILE, Layout
from somcli.formats.names import Names
from somcli.tables.parts import DERIVED

Patterns = Sequence[str | ColumnRange]
Roles = dict[str, list[str]]
"""This maps each role to the names of its columns, as the first file spells them."""

_LISTS = ("features", "categorical", "exclude", "describe", "target")
_SINGLE = ("id", "label", "group", "time", "weight")
_MAY_BE_DERIVED = {
    "describe": DERIVED,
    "group": DERIVED,
    "by": DERIVED,
    "label": [SOURCE_FILE.name],
}
_CONFLICTS = {
    "features": ("id", "label", "exclude", "target"),
    "categorical": ("id", "exclude", "target"),
    "ordered": ("id", "label", "exclude", "target", "categorical"),
    "describe": ("id", "exclude"),
    "target": ("id", "label", "exclude", "group", "time", "by"),
    "group": ("exclude", "time"),
    "time": ("exclude",),
    "by": ("exclude",),
    "weight": ("id", "label", "exclude", "group", "time"),
}
"""A column cannot have a role and one of its conflicts. Between two globs, the conflict wins."""


def _key(role: str) -> str:
    return "data.transform's by" if role == "by" else f"data.{role}"


def _columns(names: Names, patterns: Patterns, role: str) -> list[str]:
    """Return the columns that `patterns` match, followed by computed ones such as time.month."""
    for index, count in Counter(names.spelt_out(patterns)).items():
        if count > 1 and role not in ("exclude", "by"):
            raise InputError(f"{_key(role)} lists {names.names[index]!r} twice; remove one")
    derived = [n for n in _MAY_BE_DERIVED.get(role, ()) if n in patterns and names.find(n) is None]
    own = [pattern for pattern in patterns if pattern not in derived]
    found = dict.fromkeys(names.names[at] for at in names.expand(own, f"{_key(role)} names"))
    if len(found) > len(own) and role not in _LISTS:
        raise InputError(f"{_key(role)} matches {len(found):,} columns; name just one")
    return [*found, *derived]


def given_roles(names: Names, data: Data, marked_time: list[str]) -> Roles:
    """Return the columns that the config gives each role.

    A glob or a range passes over a column that is named for a conflicting role. `marked_time` has
    any column that the file itself marks as its time.
    """
    listed = {role: as_list(getattr(data, role)) for role in (*_LISTS, *_SINGLE)}
    steps = data.transform if isinstance(data.transform, tuple) else ()
    listed |= {"ordered": list(data.ordered), "by": [s.by for s in steps if s.by is not None]}
    given = {role: _columns(names, patterns, role) for role, patterns in listed.items()}
    named = {role: {names.names[at] for at in names.spelt_out(listed[role])} for role in listed}
    for role, others in _CONFLICTS.items():
        for other in others:
            for name in sorted(named[role] & named[other]):
                raise InputError(
                    f"{name!r} is under both {_key(role)} and {_key(other)}; remove it from one"
                )
            given[other] = [name for name in given[other] if name not in named[role]]
            taken = set(given[other])
            given[role] = [name for name in given[role] if name not in taken]
    times = given["time"] or marked_time
    passive = {*given["describe"], *given["group"], *given["weight"], *times} - named["features"]
    if given["features"] and passive.issuperset(given["features"]):
        raise InputError(
            "data.features matches only columns under data.describe, data.group or data.time "
            "(or data.weight), which a glob or a range passes over; name the features, or narrow "
            "those keys"
        )
    given["features"] = [name for name in given["features"] if name not in passive]
    return given


def select_features(layout: Layout, patterns: Patterns, key: str) -> list[int]:
    """Return the positions of the features that `patterns`, listed under `key`, stand for.

    Globs and ranges pass over the columns that are not features.
    """
    names, position = layout.column_names, layout.feature_positions
    chosen: list[int] = []
    for pattern in patterns:
        matched = [names.names[index] for index in names.expand([pattern], f"{key} names")]
        found = [position[name] for name in matched if name in position]
        if not found:
            raise InputError(
                f"{key}: {matched[0]!r} is not a feature; remove it here, or list it under "
                "data.features"
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def layer_features(layout: Layout, data: Data) -> dict[str, tuple[str, ...]]:
    """Return the features of each layer, in the order of the map."""
    layer_of: dict[int, str] = {}
    layers = {}
    for name, layer in data.layers.items():
        positions = sorted(select_features(layout, layer.columns, f"data.layers.{name}"))
        if not positions:
            raise InputError(f"data.layers.{name} has no columns; list some, or remove the layer")
        for position in positions:
            if layer_of.setdefault(position, name) != name:
                raise InputError(
                    f"{layout.features[position]!r} is in both the layers {layer_of[position]} "
                    f"and {name} of data.layers; remove it from one"
                )
        layers[name] = tuple(layout.features[position] for position in positions)
    return layers
