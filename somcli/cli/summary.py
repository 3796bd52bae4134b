"""What `som train` prints: what was read, how the map was trained, and what it found."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from somcli.cli.measures import say_measures
from somcli.cli.terminal import TerminalListener, listed, say

if TYPE_CHECKING:
    from somcli import Config, Run, Usage
    from somcli.config.training import ScheduleSettings


def say_run(run: "Run") -> None:
    from somcli.pipeline.superclass_tables import summary_lines

    config, record = run.config, run.record
    _say_data(config, record)
    _say_training(config)
    if record.training.stopped_early:
        _say_lines("", "stopped early, as an epoch changed less than training.tolerance")
    if record.samples:
        _say_lines("Sampled", "; ".join(f"{n:,} rows for {s}" for s, n in record.samples.items()))
    if config.superclass:
        _say_lines("Groups", *summary_lines(run.view))
    say()
    say_measures(run.metrics)
    say()
    _say_lines("Saved", f"{run.path} in {record.seconds.total:.1f} s")
    if config.output.report:
        _say_lines("Report", str(run.path / "report.html"))


def say_plan(config: "Config", usage: "Usage") -> None:
    from somcli.config.loading import config_text
    from somcli.dataset.store import size_text

    say(config_text(config, Path()))
    _say_data(config, usage)
    _say_training(config)
    working, rows, limit = map(
        size_text, (usage.memory.working, usage.memory.rows, usage.memory.limit)
    )
    _say_lines(
        "Memory", f"about {working}, and {rows} for the rows, which go to disk past {limit} in all"
    )


def note_left_out(run: "Run") -> None:
    """For when there is no summary to say so."""
    for line in _left_out(run.record):
        TerminalListener().note(f"left out: {line}")


def _say_data(config: "Config", usage: "Usage") -> None:
    data, columns, rows = config.data, usage.columns, usage.rows
    read = f"{sum(rows.values()):,} rows from {listed([path.name for path in data.path])}"
    splits = ", ".join(f"{n:,} {split}" for split, n in rows.items())
    _say_lines("Read", f"{read} ({splits})" if len(rows) > 1 else read)
    categorical = set(columns.categorical)
    features = [f"{n} (categorical)" if n in categorical else n for n in columns.features]
    _say_lines("Features", f"{listed(features)}; scale {data.scale}")
    _say_lines("Transform", *_transforms(config))
    if columns.id is not None:
        _say_lines("Id", f"{listed([columns.id])}; ids appear in the tables and the report")
    if columns.label is not None:
        _say_lines("Label", f"{listed([columns.label])}; labels never move the map")
    for title, names in (
        ("Described", columns.describe),
        ("Target", columns.target),
        ("Group", [columns.group] if columns.group else []),
        ("Time", [columns.time] if columns.time else []),
    ):
        if names:
            _say_lines(title, listed(names))
    _say_lines("Left out", *_left_out(usage))


def _transforms(config: "Config") -> list[str]:
    """A line for each kind of step, as `transform: auto` makes a step for each column."""
    columns = defaultdict(list)
    for step in config.data.transform if isinstance(config.data.transform, tuple) else ():
        kind = f"{step.apply} by {step.by}" if step.by else step.apply
        for entry in step.columns or ["every numeric feature"]:
            columns[kind].append(
                entry if isinstance(entry, str) else f"{entry.first} to {entry.last}"
            )
    return [f"{kind}: {listed(names)}" for kind, names in columns.items()]


def _left_out(usage: "Usage") -> list[str]:
    """A line for each reason."""
    columns = defaultdict(list)
    for name, reason in usage.columns.left_out.items():
        columns[reason].append(name)
    return [f"{listed(names)} ({reason})" for reason, names in columns.items()]


def _say_training(config: "Config") -> None:
    grid, training = config.grid, config.training
    shape = f"{grid.topology} torus" if grid.toroidal else grid.topology
    _say_lines("Grid", f"{grid.rows} rows × {grid.cols} columns, {shape}")
    init = training.init if isinstance(training.init, str) else training.init.path.name
    how = [training.algorithm, training.metric, f"init {init}"]
    if (training.restarts or 1) > 1:
        how.append(f"best of {training.restarts}")
    if training.algorithm == "auto":
        schedules = "batch updates, narrowing the radius while the map stays in order"
    else:
        steps = training.steps
        how.insert(1, f"{training.epochs:,} epochs" if steps is None else f"{steps:,} steps")
        schedules = f"{training.neighborhood}, radius {_schedule(training.radius)}"
    if training.learning_rate:
        schedules += f"; rate {_schedule(training.learning_rate)}"
    _say_lines("Training", ", ".join(how), schedules)


def _schedule(schedule: "ScheduleSettings | None") -> str:
    return f"{schedule.start:g} to {schedule.end:g} ({schedule.decay})" if schedule else ""


def _say_lines(title: str, *lines: str) -> None:
    for number, line in enumerate(lines):
        say(f"{'' if number else title:<10}{line}")
