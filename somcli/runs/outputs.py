"""What figures and the report see of a run, and the files that are drawn or listed from it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from somcli.figures import kinds
from somcli.files import write_text
from somcli.formats.write import write_table
from somcli.listener import Listener
from somcli.pipeline.superclasses import profile_table
from somcli.runs.folder import Change
from somcli.view import MapView

REPORT = "report.html"


def write_unit_tables(change: Change, view: MapView) -> None:
    grid, units = view.grid, np.arange(view.grid.n_units)
    table = {
        "unit": units,
        "unit_row": units // grid.cols,
        "unit_col": units % grid.cols,
        "x": grid.positions[:, 0],
        "y": grid.positions[:, 1],
        "hits": view.hits,
        "neighbor_distance": view.neighbor_distance,
    }
    if view.superclasses:
        table["superclass"] = view.superclasses.labels
    if view.labels:
        table["unit_label"] = np.array(view.labels.classes, object)[view.labels.of_units]
    write_table(change / "units.csv", table)
    if view.superclasses:
        write_table(change / "superclasses.csv", profile_table(view))


def configured_kinds(wanted: bool | Sequence[str], view: MapView, listener: Listener) -> list[str]:
    if isinstance(wanted, bool):
        return kinds.usual_kinds(view) if wanted else []
    for kind in wanted:
        if lacking := kinds.KINDS[kind].missing(view):
            listener.note(f"the {kind} figure was not drawn: it needs {lacking}")
    return [kind for kind in wanted if not kinds.KINDS[kind].missing(view)]


def draw_figures(
    change: Change, view: MapView, wanted: Mapping[str, dict[str, Any]], listener: Listener
) -> None:
    """`wanted` gives each file name, KIND.FORMAT, with the options of `kinds.draw`."""
    if not wanted:
        return
    from somcli.figures.render import Format, render

    with listener.task("Drawing", len(wanted)) as advance:
        for name, options in wanted.items():
            kind, suffix = name.split(".")
            figure = kinds.draw(kind, view, **options)
            (change / f"figures/{name}").write_bytes(render(figure, cast(Format, suffix)))
            advance(1)


def write_report(
    change: Change, view: MapView, folders: Sequence[Path], names: Iterable[str]
) -> None:
    """With the PNG figures among `names`, each from the first of `folders` that has it."""
    from somcli.report.page import render_report

    pictures = {}
    for kind in kinds.KINDS:
        paths = (folder / f"figures/{kind}.png" for folder in folders)
        # A link in a stranger's run must not draw one of the user's files into the page.
        found = next((path for path in paths if path.is_file() and not path.is_symlink()), None)
        if found and f"{kind}.png" in names:
            pictures[kind] = found.read_bytes()
    write_text(change / REPORT, render_report(view, pictures))
