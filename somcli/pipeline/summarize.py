"""Gathering a run's summary from its placed rows."""

from collections.abc import Sequence

import numpy as np

from somcli.analysis.paths import umatrix
from somcli.analysis.rounding import round_step, to_step
from somcli.analysis.unit_stats import unit_quantiles
from somcli.core.pca import PrincipalComponents
from somcli.core.state import HistoryLine
from somcli.dataset.encoding import indices_in
from somcli.dataset.engine import Engine
from somcli.dataset.sampling import rows_at
from somcli.dataset.splitting import SPLIT_NAMES, TRAIN
from somcli.dataset.training_set import Sample
from somcli.model import Model
from somcli.pipeline import listing
from somcli.pipeline.classify import class_counts
from somcli.pipeline.describe import count_groups, describe, unit_columns, without_rows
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
    plane: PrincipalComponents,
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
    labels = indices_in(classes, dataset.classes)[
        dataset.labels_at(sample.numbers[:MOST_PROJECTED])
    ]
    hits, initial = main.tallies[TRAIN].hits, learned.initial_weights
    # Some maps start from rows.
    initial_step = round_step(initial.std(axis=0, dtype=np.float64))
    return Summary(
        initial_weights=to_step(initial, initial_step).astype(initial.dtype),
        history=np.array(learned.history, np.float64).reshape(-1, len(HistoryLine._fields)),
        hits=hits,
        neighbor_distance=umatrix(model.weights, model.grid, model.metric),
        features=without_rows(features, hits),
        projection=_projection(plane, sample.rows[:MOST_PROJECTED], labels, model.weights),
        listing=rows,
        class_counts={
            SPLIT_NAMES[split]: class_counts(placement, split, classes, n_units)
            for placement in placements
            for split in sorted(placement.tallies)
            if classes and placement.dataset.table.has_labels
        },
        described=described and without_rows(described, hits),
        groups=groups,
        transitions=count_transitions(placements, inputs.successions, n_units),
        predictions=listing.predictions(listed, model),
    )


def _projection(
    plane: PrincipalComponents, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Projection:
    """Round and sort the rows' places, which with two features would give back the rows."""
    scores = plane.scores(rows)
    step = float(round_step(scores[:, 0].std()))
    places = to_step(scores, step).astype(np.float32)
    order = np.lexsort((labels, *places.T))
    units = plane.scores(weights)
    return Projection(places[order], labels[order], units, plane.explained_percent, step)
