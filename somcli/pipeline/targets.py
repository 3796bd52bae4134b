"""The numbers of `data.target`: fitting their regressions, and scoring what those predict."""

from typing import Any

import numpy as np

from somcli.analysis.moments import Moments
from somcli.analysis.regression import Regression, target_scores
from somcli.core.search import Search
from somcli.dataset.blocks import Dataset
from somcli.dataset.budget import summary_rows
from somcli.dataset.engine import Engine
from somcli.dataset.sampling import TARGET_STREAM, choose_rows, rows_at
from somcli.dataset.training_set import Sample, TrainingSet
from somcli.formats.layout import Extra
from somcli.model import Model
from somcli.pipeline.place import Placement


def targets_of(dataset: Dataset) -> dict[str, Extra]:
    return {extra.name: extra for extra in dataset.extras if extra.role == "target"}


def fit_regressions(
    model: Model, training: TrainingSet, sample: Sample, winners: np.ndarray, engine: Engine
) -> dict[str, Regression]:
    """`winners` are those of the `sample`."""

    def fit_one(target: Extra) -> Regression:
        dataset, rows, units = training.dataset, sample.rows, winners
        values = dataset.array_at(target, sample.numbers)
        if np.isnan(values).any():  # It may be known for few rows, which all count.
            numbers = choose_rows(
                dataset,
                summary_rows(rows.shape[1]),
                (training.seed, TARGET_STREAM),
                where=lambda number: ~np.isnan(dataset.array(target, number)),
            )
            rows = rows_at(engine.passes, dataset, numbers, training.encoder)
            values = dataset.array_at(target, numbers)
            units = Search(model.weights, model.metric).find(rows).winners
        return Regression.fit(rows, values, units, model.weights, model.grid, engine.threads)

    return {name: fit_one(target) for name, target in targets_of(training.dataset).items()}


def score_targets(model: Model, placement: Placement, split: int) -> dict[str, dict[str, Any]]:
    """Of the targets that the rows have."""
    dataset, scores = placement.dataset, {}
    for name, target in targets_of(dataset).items():
        at = list(model.regressions).index(name)
        truth, squared, absolute = Moments.of(np.zeros((0, 1))), 0.0, 0.0
        for number in range(len(dataset)):
            true = dataset.array(target, number)
            errors = placement.estimates[number][:, at] - true
            scored = (dataset.splits[number] == split) & ~np.isnan(errors)
            truth = truth.merged(Moments.of(true[scored, None]))
            squared += np.square(errors[scored]).sum()
            absolute += np.abs(errors[scored]).sum()
        scores[name] = target_scores(truth.count[0], squared, absolute, truth.scatter[0])
    return scores
