"""`som verify`."""

from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say, say_json


def verify(
    run: options.RunPath,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Where the data is now: its file, or its folder."),
    ] = None,
    assignments: options.Assignments = None,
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
    verdict = opened.verify(data or (), options.settings_from(assignments, scheduler=scheduler))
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
