"""`som plot`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

import somcli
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
        typer.Option(metavar="A,B", help="The columns to show, in kinds that show columns."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The groups to show, in `groups` and `paths`."),
    ] = None,
    borders: Annotated[bool, typer.Option(help="Show the superclasses on maps.")] = True,
    between: Annotated[
        bool, typer.Option("--between", help="In `umatrix`, add the cells between units.")
    ] = False,
    title: Annotated[str | None, typer.Option(help="In place of the figure's own.")] = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="Leave out the title, subtitle and caption.")
    ] = False,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="In inches. Default: what the figure needs.")
    ] = None,
    dpi: Annotated[int | None, typer.Option(help="Pixels per inch. Default: 150.")] = None,
    colormap: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of Matplotlib's, for colour scales.")
    ] = None,
    ends: Annotated[
        str | None, typer.Option("--range", metavar="LOW,HIGH", help="The ends of colour scales.")
    ] = None,
    list_kinds: Annotated[bool, typer.Option("--list", help="Name the kinds, and exit.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw a run's figures, and renew its report.

    \b
    Examples:
      som plot --list
      som plot outputs/iris all
      som plot outputs/iris components --features Petal.Length,Petal.Width --format svg
      som plot outputs/iris umatrix --bare --size 4x3 --dpi 300
    """
    if list_kinds:
        from somcli.figures.kinds import KINDS

        say_table(["kind", "shows"], ((n, k.description) for n, k in KINDS.items()), text_columns=2)
        return
    if run is None:
        raise InputError("give a run, as in: som plot outputs/iris; --list names the kinds")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet))
    if features or groups:
        view = opened.view
        stats = view.profiled.stats
        features = _split(features, {*stats.names, *stats.variables})
        groups = _split(groups, view.groups.names if view.groups else ())
    written = opened.plot(
        kinds or [],
        format=suffix,
        features=features,
        groups=groups,
        borders=borders,
        between=between,
        title=title,
        bare=bare,
        size=size,
        dpi=dpi,
        colormap=colormap,
        range=ends,
    )
    for path in written:
        say(str(path))


def _split(texts: list[str] | None, known: Collection[str]) -> list[str]:
    """At commas. A name with a comma in it is given in an option of its own."""
    return [name for text in texts or [] for name in ([text] if text in known else text.split(","))]
