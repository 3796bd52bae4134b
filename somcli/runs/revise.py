"""`som superclass` and `som plot` replace what is derived from a run, and leave nothing stale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from somcli.config import plain_yaml
from somcli.config.loading import validate
from somcli.config.schema import EUCLIDEAN_ONLY_METHODS, Superclass
from somcli.core.threads import machine_threads
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.figures.kinds import KINDS
from somcli.figures.options import FORMATS, Options
from somcli.formats.write import ColumnBlock, write_table
from somcli.model import Model
from somcli.pipeline.assignments import superclass_names, superclass_numbers
from somcli.runs import following, outputs
from somcli.runs.folder import COMPARISON, CONFIG, REPORT, Change, locked
from somcli.runs.stored import OpenRun, StoredRun, winners_in
from somcli.runs.unit_tables import TABLES
from somcli.superclasses.grouping import GIVEN, GROUPING_FILE, Grouping
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.types import FilePath
from somcli.view import MapView


class Revisable(OpenRun):
    """These methods of `Run` change its folder."""

    def superclass(
        self,
        *,
        k: int | str | None = None,
        method: str | None = None,
        distance: str | None = None,
        max_k: int | None = None,
        names: Mapping[int, str] | None = None,
        merge: Sequence[int] | Sequence[Sequence[int]] | None = None,
        split: int | Sequence[int] | None = None,
        follow: FilePath | OpenRun | None = None,
    ) -> Superclasses:
        """Cluster the units anew, or split, name and merge superclasses. Every file is renewed.

        Args:
            k, method, distance, max_k: The `superclass.*` keys. Each stays as it was last asked
                for unless it is given.
            names: Such as `{1: "Savers"}`, by the current numbers. An empty name removes one.
            merge: Superclasses to make one, such as `[2, 3]`, or several such lists.
            split: Superclasses to divide in two, before any are named or merged.
            follow: An earlier run, whose numbers and names the groups take before that.

        Returns:
            The new superclasses, with each unit's number in `labels`.
        """
        changes = _given(k=k, method=method, distance=distance, max_k=max_k)
        if not all(isinstance(number, Integral) for number in names or {}):
            raise InputError('names go by the superclasses\' numbers, as in {1: "Savers"}')
        merges: Any = [] if merge is None else list(merge)
        if any(isinstance(each, Integral) for each in merges):
            merges = [merges]
        splits = [] if split is None else np.atleast_1d(split).tolist()
        if not all(isinstance(number, int) for number in splits):
            raise InputError("split takes the superclasses' numbers, such as 2 or [2, 3]")
        with locked(self.path), Change(self.path) as change:
            run = StoredRun(self.path)
            grouping, grouper = run.grouping, run.grouper
            if grouping is None:
                grouping = grouper.find(_settings(run, changes))
            elif changes or not (names or merges or splits or follow):
                # Whoever asks for k groups gets k, so an earlier split or merge is not repeated.
                asked = _settings(run, changes)
                grouping = grouper.regrouped(grouping, asked, keep_edits="k" not in changes)
            if follow:
                path = follow.path if isinstance(follow, OpenRun) else Path(follow)
                earlier = following.of_stored(run, path, self.threads, self.listener)
                grouping = grouper.followed(grouping, earlier)
            grouping = grouper.revised(grouper.split(grouping, splits), names or {}, merges)
            found = grouping.shown

            tree = plain_yaml.parse(run.config_text, CONFIG)
            text = plain_yaml.dump(tree | {"superclass": grouping.resolved.model_dump(mode="json")})
            model = run.model.with_superclasses(found)
            view = replace(run.view.with_superclasses(found), config_text=text)
            outputs.write_grouped(change, model, grouping, view)
            if file := run.assignments_file:
                blocks = (_regrouped(block, model) for block in run.assignments())
                write_table(change / file.name, blocks, threads=self.threads or machine_threads())

            figures = run.figures
            for name in [name for name in figures if KINDS[name.partition(".")[0]].missing(view)]:
                change.remove(f"figures/{name}")
                del figures[name]
            if run.config.output.figures is True:
                figures.setdefault("superclasses.png", Options.of())
            outputs.write_figures(change, kinds.files(view, figures), len(figures), self.listener)
            _commit(change, run, view, grouping, figures)
        return replace(found, labels=found.unit_numbers)

    def compare_methods(
        self, methods: Sequence[str], *, max_k: int | None = None
    ) -> tuple[dict[str, tuple[ScreeRow, ...]], Path]:
        """Draw the scree curves of several clustering methods together. The superclasses stay.

        Args:
            methods: Each METHOD or METHOD:DISTANCE, such as `["ward", "pam:manhattan"]`.
            max_k: The largest k to score.

        Returns:
            Each method's curve, and the figure's file.
        """
        from somcli.figures.curves import scree_comparison
        from somcli.figures.plot import render

        if isinstance(methods, str) or not methods:
            raise InputError('give a list of methods to compare, such as ["ward", "kmeans"]')
        with locked(self.path), Change(self.path) as change:
            run, asked = StoredRun(self.path), {}
            for name in map(str.strip, methods):
                method, _, distance = name.partition(":")
                changes = _given(method=method, distance=distance or "euclidean", max_k=max_k)
                asked[name] = _settings(run, changes).updated(k=1)
            curves = {name: run.grouper.clustered(each).scree for name, each in asked.items()}
            figure = scree_comparison(curves, run.view.name)
            (change / COMPARISON).write_bytes(render(figure, "png"))
            change.commit(run.record)
        return curves, self.path / COMPARISON

    def plot(
        self, wanted: str | Iterable[str] = (), *, format: str = "png", **options: object
    ) -> list[Path]:
        """Save figures in the run's folder, and renew its report.

        Args:
            wanted: Kinds of figure, or "all". Default: those that the run has.
            format: "png", "svg" or "pdf".
            **options: As for `figure`.

        Returns:
            The files that were written.
        """
        wanted = [wanted] if isinstance(wanted, str) else list(wanted)
        given = Options.of(**options)
        if format not in FORMATS:
            raise InputError(f"unknown format {format}; the formats are {', '.join(FORMATS)}")
        with locked(self.path), Change(self.path) as change:
            run = StoredRun(self.path)
            view, present = run.view, run.figures
            chosen = [kind for kind in wanted if kind != "all"]
            if "all" in wanted:
                chosen += [kind for kind in KINDS if not KINDS[kind].missing(view)]
            chosen = chosen or [name.partition(".")[0] for name in present]
            configured = run.config.output.figures or True
            chosen = chosen or outputs.configured_kinds(configured, view, self.listener)
            by_kind = kinds.options_by_kind(chosen, given)
            drawn = {own.file_name(kind, format): own for kind, own in by_kind.items()}
            if not wanted and not given.stored:  # Each figure is then drawn as it was last.
                drawn |= present
            drawing = kinds.files(view, drawn, self.listener.note)
            outputs.write_figures(change, drawing, len(drawn), self.listener)
            _commit(change, run, view, run.grouping, present | drawn)
        paths = [self.path / "figures" / name for name in drawn]
        return [*paths, self.path / REPORT] if run.has(REPORT) else paths


def _regrouped(block: pa.RecordBatch, model: Model) -> ColumnBlock:
    """Return a stored block with the superclasses of `model`. This needs no data."""
    winners = winners_in(block)
    names = {"superclass_name": superclass_names(model, winners)} if model.superclass_names else {}
    columns: ColumnBlock = {}
    for name, cells in zip(block.schema.names, block.columns, strict=True):
        if name == "outlier":
            columns |= names
        if name not in ("superclass", "superclass_name"):
            columns[name] = cells
        if name == ("split" if "split" in block.schema.names else "distance"):
            columns["superclass"] = superclass_numbers(model, winners)
    return columns | names


def _given(**keys: object) -> dict[str, object]:
    return {key: value for key, value in keys.items() if value is not None}


def _settings(run: StoredRun, given: dict[str, object]) -> Superclass:
    """Return the settings that were last asked for, with the `given` ones in their place."""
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


def _commit(
    change: Change,
    run: StoredRun,
    view: MapView,
    grouping: Grouping | None,
    figures: dict[str, Options],
) -> None:
    """Renew any report, and record the figures and the rewritten files that had been edited."""
    if run.config.output.report or run.has(REPORT):
        others = outputs.other_levels(view, run.grouper, grouping)
        outputs.write_report(change, view, figures, run.record, others)
    record = run.record.updated(figures={name: options.stored for name, options in figures.items()})
    rewritten = {name for name in record.files if (change / name).exists()}
    if edited := {*filter(run.was_edited, rewritten - {GROUPING_FILE, *TABLES})}:
        record = record.updated(edited=tuple(sorted({*record.edited, *edited})))
    change.commit(record)
