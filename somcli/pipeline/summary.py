"""A run's summary is gathered from its placed rows, and stored as summary.npz."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

import numpy as np

from somcli.analysis.classification import ClassCounts
from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.analysis.paths import umatrix
from somcli.analysis.rounding import round_step, to_step, without_noise
from somcli.analysis.unit_stats import unit_quantiles
from somcli.archives import open_archive, save_archive
from somcli.core.pca import PrincipalComponents
from somcli.core.state import HistoryLine
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import Passes
from somcli.dataset.sampling import rows_at
from somcli.dataset.splitting import SPLIT_NAMES, TRAIN
from somcli.dataset.training_set import TrainingSample
from somcli.model import Model
from somcli.pipeline.describe import count_groups, describe, unit_columns, without_exact_values
from somcli.pipeline.listing import choose_listed, list_rows, predictions, with_values
from somcli.pipeline.place import Placement
from somcli.pipeline.prepare import Inputs
from somcli.pipeline.transitions import count_transitions
from somcli.pipeline.weights import Learned
from somcli.view import Groups, Listing, Prediction, Projection, Transitions


@dataclass(frozen=True)
class Summary:
    initial_weights: np.ndarray
    history: np.ndarray
    """(lines, the fields of `HistoryLine`)."""
    hits: np.ndarray
    neighbor_distance: np.ndarray
    features: UnitColumns
    projection: Projection
    listing: Listing
    class_counts: dict[str, ClassCounts]
    """By the name of each split that has labels."""
    described: UnitColumns | None = None
    groups: Groups | None = None
    transitions: Transitions | None = None
    predictions: tuple[Prediction, ...] = ()

    def save(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        save_archive(path, arrays, _packed(self, "", arrays))

    @classmethod
    def load(cls, path: Path, model: Model) -> Self:
        with open_archive(path) as (arrays, meta):
            if arrays["format_version"] == 1:
                summary = cls._from_format_1(arrays, meta, model)
            else:
                summary = _unpacked(meta, cls, arrays)
            if summary.features.means.shape != model.weights.shape:
                raise ValueError("it belongs to another map")
            return summary

    @classmethod
    def _from_format_1(cls, arrays: dict[str, np.ndarray], meta: Any, model: Model) -> Self:
        """Its means and quantiles are in scaled units, and as exact as the weights' type."""
        encoding, splits = model.encoding, arrays["listed_splits"]
        means, quantiles = (
            encoding.to_original(arrays[name]) for name in ("unit_means", "unit_quantiles")
        )
        stats = ColumnStats(encoding.names, encoding.is_level, *arrays["columns"])
        means = np.clip(without_noise(means), stats.minimum, stats.maximum)
        counts = {}
        if model.classifier:
            counts["train"] = ClassCounts(model.classifier.classes, arrays["label_counts"])
        return cls(
            initial_weights=arrays["initial_weights"],
            history=arrays["history"],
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
        kinds = get_type_hints(kind)
        return kind(**{name: _unpacked(item, kinds[name], arrays) for name, item in value.items()})
    if isinstance(value, dict):
        return {key: _unpacked(item, get_args(kind)[1], arrays) for key, item in value.items()}
    if get_args(kind)[1:] == (...,):
        return tuple(_unpacked(item, get_args(kind)[0], arrays) for item in value)
    return value


MOST_PROJECTED = 5_000


def summarize(
    model: Model,
    learned: Learned,
    inputs: Inputs,
    placements: Sequence[Placement],
    sample: TrainingSample,
    plane: PrincipalComponents,
    passes: Passes,
    *,
    with_rows: bool,
) -> Summary:
    """The first placement holds the training rows. `with_rows` lists the rows' own values."""
    training, main, n_units = inputs.training, placements[0], model.grid.n_units
    dataset, classes = training.dataset, model.classifier.classes if model.classifier else ()
    winners = dataset.gather(main.rows.winners, sample.numbers)
    originals = rows_at(passes, dataset, sample.numbers, training.encoder.original)
    features = unit_columns(
        model.encoding.columns,
        training.original_moments,
        main.feature_sums,
        unit_quantiles(originals, winners, n_units),
    )
    del originals
    described, groups = describe(main, sample.numbers, winners), count_groups(placements)
    listed = choose_listed(placements, training.seed)
    listing = list_rows(model, placements, listed, groups)
    pairs = predictions(listing, model, placements, listed)
    if with_rows:
        listing = with_values(listing, model, placements, listed, described, passes)
    elif (exact := listing.estimates) is not None:
        # With few features, an exact prediction would give back its row.
        listing = replace(listing, estimates=to_step(exact, round_step(exact.std(axis=0))))
    labels = indices_in(classes, dataset.classes)[
        dataset.labels_at(sample.numbers[:MOST_PROJECTED])
    ]
    hits, initial = main.totals[TRAIN].tally.hits, learned.initial_weights
    # Some maps start from rows.
    initial_step = round_step(initial.std(axis=0, dtype=np.float64))
    return Summary(
        initial_weights=to_step(initial, initial_step).astype(initial.dtype),
        history=np.array(learned.history, np.float64).reshape(-1, len(HistoryLine._fields)),
        hits=hits,
        neighbor_distance=umatrix(model.weights, model.grid, model.metric),
        features=without_exact_values(features, hits),
        projection=_projection(plane, sample.rows[:MOST_PROJECTED], labels, model.weights),
        listing=listing,
        class_counts={
            SPLIT_NAMES[split]: placement.class_counts(split, classes)
            for placement in placements
            for split in placement.totals
            if classes and placement.dataset.table.has_labels
        },
        described=described and without_exact_values(described, hits),
        groups=groups,
        transitions=count_transitions(placements, inputs.successions, n_units),
        predictions=pairs,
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
