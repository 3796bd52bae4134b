"""Finding the columns that a config's names, globs and ranges stand for."""

from collections import Counter
from collections.abc import Sequence

from somcli.config.data import Data
from somcli.config.fields import ColumnRange
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.formats.names import Names
from somcli.tables.parts import DERIVED

Patterns = Sequence[str | ColumnRange]

_CONFLICTS = {
    "features": ("id", "label", "exclude", "target"),
    "categorical": ("id", "exclude", "target"),
    "describe": ("id", "exclude"),
    "target": ("id", "label", "exclude", "group", "time", "by"),
    "group": ("exclude", "time"),
    "time": ("exclude",),
    "by": ("exclude",),
}
"""A column cannot have a role and one of its conflicts. Between two globs, the conflict wins."""


def _role_patterns(data: Data) -> dict[str, Patterns]:
    """Return what the config lists for each role."""
    steps = data.transform if isinstance(data.transform, tuple) else ()
    single = {"id": data.id, "label": data.label, "group": data.group, "time": data.time}
    return {
        "features": data.features or (),
        "categorical": data.categorical,
        "exclude": data.exclude,
        "describe": data.describe,
        "target": data.target,
        "by": list(dict.fromkeys(step.by for step in steps if step.by is not None)),
        **{role: [] if name is None else [name] for role, name in single.items()},
    }


def _key(role: str) -> str:
    return "data.transform's by" if role == "by" else f"data.{role}"


def derived_names(names: Names, data: Data, role: str) -> list[str]:
    """Return the computed columns, such as time.month, that are listed for `role`."""
    listed = _role_patterns(data)[role] if role in ("describe", "group", "by") else ()
    return [name for name in DERIVED if name in listed and names.find(name) is None]


def _expanded(names: Names, patterns: Patterns, role: str) -> list[int]:
    for index, count in Counter(names.spelt_out(patterns)).items():
        if count > 1 and role in ("features", "categorical", "describe", "target"):
            raise InputError(f"{_key(role)} lists {names.names[index]!r} twice; remove one")
    found = list(dict.fromkeys(names.expand(patterns, f"{_key(role)} names")))
    if role in ("id", "label", "group", "time", "by") and len(found) > len(patterns):
        raise InputError(f"{_key(role)} matches {len(found):,} columns; name just one")
    return found


def given_roles(names: Names, data: Data, marked_time: int | None) -> dict[str, list[int]]:
    """Return the columns that the config gives each role.

    A glob or a range passes over a column that is named for a conflicting role. `marked_time` is
    the column that the file itself marks as its time.
    """
    given, named = {}, {}
    for role, listed in _role_patterns(data).items():
        derived = derived_names(names, data, role)
        given[role] = _expanded(names, [p for p in listed if p not in derived], role)
        named[role] = set(names.spelt_out(listed))
    for role, others in _CONFLICTS.items():
        for other in others:
            for index in sorted(named[role] & named[other]):
                raise InputError(
                    f"{names.names[index]!r} is under both {_key(role)} and {_key(other)}; "
                    "remove it from one"
                )
            given[other] = [index for index in given[other] if index not in named[role]]
            taken = set(given[other])
            given[role] = [index for index in given[role] if index not in taken]
    times = given["time"] or ([] if marked_time is None else [marked_time])
    passive = {*given["describe"], *given["group"], *times} - named["features"]
    if given["features"] and passive.issuperset(given["features"]):
        raise InputError(
            "data.features matches only columns under data.describe, data.group or data.time, "
            "which a glob or a range passes over; name the features, or narrow those keys"
        )
    given["features"] = [index for index in given["features"] if index not in passive]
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
