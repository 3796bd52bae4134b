"""Making a classifier of a trained map, from its labelled training rows alone."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis import refinement
from somcli.analysis.classification import (
    ClassCounts,
    UnitLabels,
    in_natural_order,
    majority_labels,
    nearest_rows,
)
from somcli.config.schema import Classify
from somcli.core.distances import Metric
from somcli.dataset.blocks import NO_LEVEL, Block, Dataset
from somcli.dataset.budget import refinement_rows
from somcli.dataset.encoding import Encoder, indices_in
from somcli.dataset.engine import Engine
from somcli.dataset.sampling import REFINE_STREAM
from somcli.dataset.splitting import TRAIN
from somcli.dataset.training_set import TrainingSet
from somcli.formats.layout import LABEL
from somcli.model import Classifier, Model
from somcli.pipeline.describe import level_counts
from somcli.pipeline.place import Placement, place_on_refined


def class_counts(
    placement: Placement, split: int, known: tuple[str, ...], n_units: int, *, refined: bool = False
) -> ClassCounts:
    """Of the `known` classes, and of any other that `split` has."""
    classes = known + in_natural_order(set(placement.dataset.classes) - set(known))
    counts = level_counts(placement, LABEL, classes, n_units, (split,), refined=refined)
    (kept,) = np.nonzero(counts.any(axis=0) | (np.arange(len(classes)) < len(known)))
    return ClassCounts(tuple(classes[at] for at in kept), counts[:, kept])


def fit_classifier(
    model: Model, training: TrainingSet, placement: Placement, settings: Classify, engine: Engine
) -> tuple[Classifier | None, Placement]:
    """None if no training row has a label. Refinement also places the rows on its weights."""
    dataset, n_units = training.dataset, model.grid.n_units
    if not dataset.table.has_labels:
        return None, placement
    found = class_counts(placement, TRAIN, (), n_units)
    if not found.classes:
        engine.listener.note("no training row has a label, so units get none")
        return None, placement
    classes, counts = found.classes, found.counts
    indices = indices_in(classes, dataset.classes)
    labels = majority_labels(counts, model.grid)
    by_nearest = ~counts.any(axis=1) | (settings.labeling == "nearest")
    if by_nearest.any():
        work = _NearestLabelled(training.encoder, model.weights[by_nearest], model.metric)
        labels[by_nearest] = indices[_nearest_labels(dataset, work, engine)]
    of_map = UnitLabels.from_counts(labels, counts)
    if not settings.refine:
        return Classifier(classes, of_map, counts), placement
    labels = refinement.with_every_class(labels, counts)
    weights = _refined(model, training, labels, indices, engine)
    placement = place_on_refined(model, weights, placement, engine)
    on_refined = class_counts(placement, TRAIN, classes, n_units, refined=True).counts
    of_refined = UnitLabels.from_counts(labels, on_refined)
    return Classifier(classes, of_map, counts, weights, of_refined), placement


def _refined(
    model: Model,
    training: TrainingSet,
    unit_labels: np.ndarray,
    indices: np.ndarray,
    engine: Engine,
) -> np.ndarray:
    sample = training.sample(engine.passes, refinement_rows(model.weights.shape[1]))
    labels = indices[training.dataset.labels_at(sample.numbers)]
    random = np.random.default_rng([training.seed, REFINE_STREAM])
    rows = refinement.comparable(sample.rows, model.metric_name)
    weights = refinement.comparable(model.weights, model.metric_name)
    n_steps = refinement.refinement_steps(int((labels != NO_LEVEL).sum()))
    with engine.listener.task("Refining", n_steps) as advance:
        return refinement.refine(weights, unit_labels, rows, labels, random, advance)


def _nearest_labels(dataset: Dataset, work: "_NearestLabelled", engine: Engine) -> np.ndarray:
    """The label code of the labelled training row nearest to each of the work's weights."""
    labels, least = np.full(len(work.weights), NO_LEVEL), np.full(len(work.weights), np.inf)
    with engine.listener.task("Labelling units", len(dataset)) as advance:
        for found in engine.passes.map(dataset, work):
            if found:
                nearer = found[1] < least
                labels[nearer], least[nearer] = found[0][nearer], found[1][nearer]
            advance(1)
    return labels


@dataclass(frozen=True)
class _NearestLabelled:
    encoder: Encoder
    weights: np.ndarray
    metric: Metric

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray] | None:
        usable = (block.tags.splits == TRAIN) & (block.tags.labels != NO_LEVEL)
        if not usable.any():
            return None
        rows, distances = nearest_rows(
            self.encoder(block, np.flatnonzero(usable)), self.weights, self.metric
        )
        return block.tags.labels[usable][rows], distances
