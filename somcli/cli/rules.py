"""`som rules` prints rules for the superclasses, in words or as SQL."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, printable, say, say_json


def rules(
    run: options.RunPath,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="Rows to learn from. Default: the training data."),
    ] = None,
    max_rules: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 12, or two for each superclass.")
    ] = None,
    sql: Annotated[
        str | None, typer.Option(metavar="DIALECT", help="Print one CASE expression instead.")
    ] = None,
    overrides: options.Overrides = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Give each superclass a few conditions on the original columns.

    \b
    Examples:
      som rules outputs/iris
      som rules outputs/iris --max-rules 4 --sql postgres
    """
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    settings = options.settings_from(overrides, scheduler=scheduler)
    found = opened.rules(data or None, settings, max_rules=max_rules, sql=sql)
    if as_json:
        return say_json(asdict(found))
    if not found.sql:
        names = dict(enumerate(opened.model.superclass_names, 1))
        for rule in found.rules:
            heading = f"Superclass {rule.superclass} {names.get(rule.superclass) or ''}".strip()
            say(f"{printable(heading)}: {rule.rows:,} rows, precision {rule.precision or 0:.2f}")
            for text in [condition.text for condition in rule.conditions] or ["every row"]:
                say(f"  {printable(text)}")
    elif sys.stdout.isatty():
        say(found.sql)
    else:  # A database needs each level exactly, with any control characters.
        typer.echo(found.sql.encode())
    if found.agreement is not None:
        share = f"{100 * found.agreement:.1f} % of {found.held_out_rows:,} held-out rows"
        say(f"The rules agree with the map on {share}.", sys.stderr if found.sql else sys.stdout)
