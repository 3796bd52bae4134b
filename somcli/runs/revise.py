"""`som superclass` and `som plot`: replacing what is derived from a run, leaving nothing stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from somcli.analysis.superclass_result import ScreeRow, Superclasses
from somcli.config import plain_yaml
from somcli.config.schema import Config
from somcli.config.superclass import EUCLIDEAN_ONLY_METHODS, Superclass
from somcli.config.validation import validate
from somcli.errors import InputError, suggestion
from somcli.figures.kinds import KINDS
from somcli.files import write_text
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline import superclasses
from somcli.pipeline.summary import Summary
from somcli.pipeline.superclasses import Grouping
from somcli.pipeline.view import build_view
from somcli.runs import assignments, outputs
from somcli.runs.folder import CONFIG, Change, Folder
from somcli.view import MapView

FORMATS = ("png", "svg", "pdf")
COMPARISON = "figures/scree-compare.png"


@dataclass(frozen=True)
class Stored:
    """A run's files, each read when first needed."""

    folder: Folder

    @cached_property
    def config(self) -> Config:
        return self.folder.config

    @cached_property
    def model(self) -> Model:
        return Model.load(self.folder.path / "model.npz")

    @cached_property
    def groups(self) -> Grouping | None:
        grouped = self.model.superclasses is not None
        return Grouping.load(self.folder.path / superclasses.FILE) if grouped else None

    @cached_property
    def view(self) -> MapView:
        return build_view(
            self.config,
            (self.folder.path / CONFIG).read_text(encoding="utf-8", errors="replace"),
            self.model,
            Summary.load(self.folder.path / "summary.npz", self.model),
            self.folder.read_json("metrics.json"),
            self.groups.found if self.groups else None,
        )

    @property
    def figures(self) -> dict[str, dict[str, Any]]:
        """The figure files that exist, with the options that they were drawn with."""
        options = self.folder.record.get("figures", {})
        names = (f"{kind}.{suffix}" for kind in KINDS for suffix in FORMATS)
        return {n: options.get(n, {}) for n in names if (self.folder.path / "figures" / n).exists()}

    def settings(self, changes: Mapping[str, Any]) -> Superclass:
        """The last settings asked for, with `changes` that are not None."""
        given = {key: value for key, value in changes.items() if value is not None}
        before = dict(self.groups.asked) if self.groups else {}
        if given.get("method") in EUCLIDEAN_ONLY_METHODS:
            before.pop("distance", None)
        if str(given.get("k")).lstrip("-").isdecimal() and int(given["k"]) < 1:
            n_units = self.model.grid.n_units
            raise InputError(f"k is {given['k']}, but must be from 1 to {n_units}, or auto")
        tree = {"data": {"path": "-"}, "superclass": before | given}
        settings = validate(tree, str(self.folder.path)).superclass
        assert settings
        return settings


def regroup(folder: Folder, changes: Mapping[str, Any], listener: Listener) -> Superclasses:
    record: dict[str, Any] = {}
    with folder.locked(), folder.change(record) as change:
        stored = Stored(folder)
        table = assignments.stored_assignments(folder.path)
        for name in (CONFIG, "model.npz", table.name):
            if folder.was_edited(name):  # Rewriting it would hide the edit from `som verify`.
                record["edited"] = sorted(
                    {name, *record.get("edited", folder.record.get("edited", []))}
                )
        groups = Grouping.find(stored.model, stored.view.hits, stored.settings(changes))
        tree = plain_yaml.parse(stored.view.config_text, CONFIG)
        text = plain_yaml.dump(tree | {"superclass": groups.resolved.model_dump()})
        view = replace(stored.view, superclasses=groups.found, config_text=text)
        write_text(change / CONFIG, text)
        groups.save(change / superclasses.FILE)
        replace(stored.model, superclasses=groups.found.labels).save(change / "model.npz")
        outputs.write_unit_tables(change, view)
        assignments.with_new_superclasses(table, change / table.name, groups.found.labels)
        figures = stored.figures
        for name in [name for name in figures if KINDS[name.split(".")[0]].missing(view)]:
            change.remove(f"figures/{name}")
            del figures[name]
        if stored.config.output.figures is True:
            figures.setdefault("superclasses.png", {})
        record["figures"] = figures
        _draw(change, stored, view, figures, figures, listener)
    return groups.found


def redraw(
    folder: Folder,
    wanted: list[str],
    suffix: str,
    features: Sequence[str] | None,
    borders: bool,
    listener: Listener,
) -> list[Path]:
    if suffix not in FORMATS:
        raise InputError(f"unknown format {suffix}; the formats are {', '.join(FORMATS)}")
    for kind in wanted:
        if kind not in (*KINDS, "all"):
            hint = suggestion(kind, KINDS) or "."
            raise InputError(f"unknown kind {kind}{hint} The kinds are {', '.join(KINDS)}, and all")
    record: dict[str, Any] = {}
    with folder.locked(), folder.change(record) as change:
        stored = Stored(folder)
        view = stored.view
        # With nothing asked for, each figure is drawn as it was last.
        as_before = {} if wanted or features or not borders else stored.figures
        if "all" in wanted:
            wanted = [kind for kind in KINDS if kind in wanted or not KINDS[kind].missing(view)]
        elif not wanted:
            wanted = list(dict.fromkeys(name.split(".")[0] for name in stored.figures))
            wanted = wanted or outputs.configured_kinds(
                stored.config.output.figures or True, view, listener
            )
        # With several kinds, the features go to those that take them; if none does, `draw` objects.
        takers = [kind for kind in wanted if KINDS[kind].takes_features] or wanted
        drawn = {
            f"{kind}.{suffix}": {
                "features": features if kind in takers else None,
                "borders": borders,
            }
            for kind in wanted
        }
        drawn |= as_before
        record["figures"] = stored.figures | drawn
        reported = _draw(change, stored, view, drawn, record["figures"], listener)
    return [folder.path / "figures" / name for name in drawn] + [
        folder.path / outputs.REPORT
    ] * reported


def _draw(
    change: Change,
    stored: Stored,
    view: MapView,
    anew: Mapping[str, dict[str, Any]],
    all_figures: Mapping[str, Any],
    listener: Listener,
) -> bool:
    """Returns whether the run has a report."""
    outputs.draw_figures(change, view, anew, listener)
    if reported := stored.config.output.report or (stored.folder.path / outputs.REPORT).exists():
        outputs.write_report(change, view, [change.stage, stored.folder.path], all_figures)
    return reported


def compare_methods(
    folder: Folder, methods: Sequence[str], max_k: int | None
) -> dict[str, tuple[ScreeRow, ...]]:
    """The scree curve of each METHOD or METHOD:DISTANCE, drawn together. The superclasses stay."""
    from somcli.analysis.superclasses import scree_curve
    from somcli.figures.comparisons import scree_comparison
    from somcli.figures.render import render

    stored, asked = Stored(folder), {}
    for name in methods:
        method, _, distance = name.strip().partition(":")
        changes = {"method": method, "distance": distance or "euclidean", "max_k": max_k}
        asked[name.strip()] = stored.settings(changes).model_dump(exclude={"k"})
    view = stored.view
    curves = {
        name: scree_curve(view.weights, view.values, view.hits, view.grid, **settings)
        for name, settings in asked.items()
    }
    with folder.locked(), folder.change(None) as change:
        (change / COMPARISON).write_bytes(render(scree_comparison(curves, view.name), "png"))
    return curves
