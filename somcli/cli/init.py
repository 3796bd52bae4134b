"""`som init` and `som schema`."""

from pathlib import Path
from typing import Annotated

import typer

from somcli.cli import options
from somcli.cli.terminal import say
from somcli.files import shell_quoted


def init(
    source: Annotated[
        str,
        typer.Argument(
            metavar="EXAMPLE|DATA",
            help="An example, such as iris, usarrests or mnist, or a data file of your own.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where configs/ and data/ go.")] = Path(),
    assignments: options.Assignments = None,
) -> None:
    """Write a commented config, for an example or for your data.

    \b
    Examples:
      som init iris
      som init data/iris.csv --out mine --set data.label=Species
    """
    from somcli.cli.scaffold import start

    path, *credits = start(source, out, options.settings_from(assignments))
    command = "sweep" if "\nsweep:" in path.read_text(encoding="utf-8") else "train"
    for file in credits:
        say(f"The data's credit and licence are in {file}.")
    say(f"Wrote {path}. Next: som {command} {shell_quoted(path)}")


def schema() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Examples:
      som schema > som.schema.json
    """
    from somcli.cli.scaffold import schema_text

    say(schema_text().rstrip())
