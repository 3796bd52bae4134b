"""`som evaluate`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from somcli.analysis.requirements import Requirement
from somcli.cli import options
from somcli.cli.measures import say_classification, say_measures
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError


def evaluate(
    run: options.RunPath,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="New rows. Default: the stored measures."),
    ] = None,
    label_path: options.LabelPath = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Compare with k-means and PCA on the same rows.")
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
    from somcli.runs.run import Run

    requirements = [Requirement.parse(text) for text in require or []]
    settings = options.settings_from(assignments, scheduler=scheduler, label_path=label_path)
    if settings and not (data or baselines):
        raise InputError(f"{next(iter(settings))} is for scoring new rows; give DATA too")
    if baselines and data and Path("-") in data:
        raise InputError("--baselines reads DATA twice, so it needs a file in place of -")
    opened = Run.open(run, listener=TerminalListener(quiet), threads=threads)
    metrics = opened.evaluate(data or None, settings)
    values = [requirement.value_in(metrics) for requirement in requirements]
    rivals = opened.baselines(data or None, settings) if baselines else None
    with suppress(BrokenPipeError):  # A closed pipe must not turn a failed gate into a pass.
        if as_json:
            say_json(metrics | ({"baselines": rivals} if rivals else {}))
        else:
            say_measures(metrics)
            say_classification(metrics)
            if rivals:
                _say_baselines(rivals)
        for requirement, value in zip(requirements, values, strict=True):
            verdict = "ok    " if requirement.holds_for(value) else "FAILED"
            shown = "null" if value is None else value
            say(f"{verdict}  {requirement}  (is {shown})", sys.stderr if as_json else sys.stdout)
    if not all(map(Requirement.holds_for, requirements, values)):
        raise typer.Exit(options.CHECK_FAILED)


def _say_baselines(rivals: dict[str, Any]) -> None:
    say("\nBaselines on {scored_rows:,} rows ({split}), fitted on {fitted_rows:,}".format(**rivals))
    methods = rivals["methods"]
    names = [name for name in methods[0] if any(method[name] is not None for method in methods)]
    say_table(["", *names[1:]], ([method[name] for name in names] for method in methods))
