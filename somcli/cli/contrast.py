"""`som contrast` prints how the groups' shares of the superclasses differ by condition."""

from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError


def contrast(
    run: options.RunPath,
    by: Annotated[str, typer.Option(metavar="COLUMN", help="The conditions, or numbers.")],
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its first column names the run's groups.")
    ] = None,
    paired: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What samples share, such as a donor.")
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it in a .png, .svg or .pdf file.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    as_json: options.Json = False,
) -> None:
    """Test whether each superclass's share differs between conditions, or has a trend.

    \b
    Examples:
      som contrast outputs/cells --sheet samples.csv --by treatment --paired donor
      som contrast outputs/winters --by time.year --figure trends.png
    """
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    opened = somcli.Run.open(run, listener=TerminalListener())
    table = opened.contrast(by, sheet=sheet, paired=paired, figure=figure)
    if as_json:
        say_json(table.attrs | {"superclasses": table.to_dict("records")})
    elif as_csv:
        say(table.to_csv(index=False, lineterminator="\n").rstrip())
    else:
        lines = table.itertuples(index=False)
        rows = ([opened.view.heading(n), *(f"{x:.3g}" for x in rest)] for n, *rest in lines)
        say_table(list(table), rows)
        say(f"\n{table.attrs['test']}\n{table.attrs['effect']}")
