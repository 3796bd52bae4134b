"""A trained map learns to predict classes and numbers, from its training rows alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from somcli.analysis import refinement
from somcli.analysis.classification import (
    UnitLabels,
    majority_labels,
    nearest_rows,
)
from somcli.analysis.regression import Regression
from somcli.config.schema import Classify
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT
from somcli.core.search import Search
from somcli.core.threads import Threads
from somcli.dataset.blocks import NO_LEVEL, TRAIN, Block
from somcli.dataset.budget import Engine, refinement_rows, summary_rows
from somcli.dataset.encoding import Encoder, indices_in
from somcli.dataset.passes import REFINE_STREAM, TARGET_STREAM, Passes, choose_rows, rows_at
from somcli.dataset.training_set import TrainingSample, TrainingSet
from somcli.formats.layout import Extra
from somcli.listener import Listener
from somcli.model import Classifier, Model
from somcli.pipeline.place import Placement, with_refined


def with_classifier(
    model: Model, training: TrainingSet, placement: Placement, settings: Classify, engine: Engine
) -> tuple[Model, Placement]:
    """Label the units if training rows have labels, and refine a copy of the weights if asked."""
    dataset, passes, listener = training.dataset, engine.passes, engine.listener
    if not dataset.table.has_labels:
        return model, placement
    found = placement.class_counts(TRAIN, ())
    if not found.classes:
        listener.note("no training row has a label, so units get none")
        return model, placement
    classes, counts = found.classes, found.counts
    indices = indices_in(classes, dataset.classes)
    labels = majority_labels(counts, model.grid)
    by_nearest = ~counts.any(axis=1) | (settings.labeling == "nearest")
    if by_nearest.any():
        codes = _nearest_labels(training, model.weights[by_nearest], model.metric, passes, listener)
        labels[by_nearest] = indices[codes]
    classifier = Classifier(classes, UnitLabels.from_counts(labels, counts), counts)
    if settings.refine:
        labels = refinement.with_every_class(labels, counts)
        weights = _refined(model, training, labels, indices, passes, listener)
        classifier = replace(classifier, refined_weights=weights)
        placement = with_refined(replace(model, classifier=classifier), placement, engine)
        assert placement.refined
        counts = placement.refined.class_counts(TRAIN, classes).counts
        classifier = replace(classifier, of_refined=UnitLabels.from_counts(labels, counts))
    return replace(model, classifier=classifier), placement


def _refined(
    model: Model,
    training: TrainingSet,
    unit_labels: np.ndarray,
    indices: np.ndarray,
    passes: Passes,
    listener: Listener,
) -> np.ndarray:
    sample = training.sample(passes, refinement_rows(model.weights.shape[1]))
    labels = indices[training.dataset.labels_at(sample.numbers)]
    random = np.random.default_rng([training.seed, REFINE_STREAM])
    rows = refinement.comparable(sample.rows, model.metric_name)
    weights = refinement.comparable(model.weights, model.metric_name)
    n_steps = refinement.refinement_steps(int((labels != NO_LEVEL).sum()))
    with listener.task("Refining", n_steps) as advance:
        return refinement.refine(weights, unit_labels, rows, labels, random, advance)


def _nearest_labels(
    training: TrainingSet, weights: np.ndarray, metric: Metric, passes: Passes, listener: Listener
) -> np.ndarray:
    """Return the label code of the labelled training row nearest to each of the weights."""
    dataset, work = training.dataset, partial(_nearest_in_block, training.encoder, weights, metric)
    labels, least = np.full(len(weights), NO_LEVEL), np.full(len(weights), np.inf)
    with listener.task("Labelling units", len(dataset)) as advance:
        for found in passes.map(dataset, work):
            if found:
                nearer = found[1] < least
                labels[nearer], least[nearer] = found[0][nearer], found[1][nearer]
            advance(1)
    return labels


def _nearest_in_block(
    encoder: Encoder, weights: np.ndarray, metric: Metric, block: Block
) -> tuple[np.ndarray, np.ndarray] | None:
    usable = (block.tags.splits == TRAIN) & (block.tags.labels != NO_LEVEL)
    if not usable.any():
        return None
    rows, distances = nearest_rows(encoder(block, np.flatnonzero(usable)), weights, metric)
    return block.tags.labels[usable][rows], distances


def fit_regressions(
    model: Model,
    training: TrainingSet,
    sample: TrainingSample,
    winners: np.ndarray,
    passes: Passes,
    threads: Threads,
) -> dict[str, Regression]:
    """Fit a regression for each target. `winners` are the units of the `sample`."""

    def fit_one(target: Extra) -> Regression:
        dataset, rows, units = training.dataset, sample.rows, winners
        values = dataset.cells_at(target, sample.numbers)
        if np.isnan(values).any():  # It may be known for few rows, which all count.
            numbers = choose_rows(
                dataset,
                summary_rows(rows.shape[1]),
                (training.seed, TARGET_STREAM),
                not_nan=dataset.cells[target],
            )
            rows = rows_at(passes, dataset, numbers, training.encoder)
            values = dataset.cells_at(target, numbers)
            units = Search(model.weights, model.metric).find(rows).winners
        return Regression.fit(rows, values, units, model.weights, model.grid, threads)

    return {name: fit_one(target) for name, target in training.dataset.targets.items()}


def with_support(model: Model, placement: Placement) -> Model:
    """Count the training rows that have a value of each target, on or beside each unit."""
    if not model.targets:
        return model
    dataset, neighbors = placement.dataset, model.grid.neighbors
    counts = np.zeros((model.grid.n_units, len(model.targets)), np.int64)
    for block, winners in enumerate(placement.rows.winners):
        training = (dataset.splits[block] == TRAIN) & (winners != NO_UNIT)
        for at, name in enumerate(model.targets):
            known = training & ~np.isnan(dataset.cells[dataset.targets[name]][block])
            counts[:, at] += np.bincount(winners[known], minlength=len(counts))
    beside = counts[neighbors] * (neighbors != NO_UNIT)[:, :, None]
    return replace(model, support=counts + beside.sum(axis=1))
