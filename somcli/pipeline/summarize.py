"""Gathering a run's summary from its placed rows."""

from collections.abc import Sequence

import numpy as np

from somcli.analysis.paths import umatrix
from somcli.analysis.unit_stats import unit_quantiles
from somcli.core.pca import Plane
from somcli.core.state import HistoryLine
from somcli.dataset.encoding import indices_in
from somcli.dataset.engine import Engine
from somcli.dataset.sampling import rows_at
from somcli.dataset.splitting import SPLIT_NAMES, TRAIN
from somcli.dataset.training_set import Sample
from somcli.model import Model
from somcli.pipeline import listing
from somcli.pipeline.classify import class_counts
from somcli.pipeline.describe import count_groups, describe, unit_columns
from somcli.pipeline.place import Placement
from somcli.pipeline.prepare import Inputs
from somcli.pipeline.summary import Summary
from somcli.pipeline.transitions import count_transitions
from somcli.pipeline.weights import Learned
from somcli.view import Projection

MOST_PROJECTED = 5_000


def summarize(
    model: Model,
    learned: Learned,
    inputs: Inputs,
    placements: Sequence[Placement],
    sample: Sample,
    plane: Plane,
    engine: Engine,
    *,
    with_rows: bool,
) -> Summary:
    """The first placement holds the training rows. `with_rows` lists the rows' own values."""
    training, main, n_units = inputs.training, placements[0], model.grid.n_units
    dataset, classes = training.dataset, model.classifier.classes if model.classifier else ()
    winners = dataset.gather(main.winners.__getitem__, sample.numbers)
    originals = rows_at(engine.passes, dataset, sample.numbers, training.encoder.original)
    features = unit_columns(
        model.encoding.columns,
        training.original_moments,
        main.sums,
        unit_quantiles(originals, winners, n_units),
    )
    del originals
    described = describe(main, sample.numbers, winners, n_units, engine.threads)
    groups = count_groups(placements, n_units)
    listed = listing.choose_listed(placements, training.seed)
    rows = listing.list_rows(listed, model, groups)
    if with_rows:
        stats = described.stats if described else None
        rows = listing.with_values(rows, listed, model, stats, engine.passes)
    labels = dataset.labels_at(sample.numbers[:MOST_PROJECTED])
    return Summary(
        initial_weights=learned.initial_weights,
        history=np.array(learned.history, np.float64).reshape(-1, len(HistoryLine._fields)),
        hits=main.tallies[TRAIN].hits,
        neighbor_distance=umatrix(model.weights, model.grid, model.metric),
        features=features,
        projection=Projection(
            plane.scores(sample.rows[:MOST_PROJECTED]).astype(np.float32),
            indices_in(classes, dataset.classes)[labels],
            plane.scores(model.weights),
            plane.explained_percent,
        ),
        listing=rows,
        class_counts={
            SPLIT_NAMES[split]: class_counts(placement, split, classes, n_units)
            for placement in placements
            for split in sorted(placement.tallies)
            if classes and placement.dataset.table.has_labels
        },
        described=described,
        groups=groups,
        transitions=count_transitions(placements, inputs.successions, n_units),
        predictions=listing.predictions(listed, model),
    )
