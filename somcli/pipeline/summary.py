"""A run's summary is gathered from its placed rows, stored, and made into a view."""

from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np

from somcli.analysis.classification import ClassCounts
from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.analysis.drift import Bins
from somcli.analysis.moments import unit_quantiles
from somcli.analysis.quality import umatrix
from somcli.analysis.rounding import round_step, to_step, without_noise
from somcli.archives import open_archive, save_archive
from somcli.config.schema import Config
from somcli.core.state import HistoryLine
from somcli.dataset.blocks import SPLIT_NAMES, TRAIN
from somcli.dataset.encoding import Encoding, indices_in
from somcli.dataset.passes import Passes, rows_at
from somcli.model import Model
from somcli.pipeline.assignments import ListedRows, oddest_rows
from somcli.pipeline.describe import (
    composites,
    count_groups,
    count_transitions,
    describe,
    unit_columns,
    without_exact_values,
)
from somcli.pipeline.place import Metrics, Placement
from somcli.pipeline.scene import thinned_scene
from somcli.pipeline.weights import Trained
from somcli.superclasses.result import Superclasses
from somcli.view import Confusion, Labels, Listing, MapView, Panel, Projection, Summary

MOST_PROJECTED = 5_000


def summarize(
    trained: Trained, winners: np.ndarray, model: Model, placements: list[Placement], passes: Passes
) -> Summary:
    """The sample has these `winners`, `model` has its predictors, and training rows come first."""
    inputs, sample, learned = trained.inputs, trained.sample, trained.learned
    training, main, n_units = inputs.training, placements[0], model.grid.n_units
    dataset, classes = training.dataset, model.classifier.classes if model.classifier else ()
    originals = rows_at(passes, dataset, sample.numbers, training.encoder.original)
    features = unit_columns(
        model.encoding.columns,
        training.original_moments,
        main.feature_sums,
        unit_quantiles(originals, winners, n_units),
        model.encoding.layout.ordered,
    )
    tally, initial = main.totals[TRAIN].tally, learned.initial_weights
    bins = Bins.fit(originals, features.stats, tally.effective_rows, weighted=dataset.weighted)
    del originals
    described, groups = describe(main, sample.numbers, winners), count_groups(placements)
    listed = ListedRows(model, placements, training.seed)
    listing = listed.listing(groups)
    pairs = tuple(listed.predictions(listing))
    if trained.config.output.rows:
        listing = listed.with_values(listing, described, passes)
    elif (exact := listing.estimates) is not None:
        # With few features, an exact prediction would give back its row.
        listing = replace(listing, estimates=to_step(exact, round_step(exact.std(axis=0))))
    # Some maps start from rows.
    initial_step = round_step(initial.std(axis=0, dtype=np.float64))
    return Summary(
        initial_weights=to_step(initial, initial_step).astype(initial.dtype),
        history=_by_name(learned.best.history),
        hits=tally.hits,
        masses=tally.mass if dataset.weighted else None,
        effective_rows=tally.effective_rows if dataset.weighted else None,
        neighbor_distance=umatrix(model.weights, model.grid, model.metric),
        features=without_exact_values(features, tally.hits, model.encoding.markers),
        projection=_projection(trained, classes),
        listing=listing,
        class_counts={
            SPLIT_NAMES[split]: placement.class_counts(split, classes)
            for placement in placements
            for split in placement.totals
            if classes and placement.dataset.table.has_labels
        },
        described=described and without_exact_values(described, tally.hits),
        composites=composites(main, n_units),
        groups=groups,
        transitions=count_transitions(placements, inputs.successions),
        predictions=pairs,
        odd_rows=oddest_rows(model, main),
        bins=bins,
        scene=thinned_scene(main, n_units),
    )


def _projection(trained: Trained, classes: tuple[str, ...]) -> Projection:
    """Round and sort the rows' places, which with two features would give back the rows."""
    sample, plane, dataset = trained.sample, trained.initializer.plane, trained.inputs.datasets[0]
    codes = dataset.labels_at(sample.numbers[:MOST_PROJECTED])
    labels = indices_in(classes, dataset.classes)[codes]
    scores = plane.scores(sample.rows[:MOST_PROJECTED])
    step = float(round_step(scores[:, 0].std()))
    places = to_step(scores, step).astype(np.float32)
    order = np.lexsort((labels, *places.T))
    units = plane.scores(trained.model.weights)
    return Projection(places[order], labels[order], units, plane.explained_percent, step)


def save_summary(path: Path, summary: Summary) -> None:
    arrays: dict[str, np.ndarray] = {}
    history = np.column_stack([*summary.history.values()])
    save_archive(path, arrays, _packed(vars(summary) | {"history": history}, "", arrays))


def load_summary(path: Path, model: Model) -> Summary:
    with open_archive(path) as (arrays, meta):
        if arrays["format_version"] == 1:
            summary = _from_format_1(arrays, meta, model)
        else:
            summary = replace(_unpacked(meta, Summary, arrays), history=_by_name(arrays["history"]))
        if summary.features.means.shape != model.weights.shape:
            raise ValueError("it belongs to another map")
        return summary


def _by_name(history: Any) -> dict[str, np.ndarray]:
    """Turn lines of history into named columns."""
    lines = np.array(history, np.float64).reshape(-1, len(HistoryLine._fields))
    return dict(zip(HistoryLine._fields, lines.T, strict=True))


def _from_format_1(arrays: dict[str, np.ndarray], meta: Any, model: Model) -> Summary:
    """Read format 1, whose means and quantiles are scaled, and only as exact as the weights."""
    encoding, splits = model.encoding, arrays["listed_splits"]
    means = encoding.to_original(arrays["unit_means"])
    quantiles = encoding.to_original(arrays["unit_quantiles"])
    stats = ColumnStats(encoding.names, encoding.is_level, *arrays["columns"])
    means = np.clip(without_noise(means), stats.minimum, stats.maximum)
    counts = {}
    if model.classifier:
        counts["train"] = ClassCounts(model.classifier.classes, arrays["label_counts"])
    return Summary(
        initial_weights=arrays["initial_weights"],
        history=_by_name(arrays["history"]),
        hits=arrays["hits"],
        neighbor_distance=arrays["neighbor_distance"],
        features=UnitColumns(stats, means, arrays["unit_counts"], quantiles),
        projection=Projection(
            arrays["projected_rows"],
            arrays["projected_labels"],
            arrays["projected_units"],
            arrays["projected_percent"],
        ),
        listing=Listing(
            total=meta["total"],
            named=meta["named"],
            ids=meta["ids"],
            units=arrays["listed_units"],
            labels=meta["labels"],
            splits=[meta["split_names"][code] for code in splits] if splits.any() else None,
            values=arrays.get("listed_values"),
        ),
        class_counts=counts,
    )


def _packed(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return `value` as JSON. Each array goes into `arrays`, and leaves its name in its place."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return name
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {k: _packed(v, f"{name}.{k}".lstrip("."), arrays) for k, v in value.items()}
    if isinstance(value, tuple):
        return [_packed(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _unpacked(value: Any, kind: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Undo `_packed`, guided by the declared types."""
    if value is None:
        return None
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if kind is np.ndarray:
        return arrays[value]
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = get_type_hints(kind, localns={"ClassCounts": ClassCounts, "Bins": Bins})
        return kind(**{name: _unpacked(item, kinds[name], arrays) for name, item in value.items()})
    if isinstance(value, dict):
        return {key: _unpacked(item, get_args(kind)[1], arrays) for key, item in value.items()}
    if get_args(kind)[1:] == (...,):
        return tuple(_unpacked(item, get_args(kind)[0], arrays) for item in value)
    return value


def build_view(
    config: Config,
    config_text: str,
    model: Model,
    summary: Summary,
    metrics: Metrics,
    superclasses: Superclasses | None,
) -> MapView:
    encoding, classifier = model.encoding, model.classifier
    described = summary.described and summary.described.with_each_count
    summary = replace(summary, features=summary.features.with_each_count, described=described)
    labels = None
    if classifier:
        train, known = summary.class_counts["train"], slice(len(classifier.classes))
        masses = None if train.masses is None else train.masses[:, known]
        labels = Labels(
            classifier.classes, train.counts[:, known], classifier.of_map.labels, masses
        )
    return MapView(
        **vars(summary),
        name=config.name,
        grid=model.grid,
        metric=model.metric_name,
        scale=str(config.data.scale),
        weights=model.weights,
        values=model.values,
        initial_values=encoding.to_original(summary.initial_weights),
        labels=labels,
        confusions=_confusions(metrics, summary, labels) if labels else [],
        superclasses=superclasses,
        image=config.data.image,
        metrics=metrics,
        config_text=config_text,
        pixels=_pixels(encoding, config.data.image),
        fields=encoding.layout.fields,
        transformed=tuple(encoding.names[at] for at in np.flatnonzero(encoding.irreversible)),
        panel=_panel(encoding),
        anomalies=any(step.by for step in encoding.steps),
    )


def _panel(encoding: Encoding) -> Panel | None:
    unscaled = replace(encoding, offset=0 * encoding.offset, scale=np.ones_like(encoding.scale))
    scale = " and ".join(dict.fromkeys(step.apply for step in encoding.steps))
    return Panel(encoding.markers, scale, unscaled.to_scaled) if encoding.markers else None


def _pixels(encoding: Encoding, image: tuple[int, int] | None) -> np.ndarray:
    layout = encoding.layout
    if image and layout.reading.pixels_by_column:
        return np.arange(len(layout.features)).reshape(image).T.ravel()[encoding.sources]
    return encoding.sources


def _confusions(metrics: Metrics, summary: Summary, labels: Labels) -> list[Confusion]:
    for split in ("test", "validation", "train"):
        report = metrics.get(split, {}).get("classification")
        if report and report["labelled_rows"]:
            refined, counts = "refined_error_rate" in metrics[split], np.array(report["confusion"])
            found = [Confusion(split, refined, tuple(report["classes"]), counts)]
            if refined and (own := summary.class_counts.get(split)):
                found.append(Confusion(split, False, own.classes, own.confusion(labels.of_units)))
            return found
    return []
