"""`som evaluate` prints these tables: the measures, the classes, the drift and the baselines."""

from typing import Any

import somcli
from somcli.analysis.requirements import split_measures
from somcli.cli.terminal import say, say_columns, say_records, say_table
from somcli.number_text import counted, percent

_MOST_CONFUSION_COLUMNS = _MOST_DRIFTED = 20


def say_scores(run: "somcli.Run", metrics: dict[str, Any], baselines: dict | None) -> None:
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


def _say_drift(run: "somcli.Run", measures: dict[str, Any]) -> None:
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
