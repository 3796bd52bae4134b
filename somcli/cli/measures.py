"""Measures as tables for people."""

from typing import Any

from somcli.cli.terminal import say, say_table

_WIDEST_CONFUSION = 20


def say_measures(metrics: dict[str, dict[str, Any]]) -> None:
    names = dict.fromkeys(n for split in metrics.values() for n in split if n != "classification")
    say_table(["", *metrics], ([name, *(m.get(name) for m in metrics.values())] for name in names))


def say_classification(metrics: dict[str, dict[str, Any]]) -> None:
    """Of the last split, which is the one that training saw least of."""
    split, measures = [*metrics.items()][-1]
    report = measures.get("classification")
    if not report or not report["labelled_rows"]:
        return
    classes = report["classes"]
    predicted = classes if len(classes) <= _WIDEST_CONFUSION else []
    refined = ", refined" * ("refined_error_rate" in measures)
    say(f"\nClasses ({split}{refined})" + ": true in lines, predicted in columns" * bool(predicted))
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
