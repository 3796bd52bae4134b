"""What figures and the report see of a run, put together from its model and summary."""

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.analysis.superclass_result import Superclasses
from somcli.config.schema import Config
from somcli.core.state import HistoryLine
from somcli.model import Model
from somcli.pipeline.metrics import Metrics
from somcli.pipeline.summary import Summary
from somcli.view import Confusion, Labels, Listing, MapView, Projection


def build_view(
    config: Config,
    config_text: str,
    model: Model,
    summary: Summary,
    metrics: Metrics,
    superclasses: Superclasses | None,
) -> MapView:
    arrays, encoding, classifier = summary.arrays, model.encoding, model.classifier
    labels = None
    if classifier:
        labels = Labels(classifier.classes, arrays["label_counts"], classifier.of_map.labels)
    return MapView(
        name=config.name,
        grid=model.grid,
        metric=model.metric_name,
        scale=str(config.data.scale),
        columns=ColumnStats(encoding.names, encoding.is_level, *arrays["columns"]),
        weights=model.weights,
        values=model.values,
        initial_weights=arrays["initial_weights"],
        initial_values=encoding.to_original(arrays["initial_weights"]),
        hits=arrays["hits"],
        neighbor_distance=arrays["neighbor_distance"],
        unit_means=encoding.to_original(arrays["unit_means"]),
        unit_counts=np.broadcast_to(arrays["unit_counts"], model.weights.shape),
        unit_quantiles=encoding.to_original(arrays["unit_quantiles"]),
        history=dict(zip(HistoryLine._fields, arrays["history"].T, strict=True)),
        projection=Projection(
            *(arrays[f"projected_{name}"] for name in ("rows", "labels", "units", "percent"))
        ),
        listing=_listing(summary),
        labels=labels,
        confusion=_confusion(metrics),
        superclasses=superclasses,
        image=config.data.image if len(encoding.columns) == len(encoding.layout.features) else None,
        metrics=metrics,
        config_text=config_text,
    )


def _listing(summary: Summary) -> Listing:
    meta, splits = summary.meta, summary.arrays["listed_splits"]
    return Listing(
        total=meta["total"],
        named=meta["named"],
        ids=meta["ids"],
        units=summary.arrays["listed_units"],
        labels=meta["labels"],
        splits=[meta["split_names"][code] for code in splits.tolist()] if splits.any() else None,
        values=summary.arrays.get("listed_values"),
    )


def _confusion(metrics: Metrics) -> Confusion | None:
    for split in ("test", "validation", "train"):
        report = metrics.get(split, {}).get("classification")
        if report and report["labelled_rows"]:
            refined = "refined_error_rate" in metrics[split]
            return Confusion(
                split, refined, tuple(report["classes"]), np.array(report["confusion"])
            )
    return None
