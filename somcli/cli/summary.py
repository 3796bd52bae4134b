"""Print what there is to say of a run: its groups, what it read, and how well it fits rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from somcli.analysis.requirements import split_measures
from somcli.cli.terminal import say, say_columns, say_json, say_records, say_table
from somcli.files import shell_quoted
from somcli.number_text import counted, measure_text, percent, size_text

if TYPE_CHECKING:
    from somcli import Config, Run, Usage

_MOST_GROUPS, _MOST_TARGETS = 10, 2
_MOST_CONFUSION_COLUMNS = _MOST_DRIFTED = 20
_BRIEF, _WHOLE = 76, 800
"""A list of columns is cut at this many characters, after training and in a dry run."""


def say_run(run: "Run", as_json: bool) -> None:
    config, record, view = run.config, run.record, run.view
    if as_json:
        for reason, names in _by_kind(record.columns.left_out.items(), _WHOLE).items():
            run.listener.note(f"left out: {names} ({reason})")
        groups = [
            {key: getattr(profile, key) for key in ("superclass", "title", "rows", "share")}
            | {"stands_out": [each.text for each in profile.standouts]}
            for profile in view.profiles
        ]
        suggested = view.superclasses.suggested if view.superclasses else ()
        found = {"groups": groups, "verdict": view.verdict, "suggested": suggested}
        return say_json(run=run.path, metrics=run.metrics, **found)
    say_answer(run, _MOST_GROUPS)
    say("")
    _say_fit(run)
    _say_data(config, record, _BRIEF)
    report = f"; open {run.path / 'report.html'}" if config.output.report else ""
    _say_under("Saved", f"{run.path} in {record.seconds.total:.1f} s{report}")


def say_dry_run(config: "Config", usage: "Usage", as_json: bool) -> None:
    """Print the resolved config, and the data and memory that training would use."""
    from somcli.config.loading import config_text

    if as_json:
        resolved = config.model_dump(mode="json", exclude={"sweep"})
        return say_json(config=resolved, **usage.model_dump(mode="json"))
    say(*config_text(config, Path()).split("\n"))
    _say_data(config, usage, _WHOLE)
    memory = usage.memory
    needed = f"about {size_text(memory.working)}, and {size_text(memory.rows)} for the rows"
    _say_under("Memory", f"{needed}, which go to disk past {size_text(memory.limit)} in all")


def say_answer(run: "Run", most: int | None = None) -> None:
    """Print all groups or the `most` largest, how far to trust them, and what to try next."""
    view, found, path = run.view, run.view.superclasses, shell_quoted(run.path)
    say(*run.superclass_lines(most))
    if view.odd_rows:
        _say_under("Outliers", view.outlier_text() or "none")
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
    _say_under("Next", step)


def _say_fit(run: "Run") -> None:
    """Word the main measures of the last split, which training saw least of."""
    split, measures = [(name, each) for name, each in run.metrics.items() if each["rows"]][-1]
    rows, grid = f"{'training' if split == 'train' else split} rows", run.config.grid
    fit = [f"{grid.rows} × {grid.cols} units"]
    if (explained := measures.get("explained_variance_percent")) is not None:
        fit[0] += f" keep {percent(explained / 100)} of the variance of the {rows}"
    if (torn := measures.get("topographic_error")) is not None:
        fit.append(f"it is in order, with like units side by side, for {percent(1 - torn)} of them")
    if run.record.training.stopped_early:
        fit.append("stopped early, as an epoch changed less than training.tolerance")
    _say_under("Map", *fit)
    wrong = measures.get("refined_error_rate", measures.get("error_rate"))
    errors = [] if wrong is None else [f"the wrong label for {percent(wrong, 1)} of the {rows}"]
    targets = [(n, each) for n, each in measures.get("targets", {}).items() if each["rows"]]
    for name, scores in targets[:_MOST_TARGETS]:
        mae, r2 = scores["mae"], "" if scores["r2"] is None else f" (R² {scores['r2']:.2f})"
        errors.append(f"{name} to within {measure_text(mae)} on average{r2}, on the {rows}")
    if more := targets[_MOST_TARGETS:]:
        errors.append(f"and {counted(len(more), 'more target')}, which `som evaluate` lists")
    _say_under("Predicts", *errors)


def _say_data(config: "Config", usage: "Usage", width: int) -> None:
    data, columns, n_rows = config.data, usage.columns, sum(usage.rows.values())
    read = f"{n_rows:,} rows from {_listed([path.name for path in data.path], width)}"
    splits = ", ".join(f"{n:,} {split}" for split, n in usage.rows.items())
    _say_under("Read", f"{read} ({splits})" if len(usage.rows) > 1 else read)
    if data.where:
        failing = f"{usage.filtered_rows:,} of {usage.filtered_rows + n_rows:,} rows"
        _say_under("Where", f"{_listed(list(data.where), width)}; {failing} are left out")
    categorical = set(columns.categorical)
    features = [f"{n} (categorical)" if n in categorical else n for n in columns.features]
    _say_under("Features", f"{_listed(features, width)}; scale {data.scale}")
    steps = _by_kind(_transforms(config), width)  # `transform: auto` makes a step per column.
    _say_under("Transform", *(f"{kind}: {names}" for kind, names in steps.items()))
    roles = {
        "Id": columns.id and f"{columns.id}; ids appear in the tables and the report",
        "Label": columns.label and f"{columns.label}; labels never move the map",
        "Described": _listed(columns.describe, width),
        "Target": _listed(columns.target, width),
        "Group": columns.group,
        "Time": columns.time,
        "Weight": columns.weight,
    }
    say(*(f"{role:<10}{text}" for role, text in roles.items() if text))
    left_out = _by_kind(columns.left_out.items(), width)
    _say_under("Left out", *(f"{names} ({reason})" for reason, names in left_out.items()))


def _transforms(config: "Config") -> Iterable[tuple[str, str]]:
    """Yield each transformed column, or range of them, with the kind of its step."""
    for step in config.data.transform if isinstance(config.data.transform, tuple) else ():
        kind = f"{step.apply} by {step.by}" if step.by else step.apply
        for entry in step.columns or ["every numeric feature"]:
            yield entry if isinstance(entry, str) else f"{entry.first} to {entry.last}", kind


def _by_kind(columns: Iterable[tuple[str, str]], width: int) -> dict[str, str]:
    """List the columns of each kind, given their names and kinds."""
    names = defaultdict(list)
    for name, kind in columns:
        names[kind].append(name)
    return {kind: _listed(names[kind], width) for kind in names}


def _listed(names: Sequence[str], width: int) -> str:
    """Join names with commas. A list longer than `width` shows its start and its length."""
    whole = ", ".join(names)
    if len(names) < 2 or len(whole) <= width:
        return whole
    return f"{whole[: width - 12].rpartition(', ')[0] or names[0]}, … {len(names):,} in all"


def _say_under(title: str, *lines: str) -> None:
    say(*(f"{'' if number else title:<10}{line}" for number, line in enumerate(lines)))


def say_scores(run: "Run", metrics: dict[str, Any], baselines: dict | None) -> None:
    """Print the tables of `som evaluate`: the measures, classes, drift and baselines."""
    split, last = [*metrics.items()][-1]  # Training saw least of these rows.
    has_drift = "drift" in last  # A model on its own knows no training rows.
    splits = run.metrics | metrics if has_drift else metrics
    say_columns({name: _with_scored_rows(measures) for name, measures in splits.items()})
    if (report := last.get("classification")) and report["labelled_rows"]:
        _say_classes(report, f"{split}, refined" if "refined_error_rate" in last else split)
    if has_drift:
        _say_drift(run, last)
    if baselines:
        heading = "Baselines on {scored_rows:,} rows ({split}), fitted on {fitted_rows:,}"
        say("", heading.format(**baselines))
        say_records(baselines["methods"])
        for target, methods in baselines.get("targets", {}).items():
            say("", target)
            say_records(methods)


def _with_scored_rows(measures: dict[str, Any]) -> dict[str, float | None]:
    """Add the number of labelled rows, since error rates count only those."""
    shown = split_measures(measures)
    if report := measures.get("classification"):
        return {"rows": shown["rows"], "rows scored by label": report["labelled_rows"]} | shown
    return shown


def _say_classes(report: dict[str, Any], scored: str) -> None:
    classes = report["classes"]
    predicted = classes if len(classes) <= _MOST_CONFUSION_COLUMNS else []
    say("", f"Classes ({scored}){': true in lines, predicted in columns' if predicted else ''}")
    by_class = zip(classes, report["confusion"], report["precision"], report["recall"], strict=True)
    rows = ([name, *row[: len(predicted)], sum(row), *rates] for name, row, *rates in by_class)
    say_table(["", *predicted, "rows", "precision", "recall"], rows)
    if pairs := ["{label} as {predicted} ({rows})".format(**p) for p in report["most_confused"]]:
        say(f"Most confused: {'; '.join(pairs)}")
    if report["unseen_classes"]:
        say(f"Never seen in training, so always wrong: {', '.join(report['unseen_classes'])}")
    if overall := report.get("calibration"):
        say("", f"Calibration ({scored}): honest confidence is close to the accuracy")
        bands = {"{from:g} to {to:g}".format(**b): b for b in overall["bands"]} | {"all": overall}
        rows = ([name, b["rows"], b["confidence"], b["accuracy"]] for name, b in bands.items())
        say_table(["confidence", "rows", "mean confidence", "accuracy"], rows)


def _say_drift(run: "Run", measures: dict[str, Any]) -> None:
    features = [item for item in measures["drift"].items() if item[1]["drifted"]]
    say("", f"Drift in {len(features):,} of {counted(len(measures['drift']), 'feature')}")
    features.sort(key=lambda item: -(item[1]["psi"] or 0))
    for name, found in features[:_MOST_DRIFTED]:
        psi = "" if found["psi"] is None else f"  (PSI {found['psi']:.2f})"
        say(f"  {name}: {found['change']}{psi}")
    if len(features) > _MOST_DRIFTED:
        say(f"  and {len(features) - _MOST_DRIFTED:,} more, which --json lists")
    if groups := {n: found for n, found in measures["superclasses"].items() if found["drifted"]}:
        say(f"Drift in {len(groups)} of {len(measures['superclasses'])} superclasses")
    for number, found in groups.items():
        shares = f"{percent(found['share'])} of rows, was {percent(found['training_share'])}"
        say(f"  {run.view.heading(int(number))}: {shares}")
