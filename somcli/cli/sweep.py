"""`som sweep`."""

import statistics
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from somcli.cli import options
from somcli.cli.terminal import TerminalListener, cell, say, say_json, say_table

if TYPE_CHECKING:
    from somcli.experiments.sweep import SweepResult

_MEASURES = ("quantization_error", "topographic_error", "error_rate", "refined_error_rate")


def sweep(
    config: Annotated[Path, typer.Argument(metavar="CONFIG")],
    assignments: options.Assignments = None,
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
    from somcli.experiments.plan import SweepPlan

    plan = SweepPlan.load(config, options.settings_from(assignments))

    from somcli.experiments import sweep

    result = sweep.sweep(plan, out, jobs, TerminalListener(quiet))
    if as_json:
        say_json(
            {
                "sweep": str(result.path),
                "runs": len(plan.configs),
                "failed": sorted(str(failure.path) for failure in result.failures),
                "recommended": {name: each.values for name, each in result.recommended.items()},
            }
        )
    else:
        _say_result(result, len(plan.configs))
    raise typer.Exit(max((failure.status for failure in result.failures), default=0))


def _say_result(result: "SweepResult", n_runs: int) -> None:
    from somcli.experiments.recommend import RULE, describe, on_front

    if settings := result.settings:
        keys = list(dict.fromkeys(key for setting in settings for key in setting.values))
        measures = [name for name in _MEASURES if any(each.each(name) for each in settings)]
        say("On validation rows, mean ± deviation over seeds. * marks the best trade-offs.")
        say_table(
            ["", *keys, "runs", *measures],
            (
                [
                    "*" * on_front(setting, settings),
                    *map(setting.values.get, keys),
                    len(setting.validation),
                    *(_spread(setting.each(name)) for name in measures),
                ]
                for setting in settings
            ),
            text_columns=1 + len(keys),
        )
        say("\n" + textwrap.fill(f"Rule: {RULE}.", 100))
    if len(result.recommended) > 1:
        say("Errors on other data, scaling or metrics do not compare, so each gets its own choice.")
    for name, setting in result.recommended.items():
        say(f"Recommended: {describe(setting.values) or 'as configured'} ({result.path / name})")
    n_finished = n_runs - len(result.failures)
    say(f"{n_finished:,} of {n_runs:,} runs finished: {result.path / 'summary.csv'}")


def _spread(values: list[float]) -> str | None:
    if not values:
        return None
    deviation = f" ± {statistics.stdev(values):.2g}" if len(values) > 1 else ""
    return cell(statistics.fmean(values)) + deviation
