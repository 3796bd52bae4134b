"""The whole computation of a run, in memory: a model, its measures and its summaries."""

from dataclasses import dataclass, replace

import numpy as np

from somcli.core.search import Search
from somcli.dataset.budget import refinement_rows
from somcli.model import Model
from somcli.pipeline.classify import fit_classifier
from somcli.pipeline.metrics import Metrics, score
from somcli.pipeline.place import Placement, place
from somcli.pipeline.prepare import Prepared
from somcli.pipeline.summary import MOST_LISTED, Summary, summarize
from somcli.pipeline.weights import Learned
from somcli.tables.labels import canonical_label

OUTLIER_QUANTILE = 0.99


@dataclass(frozen=True)
class Fitted:
    model: Model
    metrics: Metrics
    summary: Summary
    placements: list[Placement]
    samples: dict[str, int]
    """The size of each sample that stood in for more rows."""


def bare_model(prepared: Prepared, learned: Learned) -> Model:
    data = prepared.config.data
    return Model(
        prepared.grid,
        learned.weights,
        prepared.config.training.metric,
        prepared.encoding,
        data.missing,
        tuple(canonical_label(label) for label in data.drop_labels),
    )


def fit(prepared: Prepared, learned: Learned) -> Fitted:
    """All that follows training but the superclasses, which need only its summary."""
    engine, model = prepared.engine, bare_model(prepared, learned)
    in_sample = Search(model.weights, model.metric).find(prepared.sample[0])
    farthest_usual = np.quantile(in_sample.distances, OUTLIER_QUANTILE, method="higher")
    extent = prepared.extent(prepared.n_training_rows)
    placements = [place(model, prepared.dataset, engine, measure=True, extent=extent)]
    classifier = fit_classifier(prepared, model, placements[0])
    model = replace(model, outlier_distance=float(farthest_usual), classifier=classifier)
    if prepared.test_dataset is not None:
        placements.append(place(model, prepared.test_dataset, engine, measure=True))
    metrics = {k: v for placement in placements for k, v in score(model, placement, engine).items()}
    summary = summarize(prepared, learned, model, placements, in_sample.winners)
    return Fitted(model, metrics, summary, placements, _samples(prepared, summary))


def _samples(prepared: Prepared, summary: Summary) -> dict[str, int]:
    config, n_rows = prepared.config, prepared.n_training_rows
    sizes = {
        "training": config.training.sample or n_rows,
        "principal components": len(prepared.initializer.plane_rows),
        "restarts, quantiles and the outlier limit": len(prepared.sample[0]),
        "projection figure": len(summary.arrays["projected_rows"]),
    }
    if config.classify.refine:
        sizes["refinement"] = refinement_rows(len(prepared.encoding.columns))
    sampled = {step: size for step, size in sizes.items() if size < n_rows}
    return sampled | ({"rows listed": MOST_LISTED} if summary.meta["total"] > MOST_LISTED else {})
