"""A run's model, summary and measures are put together as the view that figures and reports see."""

import numpy as np

from somcli.config.schema import Config
from somcli.core.state import HistoryLine
from somcli.dataset.encoding import Encoding
from somcli.model import Model
from somcli.pipeline.metrics import Metrics
from somcli.pipeline.summary import Summary
from somcli.superclasses.result import Superclasses
from somcli.view import Confusion, Labels, MapView


def build_view(
    config: Config,
    config_text: str,
    model: Model,
    summary: Summary,
    metrics: Metrics,
    superclasses: Superclasses | None,
) -> MapView:
    encoding, classifier, features = (
        model.encoding,
        model.classifier,
        summary.features.with_each_count,
    )
    labels, confusion, map_confusion = None, _confusion(metrics), None
    if classifier:
        counts = summary.class_counts["train"].counts[:, : len(classifier.classes)]
        labels = Labels(classifier.classes, counts, classifier.of_map.labels)
        if confusion and confusion.refined and (own := summary.class_counts.get(confusion.split)):
            plain = own.confusion(classifier.of_map.labels)
            map_confusion = Confusion(confusion.split, False, own.classes, plain)
    return MapView(
        name=config.name,
        grid=model.grid,
        metric=model.metric_name,
        scale=str(config.data.scale),
        columns=features.stats,
        weights=model.weights,
        values=model.values,
        initial_weights=summary.initial_weights,
        initial_values=encoding.to_original(summary.initial_weights),
        hits=summary.hits,
        neighbor_distance=summary.neighbor_distance,
        unit_means=features.means,
        unit_counts=features.counts,
        unit_quantiles=features.quantiles,
        history=dict(zip(HistoryLine._fields, summary.history.T, strict=True)),
        projection=summary.projection,
        listing=summary.listing,
        labels=labels,
        confusion=confusion,
        superclasses=superclasses,
        image=config.data.image,
        metrics=metrics,
        config_text=config_text,
        described=summary.described and summary.described.with_each_count,
        groups=summary.groups,
        transitions=summary.transitions,
        predictions=summary.predictions,
        map_confusion=map_confusion,
        pixels=_pixels(encoding, config.data.image),
        fields=encoding.layout.fields,
        transformed=tuple(encoding.names[at] for at in np.flatnonzero(encoding.irreversible)),
        anomalies=any(step.by for step in encoding.steps),
    )


def _pixels(encoding: Encoding, image: tuple[int, int] | None) -> np.ndarray | None:
    layout = encoding.layout
    if image and layout.reading.pixels_by_column:
        return np.arange(len(layout.features)).reshape(image).T.ravel()[encoding.sources]
    has_blank_cells = (image or layout.fields) and len(encoding.columns) < len(layout.features)
    return encoding.sources if has_blank_cells else None


def _confusion(metrics: Metrics) -> Confusion | None:
    for split in ("test", "validation", "train"):
        report = metrics.get(split, {}).get("classification")
        if report and report["labelled_rows"]:
            refined = "refined_error_rate" in metrics[split]
            return Confusion(
                split, refined, tuple(report["classes"]), np.array(report["confusion"])
            )
    return None
