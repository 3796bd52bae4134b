"""`som map`."""

import sys
from pathlib import Path
from typing import Annotated, BinaryIO, cast

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say


def map_rows(
    run: options.RunPath,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Files, a glob, or - for stdin.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .parquet or .xlsx file. Default: stdout."),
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
    assignments: options.Assignments = None,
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
    settings = options.settings_from(assignments, scheduler=scheduler, label_path=label_path)
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    stream = cast(BinaryIO, _Screen()) if sys.stdout.isatty() else sys.stdout.buffer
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


class _Screen:
    """A file keeps control characters as they are; a terminal must not obey them."""

    def write(self, content: memoryview) -> int:
        say(bytes(content).decode(errors="replace").removesuffix("\n"))
        return len(content)

    def flush(self) -> None:
        sys.stdout.flush()
