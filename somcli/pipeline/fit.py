"""The whole recipe, from rows to results. `som train` and the estimator both follow it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from somcli.config.schema import Config
from somcli.core.grid import Grid
from somcli.core.initialization import Initializer
from somcli.core.search import Search
from somcli.dataset.budget import refinement_rows, summary_rows
from somcli.dataset.engine import Engine
from somcli.dataset.training_set import Sample
from somcli.model import Model
from somcli.pipeline.checkpoint import Checkpoints
from somcli.pipeline.classify import fit_classifier
from somcli.pipeline.metrics import Metrics, score
from somcli.pipeline.place import Placement, place
from somcli.pipeline.prepare import Inputs, prepare
from somcli.pipeline.summary import MOST_LISTED, Summary, summarize
from somcli.pipeline.superclasses import Grouping
from somcli.pipeline.weights import Learned, train_weights
from somcli.tables.labels import canonical_label
from somcli.tables.table import Table

OUTLIER_QUANTILE = 0.99


@dataclass(frozen=True)
class Trained:
    """A map that can place rows, and what it was made from."""

    config: Config
    """With every setting resolved."""
    inputs: Inputs
    sample: Sample
    initializer: Initializer
    learned: Learned
    model: Model


@dataclass(frozen=True)
class Fitted:
    """All that a run folder holds."""

    config: Config
    inputs: Inputs
    learned: Learned
    model: Model
    metrics: Metrics
    summary: Summary
    grouping: Grouping | None
    placements: list[Placement]
    """The main table's, and then that of separate test files."""
    samples: dict[str, int]
    """The size of each sample that stood in for more rows."""


def fit_map(
    config: Config,
    table: Table,
    test_table: Table | None,
    engine: Engine,
    checkpoints: Checkpoints,
    on_resolved: Callable[[Config], None] = lambda _: None,
) -> Trained:
    """Read, encode and train. `on_resolved` hears the settings before training begins."""
    config, inputs = prepare(config, table, test_table, engine)
    on_resolved(config)
    training, grid = inputs.training, Grid(**config.grid.model_dump())
    sample = training.sample(engine.passes, summary_rows(len(training.encoding.columns)))
    initializer = training.initializer(sample)
    learned = train_weights(
        training, config.training, grid, initializer, inputs.given_weights, engine, checkpoints
    )
    model = Model(
        grid,
        learned.weights,
        config.training.metric,
        training.encoding,
        config.data.missing,
        tuple(canonical_label(label) for label in config.data.drop_labels),
    )
    return Trained(config, inputs, sample, initializer, learned, model)


def fit(
    config: Config,
    table: Table,
    test_table: Table | None,
    engine: Engine,
    checkpoints: Checkpoints,
    on_resolved: Callable[[Config], None] = lambda _: None,
) -> Fitted:
    """Train a map, place every row on it, and find its labels, superclasses and measures."""
    trained = fit_map(config, table, test_table, engine, checkpoints, on_resolved)
    config, inputs, model, sample = trained.config, trained.inputs, trained.model, trained.sample
    training = inputs.training

    in_sample = Search(model.weights, model.metric).find(sample.rows)
    farthest_usual = np.quantile(in_sample.distances, OUTLIER_QUANTILE, method="higher")
    bounds = training.sum_bounds(training.n_rows)
    placed = place(model, training.dataset, engine, measure=True, extent=bounds)
    classifier, placed = fit_classifier(model, training, placed, config.classify, engine)
    model = replace(model, outlier_distance=float(farthest_usual), classifier=classifier)
    placements = [placed, *(place(model, d, engine, measure=True) for d in inputs.datasets[1:])]
    summary = summarize(
        training,
        trained.learned,
        model,
        placements,
        sample,
        in_sample.winners,
        trained.initializer.plane,
        config.output.rows,
        engine.passes,
    )

    grouping = None
    if config.superclass:
        grouping = Grouping.find(model, summary.arrays["hits"], config.superclass)
        model = replace(model, superclasses=grouping.found.labels)
        config = config.model_copy(update={"superclass": grouping.resolved})
    metrics = {k: v for placement in placements for k, v in score(model, placement, engine).items()}
    samples = _sample_sizes(trained, summary)
    return Fitted(
        config, inputs, trained.learned, model, metrics, summary, grouping, placements, samples
    )


def _sample_sizes(trained: Trained, summary: Summary) -> dict[str, int]:
    config, n_rows = trained.config, trained.inputs.training.n_rows
    sizes = {
        "training": config.training.sample or n_rows,
        "principal components": len(trained.initializer.plane_rows),
        "restarts, quantiles and the outlier limit": len(trained.sample.rows),
        "projection figure": len(summary.arrays["projected_rows"]),
    }
    if config.classify.refine:
        sizes["refinement"] = refinement_rows(trained.model.weights.shape[1])
    sampled = {step: size for step, size in sizes.items() if size < n_rows}
    return sampled | ({"rows listed": MOST_LISTED} if summary.meta["total"] > MOST_LISTED else {})
