"""Deciding what each column is for: from the config for training, from the map for new data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.formats.names import Names, folded, listing
from somcli.formats.source import Source
from somcli.tables.column_types import Positions, Sample, may_be_id, sample_columns


@dataclass(frozen=True)
class Part:
    """One source, and the index in it of each column that has a role."""

    source: Source
    names: Names
    """Its own, or the names that its columns take by position."""
    features: list[int]
    id: int | None
    label: int | None


@dataclass(frozen=True)
class Roles:
    layout: Layout
    parts: list[Part]
    left_out: dict[str, str]
    notes: list[str] = field(default_factory=list)


def _wrong_width(source: Source, width: int, expected: str) -> InputError:
    remedy = "give the same columns in the same order"
    if source.all_numeric:
        remedy += ", or set data.samples if the array lies the other way round"
    return InputError(
        f"{source.name} has {width:,} columns, but {expected}; without names on both sides, "
        f"columns go by position, so {remedy}"
    )


def _names_like(source: Source, first: Source, names: Names) -> Names:
    """A later file's names: its own, or by position those of the first file."""
    if source.named and first.named:
        return Names(source.name, source.names)
    if len(source.names) != len(first.names):
        raise _wrong_width(source, len(source.names), f"{first.name} has {len(first.names):,}")
    return Names(source.name, names.names)


def _part(source: Source, names: Names, layout: Layout, wanted_by: str) -> Part:
    features = [names.require(name, wanted_by) for name in layout.features]
    if len(set(features)) < len(features):  # The map has both t and T, and the file only one.
        lacking = [name for name in layout.features if name not in names.names]
        raise InputError(f"{source.name} has no column {listing(lacking)}, which {wanted_by}")
    id_index, label = (
        None if name is None else names.require(name, "the first file has")
        for name in (layout.id_column, layout.label_column)
    )
    return Part(source, names, features, id_index, label)


def _positions(names: Sequence[Names]) -> list[Positions]:
    return [[other.find(name) for name in names[0].names] for other in names]


def _setting(names: Names, name: str | None, key: str) -> int | None:
    return None if name is None else names.require(name, f"data.{key} names")


def _find_id(source: Source, names: Names, samples: dict[int, Sample]) -> int | None:
    """Among the sampled columns: the file's own row names, or a column that looks like ids."""
    if source.index_column in samples:
        return source.index_column
    for index, sample in samples.items():
        name = names.names[index]
        if sample.is_id(name) and (sample.is_distinct or sample.is_running or folded(name) == "id"):
            return index
    return None


def _reason_to_leave(source: Source, index: int, sample: Sample) -> str | None:
    if index == source.index_column:
        return "row names"
    if not sample.is_numeric:
        return sample.description()
    if sample.is_date(source.names[index]):
        return "dates, by its name"
    return "an id, by its name" if sample.is_id(source.names[index]) else None


def _check_apart(names: Names, settings: dict[str, list[int]]) -> None:
    for key in ("features", "categorical"):
        seen: set[int] = set()
        for index in settings[key]:
            if index in seen:
                raise InputError(f"data.{key} lists {names.names[index]!r} twice; remove one")
            seen.add(index)
        for other in ("id", "label", "exclude"):
            for index in seen.intersection(settings[other]):
                raise InputError(
                    f"{names.names[index]!r} is under both data.{key} and data.{other}; "
                    "remove it from one"
                )


def training_roles(sources: Sequence[Source], data: Data) -> Roles:
    first = sources[0]
    names = Names(first.name, first.names)
    every = [names, *(_names_like(source, first, names) for source in sources[1:])]
    given = {
        key: [names.require(name, f"data.{key} names") for name in listed if name is not None]
        for key, listed in (
            ("features", data.features or ()),
            ("categorical", data.categorical),
            ("exclude", data.exclude),
            ("id", [data.id]),
            ("label", [data.label]),
        )
    }
    _check_apart(names, given)
    settled = {*given["categorical"], *given["exclude"], *given["id"], *given["label"]}
    open_columns = [index for index in range(len(first.names)) if index not in settled]
    located = list(zip(sources, _positions(every), strict=True))
    samples = {} if first.all_numeric else sample_columns(located, open_columns, data.missing)
    listed = {*given["features"], *given["categorical"]}
    unlisted = {index: sample for index, sample in samples.items() if index not in listed}
    id_index = given["id"][0] if given["id"] else _find_id(first, names, unlisted)
    label = given["label"][0] if given["label"] else None

    reasons = dict.fromkeys(given["exclude"], "under data.exclude")
    for index in open_columns:
        if index not in listed:
            reason = _reason_to_leave(first, index, samples[index]) if samples else None
            if reason or data.features is not None:
                reasons[index] = reason or "not under data.features"
    features = list(dict.fromkeys(given["features"] + given["categorical"]))
    if data.features is None:
        chosen = {*open_columns, *listed} - {*reasons, id_index}
        features = sorted(chosen)
    textual = {i for i, sample in samples.items() if sample.cells and not sample.is_numeric}
    categorical = textual.union(given["categorical"])

    left_out = {first.names[i]: reasons[i] for i in sorted(reasons) if i not in (id_index, label)}
    for other in every[1:]:
        left_out |= {n: f"not in {first.name}" for n in other.names if names.find(n) is None}
    if not features:
        why = listing([f"{name} ({reason})" for name, reason in left_out.items()], 6)
        raise InputError(
            f"{first.name} has no numeric column to train on{': ' * bool(why)}{why}; list text "
            "columns under data.features, or set data.separator if the columns were not split"
        )
    layout = Layout(
        features=tuple(first.names[index] for index in features),
        categorical=tuple(first.names[index] for index in features if index in categorical),
        named=first.named,
        id_column=None if id_index is None else first.names[id_index],
        label_column=None if label is None else first.names[label],
        columns=tuple(first.names),
    )
    notes = [
        f"{first.names[index]!r} counts up like a row number, but is used as a feature; "
        "if that is wrong, set data.id or data.exclude"
        for index in features
        if index in unlisted and len(samples[index].cells) >= 10 and samples[index].is_running
    ]
    pairs = zip(sources, every, strict=True)
    parts = [_part(source, own, layout, f"{first.name} has") for source, own in pairs]
    return Roles(layout, parts, left_out, notes)


def _names_for_map(source: Source, layout: Layout, data: Data) -> Names:
    """The source's own names if both sides have some; else the map's, by position."""
    own = Names(source.name, source.names)
    if source.named and (layout.named or all(own.find(n) is not None for n in layout.features)):
        return own
    width = len(source.names)
    ids = [i for i, name in enumerate(source.names) if folded(name) == "id"]
    aside = {source.index_column, own.find(data.id), own.find(data.label), *ids}
    rest = [index for index in range(width) if index not in aside]
    for columns in (rest, range(width)):
        for expected in (layout.columns, layout.features):
            if len(columns) == len(expected):
                renamed = dict(zip(columns, expected, strict=True))
                # A column set aside must not keep a number that another has just been given.
                names = [n if n not in expected else f"({n})" for n in source.names]
                return Names(source.name, [renamed.get(i, name) for i, name in enumerate(names)])
    needs = f"the map has {len(layout.features):,} features"
    if len(layout.columns) > len(layout.features):
        needs += f", out of {len(layout.columns):,} columns in its training data"
    raise _wrong_width(source, width, needs)


def new_data_roles(
    sources: Sequence[Source], data: Data, layout: Layout, *, labels_apart: bool
) -> Roles:
    every = [_names_for_map(source, layout, data) for source in sources]
    first, names = sources[0], every[0]
    features = {names.require(name, "the map needs") for name in layout.features}

    def choose(key: str, wanted: str | None, trained: str | None) -> int | None:
        if wanted is None:
            everywhere = all(other.find(trained) is not None for other in every)
            return names.find(trained) if everywhere else None
        own = Names(first.name, first.names).find(wanted)
        return own if own is not None and own not in features else _setting(names, wanted, key)

    label = choose("label", data.label, None if labels_apart else layout.label_column)
    id_index = choose("id", data.id, layout.id_column)
    spare = [i for i in range(len(names.names)) if i not in features and i != label]
    if id_index is None and not first.all_numeric:
        positions = _positions(every)
        shared = [i for i in spare if all(at[i] is not None for at in positions)]
        likely = [i for i in shared if i == first.index_column or may_be_id(names.names[i])]
        located = list(zip(sources, positions, strict=True))
        id_index = _find_id(first, names, sample_columns(located, likely, data.missing))
    found = replace(
        layout,
        id_column=None if id_index is None else names.names[id_index],
        label_column=None if label is None else names.names[label],
    )
    pairs = zip(sources, every, strict=True)
    parts = [_part(source, own, found, "the map needs") for source, own in pairs]
    left_out = {names.names[i]: "not a feature of the map" for i in spare if i != id_index}
    return Roles(found, parts, left_out)
