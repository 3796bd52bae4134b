"""`som map`, `som evaluate` and `som verify` use a finished run, and leave it as it is."""

import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO, cast

import typer

import somcli
from somcli.analysis.requirements import Requirement
from somcli.cli import options
from somcli.cli.printouts import say_baselines, say_classification, say_measures
from somcli.cli.terminal import TerminalListener, printable, say, say_json
from somcli.errors import InputError
from somcli.number_text import counted, percent

_MOST_DRIFTED = 20


def map_rows(
    run: options.RunPath,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Files, a glob, or - for stdin.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv, .parquet, .xlsx, .fcs, .tif, .png or .nc file. Default: stdout.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Write every column of DATA, and then the results.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say how far each row lies from its unit, and why.")
    ] = False,
    impute: Annotated[
        bool,
        typer.Option("--impute", help="Write DATA itself, with missing values filled in."),
    ] = False,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Do not guard text that spreadsheets would run.")
    ] = False,
    label_path: options.LabelPath = None,
    overrides: options.Overrides = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Place new rows on a trained map.

    \b
    Examples:
      som map outputs/iris data/iris.csv
      som map outputs/iris data/iris.csv --out placed.parquet
      som map outputs/iris data/iris.csv --keep --explain --out placed.xlsx
      som map outputs/iris data/iris.csv --impute --out filled.csv
    """
    settings = options.settings_from(overrides, scheduler=scheduler, label_path=label_path)
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    stream = cast(BinaryIO, _TerminalStream()) if sys.stdout.isatty() else sys.stdout.buffer
    opened.map_to(
        out or stream,
        data,
        settings,
        keep=keep,
        explain=explain,
        impute=impute,
        verbatim=verbatim,
        force=force,
    )


class _TerminalStream:
    """This stream spells out the control characters in CSV, which a terminal would obey."""

    def write(self, content: memoryview) -> int:
        say(bytes(content).decode(errors="replace").removesuffix("\n"))
        return len(content)

    def flush(self) -> None:
        sys.stdout.flush()


def evaluate(
    run: options.RunPath,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="New rows. Default: the stored measures."),
    ] = None,
    label_path: options.LabelPath = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Compare with simpler methods on the same rows.")
    ] = False,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Exit with status 1 unless this holds."),
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the drift of DATA in a .png, .svg or .pdf file."),
    ] = None,
    overrides: options.Overrides = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Report how faithfully a map represents its rows, or new ones, and what has drifted.

    \b
    Examples:
      som evaluate outputs/iris
      som evaluate outputs/iris data/iris.csv --baselines
      som evaluate outputs/iris data/iris.csv --require 'data.drifted_features==0'
      som evaluate outputs/iris --require 'train.topographic_error<=0.15'
    """
    requirements = [Requirement.parse(text) for text in require or []]
    settings = options.settings_from(overrides, scheduler=scheduler, label_path=label_path)
    if settings and not (data or baselines):
        raise InputError(f"{next(iter(settings))} is for scoring new rows; give DATA too")
    if baselines and data and Path("-") in data:
        raise InputError("--baselines reads DATA twice, so it needs a file in place of -")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    metrics = opened.evaluate(data or None, settings, figure=figure)
    values = [requirement.value_in(metrics) for requirement in requirements]
    compared = opened.baselines(data or None, settings) if baselines else None
    if as_json:
        say_json(metrics | ({"baselines": compared} if compared else {}))
    else:
        compares = "drift" in metrics.get("data", {})  # A model on its own knows no training rows.
        say_measures(opened.metrics | metrics if compares else metrics)
        say_classification(metrics)
        if compares:
            _say_drift(opened, metrics["data"])
        if compared:
            say_baselines(compared)
    for requirement, value in zip(requirements, values, strict=True):
        verdict = "ok    " if requirement.holds_for(value) else "FAILED"
        shown = "null" if value is None else value
        say(f"{verdict}  {requirement}  (is {shown})", sys.stderr if as_json else sys.stdout)
    if not all(map(Requirement.holds_for, requirements, values)):
        raise typer.Exit(options.CHECK_FAILED)


def _say_drift(run: "somcli.Run", measures: dict[str, Any]) -> None:
    features = [item for item in measures["drift"].items() if item[1]["drifted"]]
    say(f"\nDrift in {len(features):,} of {counted(len(measures['drift']), 'feature')}")
    features.sort(key=lambda item: -(item[1]["psi"] or 0))
    for name, found in features[:_MOST_DRIFTED]:
        psi = "" if found["psi"] is None else f"  (PSI {found['psi']:.2f})"
        say("  " + printable(f"{name}: {found['change']}{psi}"))
    if len(features) > _MOST_DRIFTED:
        say(f"  and {len(features) - _MOST_DRIFTED:,} more, which --json lists")
    if groups := {n: found for n, found in measures["superclasses"].items() if found["drifted"]}:
        say(f"Drift in {len(groups)} of {len(measures['superclasses'])} superclasses")
    for number, found in groups.items():
        shares = f"{percent(found['share'])} of rows, was {percent(found['training_share'])}"
        say(f"  {printable(run.view.heading(int(number)))}: {shares}")


def verify(
    run: options.RunPath,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Where the data is now: its file, or its folder."),
    ] = None,
    overrides: options.Overrides = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a run again, and exit with status 1 if the result differs.

    \b
    Examples:
      som verify outputs/iris
      som verify outputs/iris --data data/iris.csv
    """
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    verdict = opened.verify(data or (), options.settings_from(overrides, scheduler=scheduler))
    for note in verdict.notes:
        opened.listener.note(note)
    if as_json:
        say_json({"run": str(opened.path), "same": verdict.same, "causes": verdict.causes})
    else:
        say(f"{opened.path}: {'the same result' if verdict.same else 'a different result'}")
        for cause in verdict.causes:
            say(f"  {cause}")
    if not verdict.same:
        raise typer.Exit(options.CHECK_FAILED)
