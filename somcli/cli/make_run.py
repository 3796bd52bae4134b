"""These commands write a config, and make and compare runs of it."""

import statistics
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options, printouts
from somcli.cli.terminal import TerminalListener, cell, report_error, say, say_json, say_table
from somcli.errors import InputError
from somcli.files import check_unused, shell_quoted

_MEASURES = ("quantization_error", "topographic_error", "error_rate", "refined_error_rate")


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
    configs: Annotated[list[Path] | None, typer.Argument(metavar="DATA|CONFIG...")] = None,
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
    """Train a map on a data file or a config, and say what its groups are.

    Each argument gets a run folder of its own, outputs/NAME/001 and so on. To train one map on
    many files, give a glob in quotes, such as "sales/*.csv".

    \b
    Examples:
      som train data/iris.csv --set data.label=Species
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
        raise InputError("give a data file or a config, as in: som train sales.xlsx")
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
        say_json({"run": str(run.path), "metrics": run.metrics} | printouts.groups_json(run))
    else:
        printouts.say_run(run)


def _say_dry_run(config: "somcli.Config", usage: "somcli.Usage", as_json: bool) -> None:
    if as_json:
        resolved = config.model_dump(mode="json", exclude={"sweep"})
        say_json({"config": resolved} | usage.model_dump(mode="json"))
    else:
        printouts.say_dry_run(config, usage)


def sweep(
    config: Annotated[Path, typer.Argument(metavar="CONFIG")],
    overrides: options.Overrides = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder, or this sweep's own to finish what is left."
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Runs at a time. Default: one per core.")
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train every combination under `sweep:`, and recommend one.

    \b
    Examples:
      som sweep configs/usarrests-sizes.yaml --out sizes
      som sweep configs/iris.yaml --set 'sweep.seed=[0, 1, 2]' --jobs 1
    """
    settings, listener = options.settings_from(overrides), TerminalListener(quiet)
    result = somcli.sweep(config, settings, out=out, jobs=jobs, listener=listener)
    if as_json:
        say_json(
            {
                "sweep": str(result.path),
                "runs": len(result.lines),
                "failed": sorted(str(failure.path) for failure in result.failures),
                "recommended": {name: each.values for name, each in result.recommended.items()},
            }
        )
    else:
        _say_sweep(result)
    raise typer.Exit(max((failure.status for failure in result.failures), default=0))


def _say_sweep(result: "somcli.Sweep") -> None:
    if candidates := result.candidates:
        keys = list(dict.fromkeys(key for candidate in candidates for key in candidate.values))
        targets = dict.fromkeys(
            f"targets.{name}.r2" for each in candidates for name in each.targets
        )
        measures = [
            name for name in (*_MEASURES, *targets) if any(s.by_seed(name) for s in candidates)
        ]
        front = result.best_tradeoffs
        say("On validation rows, mean ± deviation over seeds. * marks the best trade-offs.")
        say_table(
            ["", *keys, "runs", *measures, "units unused"],
            (
                [
                    "*" if candidate in front else "",
                    *map(candidate.values.get, keys),
                    len(candidate.metrics),
                    *(_mean_and_deviation(candidate.by_seed(name)) for name in measures),
                    f"{candidate.unused:.0%}",
                ]
                for candidate in candidates
            ),
            text_columns=1 + len(keys),
        )
        say("\n" + textwrap.fill(f"Rule: {result.rule}.", 100))
    if len(result.recommended) > 1:
        say("Errors on other data, scaling or metrics do not compare, so each gets its own choice.")
    for name, candidate in result.recommended.items():
        say(f"Recommended: {candidate} ({result.path / name})")
    n_runs, summary = len(result.lines), result.path / "summary.csv"
    say(f"{n_runs - len(result.failures):,} of {n_runs:,} runs finished: {summary}")


def _mean_and_deviation(values: list[float]) -> str | None:
    if not values:
        return None
    deviation = f" ± {statistics.stdev(values):.2g}" if len(values) > 1 else ""
    return cell(statistics.fmean(values)) + deviation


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
    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    found = somcli.compare(runs, listener=TerminalListener(quiet))
    if as_json:
        say_json({"runs": found.runs, "agreement": found.agreement})
    elif as_csv:
        found.write_csv(sys.stdout.buffer)
    else:
        lines = found.lines
        header, *rows = ([name, *(line[name] for line in lines)] for name in lines[0])
        say_table(["", *header[1:]], rows)
