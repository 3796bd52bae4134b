"""These commands write a config, and make and compare runs of it."""

import statistics
import sys
import textwrap
from pathlib import Path

import typer

import somcli
from somcli.cli import options, summary, terminal
from somcli.cli.options import argument, flag, option, optional, settings_from
from somcli.cli.terminal import TerminalListener, say, say_columns, say_json, say_table
from somcli.errors import InputError
from somcli.files import check_unused, shell_quoted
from somcli.number_text import measure_text

_MEASURES = ("quantization_error", "topographic_error", "error_rate", "refined_error_rate")


def init(
    source: str = argument("EXAMPLE|DATA", "An example, such as iris or mnist, or your data file."),
    out: Path = option("DIR", "Where configs/ and data/ go.", default="."),
    overrides: list[str] | None = options.SET,
) -> None:
    """Write a commented config, for an example or for your data.

    \b
    Examples:
      som init iris
      som init data/iris.csv --out mine --set data.label=Species
    """
    settings = settings_from(overrides)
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
    say(*somcli.schema().splitlines())


def train(
    configs: list[Path] | None = optional("DATA|CONFIG..."),
    overrides: list[str] | None = options.SET,
    out: Path | None = option("DIR", "A new or empty folder; with several configs, DIR/NAME."),
    threads: int | None = options.THREADS,
    resume: Path | None = option("RUN", "Finish an interrupted run."),
    dry_run: bool = flag("--dry-run", "Check config and data, and show what would be done."),
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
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
    settings, listener = settings_from(overrides), TerminalListener(quiet)
    if resume:
        if configs or out or dry_run:
            raise InputError("--resume takes no config, --out or --dry-run")
        run = somcli.resume(resume, settings, threads=threads, listener=listener)
        return summary.say_run(run, as_json)
    if not configs:
        raise InputError("give a data file or a config, as in: som train sales.xlsx")
    checked = [somcli.load_config(path, settings) for path in configs]
    status = 0
    for config, folder in zip(checked, _folders(checked, out), strict=True):
        try:
            if dry_run:
                resolved, usage = somcli.dry_run(config, threads=threads, listener=listener)
                summary.say_dry_run(resolved, usage, as_json)
            else:
                run = somcli.train(config, out=folder, threads=threads, listener=listener)
                summary.say_run(run, as_json)
        except Exception as error:  # The other configs still get their turn.
            status = max(status, terminal.report_error(error))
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


def sweep(
    config: Path = argument("CONFIG"),
    overrides: list[str] | None = options.SET,
    out: Path | None = option("DIR", "A new folder, or this sweep's own to finish what is left."),
    jobs: int | None = option("N", "Runs at a time. Default: one per core.", min=1),
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
) -> None:
    """Train every combination under `sweep:`, and recommend one.

    \b
    Examples:
      som sweep configs/usarrests-sizes.yaml --out sizes
      som sweep configs/iris.yaml --set 'sweep.seed=[0, 1, 2]' --jobs 1
    """
    settings, listener = settings_from(overrides), TerminalListener(quiet)
    result = somcli.sweep(config, settings, out=out, jobs=jobs, listener=listener)
    n_runs, failed = len(result.lines), sorted(failure.path for failure in result.failures)
    if as_json:
        chosen = {name: candidate.values for name, candidate in result.recommended.items()}
        say_json(sweep=result.path, runs=n_runs, failed=failed, recommended=chosen)
    else:
        if result.candidates:
            _say_choice(result)
        say(f"{n_runs - len(failed):,} of {n_runs:,} runs finished: {result.path / 'summary.csv'}")
    raise typer.Exit(max((failure.status for failure in result.failures), default=0))


def _say_choice(result: "somcli.Sweep") -> None:
    candidates, rows = result.candidates, []
    keys = dict.fromkeys(key for each in candidates for key in each.values)
    measures = dict.fromkeys(name for each in candidates for name in each.by_seed)
    shown = [name for name in measures if name in _MEASURES or name.endswith(".r2")]
    for each in candidates:
        settings = ["*" * each.is_best_tradeoff(candidates), *map(each.values.get, keys)]
        scores = [_mean_and_deviation(each.by_seed.get(name)) for name in shown]
        rows.append([*settings, len(each.metrics), *scores, f"{each.unused:.0%}"])
    say("On validation rows, mean ± deviation over seeds. * marks the best trade-offs.")
    say_table(["", *keys, "runs", *shown, "units unused"], rows, text_columns=1 + len(keys))
    say("", *textwrap.wrap(f"Rule: {result.rule}.", 100))
    if len(result.recommended) > 1:
        say("Errors on other data, scaling or metrics do not compare, so each gets its own choice.")
    for name, candidate in result.recommended.items():
        say(f"Recommended: {candidate} ({result.path / name})")


def _mean_and_deviation(values: list[float] | None) -> str | None:
    if not values:
        return None
    deviation = f" ± {statistics.stdev(values):.2g}" if len(values) > 1 else ""
    return measure_text(statistics.fmean(values)) + deviation


def compare(
    runs: list[Path] = argument("RUN..."),
    as_csv: bool = flag("--csv", "Print CSV, a line per run."),
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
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
        say_json(runs=found.runs, agreement=found.agreement)
    elif as_csv:
        found.write_csv(sys.stdout.buffer)
    else:
        say_columns({line.pop("run"): line for line in found.lines})
