"""Deciding what each column of the training data is for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import ID, LABEL, Extra, Field, Layout
from somcli.formats.names import Names, listing
from somcli.formats.source import Source, training_mark
from somcli.tables import guesses
from somcli.tables.guesses import (
    ColumnSample,
    Located,
    sample_column,
    sample_columns,
    sample_missing_words,
)
from somcli.tables.parts import (
    Part,
    Roles,
    derived_names,
    given_roles,
    labelled_by_file,
    layer_features,
    locate,
    positions_in,
    wrong_width,
)
from somcli.tables.where import first_month

Given = Mapping[str, list[int]]
"""This maps each role to the indices of its columns."""
_FEW_WORDS = 5


def _names_like(source: Source, first: Source, names: Names) -> Names:
    """Return a later file's names: its own, or by position those of the first file."""
    if source.named and first.named:
        return Names(source.name, source.names)
    if len(source.names) != len(first.names):
        raise wrong_width(source, len(source.names), f"{first.name} has {len(first.names):,}")
    return Names(source.name, names.names)


def _with_marked_roles(given: Given, source: Source, *, labels_apart: bool) -> dict[str, list[int]]:
    """Add the id, time and label that the file itself marks, where the config leaves them open."""
    marked = {
        "id": (source.declared.index_column, ("features", "categorical", "label", "weight")),
        "time": (source.declared.time_column, ("target", "group", "weight")),
        "label": (
            None if labels_apart else source.declared.label_column,
            set(given) - {"describe"},
        ),
    }
    found = dict(given)
    for role, (column, rivals) in marked.items():
        taken = any(column in given[rival] for rival in ("exclude", *rivals))
        if column is not None and not given[role] and not taken:
            found[role] = [column]
    return found


def _listed_features(names: Names, data: Data, given: Given) -> list[int]:
    """Return the columns of `features`, and those only in `categorical`, `ordered` or a layer."""
    other_roles = given.keys() - {"features", "categorical", "ordered"}
    others = {index for role in other_roles for index in given[role]}
    implied = given["categorical"] + given["ordered"]
    if data.features is None:
        implied += names.spelt_out(p for layer in data.layers.values() for p in layer.columns)
    return list(dict.fromkeys(given["features"] + [i for i in implied if i not in others]))


def _sample(located: Located, columns: set[int], markers: Sequence[str]) -> dict[int, ColumnSample]:
    first = located[0][0]
    declared = first.declared
    if declared.all_numeric:
        columns = columns & {declared.label_column, declared.time_column, *declared.text_columns}
    return sample_columns(located, sorted(columns), markers)


def _sample_labels(
    located: Located, data: Data, given: Given, undecided: Sequence[int]
) -> dict[int, ColumnSample]:
    """Sample the label, or columns that look like one, apart, so a wide table cuts no sample."""
    if given["label"] or data.features is not None:
        return sample_columns(located, given["label"], ())
    names = located[0][0].names
    named = sample_columns(located, [i for i in undecided if guesses.may_be_label(names[i])], ())
    return {index: sample for index, sample in named.items() if guesses.holds_classes(sample)}


def _reasons_to_leave(
    first: Source, undecided: Sequence[int], samples: Mapping[int, ColumnSample]
) -> dict[int, str]:
    known = dict.fromkeys(first.declared.index_levels, "row names")
    known |= first.declared.not_features.items()
    known |= dict.fromkeys(guesses.find_results(first.names), "a result of som map")
    reasons = {
        index: known.get(index)
        or (index in samples and guesses.reason_to_leave(first.names[index], samples[index]))
        for index in undecided
    }
    return {index: reason for index, reason in reasons.items() if reason}


def _with_categories(
    located: Located,
    data: Data,
    given: Given,
    unlisted: Mapping[int, ColumnSample],
    reasons: Mapping[int, str],
) -> dict[str, list[int]]:
    """Make the categories features if they are at least half of the columns, or describe them."""
    words = {index for index, reason in reasons.items() if reason in ("text", "true or false")}
    candidates = (words | {*given["features"]}) - {*given["id"]}
    samples = {index: sample for index, sample in unlisted.items() if index in candidates}
    found = set(guesses.find_categories(located, samples, data.markers))
    categories = found | {*given["features"]} & {*given["categorical"], *given["ordered"]}
    if len(categories) >= len({*given["features"]} - categories):
        return {**given, "features": sorted({*given["features"], *found})}
    return {**given, "describe": sorted(found & words)}


def _other_extras(names: Names, data: Data, given: Given, categorical: set[int]) -> Iterator[Extra]:
    """Yield the extras other than the id and the label."""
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
    yield from (Extra("weight", names.names[index], "number") for index in given["weight"])
    for index in given["time"]:
        yield Extra("time", names.names[index], "number")
        yield Extra("time", names.names[index], "text")


def _check_classes(
    labels: ColumnSample, source: Source, column: int, sources: Sequence[Source], *, apart: bool
) -> None:
    """Refuse labels that are continuous numbers."""
    if not guesses.is_continuous(labels, sum(rows.estimated_rows for rows in sources)):
        return
    place, remedy = source.name, "make them a column of the table, and name it under data.target"
    if not apart:
        place += f", column {source.names[column]!r}"
        remedy = (
            "name the column under data.target in place of data.label (if each number is a "
            "class, list it under data.categorical too)"
        )
    raise InputError(
        f"{place}: the labels are {len(labels.distinct):,} or more different numbers, too many "
        f"for classes; to predict such numbers, {remedy}"
    )


def _whole_fields(first: Source, features: Sequence[int], *, weighed: bool) -> Iterator[Field]:
    """Yield the gridded variables whose cells are all among `features`, in order."""
    for field in first.declared.fields:
        cells = range(field.first_feature, field.first_feature + len(field.y) * len(field.x))
        at = features.index(cells[0]) if cells[0] in features else 0
        if features[at : at + len(cells)] == list(cells):
            yield replace(field, first_feature=at)
        elif weighed and not set(cells).isdisjoint(features):
            raise InputError(
                f"data.area_weights needs every cell of {field.variable} as a feature; "
                "remove data.features and data.exclude, or data.area_weights"
            )


def _doubtful_features(first: Source, guessed: Mapping[int, ColumnSample]) -> Iterator[str]:
    """Yield a note on each guessed feature that looks like a row number or a target."""
    for index, sample in guessed.items():
        name = first.names[index]
        if len(sample.cells) >= 10 and sample.counts_up:
            yield (
                f"{name!r} counts up like a row number, but is used as a feature; "
                "if that is wrong, set data.id or data.exclude"
            )
        elif guesses.may_be_label(name) and not guesses.holds_classes(sample):
            yield f"{name!r} is used as a feature; to predict it instead, set data.target"


def _no_features(first: Source, left_out: Mapping[str, str]) -> InputError:
    why = listing([f"{name} ({reason})" for name, reason in left_out.items()], 6)
    return InputError(
        f"{first.name} has no numeric column to train on{f': {why}' if why else ''}; list text "
        "columns under data.features, or set data.separator if the columns were not split"
    )


def _locate_all(
    sources: Sequence[Source], every: Sequence[Names], layout: Layout, data: Data
) -> tuple[Layout, list[Part]]:
    """Locate the layout in each file. The first dates to show the day's place settle it for all."""
    parts = []
    for source, names in zip(sources, every, strict=True):
        parts.append(part := locate(source, names, layout, data, f"{sources[0].name} has"))
        if part.dates and layout.day_first is None:
            layout = replace(layout, day_first=part.dates.day_first)
    return layout, parts


def _layout(
    sources: Sequence[Source],
    names: Names,
    data: Data,
    given: Given,
    text: Mapping[int, ColumnSample],
    labels: ColumnSample | None,
) -> Layout:
    """Build the layout from the settled roles in `given`, and the samples of `text` columns."""
    first, features = sources[0], given["features"]
    categorical = {*text, *given["categorical"], *given["ordered"]}
    ordered = dict(zip(given["ordered"], data.ordered.values(), strict=True))
    unordered = categorical - ordered.keys()
    used = sorted(text.keys() & {*features, *given["describe"], *given["group"], *given["by"]})
    na_levels = [first.names[index] for index in used if guesses.keeps_na(text[index])]
    if labels and guesses.keeps_na(labels):
        na_levels.append(LABEL.name)
    by_file = labelled_by_file(names, data)
    present = {ID: given["id"], LABEL: labels or by_file}
    layout = Layout(
        features=tuple(first.names[index] for index in features),
        categorical=tuple(first.names[index] for index in features if index in unordered),
        ordered={first.names[index]: ordered[index] for index in features if index in ordered},
        named=first.named,
        id_column=next((first.names[index] for index in given["id"]), None),
        label_column=next((first.names[index] for index in given["label"]), data.label),
        columns=tuple(first.names),
        extras=(*filter(present.get, present), *_other_extras(names, data, given, categorical)),
        na_levels=tuple(na_levels),
        fields=tuple(_whole_fields(first, features, weighed=bool(data.area_weights))),
        reading=first.reading,
        decimal_mark=training_mark(sources),
    )
    numbers = [i for i in given["describe"] if i not in categorical and i not in given["target"]]
    return replace(
        layout,
        layers=layer_features(layout, data),
        described_fields=tuple(_whole_fields(first, numbers, weighed=False)),
        first_month=first_month(data),
    )


def _few_words(
    first: Source, data: Data, given: Given, text: Mapping[int, ColumnSample]
) -> list[str]:
    """Return the text columns that would be misread if they went on in numbers."""
    matter = set(text) if data.features is None else {*given["features"], *given["describe"]}
    matter -= {*given["categorical"], *given["ordered"], *given["group"], *given["by"]}
    matter -= {*first.declared.text_columns}
    return [first.names[i] for i in text if i in matter and len(text[i].distinct) <= _FEW_WORDS]


def training_roles(
    sources: Sequence[Source], data: Data, labels_apart: tuple[Source, int] | None
) -> Roles:
    """Decide each column's role. `labels_apart` is a column of labels outside the sources."""
    first = sources[0]
    names = Names(first.name, first.names)
    every = [names, *(_names_like(source, first, names) for source in sources[1:])]
    located = list(zip(sources, positions_in(every), strict=True))

    # The config decides first, then the file's own marks, then the columns' names and cells.
    given = given_roles(names, data, first.declared.time_column)
    given = _with_marked_roles(given, first, labels_apart=bool(labels_apart))
    if data.id is None:  # One slice of a data frame may have been saved without its index.
        given["id"] = [i for i in given["id"] if all(at[i] is not None for _, at in located)]
    given["features"] = _listed_features(names, data, given)
    settled = {index for columns in given.values() for index in columns}
    undecided = [index for index in range(len(first.names)) if index not in settled]
    typed = (given[role] for role in ("features", "describe", "target", "group", "by"))
    samples = _sample(located, set(undecided).union(*typed), data.markers)
    for index in samples.keys() & {*given["features"], *given["describe"]} - {*given["target"]}:
        if not samples[index].cells:
            samples[index] = sample_missing_words(located, index, data.markers)
    unlisted = {index: samples[index] for index in undecided if index in samples}
    if not given["id"] and (found := guesses.find_id(first.names, unlisted)) is not None:
        given["id"] = [found]
    classes = _sample_labels(located, data, given, undecided)
    given["label"] = [] if labels_apart or labelled_by_file(names, data) else list(classes)[:1]

    reasons = _reasons_to_leave(first, undecided, samples)
    reasons |= dict.fromkeys(classes, "classes, for data.label or data.features")
    if data.features is None:
        given["features"] = sorted({*undecided, *given["features"]} - {*reasons, *given["id"]})
        if not data.describe:
            given = _with_categories(located, data, given, unlisted, reasons)
    else:
        reasons = dict.fromkeys(undecided, "not under data.features") | reasons
    reasons |= dict.fromkeys(given["exclude"], "under data.exclude")
    used = {index for role in ("id", "label", "features", "describe") for index in given[role]}
    unused = sorted(reasons.keys() - used)
    left_out = {first.names[index]: reasons[index] for index in unused}
    for other in every[1:]:
        left_out |= {n: f"not in {first.name}" for n in other.names if names.find(n) is None}
    if not given["features"]:
        raise _no_features(first, left_out)

    labels = None
    if labels_apart:
        _check_classes(labels := sample_column(*labels_apart), *labels_apart, sources, apart=True)
    for index in given["label"]:
        labels = classes[index]
        if index not in given["categorical"]:
            _check_classes(labels, first, index, sources, apart=False)
    text = {index: sample for index, sample in samples.items() if sample.is_text}
    layout = _layout(sources, names, data, given, text, labels)
    layout, parts = _locate_all(sources, every, layout, data)
    return Roles(
        layout,
        parts,
        left_out,
        notes=list(
            _doubtful_features(first, {i: unlisted[i] for i in given["features"] if i in unlisted})
        ),
        few_words=_few_words(first, data, given, text),
        describable=[
            first.names[i] for i in unused if i in unlisted and guesses.is_describable(unlisted[i])
        ],
    )
