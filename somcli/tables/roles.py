"""Deciding what each column of the training data is for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import ID, LABEL, Extra, Layout
from somcli.formats.names import Names, listing
from somcli.formats.source import Source
from somcli.tables.column_types import Sample, find_id, sample_columns
from somcli.tables.parts import Roles, locate, positions_in, wrong_width
from somcli.tables.patterns import derived_names, given_roles, layer_features

Given = Mapping[str, list[int]]
_PASSIVE = ("describe", "target", "group", "time", "by")


def _names_like(source: Source, first: Source, names: Names) -> Names:
    """A later file's names: its own, or by position those of the first file."""
    if source.named and first.named:
        return Names(source.name, source.names)
    if len(source.names) != len(first.names):
        raise wrong_width(source, len(source.names), f"{first.name} has {len(first.names):,}")
    return Names(source.name, names.names)


def _reason_to_leave(source: Source, index: int, sample: Sample) -> str | None:
    if index == source.index_column:
        return "row names"
    if not sample.is_numeric:
        return sample.description()
    if sample.is_date(source.names[index]):
        return "dates, by its name"
    return "an id, by its name" if sample.is_id(source.names[index]) else None


def _passive_extras(
    names: Names, data: Data, given: Given, categorical: set[int]
) -> Iterator[Extra]:
    for index in categorical.intersection(given["target"]):
        raise InputError(
            f"data.target: {names.names[index]!r} holds text, but a target is a number; "
            "to predict classes, make it data.label"
        )
    roles: tuple[Literal["group", "by", "describe"], ...] = ("group", "by", "describe")
    targets = set(given["target"])
    for role in roles:
        for index in given[role]:
            if role != "describe" or index in categorical:
                yield Extra(role, names.names[index], "level")
            elif index not in targets:
                yield Extra(role, names.names[index], "number")
        yield from (Extra(role, name, "level") for name in derived_names(names, data, role))
    yield from (Extra("target", names.names[index], "number") for index in given["target"])
    for index in given["time"]:
        yield Extra("time", names.names[index], "number")
        yield Extra("time", names.names[index], "text")


def training_roles(sources: Sequence[Source], data: Data, *, labels_apart: bool) -> Roles:
    first = sources[0]
    names = Names(first.name, first.names)
    every = [names, *(_names_like(source, first, names) for source in sources[1:])]
    given = given_roles(names, data)
    passive = {index for role in _PASSIVE for index in given[role]}
    aside = {*given["exclude"], *given["id"], *given["label"]}
    no_features = passive | aside
    listed = given["features"] + [i for i in given["categorical"] if i not in no_features]
    if data.features is None:
        layered = names.spelt_out(p for layer in data.layers.values() for p in layer.columns)
        listed += [index for index in layered if index not in no_features]
    settled = {*listed, *passive, *aside}
    undecided = [index for index in range(len(first.names)) if index not in settled]
    judged = sorted({*undecided, *listed, *given["describe"], *given["target"]})
    located = list(zip(sources, positions_in(every), strict=True))
    samples = {} if first.all_numeric else sample_columns(located, judged, data.markers)
    unlisted = {index: samples[index] for index in undecided if samples}
    id_index = given["id"][0] if given["id"] else find_id(first, first.names, unlisted)
    label = given["label"][0] if given["label"] else None

    reasons = dict.fromkeys(given["exclude"], "under data.exclude")
    for index in undecided:
        reason = _reason_to_leave(first, index, samples[index]) if samples else None
        if reason or data.features is not None:
            reasons[index] = reason or "not under data.features"
    features = list(dict.fromkeys(listed))
    if data.features is None:
        features = sorted({*undecided, *listed} - {*reasons, id_index})
    textual = {i for i, sample in samples.items() if sample.cells and not sample.is_numeric}
    categorical = textual.union(given["categorical"])

    left_out = {first.names[i]: reasons[i] for i in sorted(reasons) if i not in (id_index, label)}
    for other in every[1:]:
        left_out |= {n: f"not in {first.name}" for n in other.names if names.find(n) is None}
    if not features:
        why = listing([f"{name} ({reason})" for name, reason in left_out.items()], 6)
        raise InputError(
            f"{first.name} has no numeric column to train on{f': {why}' if why else ''}; list text "
            "columns under data.features, or set data.separator if the columns were not split"
        )
    present = {ID: id_index is not None, LABEL: labels_apart or label is not None}
    layout = Layout(
        features=tuple(first.names[index] for index in features),
        categorical=tuple(first.names[index] for index in features if index in categorical),
        named=first.named,
        id_column=None if id_index is None else first.names[id_index],
        label_column=None if label is None else first.names[label],
        columns=tuple(first.names),
        extras=(*filter(present.get, present), *_passive_extras(names, data, given, categorical)),
    )
    notes = [
        f"{first.names[index]!r} counts up like a row number, but is used as a feature; "
        "if that is wrong, set data.id or data.exclude"
        for index in features
        if index in unlisted and len(samples[index].cells) >= 10 and samples[index].is_running
    ]
    parts = []
    for source, own in zip(sources, every, strict=True):
        parts.append(part := locate(source, own, layout, data, f"{first.name} has"))
        if part.dates and layout.day_first is None:
            layout = replace(layout, day_first=part.dates.day_first)
    return Roles(replace(layout, layers=layer_features(layout, data)), parts, left_out, notes)
