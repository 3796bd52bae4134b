"""`som superclass` and `som plot` replace what is derived from a run, and leave nothing stale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from somcli.config import plain_yaml
from somcli.config.loading import validate
from somcli.config.schema import EUCLIDEAN_ONLY_METHODS, Superclass
from somcli.core.grid import NO_UNIT
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.figures.kinds import KINDS
from somcli.figures.options import FORMATS, Options
from somcli.formats import arrow
from somcli.formats.write import ColumnBlock
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline.assignments import superclass_names, superclass_numbers
from somcli.pipeline.place import with_superclass_scores
from somcli.runs import following, outputs
from somcli.runs.folder import COMPARISON, CONFIG, REPORT, Change, Record, locked
from somcli.runs.stored import StoredRun
from somcli.runs.unit_tables import TABLES
from somcli.superclasses.grouping import GIVEN, GROUPING_FILE, Grouping
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.view import MapView


def regroup(
    folder: Path,
    changes: Mapping[str, object],
    names: Mapping[int, str],
    merges: Sequence[Sequence[int]],
    splits: Sequence[int],
    follow: Path | None,
    threads: int | None,
    listener: Listener,
) -> Superclasses:
    """Find, split, name or merge the superclasses, and renew every file that shows them.

    The units are clustered anew with the `changes` to their settings, unless only splits, names,
    merges or a run to follow are given.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    with locked(folder), Change(folder) as change:
        run = StoredRun(folder)
        grouping, grouper = run.grouping, run.grouper
        if grouping is None:
            grouping = grouper.find(_settings(run, changes))
        elif changes or not (names or merges or splits or follow):
            # Whoever asks for k groups gets k, so an earlier split or merge is not repeated.
            asked = _settings(run, changes)
            grouping = grouper.regrouped(grouping, asked, keep_edits="k" not in changes)
        if follow:
            earlier = following.of_stored(run, following.run_to_follow(follow), threads, listener)
            grouping = grouper.followed(grouping, earlier)
        grouping = grouper.revised(grouper.split(grouping, splits), names, merges)
        found = grouping.shown

        tree = plain_yaml.parse(run.config_text, CONFIG)
        text = plain_yaml.dump(tree | {"superclass": grouping.resolved.model_dump(mode="json")})
        model = run.model.with_superclasses(found)
        metrics = with_superclass_scores(run.metrics, run.summary, found.labels)
        view = replace(run.view, superclasses=found, metrics=metrics, config_text=text)
        outputs.write_grouped(change, model, grouping, view)
        if file := run.assignments_file:
            blocks = (_regrouped(block, model) for block in run.assignments())
            outputs.write_assignments(change, file.name, blocks)

        figures = {}
        for name, options in run.figures.items():
            if KINDS[name.partition(".")[0]].missing(view):
                change.remove(f"figures/{name}")
            else:
                figures[name] = options
        if run.config.output.figures is True:
            figures.setdefault("superclasses.png", Options.of())
        outputs.write_figures(change, kinds.files(view, figures), len(figures), listener)
        change.commit(_with_edits(_renew_report(change, run, view, grouping, figures), run, change))
    return replace(found, labels=found.unit_numbers)


def _regrouped(block: pa.RecordBatch, model: Model) -> ColumnBlock:
    """Return a stored block with the superclasses of `model`. This needs no data."""
    winners = np.nan_to_num(arrow.to_floats(block["unit"]), nan=NO_UNIT).astype(np.intp)
    columns: ColumnBlock = {}
    for name, cells in zip(block.schema.names, block.columns, strict=True):
        if name == "outlier" and model.superclass_names:
            columns["superclass_name"] = superclass_names(model, winners)
        if name not in ("superclass", "superclass_name"):
            columns[name] = cells
        if name == ("split" if "split" in block.schema.names else "distance"):
            columns["superclass"] = superclass_numbers(model, winners)
    if model.superclass_names:
        columns["superclass_name"] = superclass_names(model, winners)
    return columns


def _settings(run: StoredRun, changes: Mapping[str, object]) -> Superclass:
    """Return the settings that were last asked for, with the `changes` that are not None."""
    given = {key: value for key, value in changes.items() if value is not None}
    asked = run.grouping.asked if run.grouping else Superclass()
    before = asked.model_dump(exclude=set(GIVEN))
    if given.get("method") == "auto":
        before.pop("fill_empty", None)
    if not run.grouping and not run.grouper.companions:  # A run of format 1 lacks what auto needs.
        before["method"] = "ward"
    if given.get("method") in EUCLIDEAN_ONLY_METHODS:
        before.pop("distance", None)
    if (k := str(given.get("k"))).lstrip("-").isdecimal() and int(k) < 1:
        raise InputError(f"k is {k}, but must be from 1 to {run.model.grid.n_units}, or auto")
    settings = validate({"data": {}, "superclass": before | given}, str(run.path)).superclass
    assert settings
    return settings


def _with_edits(record: Record, run: StoredRun, change: Change) -> Record:
    """Record the rewritten files that were edited by hand, so that `som verify` still knows."""
    made_anew = (GROUPING_FILE, *TABLES)
    rewritten = (name for name in record.files if (change / name).exists())
    edited = {name for name in rewritten if name not in made_anew and run.was_edited(name)}
    return record.updated(edited=tuple(sorted({*record.edited, *edited}))) if edited else record


def redraw(
    folder: Path, wanted: Sequence[str], suffix: str, options: Options, listener: Listener
) -> list[Path]:
    """Draw the `wanted` kinds of figure, renew the report, and return the files written."""
    if suffix not in FORMATS:
        raise InputError(f"unknown format {suffix}; the formats are {', '.join(FORMATS)}")
    for kind in wanted:
        if kind != "all":
            kinds.kind_named(kind)
    with locked(folder), Change(folder) as change:
        run = StoredRun(folder)
        view, present = run.view, run.figures
        if "all" in wanted:
            chosen = [kind for kind in KINDS if kind in wanted or not KINDS[kind].missing(view)]
        else:
            chosen = list(
                dict.fromkeys(wanted or (name.partition(".")[0] for name in present))
            ) or outputs.configured_kinds(run.config.output.figures or True, view, listener)
        by_kind = kinds.options_by_kind(chosen, options)
        drawn = {own.file_name(kind, suffix): own for kind, own in by_kind.items()}
        if not wanted and not options.stored:  # Each figure is then drawn as it was last.
            drawn |= present
        outputs.write_figures(change, kinds.files(view, drawn, listener.note), len(drawn), listener)
        change.commit(_renew_report(change, run, view, run.grouping, present | drawn))
    paths = [folder / "figures" / name for name in drawn]
    return [*paths, folder / REPORT] if run.has(REPORT) else paths


def _renew_report(
    change: Change,
    run: StoredRun,
    view: MapView,
    grouping: Grouping | None,
    figures: dict[str, Options],
) -> Record:
    """Renew the report if the run has one, and return the record with these `figures`."""
    if run.config.output.report or run.has(REPORT):
        others = outputs.other_levels(view, run.grouper, grouping)
        outputs.write_report(change, view, figures, run.record, others)
    return run.record.updated(figures={name: options.stored for name, options in figures.items()})


def compare_methods(
    folder: Path, methods: Sequence[str], max_k: int | None
) -> dict[str, tuple[ScreeRow, ...]]:
    """Draw the scree curve of each METHOD or METHOD:DISTANCE in one figure, and return them."""
    from somcli.figures.comparisons import scree_comparison
    from somcli.figures.render import render

    with locked(folder), Change(folder) as change:
        run, asked = StoredRun(folder), {}
        for name in map(str.strip, methods):
            method, _, distance = name.partition(":")
            changes = {"method": method, "distance": distance or "euclidean", "max_k": max_k}
            asked[name] = _settings(run, changes)
        curves = {name: run.grouper.scree(settings) for name, settings in asked.items()}
        (change / COMPARISON).write_bytes(render(scree_comparison(curves, run.view.name), "png"))
        change.commit(run.record)
    return curves
