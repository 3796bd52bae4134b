"""Find the columns that a config or a layout names in each file, for training and new data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from somcli.config.data import Data
from somcli.config.fields import ColumnRange
from somcli.errors import InputError
from somcli.formats.chosen_rows import ChosenRows
from somcli.formats.layout import ID, LABEL, SOURCE_FILE, Extra, Layout
from somcli.formats.names import Names, folded, listing
from somcli.formats.source import Source
from somcli.tables.dates import DateFormat, find_date_format
from somcli.tables.guesses import Positions, find_id, may_be_id, sample_column, sample_columns

TIME_PARTS = ("time.year", "time.month")
DERIVED = (SOURCE_FILE.name, *TIME_PARTS)
"""These columns are computed, unless the file has one of the same name."""


@dataclass(frozen=True)
class Part:
    """A part is one file of a table, with the index of each column that has a role."""

    source: Source
    names: Names
    """These are the file's own names, or the names that its columns take by position."""
    features: list[int | None]
    """A feature has None if the file lacks its whole layer."""
    extras: dict[Extra, int]
    """Extras that are computed, such as time.month, are not among these."""
    dates: DateFormat | None
    """The time column is in this format. It is None for plain numbers."""
    id_levels: tuple[int, ...]
    """These columns make up the id, if it is an index of several levels."""


@dataclass(frozen=True)
class Roles:
    """Roles say what each column is for, and where it lies in each file."""

    layout: Layout
    parts: list[Part]
    left_out: dict[str, str]
    notes: list[str] = field(default_factory=list)
    few_words: list[str] = field(default_factory=list)
    """These columns were taken for text on the strength of only a few different words."""
    describable: list[str] = field(default_factory=list)
    """These unused columns have few values, and so would suit `data.describe`."""


def wrong_width(source: Source, width: int, expected: str) -> InputError:
    remedy = "give the same columns in the same order"
    if source.declared.all_numeric:
        remedy += ", or set data.samples if the array lies the other way round"
    return InputError(
        f"{source.name} has {width:,} columns, but {expected}; without names on both sides, "
        f"columns go by position, so {remedy}"
    )


def positions_in(names: Sequence[Names]) -> list[Positions]:
    """Return where each file holds the first file's columns."""
    later = ([other.find(name) for name in names[0].names] for other in names[1:])
    return [range(len(names[0].names)), *later]


def column_name(extra: Extra, layout: Layout) -> str | None:
    return {ID: layout.id_column, LABEL: layout.label_column}.get(extra, extra.name)


def _features(names: Names, layout: Layout, wanted_by: str, absent: set[str]) -> list[int | None]:
    features = [
        None if name in absent else names.require(name, wanted_by) for name in layout.features
    ]
    if len(set(features) - {None}) < len(features) - len(absent):
        # The map has both t and T, and the file only one.
        spelt = absent.union(names.names)
        lacking = [name for name in layout.features if name not in spelt]
        raise InputError(f"{names.source} has no column {listing(lacking)}, which {wanted_by}")
    return features


def date_format(
    source: Source, column: int, data: Data, layout: Layout | None
) -> DateFormat | None:
    """Find a column's format from the whole file, as a few chosen days may not show it."""
    whole = source.whole if isinstance(source, ChosenRows) else source
    sample = sample_column(whole, column, data.markers)
    day_first = layout.day_first if layout and data.day_first is None else data.day_first
    place = f"{source.name}, column {source.names[column]!r}"
    return find_date_format(
        sample.cells, sample.is_numeric, day_first, source.declared.calendar, place
    )


def locate(
    source: Source,
    names: Names,
    layout: Layout,
    data: Data,
    wanted_by: str,
    absent: set[str] | None = None,
) -> Part:
    """Find the layout's extras and features in `source`, apart from the `absent` features."""
    extras = {}
    for extra in layout.extras:
        name = column_name(extra, layout)
        if name is not None and (name not in DERIVED or names.find(name) is not None):
            extras[extra] = names.require(name, wanted_by)
    time = next((index for extra, index in extras.items() if extra.role == "time"), None)
    dates = None if time is None else date_format(source, time, data, layout)
    for extra in layout.extras:
        if extra.name in TIME_PARTS and extra not in extras and dates is None:
            remedy = (
                "set data.time to a column of dates"
                if time is None
                else f"{names.names[time]!r} holds none; use that column itself, or give dates"
            )
            raise InputError(f"{extra.name} comes from the dates of data.time: {remedy}")
    features = _features(names, layout, wanted_by, absent or set())
    is_index = data.id is None and ID in extras and extras[ID] == source.declared.index_column
    id_levels = source.declared.index_levels if is_index else ()
    return Part(source, names, features, extras, dates, id_levels)


def names_for_map(source: Source, layout: Layout, data: Data) -> Names:
    """Return the source's own names if both sides have names, or else the map's, by position."""
    own = Names(source.name, source.names)
    if source.named and (layout.named or all(own.find(n) is not None for n in layout.features)):
        return own
    width = len(source.names)
    ids = [i for i, name in enumerate(source.names) if folded(name) == "id"]
    declared = source.declared
    aside = {*declared.index_levels, declared.label_column, declared.time_column}
    aside |= {own.find(data.id), own.find(data.label), *ids}
    rest = [index for index in range(width) if index not in aside]
    for columns in (rest, range(width)):
        for expected in (layout.columns, layout.features):
            if len(columns) == len(expected):
                renamed, taken = dict(zip(columns, expected, strict=True)), set(expected)
                # A column set aside must not keep a number that another has just been given.
                names = [f"({name})" if name in taken else name for name in source.names]
                return Names(source.name, [renamed.get(i, name) for i, name in enumerate(names)])
    needs = f"the map has {len(layout.features):,} features"
    if len(layout.columns) > len(layout.features):
        needs += f", out of {len(layout.columns):,} columns in its training data"
    raise wrong_width(source, width, needs)


def _absent_layers(names: Names, layout: Layout) -> dict[str, tuple[str, ...]]:
    """Return the layers that have no column in `names`, as long as some other feature has one."""
    absent = {
        layer: features
        for layer, features in layout.layers.items()
        if all(names.find(name) is None for name in features)
    }
    return absent if sum(map(len, absent.values())) < len(layout.features) else {}


def _extras_to_read(layout: Layout, every: Sequence[Names]) -> list[Extra]:
    """Return the map's extras that every new file has, and those that a transform needs."""

    def everywhere(name: str) -> bool:
        return name == SOURCE_FILE.name or all(names.find(name) is not None for names in every)

    trained = [extra for extra in layout.extras if extra not in (ID, LABEL)]
    needed = {extra.name for extra in trained if extra.role == "by"}
    time = next((extra.name for extra in trained if extra.role == "time"), None)
    if time is not None and (everywhere(time) or not all(map(everywhere, needed & {*TIME_PARTS}))):
        needed |= {time, *TIME_PARTS}
    return [extra for extra in trained if extra.name in needed or everywhere(extra.name)]


def new_data_roles(
    sources: Sequence[Source], data: Data, layout: Layout, *, labels_apart: bool
) -> Roles:
    """Match new data to a trained map's `layout`, and find its own id and label."""
    every = [names_for_map(source, layout, data) for source in sources]
    first, names = sources[0], every[0]
    features = set(map(names.find, layout.features))

    def choose(key: str, wanted: str | None, trained: str | None) -> int | None:
        if wanted is None:
            everywhere = all(other.find(trained) is not None for other in every)
            return names.find(trained) if everywhere else None
        own = Names(first.name, first.names).find(wanted)
        if own is not None and own not in features:
            return own
        return names.require(wanted, f"data.{key} names")

    by_file = labelled_by_file(names, data)
    trained = None if labels_apart else layout.label_column
    label = None if by_file else choose("label", data.label, trained)
    if label is None and not (labels_apart or by_file) and LABEL in layout.extras:
        label = first.declared.label_column
    id_index = choose("id", data.id, layout.id_column)
    extras = _extras_to_read(layout, every)
    used = {*features, label, *(names.find(extra.name) for extra in extras)}
    spare = [index for index in range(len(names.names)) if index not in used]
    row_names = first.declared.index_column
    if id_index is None and row_names not in {*features, label}:
        name = None if row_names is None else names.names[row_names]
        id_index = choose("id", None, name)
    if id_index is None and not first.declared.all_numeric:
        positions = positions_in(every)
        # A first column that training did not take for the id is none here either.
        new_first = layout.column_names.find(names.names[0]) is None
        likely = [
            index
            for index in spare
            if (may_be_id(names.names[index]) or (index == 0 and new_first))
            and all(at[index] is not None for at in positions)
        ]
        located = list(zip(sources, positions, strict=True))
        id_index = find_id(names.names, sample_columns(located, likely, data.markers))
    present = {ID: id_index is not None, LABEL: labels_apart or by_file or label is not None}
    found = replace(
        layout,
        id_column=None if id_index is None else names.names[id_index],
        label_column=data.label if by_file else None if label is None else names.names[label],
        extras=(*filter(present.get, present), *extras),
    )
    parts, notes = [], []
    for source, own in zip(sources, every, strict=True):
        layers = _absent_layers(own, layout)
        absent = {name for features in layers.values() for name in features}
        parts.append(locate(source, own, found, data, "the map needs", absent))
        notes += [f"{source.name} lacks the layer {n!r}, which counts as missing" for n in layers]
    left_out = {names.names[i]: "not a feature of the map" for i in spare if i != id_index}
    return Roles(found, parts, left_out, notes)


Patterns = Sequence[str | ColumnRange]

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


def _role_patterns(data: Data) -> dict[str, Patterns]:
    """Return what the config lists for each role."""
    steps = data.transform if isinstance(data.transform, tuple) else ()
    single = {"id": data.id, "label": data.label, "group": data.group, "time": data.time}
    single["weight"] = data.weight
    return {
        "features": data.features or (),
        "categorical": data.categorical,
        "ordered": list(data.ordered),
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
    if role == "label" and labelled_by_file(names, data):
        return [SOURCE_FILE.name]
    return [name for name in DERIVED if name in listed and names.find(name) is None]


def labelled_by_file(names: Names, data: Data) -> bool:
    return data.label == SOURCE_FILE.name and names.find(data.label) is None


def _expanded(names: Names, patterns: Patterns, role: str) -> list[int]:
    for index, count in Counter(names.spelt_out(patterns)).items():
        if count > 1 and role in ("features", "categorical", "ordered", "describe", "target"):
            raise InputError(f"{_key(role)} lists {names.names[index]!r} twice; remove one")
    found = list(dict.fromkeys(names.expand(patterns, f"{_key(role)} names")))
    takes_globs = role not in ("id", "label", "group", "time", "weight", "by", "ordered")
    if len(found) > len(patterns) and not takes_globs:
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
    passive = {*given["describe"], *given["group"], *given["weight"], *times} - named["features"]
    if given["features"] and passive.issuperset(given["features"]):
        raise InputError(
            "data.features matches only columns under data.describe, data.group or data.time "
            "(or data.weight), which a glob or a range passes over; name the features, or narrow "
            "those keys"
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
