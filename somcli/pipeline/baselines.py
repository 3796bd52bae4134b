"""`evaluate --baselines` compares the map with simpler methods, on samples of the rows."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from somcli.analysis.baselines import Baseline, compare_baselines, compare_predictions
from somcli.analysis.classification import in_natural_order
from somcli.config.schema import Config
from somcli.core.search import Search
from somcli.dataset.blocks import SPLIT_NAMES, TEST, TRAIN, VALIDATION, Dataset
from somcli.dataset.budget import Engine
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import Passes, choose_rows, rows_at
from somcli.dataset.reading import read_dataset
from somcli.dataset.transforms import naming_places
from somcli.errors import InputError
from somcli.listener import SILENT
from somcli.model import Model
from somcli.pipeline.place import place
from somcli.pipeline.prepare import read_split
from somcli.tables.table import Table

MOST_FITTED = 10_000
MOST_SCORED = 2_000
WORKING_BYTES = 400_000_000
"""This is the room for scikit-learn, and for the distances between the two samples."""
_MOST_CELLS = 2**23


def baselines(
    model: Model, config: Config, table: Table, separate: Table | None, engine: Engine
) -> dict[str, Any]:
    """Fit the baselines on the training rows of `table`, and score them beside the map.

    They are scored on the `separate` rows, or else on the test, validation or training rows.
    """
    training = read_split(table, config.data, engine)
    scored = read_dataset(separate, engine, model.drop_labels, TEST) if separate else training
    split = next((s for s in (TEST, VALIDATION) if scored.split_counts[s]), TRAIN)
    most = max(min(MOST_FITTED, _MOST_CELLS // model.weights.shape[1]), 200)
    fitted, train = _sample(model, training, TRAIN, most, config.seed, engine.passes)
    if scored is training and split == TRAIN:
        numbers, rows = fitted[:MOST_SCORED], train[:MOST_SCORED]
    else:
        numbers, rows = _sample(
            model, scored, split, min(most, MOST_SCORED), config.seed, engine.passes
        )
    classes = in_natural_order({*training.classes, *scored.classes})
    train_labels = indices_in(classes, training.classes)[training.labels_at(fitted)]
    labels = indices_in(classes, scored.classes)[scored.labels_at(numbers)]
    labelled = (train_labels >= 0).any() and (labels >= 0).any()
    search = Search(model.weights, model.metric)
    winners = search.find(rows).winners
    methods = compare_baselines(
        train,
        train_labels if labelled else None,
        rows,
        labels if labelled else None,
        model.weights,
        model.grid,
        search.find(train).winners,
        winners,
        config.seed,
    )
    if labelled and model.classifier:
        said = _predicted(model, scored, numbers, engine)
        wrong = indices_in(classes, model.classifier.classes)[said] != labels
        name = "the map's predictions" + (", fitted to these rows" if split == TRAIN else "")
        methods.append(Baseline(name, None, None, float(wrong[labels >= 0].mean())))
    found = {
        "split": SPLIT_NAMES[split],
        "fitted_rows": len(train),
        "scored_rows": len(rows),
        "methods": [asdict(baseline) for baseline in methods],
    }
    targets = {
        name: compare_predictions(
            train,
            training.cells_at(training.targets[name], fitted),
            rows,
            scored.cells_at(target, numbers),
            model.regressions[name].predict(rows, winners, model.weights),
            among_train=split == TRAIN,
        )
        for name, target in scored.targets.items()
    }
    return found | ({"targets": targets} if targets else {})


def _predicted(model: Model, dataset: Dataset, numbers: np.ndarray, engine: Engine) -> np.ndarray:
    """Return the classes that `som map` gives the rows with these numbers."""
    assert model.classifier
    silent = replace(engine, listener=SILENT)  # Its notes have been given already.
    placement, order = place(model, dataset, silent, measure=False), numbers.argsort()
    by_block = enumerate(dataset.by_block(numbers[order]))
    parts = [placement.predictions(model.classifier, block).classes[at] for block, at in by_block]
    return np.concatenate(parts)[order.argsort()]


def _sample(
    model: Model, dataset: Dataset, split: int, most: int, seed: int, passes: Passes
) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of some rows that have a unit, and their scaled values."""
    numbers = choose_rows(dataset, most, (seed,), (split,))
    with naming_places(dataset.table):
        rows = rows_at(passes, dataset, numbers, model.encoder(dataset))
    if not (placed := ~np.isnan(rows).all(axis=1)).any():
        raise InputError("no row can be scored: each is blank, or of a class in drop_labels")
    return numbers[placed], rows[placed]
