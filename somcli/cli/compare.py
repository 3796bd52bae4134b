"""`som compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say_json, say_table
from somcli.errors import InputError


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, a line per run.")] = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show the settings that differ between runs, and their measures.

    For runs on the same rows, `agreement` is the adjusted Rand index of their superclasses.

    \b
    Examples:
      som compare outputs/iris/*
      som compare outputs/iris outputs/usarrests --csv
    """
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    found = somcli.compare(runs, listener=TerminalListener(quiet))
    if as_json:
        say_json({"runs": found.runs, "agreement": found.agreement})
    elif as_csv:
        found.write_csv(sys.stdout.buffer)
    else:
        lines = found.lines
        header, *rows = ([name, *(line[name] for line in lines)] for name in lines[0])
        say_table(["", *header[1:]], rows)
