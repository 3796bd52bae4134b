"""Measures as tables for people."""

from typing import Any

from somcli.analysis.requirements import split_measures
from somcli.cli.terminal import say, say_table

_WIDEST_CONFUSION = 20


def say_measures(metrics: dict[str, dict[str, Any]]) -> None:
    splits = [_with_scored_rows(measures) for measures in metrics.values()]
    names = dict.fromkeys(name for split in splits for name in split)
    say_table(["", *metrics], ([name, *(split.get(name) for split in splits)] for name in names))


def _with_scored_rows(measures: dict[str, Any]) -> dict[str, float | None]:
    """Error rates are of the rows that have a label, which may be fewer than all."""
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
    """Of the last split, which is the one that training saw least of."""
    split, measures = [*metrics.items()][-1]
    report = measures.get("classification")
    if not report or not report["labelled_rows"]:
        return
    classes = report["classes"]
    predicted = classes if len(classes) <= _WIDEST_CONFUSION else []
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
