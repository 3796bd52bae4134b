"""`som evaluate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.analysis.requirements import Requirement
from somcli.cli import options
from somcli.cli.measures import say_baselines, say_classification, say_measures
from somcli.cli.terminal import TerminalListener, say, say_json
from somcli.errors import InputError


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
    assignments: options.Assignments = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Report how faithfully a map represents its rows, or new ones.

    \b
    Examples:
      som evaluate outputs/iris
      som evaluate outputs/iris data/iris.csv --baselines
      som evaluate outputs/iris --require 'train.topographic_error<=0.15'
    """
    requirements = [Requirement.parse(text) for text in require or []]
    settings = options.settings_from(assignments, scheduler=scheduler, label_path=label_path)
    if settings and not (data or baselines):
        raise InputError(f"{next(iter(settings))} is for scoring new rows; give DATA too")
    if baselines and data and Path("-") in data:
        raise InputError("--baselines reads DATA twice, so it needs a file in place of -")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    metrics = opened.evaluate(data or None, settings)
    values = [requirement.value_in(metrics) for requirement in requirements]
    compared = opened.baselines(data or None, settings) if baselines else None
    if as_json:
        say_json(metrics | ({"baselines": compared} if compared else {}))
    else:
        say_measures(metrics)
        say_classification(metrics)
        if compared:
            say_baselines(compared)
    for requirement, value in zip(requirements, values, strict=True):
        verdict = "ok    " if requirement.holds_for(value) else "FAILED"
        shown = "null" if value is None else value
        say(f"{verdict}  {requirement}  (is {shown})", sys.stderr if as_json else sys.stdout)
    if not all(map(Requirement.holds_for, requirements, values)):
        raise typer.Exit(options.CHECK_FAILED)
