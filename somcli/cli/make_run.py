"""`som init` and `som schema` help to write a config, and `som train` makes a run of it."""

from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options, printouts
from somcli.cli.terminal import TerminalListener, report_error, say, say_json
from somcli.errors import InputError
from somcli.files import check_unused, shell_quoted


def init(
    source: Annotated[
        str,
        typer.Argument(
            metavar="EXAMPLE|DATA",
            help="An example, such as iris, usarrests or mnist, or a data file of your own.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where configs/ and data/ go.")] = Path(),
    overrides: options.Overrides = None,
) -> None:
    """Write a commented config, for an example or for your data.

    \b
    Examples:
      som init iris
      som init data/iris.csv --out mine --set data.label=Species
    """
    settings = options.settings_from(overrides)
    path, *credits = somcli.init(source, settings, out=out, listener=TerminalListener())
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
    say(somcli.schema().rstrip())


def train(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="CONFIG...")] = None,
    overrides: options.Overrides = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; with several configs, DIR/NAME."),
    ] = None,
    threads: options.Threads = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Finish an interrupted run.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check config and data, and show what would be done.")
    ] = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a map for each config, and write its run folder.

    \b
    Examples:
      som train configs/iris.yaml
      som train configs/iris.yaml --set grid.rows=8 --set seed=1
      som train configs/iris.yaml configs/usarrests.yaml --json
      som train --resume outputs/iris
    """
    settings, listener = options.settings_from(overrides), TerminalListener(quiet)
    if resume:
        if configs or out or dry_run:
            raise InputError("--resume takes no config, --out or --dry-run")
        _say_run(somcli.resume(resume, settings, threads=threads, listener=listener), as_json)
        return
    if not configs:
        raise InputError("give a config, as in: som train configs/iris.yaml (`som init` makes one)")
    checked = [somcli.load_config(path, settings) for path in configs]
    status = 0
    for config, folder in zip(checked, _folders(checked, out), strict=True):
        try:
            if dry_run:
                _say_dry_run(*somcli.dry_run(config, threads=threads, listener=listener), as_json)
            else:
                _say_run(
                    somcli.train(config, out=folder, threads=threads, listener=listener), as_json
                )
        except Exception as error:  # The other configs still get their turn.
            status = max(status, report_error(error))
    raise typer.Exit(status)


def _folders(configs: "list[somcli.Config]", out: Path | None) -> list[Path | None]:
    """Return each config's run folder under `out`, once all are known to be unused."""
    if out is None:
        return [None] * len(configs)
    folders = [out] if len(configs) == 1 else [out / config.name for config in configs]
    for folder in folders:
        check_unused(folder)
        if folders.count(folder) > 1:
            raise InputError(f"two configs would share {folder}; give each its own name")
    return list(folders)


def _say_run(run: "somcli.Run", as_json: bool) -> None:
    if as_json:
        printouts.note_left_out(run)
        say_json({"run": str(run.path), "metrics": run.metrics})
    else:
        printouts.say_run(run)


def _say_dry_run(config: "somcli.Config", usage: "somcli.Usage", as_json: bool) -> None:
    if as_json:
        resolved = config.model_dump(mode="json", exclude={"sweep"})
        say_json({"config": resolved} | usage.model_dump(mode="json"))
    else:
        printouts.say_dry_run(config, usage)
