"""The commands print these summaries of a run: its data, its training and its measures."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from somcli.analysis.requirements import split_measures
from somcli.cli.terminal import TerminalListener, cell, listed, printable, say, say_table
from somcli.files import shell_quoted
from somcli.number_text import counted, percent, size_text

if TYPE_CHECKING:
    from somcli import Config, Run, Usage
    from somcli.config.schema import ScheduleSettings

_MOST_CONFUSION_COLUMNS = 20
_MOST_GROUPS, _MOST_TARGETS = 10, 2
_BRIEF, _WHOLE = 76, 800
"""A list of columns is cut at this many characters, after training and in a dry run."""


def say_run(run: "Run") -> None:
    """Print what a run found, how well it fits, what it read and where it is saved."""
    config, record = run.config, run.record
    say_answer(run, _MOST_GROUPS)
    say()
    _say_fit(run)
    _say_data(config, record, _BRIEF)
    report = f"; open {run.path / 'report.html'}" if config.output.report else ""
    _say_lines("Saved", f"{run.path} in {record.seconds.total:.1f} s{report}")


def say_answer(run: "Run", most: int | None = None) -> None:
    """Print all groups or the `most` largest, how far to trust them, and what to try next."""
    view, found, path = run.view, run.view.superclasses, shell_quoted(run.path)
    for line in run.superclass_lines(most):
        say(printable(line))
    if view.odd_rows:
        _say_lines("Outliers", printable(view.outlier_text()) or "none")
    others = [k for k in found.suggested if k not in (1, found.k)] if found else []
    if not found or view.grid.n_units == 1:
        step = f"for every measure: som evaluate {path}"
    elif found.k == 1:
        step = f"to divide the map anyway: som superclass {path} --k {min(others, default=2)}"
    elif most and others and not any(found.names):
        way = "fewer" if others[0] < found.k else "more"
        step = f"for {way} groups: som superclass {path} --k {others[0]}"
    else:
        step = f'to name a group: som superclass {path} --name "{found.numbers[0]}=My name"'
    _say_lines("Next", step)


def groups_json(run: "Run") -> dict[str, Any]:
    view, keys = run.view, ("superclass", "title", "rows", "share")
    groups = [
        {key: getattr(profile, key) for key in keys}
        | {"stands_out": [each.text for each in profile.standouts]}
        for profile in view.profiles
    ]
    suggested = view.superclasses.suggested if view.superclasses else ()
    return {"groups": groups, "verdict": view.verdict, "suggested": suggested}


def _say_fit(run: "Run") -> None:
    """Word the main measures of the last split, which training saw least of."""
    split, measures = [(name, each) for name, each in run.metrics.items() if each["rows"]][-1]
    rows, grid = f"{'training' if split == 'train' else split} rows", run.config.grid
    lines = [f"{grid.rows} × {grid.cols} units"]
    if (explained := measures.get("explained_variance_percent")) is not None:
        lines[0] += f" keep {percent(explained / 100)} of the variance of the {rows}"
    if (torn := measures.get("topographic_error")) is not None:
        lines.append(
            f"it is in order, with like units side by side, for {percent(1 - torn)} of them"
        )
    if run.record.training.stopped_early:
        lines.append("stopped early, as an epoch changed less than training.tolerance")
    _say_lines("Map", *lines)
    wrong = measures.get("refined_error_rate", measures.get("error_rate"))
    errors = [] if wrong is None else [f"the wrong label for {percent(wrong, 1)} of the {rows}"]
    targets = [(n, each) for n, each in measures.get("targets", {}).items() if each["rows"]]
    for name, scores in targets[:_MOST_TARGETS]:
        fit = "" if scores["r2"] is None else f" (R² {scores['r2']:.2f})"
        errors.append(f"{printable(name)} to within {cell(scores['mae'])} on average{fit}")
        errors[-1] += f", on the {rows}"
    if more := targets[_MOST_TARGETS:]:
        errors.append(f"and {counted(len(more), 'more target')}, which `som evaluate` lists")
    _say_lines("Predicts", *errors)


def say_dry_run(config: "Config", usage: "Usage") -> None:
    """Print the resolved config, and the data and memory that training would use."""
    from somcli.config.loading import config_text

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
    """Name the unused columns on stderr, for when no summary is printed."""
    for line in _left_out_lines(run.record):
        TerminalListener().note(f"left out: {line}")


def _say_data(config: "Config", usage: "Usage", width: int = _WHOLE) -> None:
    data, columns, rows = config.data, usage.columns, usage.rows
    read = f"{sum(rows.values()):,} rows from {listed([path.name for path in data.path], width)}"
    splits = ", ".join(f"{n:,} {split}" for split, n in rows.items())
    _say_lines("Read", f"{read} ({splits})" if len(rows) > 1 else read)
    if data.where:
        failing = f"{usage.filtered_rows:,} of {usage.filtered_rows + sum(rows.values()):,} rows"
        _say_lines("Where", f"{listed(list(data.where))}; {failing} are left out")
    categorical = set(columns.categorical)
    features = [f"{n} (categorical)" if n in categorical else n for n in columns.features]
    _say_lines("Features", f"{listed(features, width)}; scale {data.scale}")
    _say_lines("Transform", *_transform_lines(config, width))
    if columns.id is not None:
        _say_lines("Id", f"{listed([columns.id])}; ids appear in the tables and the report")
    if columns.label is not None:
        _say_lines("Label", f"{listed([columns.label])}; labels never move the map")
    for title, names in (
        ("Described", columns.describe),
        ("Target", columns.target),
        ("Group", [columns.group] if columns.group else []),
        ("Time", [columns.time] if columns.time else []),
        ("Weight", [columns.weight] if columns.weight else []),
    ):
        if names:
            _say_lines(title, listed(names, width))
    _say_lines("Left out", *_left_out_lines(usage, width))


def _transform_lines(config: "Config", width: int) -> list[str]:
    """Return a line for each kind of step, as `transform: auto` makes a step per column."""
    columns = defaultdict(list)
    for step in config.data.transform if isinstance(config.data.transform, tuple) else ():
        kind = f"{step.apply} by {step.by}" if step.by else step.apply
        for entry in step.columns or ["every numeric feature"]:
            columns[kind].append(
                entry if isinstance(entry, str) else f"{entry.first} to {entry.last}"
            )
    return [f"{kind}: {listed(names, width)}" for kind, names in columns.items()]


def _left_out_lines(usage: "Usage", width: int = _WHOLE) -> list[str]:
    """Return a line for each reason that columns were left out for."""
    columns = defaultdict(list)
    for name, reason in usage.columns.left_out.items():
        columns[reason].append(name)
    return [f"{listed(names, width)} ({reason})" for reason, names in columns.items()]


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
        schedules = f"{training.neighborhood}, radius {_schedule_text(training.radius)}"
    if training.learning_rate:
        schedules += f"; rate {_schedule_text(training.learning_rate)}"
    _say_lines("Training", ", ".join(how), schedules)


def _schedule_text(schedule: "ScheduleSettings | None") -> str:
    return f"{schedule.start:g} to {schedule.end:g} ({schedule.decay})" if schedule else ""


def _say_lines(title: str, *lines: str) -> None:
    for number, line in enumerate(lines):
        say(f"{'' if number else title:<10}{line}")


def say_measures(metrics: dict[str, dict[str, Any]]) -> None:
    splits = [_with_scored_rows(measures) for measures in metrics.values()]
    names = dict.fromkeys(name for split in splits for name in split)
    say_table(["", *metrics], ([name, *(split.get(name) for split in splits)] for name in names))


def _with_scored_rows(measures: dict[str, Any]) -> dict[str, float | None]:
    """Add the number of labelled rows, since error rates count only those."""
    shown = split_measures(measures)
    if report := measures.get("classification"):
        return {"rows": shown["rows"], "rows scored by label": report["labelled_rows"]} | shown
    return shown


def say_baselines(compared: dict[str, Any]) -> None:
    heading = "Baselines on {scored_rows:,} rows ({split}), fitted on {fitted_rows:,}"
    say("\n" + heading.format(**compared))
    _say_methods("", compared["methods"])
    for target, methods in compared.get("targets", {}).items():
        say()
        _say_methods(target, methods)


def _say_methods(title: str, methods: list[dict[str, Any]]) -> None:
    names = [name for name in methods[0] if any(method[name] is not None for method in methods)]
    say_table([title, *names[1:]], ([method[name] for name in names] for method in methods))


def say_classification(metrics: dict[str, dict[str, Any]]) -> None:
    """Print the confusion matrix of the last split, which training saw least of."""
    split, measures = [*metrics.items()][-1]
    report = measures.get("classification")
    if not report or not report["labelled_rows"]:
        return
    classes = report["classes"]
    predicted = classes if len(classes) <= _MOST_CONFUSION_COLUMNS else []
    refined = ", refined" if "refined_error_rate" in measures else ""
    key = ": true in lines, predicted in columns" if predicted else ""
    say(f"\nClasses ({split}{refined}){key}")
    by_class = zip(classes, report["confusion"], report["precision"], report["recall"], strict=True)
    say_table(
        ["", *predicted, "rows", "precision", "recall"],
        ([name, *row[: len(predicted)], sum(row), *rates] for name, row, *rates in by_class),
    )
    if pairs := report["most_confused"]:
        say(
            "Most confused: "
            + "; ".join("{label} as {predicted} ({rows})".format(**p) for p in pairs)
        )
    if report["unseen_classes"]:
        say(f"Never seen in training, so always wrong: {', '.join(report['unseen_classes'])}")
    if overall := report.get("calibration"):
        say(f"\nCalibration ({split}{refined}): honest confidence is close to the accuracy")
        lines = {"{from:g} to {to:g}".format(**band): band for band in overall["bands"]}
        say_table(
            ["confidence", "rows", "mean confidence", "accuracy"],
            (
                [name, line["rows"], line["confidence"], line["accuracy"]]
                for name, line in (lines | {"all": overall}).items()
            ),
        )
