"""`som train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from somcli.cli import options
from somcli.cli.measures import say_measures
from somcli.cli.terminal import TerminalListener, listed, report_error, say, say_json
from somcli.errors import InputError
from somcli.files import check_unused

if TYPE_CHECKING:
    from somcli.config.schema import Config
    from somcli.config.training import ScheduleSettings
    from somcli.runs.run import Run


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
    from somcli.config.loading import load_config

    settings, listener = options.settings_from(assignments), TerminalListener(quiet)
    if resume:
        if configs or out or dry_run or any(not key.startswith("compute.") for key in settings):
            raise InputError(
                "--resume takes no config, --out or --dry-run, and only compute.* keys"
            )
        _show(_resumed(resume, settings, threads, listener), as_json)
        return
    if not configs:
        raise InputError("give a config, as in: som train configs/iris.yaml (`som init` makes one)")
    checked = [load_config(path, settings) for path in configs]
    status = 0
    for config, folder in zip(checked, _folders(checked, out), strict=True):
        try:
            if dry_run:
                _show_plan(config, threads, listener, as_json)
            else:
                from somcli import api

                _show(api.train(config, out=folder, threads=threads, listener=listener), as_json)
        except Exception as error:  # The other configs still get their turn.
            status = max(status, report_error(error))
    raise typer.Exit(status)


def _folders(configs: "list[Config]", out: Path | None) -> list[Path | None]:
    if out is None:
        return [None] * len(configs)
    folders = [out] if len(configs) == 1 else [out / config.name for config in configs]
    for folder in folders:
        check_unused(folder)
        if folders.count(folder) > 1:
            raise InputError(f"two configs would share {folder}; give each its own name")
    return list(folders)


def _resumed(
    path: Path, settings: dict[str, Any], threads: int | None, listener: TerminalListener
) -> "Run":
    from somcli.runs.folder import Folder
    from somcli.runs.run import Run
    from somcli.runs.train import Trainer

    folder = Folder.newest(path)
    listener.status(f"Resuming {folder.path}")
    Trainer(threads, listener).resume(folder, settings)
    return Run(folder)


def _show(run: "Run", as_json: bool) -> None:
    record = run.folder.record
    if as_json:
        listener = TerminalListener()
        for name, reason in record["columns"]["left_out"].items():
            listener.note(f"column {name} is left out: {reason}")
        say_json({"run": str(run.path), "metrics": run.metrics})
        return
    config = run.config
    _say_setup(config, record)
    if record["training"]["stopped_early"]:
        _say_line("", "stopped early, as an epoch changed less than training.tolerance")
    if config.superclass and run.model.superclasses is not None:
        _say_line(
            "Groups", f"{run.model.superclasses.max()} superclasses by {config.superclass.method}"
        )
    if record["samples"]:
        _say_line("Sampled", "; ".join(f"{n:,} rows for {s}" for s, n in record["samples"].items()))
    say()
    say_measures(run.metrics)
    say()
    _say_line("Saved", f"{run.path} in {record['seconds']['total']:.1f} s")
    if config.output.report:
        _say_line("Report", str(run.path / "report.html"))


def _show_plan(
    config: "Config", threads: int | None, listener: TerminalListener, as_json: bool
) -> None:
    from somcli.config.loading import config_text
    from somcli.dataset.store import size_text
    from somcli.runs.train import Trainer

    resolved, account = Trainer(threads, listener).dry_run(config)
    if as_json:
        say_json({"config": resolved.model_dump(mode="json", exclude={"sweep"})} | account)
        return
    say(config_text(resolved, Path()))
    _say_setup(resolved, account)
    working, rows, limit = (size_text(account["memory"][n]) for n in ("working", "rows", "limit"))
    _say_line(
        "Memory", f"about {working}, and {rows} for the rows, which go to disk past {limit} in all"
    )


def _say_setup(config: "Config", account: dict[str, Any]) -> None:
    columns, grid, training = account["columns"], config.grid, config.training
    rows, files = account["rows"], listed([path.name for path in config.data.path])
    splits = f" ({', '.join(f'{n:,} {split}' for split, n in rows.items())})" * (len(rows) > 1)
    _say_line("Read", f"{sum(rows.values()):,} rows from {files}{splits}")
    features = [n + " (categorical)" * (n in columns["categorical"]) for n in columns["features"]]
    _say_line("Features", f"{listed(features)}; scale {config.data.scale}")
    for role in ("id", "label"):
        if columns[role] is not None:
            _say_line(role.title(), listed([columns[role] or "the unnamed first column"]))
    if left_out := columns["left_out"]:
        _say_line("Left out", listed([f"{name} ({why})" for name, why in left_out.items()]))
    _say_line(
        "Grid",
        f"{grid.rows} rows × {grid.cols} columns, {grid.topology}" + " torus" * grid.toroidal,
    )
    length = (
        f"{training.epochs:,} epochs" if training.steps is None else f"{training.steps:,} steps"
    )
    init = training.init if isinstance(training.init, str) else training.init.path.name
    best = f", best of {training.restarts}" * (training.restarts != 1)
    _say_line("Training", f"{training.algorithm}, {length}, {training.metric}, init {init}{best}")
    rate = f"; rate {_course(training.learning_rate)}" if training.learning_rate else ""
    _say_line("", f"{training.neighborhood}, radius {_course(training.radius)}{rate}")


def _course(schedule: "ScheduleSettings | None") -> str:
    return f"{schedule.start:g} to {schedule.end:g} ({schedule.decay})" if schedule else ""


def _say_line(title: str, text: str) -> None:
    say(f"{title:<10}{text}")
