"""Making a classifier of a trained map, from its labelled training rows alone."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis import refinement
from somcli.analysis.classification import (
    UnitLabels,
    in_natural_order,
    majority_labels,
    nearest_rows,
    pair_counts,
)
from somcli.config.schema import Classify
from somcli.core.distances import Metric
from somcli.dataset.blocks import NO_LABEL, Block, Dataset
from somcli.dataset.budget import refinement_rows
from somcli.dataset.encoding import Encoder
from somcli.dataset.engine import Engine
from somcli.dataset.sampling import REFINE_STREAM
from somcli.dataset.splitting import TRAIN
from somcli.dataset.training_set import TrainingSet
from somcli.model import Classifier, Model
from somcli.pipeline.place import Placement, place_on_refined


def class_indices(dataset: Dataset, classes: tuple[str, ...]) -> np.ndarray:
    """Turns the dataset's label codes, NO_LABEL included, into indices of `classes`."""
    position = {name: at for at, name in enumerate(classes)}
    return np.array([*(position.get(name, NO_LABEL) for name in dataset.classes), NO_LABEL])


def label_counts(
    placement: Placement, classes: tuple[str, ...], n_units: int, *, refined: bool = False
) -> np.ndarray:
    """(units, classes) training rows."""
    counts = np.zeros((n_units, len(classes)), np.int64)
    indices = class_indices(placement.dataset, classes)
    for tags, winners, _, refined_winners in placement.blocks():
        units = refined_winners if refined and refined_winners is not None else winners
        labels = np.where(tags.splits == TRAIN, indices[tags.labels], NO_LABEL)
        counts += pair_counts(units, labels, (n_units, len(classes)))
    return counts


def fit_classifier(
    model: Model, training: TrainingSet, placement: Placement, settings: Classify, engine: Engine
) -> tuple[Classifier | None, Placement]:
    """None if no training row has a label. Refinement also places the rows on its weights."""
    dataset, n_units = training.dataset, model.grid.n_units
    everywhere = in_natural_order(dataset.classes)
    counts = label_counts(placement, everywhere, n_units)
    trained_on = counts.any(axis=0)
    if not trained_on.any():
        if dataset.table.has_labels:
            engine.listener.note("no training row has a label, so units get none")
        return None, placement
    classes = tuple(everywhere[at] for at in np.flatnonzero(trained_on))
    counts, indices = counts[:, trained_on], class_indices(dataset, classes)
    labels = majority_labels(counts, model.grid)
    by_nearest = ~counts.any(axis=1) | (settings.labeling == "nearest")
    if by_nearest.any():
        work = _NearestLabelled(training.encoder, model.weights[by_nearest], model.metric)
        labels[by_nearest] = indices[_nearest_labels(dataset, work, engine)]
    of_map = UnitLabels.from_counts(labels, counts)
    if not settings.refine:
        return Classifier(classes, of_map), placement
    labels = refinement.with_every_class(labels, counts)
    weights = _refined(model, training, labels, indices, engine)
    placement = place_on_refined(model, weights, placement, engine)
    counts = label_counts(placement, classes, n_units, refined=True)
    return Classifier(classes, of_map, weights, UnitLabels.from_counts(labels, counts)), placement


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
    n_steps = refinement.refinement_steps(int((labels != NO_LABEL).sum()))
    with engine.listener.task("Refining", n_steps) as advance:
        return refinement.refine(weights, unit_labels, rows, labels, random, advance)


def _nearest_labels(dataset: Dataset, work: "_NearestLabelled", engine: Engine) -> np.ndarray:
    """The label code of the labelled training row nearest to each of the work's weights."""
    labels, least = np.full(len(work.weights), NO_LABEL), np.full(len(work.weights), np.inf)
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
        usable = (block.tags.splits == TRAIN) & (block.tags.labels != NO_LABEL)
        if not usable.any():
            return None
        rows, distances = nearest_rows(
            self.encoder(block, np.flatnonzero(usable)), self.weights, self.metric
        )
        return block.tags.labels[usable][rows], distances
