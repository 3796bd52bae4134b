"""The measures of placed rows, as metrics.json holds them."""

from typing import Any

import numpy as np

from somcli.analysis.classification import (
    classification_report,
    error_rate,
    in_natural_order,
    pair_counts,
)
from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import NO_LABEL
from somcli.dataset.engine import Engine
from somcli.dataset.splitting import SPLIT_NAMES
from somcli.model import Classifier, Model
from somcli.pipeline.classify import class_indices
from somcli.pipeline.place import Placement

Metrics = dict[str, dict[str, Any]]


def score(model: Model, placement: Placement, engine: Engine) -> Metrics:
    """An entry for each split that has rows."""
    metrics: Metrics = {}
    for split, tally in sorted(placement.tallies.items()):
        measures: dict[str, Any] = tally.measures(
            model.weights, model.grid, model.metric, engine.threads
        )
        if model.classifier and placement.dataset.table.has_labels:
            measures |= _class_scores(model.classifier, placement, split)
            if unseen := measures["classification"]["unseen_classes"]:
                engine.listener.note(
                    f"no training row has the class {', '.join(unseen[:20])}, so its rows count "
                    "as errors"
                )
        metrics[SPLIT_NAMES[split]] = measures
    return metrics


def _class_scores(classifier: Classifier, placement: Placement, split: int) -> dict[str, Any]:
    """The confusion matrix is that of the predictions: the refined ones, if there are any."""
    known = classifier.classes
    classes = known + in_natural_order(set(placement.dataset.classes) - set(known))
    indices, shape = class_indices(placement.dataset, classes), (len(classes), len(classes))
    plain, refined = np.zeros((2, *shape), np.int64)
    for tags, winners, _, refined_winners in placement.blocks():
        true = np.where(
            (tags.splits == split) & (winners != NO_UNIT), indices[tags.labels], NO_LABEL
        )
        plain += pair_counts(true, classifier.of_map.labels[winners], shape)
        if classifier.of_refined:
            refined += pair_counts(true, classifier.of_refined.labels[refined_winners], shape)
    scores: dict[str, Any] = {"error_rate": error_rate(plain)}
    if classifier.of_refined:
        scores["refined_error_rate"] = error_rate(refined)
    used = refined if classifier.of_refined else plain
    return scores | {"classification": classification_report(used, classes, len(known))}
