"""`evaluate --baselines`: the samples on which the map meets k-means and PCA."""

from dataclasses import asdict
from typing import Any

import numpy as np

from somcli.analysis.baselines import compare_baselines
from somcli.analysis.classification import in_natural_order
from somcli.core.search import Search
from somcli.dataset.blocks import Dataset
from somcli.dataset.splitting import SPLIT_NAMES, TRAIN, sample_of
from somcli.model import Model
from somcli.pipeline.classify import class_indices

MOST_FITTED = 10_000
MOST_SCORED = 2_000
WORKING_BYTES = 400_000_000
"""For scikit-learn, and the distances between the two samples."""
_MOST_CELLS = 2**23


def baselines(
    model: Model, training: Dataset, scored: Dataset, split: int, seed: int
) -> dict[str, Any]:
    """Rivals are fitted on the training rows, and all are judged on `split` of `scored`."""
    classes = in_natural_order({*training.classes, *scored.classes})
    most = max(min(MOST_FITTED, _MOST_CELLS // model.weights.shape[1]), 200)
    train, train_labels = _sample(model, training, TRAIN, most, classes, seed)
    if scored is training and split == TRAIN:
        rows, labels = train[:MOST_SCORED], train_labels[:MOST_SCORED]
    else:
        rows, labels = _sample(model, scored, split, min(most, MOST_SCORED), classes, seed)
    labelled = (train_labels >= 0).any() and (labels >= 0).any()
    search = Search(model.weights, model.metric)
    found = compare_baselines(
        train,
        train_labels if labelled else None,
        rows,
        labels if labelled else None,
        model.weights,
        model.grid,
        search.find(train).winners,
        search.find(rows).winners,
        seed,
    )
    return {
        "split": SPLIT_NAMES[split],
        "fitted_rows": len(train),
        "scored_rows": len(rows),
        "methods": [asdict(baseline) for baseline in found],
    }


def _sample(
    model: Model, dataset: Dataset, split: int, most: int, classes: tuple[str, ...], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    encode, total, seen = model.encoder(dataset), int(dataset.split_counts[split]), 0
    parts, codes = [], []
    for block in map(dataset.block, range(len(dataset))):
        (members,) = np.nonzero(block.tags.splits == split)
        chosen = sample_of(members, seen, most, total, (seed,))
        parts.append(encode(block, chosen))
        codes.append(block.tags.labels[chosen])
        seen += len(members)
    rows, labels = np.concatenate(parts), class_indices(dataset, classes)[np.concatenate(codes)]
    order = np.random.default_rng(seed).permutation(np.flatnonzero((rows == rows).any(axis=1)))
    return rows[order], labels[order]
