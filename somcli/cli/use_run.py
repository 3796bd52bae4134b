"""These commands use a finished run, and leave it as it is."""

import sys
from pathlib import Path
from typing import BinaryIO, cast

import typer

import somcli
from somcli.analysis.requirements import Requirement
from somcli.cli import options, scores
from somcli.cli.options import argument, flag, option, optional, settings_from
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError

_CHECK_FAILED = 1


def map(
    run: Path = options.RUN,
    data: list[Path] = argument("DATA...", "Files, a glob, or - for stdin."),
    out: Path | None = option("FILE", "A .csv, .parquet, .xlsx, .fcs, .tif, .png or .nc file."),
    force: bool = flag("--force", "Replace FILE if it exists."),
    keep: bool = flag("--keep", "Write every column of DATA, and then the results."),
    explain: bool = flag("--explain", "Say how far each row lies from its unit, and why."),
    impute: bool = flag("--impute", "Write DATA itself, with missing values filled in."),
    verbatim: bool = flag("--verbatim", "Do not guard text that spreadsheets would run."),
    label_path: Path | None = options.LABEL_PATH,
    overrides: list[str] | None = options.SET,
    threads: int | None = options.THREADS,
    scheduler: str | None = options.SCHEDULER,
    quiet: bool = options.QUIET,
) -> None:
    """Place new rows on a trained map. Without --out, they go to stdout as CSV.

    \b
    Examples:
      som map outputs/iris data/iris.csv
      som map outputs/iris data/iris.csv --out placed.parquet
      som map outputs/iris data/iris.csv --keep --explain --out placed.xlsx
      som map outputs/iris data/iris.csv --impute --out filled.csv
    """
    settings = settings_from(overrides, scheduler, label_path)
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    stream = cast(BinaryIO, _TerminalStream()) if sys.stdout.isatty() else sys.stdout.buffer
    columns = {"keep": keep, "explain": explain, "impute": impute}
    opened.map_to(out or stream, data, settings, verbatim=verbatim, force=force, **columns)


class _TerminalStream:
    """This stream spells out the control characters in CSV, which a terminal would obey."""

    def write(self, content: memoryview) -> int:
        say(*bytes(content).decode(errors="replace").removesuffix("\n").split("\n"))
        return len(content)

    def flush(self) -> None:
        sys.stdout.flush()


def evaluate(
    run: Path = options.RUN,
    data: list[Path] | None = optional("[DATA]...", "New rows. Default: the stored measures."),
    label_path: Path | None = options.LABEL_PATH,
    baselines: bool = flag("--baselines", "Compare with simpler methods on the same rows."),
    require: list[str] | None = option("CONDITION", "Exit with status 1 unless this holds."),
    figure: Path | None = option("FILE", "Draw the drift of DATA in a .png, .svg or .pdf file."),
    overrides: list[str] | None = options.SET,
    threads: int | None = options.THREADS,
    scheduler: str | None = options.SCHEDULER,
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
) -> None:
    """Report how faithfully a map represents its rows, or new ones, and what has drifted.

    \b
    Examples:
      som evaluate outputs/iris
      som evaluate outputs/iris data/iris.csv --baselines
      som evaluate outputs/iris data/iris.csv --require 'data.drifted_features==0'
      som evaluate outputs/iris --require 'train.topographic_error<=0.15'
    """
    requirements = [Requirement.parse(text) for text in require or []]
    settings = settings_from(overrides, scheduler, label_path)
    if settings and not (data or baselines):
        raise InputError(f"{next(iter(settings))} is for scoring new rows; give DATA too")
    if baselines and data and Path("-") in data:
        raise InputError("--baselines reads DATA twice, so it needs a file in place of -")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    metrics = opened.evaluate(data or None, settings, figure=figure)
    values = [requirement.value_in(metrics) for requirement in requirements]
    compared = opened.baselines(data or None, settings) if baselines else None
    if as_json:
        say_json(**metrics, **({"baselines": compared} if compared else {}))
    else:
        scores.say_scores(opened, metrics, compared)
    passed = []
    for requirement, value in zip(requirements, values, strict=True):
        passed.append(requirement.holds_for(value))
        verdict = "ok    " if passed[-1] else "FAILED"
        shown = "null" if value is None else value
        say(f"{verdict}  {requirement}  (is {shown})", aside=as_json)
    if not all(passed):
        raise typer.Exit(_CHECK_FAILED)


def rules(
    run: Path = options.RUN,
    data: list[Path] | None = optional("[DATA]...", "Rows to learn from. Default: the run's own."),
    max_rules: int | None = option("N", "Default: 12, or two for each superclass."),
    sql: str | None = option("DIALECT", "Print one CASE expression instead."),
    overrides: list[str] | None = options.SET,
    threads: int | None = options.THREADS,
    scheduler: str | None = options.SCHEDULER,
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
) -> None:
    """Give each superclass a few conditions on the original columns.

    \b
    Examples:
      som rules outputs/iris
      som rules outputs/iris --max-rules 4 --sql postgres
    """
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    settings = settings_from(overrides, scheduler)
    found = opened.rules(data or None, settings, max_rules=max_rules, sql=sql)
    if as_json:
        return say_json(**vars(found))
    if not found.sql:
        names = dict(enumerate(opened.model.superclass_names, 1))
        for rule in found.rules:
            heading = f"Superclass {rule.superclass} {names.get(rule.superclass) or ''}".strip()
            say(f"{heading}: {rule.rows:,} rows, precision {rule.precision or 0:.2f}")
            say(*[f"  {condition.text}" for condition in rule.conditions] or ["  every row"])
    elif sys.stdout.isatty():
        say(*found.sql.split("\n"))
    else:  # A database needs each level exactly, with any control characters.
        typer.echo(found.sql.encode())
    if found.agreement is not None:
        share = f"{100 * found.agreement:.1f} % of {found.held_out_rows:,} held-out rows"
        say(f"The rules agree with the map on {share}.", aside=bool(found.sql))


def contrast(
    run: Path = options.RUN,
    by: str = option("COLUMN", "The conditions, or numbers.", default=...),
    sheet: Path | None = option("FILE", "Its first column names the run's groups."),
    paired: str | None = option("COLUMN", "What samples share, such as a donor."),
    figure: Path | None = option("FILE", "Draw it in a .png, .svg or .pdf file."),
    as_csv: bool = flag("--csv", "Print the table as CSV."),
    as_json: bool = options.JSON,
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
        say_json(**table.attrs, superclasses=table.to_dict("records"))
    elif as_csv:
        say(*table.to_csv(index=False, lineterminator="\n").rstrip().split("\n"))
    else:
        lines = table.itertuples(index=False)
        rows = ([opened.view.heading(n), *(f"{x:.3g}" for x in rest)] for n, *rest in lines)
        say_table(list(table), rows)
        say("", table.attrs["test"], table.attrs["effect"])


def verify(
    run: Path = options.RUN,
    data: list[Path] | None = option("PATH", "Where the data is now: its file, or its folder."),
    overrides: list[str] | None = options.SET,
    threads: int | None = options.THREADS,
    scheduler: str | None = options.SCHEDULER,
    as_json: bool = options.JSON,
    quiet: bool = options.QUIET,
) -> None:
    """Train a run again, and exit with status 1 if the result differs.

    \b
    Examples:
      som verify outputs/iris
      som verify outputs/iris --data data/iris.csv
    """
    opened = somcli.Run.open(run, listener=TerminalListener(quiet), threads=threads)
    verdict = opened.verify(data or (), settings_from(overrides, scheduler))
    for note in verdict.notes:
        opened.listener.note(note)
    if as_json:
        say_json(run=opened.path, same=verdict.same, causes=verdict.causes)
    else:
        say(f"{opened.path}: {'the same result' if verdict.same else 'a different result'}")
        say(*(f"  {cause}" for cause in verdict.causes))
    if not verdict.same:
        raise typer.Exit(_CHECK_FAILED)
