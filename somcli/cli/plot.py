"""`som plot`."""

from pathlib import Path
from typing import Annotated

import typer

from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say, say_table
from somcli.errors import InputError


def plot(
    run: Annotated[
        Path | None, typer.Argument(metavar="RUN", help="A run folder, or outputs/NAME.")
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND]...", help="Kinds, or `all`. Default: those the run has."),
    ] = None,
    suffix: Annotated[str, typer.Option("--format", metavar="png|svg|pdf")] = "png",
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The features to show, in kinds that show features."),
    ] = None,
    borders: Annotated[bool, typer.Option(help="Draw superclass borders over maps.")] = True,
    list_kinds: Annotated[bool, typer.Option("--list", help="Name the kinds, and exit.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw a run's figures, and renew its report.

    \b
    Examples:
      som plot --list
      som plot outputs/iris all
      som plot outputs/iris components --features Petal.Length,Petal.Width --format svg
    """
    if list_kinds:
        from somcli.figures.kinds import KINDS

        say_table(["kind", "shows"], ((n, k.description) for n, k in KINDS.items()), text_columns=2)
        return
    if run is None:
        raise InputError("give a run, as in: som plot outputs/iris; --list names the kinds")
    from somcli.runs.run import Run

    opened = Run.open(run, listener=TerminalListener(quiet))
    known = {*opened.model.encoding.names, *opened.model.encoding.layout.features}
    # A name with a comma in it is given in an option of its own.
    names = [n for text in features or [] for n in ([text] if text in known else text.split(","))]
    for path in opened.plot(kinds or [], format=suffix, features=names or None, borders=borders):
        say(str(path))
