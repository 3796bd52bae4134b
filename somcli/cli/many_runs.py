"""`som sweep` and `som compare` work on several runs."""

import statistics
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

import somcli
from somcli.cli import options
from somcli.cli.terminal import TerminalListener, cell, say, say_json, say_table
from somcli.errors import InputError

_MEASURES = ("quantization_error", "topographic_error", "error_rate", "refined_error_rate")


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
