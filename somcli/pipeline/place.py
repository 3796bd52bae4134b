"""Rows are placed on the map, and scored in the form that metrics.json holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from somcli.analysis.classification import (
    ClassCounts,
    Predictions,
    ProbabilitySums,
    balanced_error_rate,
    classification_report,
    error_rate,
    in_natural_order,
    pair_counts,
)
from somcli.analysis.columns import share_of
from somcli.analysis.moments import Moments, PairCounts, UnitStats
from somcli.analysis.quality import Tally
from somcli.analysis.regression import target_scores
from somcli.analysis.rounding import rounded
from somcli.core.distances import has_missing
from somcli.core.grid import NO_UNIT
from somcli.core.search import Found, Search
from somcli.core.threads import Threads
from somcli.dataset.blocks import NO_LEVEL, SCORED_SPLITS, SPLIT_NAMES, TRAIN, Block, Dataset
from somcli.dataset.budget import Engine
from somcli.dataset.encoding import Encoder, indices_in
from somcli.dataset.store import BlockStore
from somcli.dataset.transforms import naming_places
from somcli.formats.layout import LABEL, Extra
from somcli.formats.names import listing
from somcli.listener import Listener
from somcli.model import Classifier, Model

Cells = TypeVar("Cells", np.ndarray, BlockStore)
Metrics = dict[str, dict[str, Any]]


class RowResults(NamedTuple, Generic[Cells]):
    """Placing gives each row these results. They are arrays for a block, and stores for all."""

    winners: Cells
    distances: Cells
    outliers: Cells
    scores: Cells
    """These are the outlier scores, which are NaN in formats 1 and 2."""
    missing: Cells
    """Each row lacks this many features."""
    estimates: Cells
    """These are the predicted numbers, as (rows, targets)."""
    classes: Cells
    probabilities: Cells
    """These two hold the refined predictions, and are empty without any."""


@dataclass(frozen=True)
class SplitSums:
    """These are the sums over one split's placed rows. Blocks are always merged in order."""

    tally: Tally
    level_counts: Mapping[Extra, PairCounts]
    """The label, the group and each described category have sparse (units, levels) counts."""
    number_sums: UnitStats
    """The described numbers are summed by unit, for the training split only."""
    number_moments: Moments
    target_moments: Moments
    target_errors: np.ndarray
    """These are the sums of squared and of absolute errors, as (2, targets)."""
    outlier_mass: float

    @classmethod
    def of(
        cls, model: Model, dataset: Dataset, block: int, split: int, tally: Tally, rows: RowResults
    ) -> Self:
        """Sum a block's rows of one split. The extras stay here, so Dask workers cannot do it."""
        members = (dataset.splits[block] == split) & (rows.winners != NO_UNIT)
        units = np.where(members, rows.winners, NO_UNIT)
        weights = dataset.weights(block)
        own = None if weights is None else weights[members]
        mass = np.ones(members.sum()) if own is None else own

        def numbers(extras: Sequence[Extra | None]) -> np.ndarray:
            table = np.full((len(units), len(extras)), np.nan)
            for at, extra in enumerate(extras):
                table[:, at] = dataset.cells[extra][block] if extra else np.nan
            return table[members]

        described = numbers(dataset.described("number") if split == TRAIN else [])
        truth = numbers([dataset.targets.get(name) for name in model.targets])
        errors = np.nan_to_num(rows.estimates[members] - truth)
        counted = [dataset.find("label"), dataset.find("group"), *dataset.described("level")]
        return cls(
            tally,
            {e: PairCounts.of(units, dataset.cells[e][block], weights) for e in counted if e},
            UnitStats.of(units[members], described, own),
            Moments.of(described, own),
            Moments.of(truth, own),
            np.stack([(size(errors) * mass[:, None]).sum(axis=0) for size in (np.square, np.abs)]),
            mass[rows.outliers[members]].sum(),
        )

    def merged(self, other: Self) -> Self:
        shape = len(self.tally.hits), len(self.number_moments.count)
        return type(self)(
            self.tally.merged(other.tally),
            {e: counts.merged(other.level_counts[e]) for e, counts in self.level_counts.items()},
            UnitStats.total([self.number_sums, other.number_sums], *shape),
            self.number_moments.merged(other.number_moments),
            self.target_moments.merged(other.target_moments),
            self.target_errors + other.target_errors,
            self.outlier_mass + other.outlier_mass,
        )


@dataclass(frozen=True)
class Placement:
    """A placement holds where a dataset's rows lie on a map, and what they add up to."""

    dataset: Dataset
    rows: RowResults[BlockStore]
    totals: Mapping[int, SplitSums]
    """Each split with rows has an entry, if the rows were measured."""
    feature_sums: UnitStats
    """The training rows are summed by unit, in original units."""

    def predictions(self, classifier: Classifier, block: int) -> Predictions:
        """Return the classes and probabilities of a block's rows, refined if the model is."""
        if len(classes := self.rows.classes[block]):
            return Predictions(classes, self.rows.probabilities[block].astype(np.float64).round(6))
        counts = classifier.counts
        if counts is None:
            counts = np.zeros((len(classifier.of_map.labels), len(classifier.classes)))
        return classifier.of_map.predict(self.rows.winners[block], counts)

    def level_counts(self, extra: Extra, split: int, levels: tuple[str, ...]) -> ClassCounts:
        """Count a split's rows by unit and level. `levels` holds at least those of its rows."""
        totals = self.totals[split]
        found, own = totals.level_counts[extra], self.dataset.extra_levels[extra]
        (units, codes), places = found.pairs, indices_in(levels, own)
        table = partial(pair_counts, units, places[codes], (len(totals.tally.hits), len(levels)))
        masses = table(found.mass) if self.dataset.weighted else None
        return ClassCounts(levels, table(found.counts).astype(np.int64), masses)

    def class_counts(self, split: int, known: tuple[str, ...]) -> ClassCounts:
        """Count the `known` classes by unit, and after them any other that the split has."""
        _, codes = self.totals[split].level_counts[LABEL].pairs
        others = {self.dataset.classes[code] for code in np.unique(codes)} - set(known)
        return self.level_counts(LABEL, split, known + in_natural_order(others))


def place(model: Model, dataset: Dataset, engine: Engine, *, measure: bool) -> Placement:
    """Find each row's best-matching unit. With `measure`, also make each split's totals."""
    encoder, search = model.encoder(dataset), Search(model.weights, model.metric)
    placer = partial(_place_block, model, encoder, search, measure)
    stores = RowResults(*(BlockStore(engine.storage) for _ in RowResults._fields))
    totals: dict[int, SplitSums] = {}

    # The features' sums may be far larger than a block, so they are added up in place.
    def feature_sums(advance: Callable[[int], None]) -> Iterator[UnitStats]:
        for block, (rows, tallies, sums) in enumerate(engine.passes.map(dataset, placer)):
            for store, array in zip(stores, rows, strict=True):
                store.append(array)
            for split, tally in tallies.items():
                part = SplitSums.of(model, dataset, block, split, tally, rows)
                totals[split] = totals[split].merged(part) if split in totals else part
            advance(len(rows.winners))
            if sums:
                yield sums

    with engine.listener.task("Mapping", dataset.n_rows) as advance, naming_places(dataset.table):
        sums = UnitStats.total(feature_sums(advance), *model.weights.shape)
    placement = Placement(dataset, stores, dict(sorted(totals.items())), sums)
    _note_blank_and_unseen(model, placement, engine.listener)
    return placement


def _note_blank_and_unseen(model: Model, placement: Placement, listener: Listener) -> None:
    dataset = placement.dataset
    if unplaced := sum((winners == NO_UNIT).sum() for winners in placement.rows.winners):
        value = "value other than 0" if model.metric_name == "cosine" else "value"
        listener.note(
            f"{unplaced:,} of {dataset.n_rows:,} rows have no {value} in any feature; they keep "
            "their lines, with no unit"
        )
    for feature, levels in dataset.levels.items():
        known = model.encoding.levels.get(feature)
        if known and (unseen := [level for level in levels if level not in known]):
            listener.note(
                f"column {feature}: no training row has {listing(unseen, 5)}; such rows are "
                "placed by their other features, and are outliers"
            )


def _place_block(
    model: Model, encoder: Encoder, search: Search, measure: bool, block: Block
) -> tuple[RowResults, dict[int, Tally], UnitStats | None]:
    rows = encoder(block)
    found, tallies, sums = search.find(rows, runners_up=measure), {}, None
    measured = found
    if measure and model.surroundings:
        distances = model.surroundings.with_blanks(found.distances, rows, model.metric)
        measured = found._replace(distances=distances)
    for split in SCORED_SPLITS if measure else ():
        if (members := block.tags.splits == split).any():
            chosen = slice(None) if members.all() else members
            theirs = Found(*(column[chosen] for column in measured))
            row_weights = block.tags.weights_at(members)
            tallies[split] = Tally.of(rows[chosen], theirs, search, row_weights)
    estimates = np.empty((len(rows), len(model.targets)))
    for at, regression in enumerate(model.regressions.values()):
        estimates[:, at] = regression.predict(rows, found.winners, model.weights)
    outliers, scores = _outliers(model, encoder, block, rows, found)
    missing = np.zeros(len(rows), np.int32)
    if has_missing(block.values):
        missing += np.isnan(block.values)[:, np.unique(model.encoding.sources)].sum(axis=1)
    said = Predictions(np.empty(0, np.int32), np.empty(0, np.float32))
    if model.refined:
        alike, weights = map(model.metric.comparable, (rows, model.weights))
        said = model.refined.predict(alike, found.winners, weights)
    if TRAIN in tallies:
        units = np.where(block.tags.splits == TRAIN, found.winners, NO_UNIT)
        sums = UnitStats.of(units, encoder.original(block), block.tags.weights)
    placed = RowResults(found.winners, found.distances, outliers, scores, missing, estimates, *said)
    return placed, tallies, sums


def _outliers(
    model: Model, encoder: Encoder, block: Block, rows: np.ndarray, found: Found
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' flags and scores. A value unlike any in training scores at least 2."""
    unseen = encoder.has_unseen_level(block)
    if not (around := model.surroundings):
        return unseen | (found.distances > model.outlier_distance), np.full(len(rows), np.nan)
    unseen |= encoder.off_constants(block).any(axis=1)
    unseen |= around.wild_cells(rows).any(axis=1)
    scores = around.scores(rows, found, model.metric, model.outlier_distance)
    scores = np.where(unseen, np.fmax(scores, 1) + 1, scores)
    return scores > 1, scores


def score(model: Model, placement: Placement, threads: Threads, listener: Listener) -> Metrics:
    """Return the measures of each split that has rows."""
    metrics: Metrics = {}
    for split, totals in placement.totals.items():
        measures: dict[str, Any] = totals.tally.measures(
            model.weights, model.grid, model.metric, threads
        )
        mass = totals.tally.mass.sum()
        measures["outlier_share"] = rounded(totals.outlier_mass / mass) if mass else None
        if model.classifier and placement.dataset.table.has_labels:
            measures |= _class_scores(model, model.classifier, placement, split)
            if unseen := measures["classification"]["unseen_classes"]:
                listener.note(
                    f"no training row has the class {', '.join(unseen[:20])}, so its rows count "
                    "as errors"
                )
        if placement.dataset.targets:
            truth = totals.target_moments
            errors = totals.target_errors * share_of(truth.count, truth.weight)
            scores = map(target_scores, truth.count, *errors, truth.scatter)
            by_name = dict(zip(model.targets, scores, strict=True))
            measures["targets"] = {name: by_name[name] for name in placement.dataset.targets}
        metrics[SPLIT_NAMES[split]] = measures
    return metrics


def _class_scores(
    model: Model, classifier: Classifier, placement: Placement, split: int
) -> dict[str, Any]:
    """Score the units' own labels, and then the predictions, which may be refined."""
    dataset, n_known = placement.dataset, len(classifier.classes)
    counts = placement.class_counts(split, classifier.classes)
    indices, shape = indices_in(counts.classes, dataset.classes), (len(counts.classes),) * 2
    confusion, mass, sums = np.zeros(shape, np.int64), np.zeros(shape), None
    for block in range(len(dataset)):
        said, tags = placement.predictions(classifier, block), dataset.tags(block)
        true = np.where(tags.splits == split, indices[tags.labels], NO_LEVEL)
        confusion += pair_counts(true, said.classes, shape)
        mass += pair_counts(true, said.classes, shape, tags.weights)
        (scored,) = np.nonzero((true != NO_LEVEL) & (said.classes >= 0))
        # Pieces keep the working arrays small where classes are many.
        for at in np.array_split(scored, 1 + len(scored) * n_known // 2**20):
            labels, weights = np.where(true[at] < n_known, true[at], -1), tags.weights_at(at)
            part = ProbabilitySums.of(said.probabilities[at], labels, said.classes[at], weights)
            sums = sums + part if sums else part
    assert sums
    of_map = counts.confusion(classifier.of_map.labels, weighed=True)
    report = classification_report(confusion, counts.classes, n_known, mass)
    return {
        "error_rate": error_rate(of_map),
        **({"refined_error_rate": error_rate(mass)} if model.refined else {}),
        "balanced_error_rate": balanced_error_rate(of_map),
        **counts.superclass_scores(model.superclasses),
        "classification": report | {"calibration": sums.calibration()},
        **sums.measures(),
    }
