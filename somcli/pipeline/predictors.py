"""A trained map learns to predict classes and numbers, from its training rows alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from somcli.analysis.blend import Blend
from somcli.analysis.classification import (
    UnitLabels,
    in_natural_order,
    majority_labels,
    nearest_rows,
)
from somcli.analysis.columns import share_of
from somcli.analysis.regression import Examples, Regression
from somcli.config.schema import Classify
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT
from somcli.core.search import Search
from somcli.dataset.blocks import NO_LEVEL, TRAIN, Block, Dataset
from somcli.dataset.budget import Engine, refinement_rows, summary_rows
from somcli.dataset.encoding import Encoder, indices_in
from somcli.dataset.passes import (
    REFINE_STREAM,
    TARGET_STREAM,
    choose_rows,
    origins_of,
    rows_at,
)
from somcli.dataset.training_set import TrainingSample, TrainingSet
from somcli.model import Classifier, Model
from somcli.pipeline.place import Placement


def _training_classes(dataset: Dataset) -> tuple[str, ...]:
    codes = np.unique(np.concatenate([np.unique(t.labels[t.trains]) for t in dataset.all_tags()]))
    return in_natural_order(dataset.classes[code] for code in codes if code != NO_LEVEL)


def with_classifier(
    model: Model, training: TrainingSet, placement: Placement, settings: Classify, engine: Engine
) -> Model:
    """Label the units, if training rows have labels."""
    dataset = training.dataset
    if not dataset.table.has_labels:
        return model
    if not (classes := _training_classes(dataset)):
        engine.listener.note("no training row has a label, so units get none")
        return model
    found = placement.class_counts(TRAIN, classes)
    counts, mass = found.counts[:, : len(classes)], found.mass[:, : len(classes)]
    if dataset.weighted:  # Weights share a unit's rows out among classes, but add no evidence.
        shares = share_of(mass, mass.sum(axis=1, keepdims=True))
        counts = (shares * counts.sum(axis=1, keepdims=True)).round(2)
    indices = indices_in(classes, dataset.classes)
    labels = majority_labels(mass, model.grid)
    by_nearest = ~counts.any(axis=1) | (settings.labeling == "nearest")
    if by_nearest.any():
        codes = _nearest_labels(training, model.weights[by_nearest], model.metric, engine)
        labels[by_nearest] = indices[codes]
    classifier = Classifier(classes, UnitLabels.from_counts(labels, counts), counts)
    return replace(model, classifier=classifier)


def fit_blend(model: Model, training: TrainingSet, engine: Engine) -> Blend | None:
    """Fit the refined predictions to a sample of the labelled training rows, if there are any."""
    dataset, seed = training.dataset, (training.seed, REFINE_STREAM)
    if not (classes := _training_classes(dataset)):
        return None
    most = refinement_rows(model.weights.shape[1])
    numbers = choose_rows(dataset, most, seed, labelled=True, weighted=True)
    labels = indices_in(classes, dataset.classes)[dataset.labels_at(numbers)]
    examples = _examples(model, training, numbers, labels, engine)
    rows, weights = map(model.metric.comparable, (examples.rows, model.weights))
    examples = replace(examples, rows=rows, weights=weights)
    with engine.listener.task("Refining", 1):
        return Blend.fit(examples, len(classes), seed, engine.threads)


def _examples(
    model: Model, training: TrainingSet, numbers: np.ndarray, values: np.ndarray, engine: Engine
) -> Examples:
    rows = rows_at(engine.passes, training.dataset, numbers, training.encoder)
    units = Search(model.weights, model.metric).find(rows).winners
    return Examples(rows, values, units, origins_of(numbers), model.weights, model.grid)


def _nearest_labels(
    training: TrainingSet, weights: np.ndarray, metric: Metric, engine: Engine
) -> np.ndarray:
    """Return the label code of the labelled training row nearest to each of the weights."""
    dataset, work = training.dataset, partial(_nearest_in_block, training.encoder, weights, metric)
    labels, least = np.full(len(weights), NO_LEVEL), np.full(len(weights), np.inf)
    with engine.listener.task("Labelling units", len(dataset)) as advance:
        for codes, distances in engine.passes.map(dataset, work):
            nearer = distances < least
            labels[nearer], least[nearer] = codes[nearer], distances[nearer]
            advance(1)
    return labels


def _nearest_in_block(
    encoder: Encoder, weights: np.ndarray, metric: Metric, block: Block
) -> tuple[np.ndarray, np.ndarray]:
    usable = block.tags.trains & (block.tags.labels != NO_LEVEL)
    rows, distances = nearest_rows(encoder(block, np.flatnonzero(usable)), weights, metric)
    return np.append(block.tags.labels[usable], NO_LEVEL)[rows], distances  # It may have none.


def fit_regressions(
    model: Model, training: TrainingSet, sample: TrainingSample, winners: np.ndarray, engine: Engine
) -> dict[str, Regression]:
    """Fit a regression for each target. `winners` are the units of the `sample`."""
    dataset, found = training.dataset, {}
    for name, target in dataset.targets.items():
        values, origins = dataset.cells_at(target, sample.numbers), origins_of(sample.numbers)
        examples = Examples(sample.rows, values, winners, origins, model.weights, model.grid)
        if np.isnan(values).any():  # It may be known for few rows, which all count.
            most, seed = summary_rows(sample.rows.shape[1]), (training.seed, TARGET_STREAM)
            numbers = choose_rows(dataset, most, seed, not_nan=dataset.cells[target], weighted=True)
            values = dataset.cells_at(target, numbers)
            examples = _examples(model, training, numbers, values, engine)
        found[name] = Regression.fit(examples, engine.threads)
    return found


def with_support(model: Model, placement: Placement) -> Model:
    """Count the training rows that have a value of each target, on or beside each unit."""
    if not model.targets:
        return model
    dataset, neighbors = placement.dataset, model.grid.neighbors
    counts = np.zeros((model.grid.n_units, len(model.targets)), np.int64)
    for block, winners in enumerate(placement.rows.winners):
        training = dataset.tags(block).trains & (winners != NO_UNIT)
        for at, name in enumerate(model.targets):
            known = training & ~np.isnan(dataset.cells[dataset.targets[name]][block])
            counts[:, at] += np.bincount(winners[known], minlength=len(counts))
    beside = counts[neighbors] * (neighbors != NO_UNIT)[:, :, None]
    return replace(model, support=counts + beside.sum(axis=1))
