"""This module writes a run folder. Results go into a `Change`, which commits them together."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from somcli.core.threads import Threads
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.figures.options import FORMATS, Options
from somcli.files import write_text
from somcli.formats.raster import write_prototypes
from somcli.formats.write import write_table
from somcli.listener import Listener
from somcli.model import Model
from somcli.pipeline.assignments import Assignments
from somcli.pipeline.fit import Fitted
from somcli.pipeline.summary import save_summary
from somcli.runs.folder import (
    ASSIGNMENTS,
    CONFIG,
    METRICS,
    MODEL,
    REPORT,
    SUMMARY,
    Change,
    Usage,
    write_json,
)
from somcli.runs.stored import StoredRun
from somcli.runs.unit_tables import TABLES
from somcli.superclasses.companions import COMPANIONS_FILE
from somcli.superclasses.grouping import GROUPING_FILE, Grouper, Grouping
from somcli.types import FilePath
from somcli.view import MapView

PARQUET_ABOVE_ROWS = 2_000_000


def write_results(change: Change, fitted: Fitted, view: MapView, threads: Threads) -> None:
    """Write all the files of a new run, except its figures and report."""
    rows, (as_csv, as_parquet) = Assignments(fitted.model, fitted.placements), ASSIGNMENTS
    n_rows = sum(dataset.n_rows for dataset in rows.datasets)
    name = as_parquet if n_rows > PARQUET_ABOVE_ROWS else as_csv
    threads.beside(
        lambda: _write_map(change, fitted, view),
        lambda: write_grouped(change, fitted.model, fitted.grouping, view),
        lambda: write_table(change / name, rows.blocks(), threads=threads.count),
    )()


def _write_map(change: Change, fitted: Fitted, view: MapView) -> None:
    save_summary(change / SUMMARY, fitted.summary)
    assert fitted.grouper.companions
    fitted.grouper.companions.save(change / COMPANIONS_FILE)
    write_table(change / "weights.csv", dict(zip(view.columns.names, view.values.T, strict=True)))
    if fields := fitted.model.encoding.layout.fields:
        shape = view.grid.rows, view.grid.cols
        write_prototypes(change / "weights.nc", fields, fitted.model.values_by_feature, shape)
    steps = {"step": view.history["step"].astype(np.int64)}
    write_table(change / "history.csv", view.history | steps)


def write_grouped(change: Change, model: Model, grouping: Grouping | None, view: MapView) -> None:
    """Write the files that change with the superclasses, except the assignments."""
    model.save(change / MODEL)
    if grouping:
        grouping.save(change / GROUPING_FILE)
    write_text(change / CONFIG, view.config_text)
    write_json(change / METRICS, view.metrics)
    for name, make in TABLES.items():
        if table := make(view):
            write_table(change / name, table)


def configured_kinds(wanted: bool | Iterable[str], view: MapView, listener: Listener) -> list[str]:
    """Return the kinds that `output.figures` asks for and that this run can show."""
    if isinstance(wanted, bool):
        return kinds.usual_kinds(view) if wanted else []
    possible = []
    for kind in wanted:
        if lacking := kinds.KINDS[kind].missing(view):
            listener.note(f"the {kind} figure was not drawn: it needs {lacking}")
        else:
            possible.append(kind)
    return possible


def write_figures(
    change: Change, drawing: Iterable[tuple[str, bytes]], count: int, listener: Listener
) -> None:
    """Write the `count` files that `drawing` yields, named KIND.FORMAT."""
    if not count:
        return
    with listener.task("Drawing", count) as advance:
        for name, content in drawing:
            (change / f"figures/{name}").write_bytes(content)
            advance(1)


def check_figure_file(file: FilePath | None) -> None:
    if file and Path(file).suffix.lower()[1:] not in FORMATS:
        raise InputError(f"{file}: the figure needs a .png, .svg or .pdf file")


def save_figure(kind: str, view: MapView, file: Path, listener: Listener) -> None:
    for _, content in kinds.files(view, {kind + file.suffix.lower(): Options()}, listener.note):
        file.write_bytes(content)


def other_levels(view: MapView, grouper: Grouper, grouping: Grouping | None) -> Iterator[MapView]:
    """Yield the view that `som superclass --k` would give, for each other suggested k above 1."""
    if not grouping:
        return
    for k in sorted({*grouping.found.suggested} - {1, grouping.found.k}):
        found = grouper.regrouped(grouping, grouping.asked.updated(k=k), keep_edits=False).shown
        yield view.with_superclasses(found)


def write_report(
    change: Change,
    view: MapView,
    figures: Iterable[str],
    usage: Usage,
    others: Iterable[MapView],
    finish_figures: Callable[[], None] = lambda: None,
) -> None:
    """Write the report with the PNGs among `figures`, whether newly drawn or already stored."""
    from somcli.report.page import render_report

    def pictures() -> Iterator[tuple[str, bytes]]:
        finish_figures()  # They were drawn while the rest of the page was made.
        staged, stored = StoredRun(change.stage), StoredRun(change.folder)
        for kind in kinds.KINDS:
            if f"{kind}.png" in figures and (png := staged.picture(kind) or stored.picture(kind)):
                yield kind, png

    rows = usage.rows | {"filtered": usage.filtered_rows}
    write_text(change / REPORT, render_report(view, pictures(), rows, list(others)))
