"""Placed rows are scored here, in the form that metrics.json holds."""

from typing import Any

import numpy as np

from somcli.analysis.classification import (
    balanced_error_rate,
    classification_report,
    error_rate,
)
from somcli.analysis.regression import target_scores
from somcli.core.threads import Threads
from somcli.dataset.blocks import SPLIT_NAMES
from somcli.listener import Listener
from somcli.model import Classifier, Model
from somcli.pipeline.place import Placement
from somcli.view import Summary

Metrics = dict[str, dict[str, Any]]


def score(model: Model, placement: Placement, threads: Threads, listener: Listener) -> Metrics:
    """Return the measures of each split that has rows."""
    metrics: Metrics = {}
    for split, totals in placement.totals.items():
        measures: dict[str, Any] = totals.tally.measures(
            model.weights, model.grid, model.metric, threads
        )
        if model.classifier and placement.dataset.table.has_labels:
            measures |= _class_scores(model.classifier, model.superclasses, placement, split)
            if unseen := measures["classification"]["unseen_classes"]:
                listener.note(
                    f"no training row has the class {', '.join(unseen[:20])}, so its rows count "
                    "as errors"
                )
        if placement.dataset.targets:
            truth = totals.target_moments
            scores = map(target_scores, truth.count, *totals.target_errors, truth.scatter)
            by_name = dict(zip(model.targets, scores, strict=True))
            measures["targets"] = {name: by_name[name] for name in placement.dataset.targets}
        metrics[SPLIT_NAMES[split]] = measures
    return metrics


def with_superclass_ari(metrics: Metrics, summary: Summary, superclasses: np.ndarray) -> Metrics:
    """Return the measures with `superclass_ari` renewed for each unit's superclass."""
    return metrics | {
        split: metrics[split] | {"superclass_ari": counts.adjusted_rand_index(superclasses)}
        for split, counts in summary.class_counts.items()
        if "superclass_ari" in metrics.get(split, {})
    }


def _class_scores(
    classifier: Classifier, superclasses: np.ndarray | None, placement: Placement, split: int
) -> dict[str, Any]:
    """The confusion matrix is that of the predictions: the refined ones, if there are any."""
    known = classifier.classes
    counts = placement.class_counts(split, known)
    confusion = counts.confusion(classifier.of_map.labels)
    scores: dict[str, Any] = {"error_rate": error_rate(confusion)}
    added = {
        "balanced_error_rate": balanced_error_rate(confusion),
        "superclass_ari": None
        if superclasses is None
        else counts.adjusted_rand_index(superclasses),
    }
    if classifier.of_refined and placement.refined:
        counts = placement.refined.class_counts(split, known)
        confusion = counts.confusion(classifier.of_refined.labels)
        scores["refined_error_rate"] = error_rate(confusion)
    report = classification_report(confusion, counts.classes, len(known))
    return scores | added | {"classification": report}
