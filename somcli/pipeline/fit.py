"""This is the recipe from a trained map to the results of a run."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from somcli.analysis.outliers import (
    Surroundings,
    count_copies,
    new_row_distances,
    outlier_limit,
    usual_distances,
)
from somcli.core.neighborhoods import EPANECHNIKOV
from somcli.core.search import Found, Search
from somcli.dataset.budget import Engine, refinement_rows
from somcli.dataset.passes import origins_of
from somcli.model import Model
from somcli.pipeline.place import Metrics, Placement, place, score
from somcli.pipeline.predictors import fit_blend, fit_regressions, with_classifier, with_support
from somcli.pipeline.summary import summarize
from somcli.pipeline.weights import Learned, Trained
from somcli.superclasses.companions import LINKED_ROWS, Companions
from somcli.superclasses.grouping import Grouper, Grouping
from somcli.view import Summary


@dataclass(frozen=True)
class Fitted:
    """This is everything that goes into a run folder."""

    learned: Learned
    model: Model
    metrics: Metrics
    summary: Summary
    grouper: Grouper
    grouping: Grouping | None
    placements: list[Placement]
    """The main table's comes first, and then that of any separate test files."""
    samples: dict[str, int]
    """Each step that used only a sample of the rows has its size here."""


def fit(trained: Trained, engine: Engine) -> Fitted:
    """Place every row on a map, and find its labels, superclasses and measures."""
    config, inputs, model, sample = trained.config, trained.inputs, trained.model, trained.sample
    training, learned = inputs.training, trained.learned

    find = partial(Search(model.weights, model.metric).find, runners_up=True)
    found = Found.joined(engine.threads.map(find, np.array_split(sample.rows, 4)))
    origins = origins_of(sample.numbers)
    growing = Companions.begin(sample.rows, found.winners, model, origins, engine.threads)

    # What is needed to judge a new row: how far ordinary ones lie, and the numbers to predict.
    copies, share = count_copies(sample.rows), config.outliers.share
    distances = _new_row_distances(trained, found, copies)
    around = Surroundings.fit(
        sample.rows, found.winners, copies, model.weights, model.metric, share
    )
    model = replace(
        model,
        outlier_distance=outlier_limit(distances, share, (1 / copies).sum()),
        surroundings=replace(around, wild_ends=_wild_ends(model) if training.wild_cells else None),
        usual_distances=usual_distances(distances),
        regressions=fit_regressions(model, training, sample, found.winners, engine),
    )

    if config.classify.refine:
        model = replace(model, refined=fit_blend(model, training, engine))

    placed = place(model, training.dataset, engine, measure=True)
    model = with_classifier(model, training, placed, config.classify, engine)
    model = with_support(model, placed)
    placements = [placed, *(place(model, d, engine, measure=True) for d in inputs.datasets[1:])]
    summary = summarize(trained, found.winners, model, placements, engine.passes)

    grouper, grouping = Grouper(model, summary.mass, growing()), None
    if config.superclass:
        grouping = grouper.find(config.superclass)
        model = model.with_superclasses(grouping.shown)

    metrics: Metrics = {}
    for placement in placements:
        metrics |= score(model, placement, engine.threads, engine.listener)
    samples = _sample_sizes(trained, summary)
    return Fitted(learned, model, metrics, summary, grouper, grouping, placements, samples)


def _wild_ends(model: Model) -> np.ndarray:
    """Return the scaled limits of the last step, which is the clip of the wild cells."""
    encoding = model.encoding
    step, ends = encoding.steps[-1], np.full((2, len(encoding.columns)), np.nan)
    ends[:, step.columns] = step.fitted
    ends = encoding.scaled(ends).astype(model.weights.dtype)
    return np.where(np.isnan(ends), np.array([[-1e300], [1e300]]), ends)


def _new_row_distances(trained: Trained, found: Found, copies: np.ndarray) -> np.ndarray:
    model, rows, training = trained.model, trained.sample.rows, trained.config.training
    n_rows = trained.inputs.training.rows(training.sample).count
    if trained.inputs.training.dataset.weighted:  # A row's repeats share its pull.
        n_rows = max(n_rows, len(rows))
    hits = np.bincount(found.winners, minlength=model.grid.n_units) * (n_rows / len(rows))
    history = trained.learned.best.history
    radius = history[-1].radius if history else 0
    neighborhood = training.neighborhood or EPANECHNIKOV
    return new_row_distances(
        rows, found, copies, model.weights, hits, model.grid, model.metric, neighborhood, radius
    )


def _sample_sizes(trained: Trained, summary: Summary) -> dict[str, int]:
    config, n_rows = trained.config, trained.inputs.training.n_rows
    sizes = {
        "training": config.training.sample or n_rows,
        "principal components": len(trained.initializer.plane_rows),
        "restarts, quantiles and the outlier limit": len(trained.sample.rows),
        "superclasses": min(len(trained.sample.rows), LINKED_ROWS),
        "projection figure": len(summary.projection.rows),
    }
    if config.classify.refine:
        sizes["refinement"] = refinement_rows(trained.model.weights.shape[1])
    sampled = {step: size for step, size in sizes.items() if size < n_rows}
    listed = len(summary.listing.ids)
    return sampled | ({"rows listed": listed} if summary.listing.total > listed else {})
