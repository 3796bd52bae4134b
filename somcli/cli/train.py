"""`som train`."""

from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options, summary
from somcli.cli.terminal import TerminalListener, report_error, say_json
from somcli.errors import InputError
from somcli.files import check_unused


def train(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="CONFIG...")] = None,
    assignments: options.Assignments = None,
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
    settings, listener = options.settings_from(assignments), TerminalListener(quiet)
    if resume:
        if configs or out or dry_run:
            raise InputError("--resume takes no config, --out or --dry-run")
        _show(somcli.resume(resume, settings, threads=threads, listener=listener), as_json)
        return
    if not configs:
        raise InputError("give a config, as in: som train configs/iris.yaml (`som init` makes one)")
    checked = [somcli.load_config(path, settings) for path in configs]
    status = 0
    for config, folder in zip(checked, _folders(checked, out), strict=True):
        try:
            if dry_run:
                _show_plan(*somcli.dry_run(config, threads=threads, listener=listener), as_json)
            else:
                _show(somcli.train(config, out=folder, threads=threads, listener=listener), as_json)
        except Exception as error:  # The other configs still get their turn.
            status = max(status, report_error(error))
    raise typer.Exit(status)


def _folders(configs: "list[somcli.Config]", out: Path | None) -> list[Path | None]:
    if out is None:
        return [None] * len(configs)
    folders = [out] if len(configs) == 1 else [out / config.name for config in configs]
    for folder in folders:
        check_unused(folder)
        if folders.count(folder) > 1:
            raise InputError(f"two configs would share {folder}; give each its own name")
    return list(folders)


def _show(run: "somcli.Run", as_json: bool) -> None:
    if as_json:
        summary.note_left_out(run)
        say_json({"run": str(run.path), "metrics": run.metrics})
    else:
        summary.say_run(run)


def _show_plan(config: "somcli.Config", usage: "somcli.Usage", as_json: bool) -> None:
    if as_json:
        resolved = config.model_dump(mode="json", exclude={"sweep"})
        say_json({"config": resolved} | usage.model_dump(mode="json"))
    else:
        summary.say_plan(config, usage)
