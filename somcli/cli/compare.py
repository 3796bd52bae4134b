"""`som compare`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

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
    from somcli.experiments import compare
    from somcli.runs.run import Run

    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    found = compare.compare([Run.open(path, listener=TerminalListener(quiet)) for path in runs])
    if as_json:
        say_json(found)
        return
    lines = [_line(run, found["agreement"]) for run in found["runs"]]
    names = sorted(dict.fromkeys(n for line in lines for n in line), key=lambda n: "agreement" in n)
    if not as_csv:
        columns = ([name, *(line.get(name) for line in lines)] for name in names[1:])
        say_table(["", *(line["run"] for line in lines)], columns)
        return
    from somcli.formats.write import table_writer

    with table_writer(sys.stdout.buffer) as writer:
        writer.write(compare.text_columns(lines, names))


def _line(run: dict[str, Any], agreement: list[dict[str, Any]]) -> dict[str, Any]:
    agrees = {
        f"agreement with {pair['runs'][pair['runs'][0] == run['run']]}": pair["adjusted_rand_index"]
        for pair in agreement
        if run["run"] in pair["runs"]
    }
    return {"run": run["run"]} | run["settings"] | run["measures"] | agrees
