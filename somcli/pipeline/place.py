"""Placing a dataset's rows on a map, block by block, and tallying what that shows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from somcli.analysis.quality import Tally
from somcli.analysis.refinement import comparable
from somcli.analysis.regression import Regression
from somcli.analysis.unit_stats import UnitStats
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT
from somcli.core.search import Found, Search
from somcli.dataset.blocks import Block, Dataset, Tags
from somcli.dataset.encoding import Encoder
from somcli.dataset.engine import Engine
from somcli.dataset.splitting import SCORED_SPLITS, TRAIN
from somcli.dataset.store import BlockStore
from somcli.dataset.transforms import naming_places
from somcli.formats.names import listing
from somcli.listener import Listener
from somcli.model import Model


class PlacedBlock(NamedTuple):
    tags: Tags
    winners: np.ndarray
    distances: np.ndarray
    refined_winners: np.ndarray | None
    estimates: np.ndarray | None
    """(rows, targets) predicted numbers."""
    outliers: np.ndarray
    """Whether each row lies past the outlier limit, has a new level, or departs from a constant."""


@dataclass(frozen=True)
class Placement:
    dataset: Dataset
    winners: BlockStore
    distances: BlockStore
    unseen: BlockStore
    estimates: BlockStore
    tallies: Mapping[int, Tally]
    """By split."""
    sums: UnitStats
    """Of the training rows in original units, if they were added up."""
    outlier_distance: float
    refined_winners: BlockStore | None = None

    def block(self, number: int) -> PlacedBlock:
        distances, unseen, estimates = (
            store[number] for store in (self.distances, self.unseen, self.estimates)
        )
        return PlacedBlock(
            self.dataset.tags(number),
            self.winners[number],
            distances,
            self.refined_winners[number] if self.refined_winners else None,
            estimates if estimates.size else None,
            unseen | (distances > self.outlier_distance),
        )

    def blocks(self) -> Iterator[PlacedBlock]:
        return map(self.block, range(len(self.dataset)))


def place(
    model: Model, dataset: Dataset, engine: Engine, *, measure: bool, add_up: bool = False
) -> Placement:
    """With `measure`, tally each split. With `add_up`, also sum each unit's training rows."""
    stores = [BlockStore(engine.storage) for _ in range(4)]
    search, regressions = Search(model.weights, model.metric), tuple(model.regressions.values())
    placer = _Placer(model.encoder(dataset), search, regressions, measure, add_up)
    tallies: dict[int, Tally] = {}

    def sums_while_placing(advance: Callable[[int], None]) -> Iterator[UnitStats]:
        for arrays, found, sums in engine.passes.map(dataset, placer):
            for store, array in zip(stores, arrays, strict=True):
                store.append(array)
            for split, tally in found.items():
                tallies[split] = tallies[split].merged(tally) if split in tallies else tally
            advance(len(arrays[0]))
            if sums:
                yield sums

    with engine.listener.task("Mapping", dataset.n_rows) as advance, naming_places(dataset.table):
        sums = UnitStats.total(sums_while_placing(advance), *model.weights.shape)
    winners, distances, unseen, estimates = stores
    placement = Placement(
        dataset, winners, distances, unseen, estimates, tallies, sums, model.outlier_distance
    )
    _note_oddities(model, placement, engine.listener)
    if model.classifier and model.classifier.refined_weights is not None:
        return place_on_refined(model, model.classifier.refined_weights, placement, engine)
    return placement


def place_on_refined(
    model: Model, weights: np.ndarray, placement: Placement, engine: Engine
) -> Placement:
    refined, search = BlockStore(engine.storage), Search(weights, Metric("euclidean"))
    work = _RefinedPlacer(model.encoder(placement.dataset), search, model.metric_name)
    with engine.listener.task("Classifying", placement.dataset.n_rows) as advance:
        for winners in engine.passes.map(placement.dataset, work):
            refined.append(winners)
            advance(len(winners))
    return replace(placement, refined_winners=refined)


def _note_oddities(model: Model, placement: Placement, listener: Listener) -> None:
    dataset = placement.dataset
    if unplaced := sum((placement.winners[n] == NO_UNIT).sum() for n in range(len(dataset))):
        value = "value other than 0" if model.metric_name == "cosine" else "value"
        listener.note(
            f"{unplaced:,} of {dataset.n_rows:,} rows have no {value} in any feature; they keep "
            "their lines, with no unit"
        )
    for feature, levels in dataset.levels.items():
        known = model.encoding.levels(feature)
        if known and (unseen := [level for level in levels if level not in known]):
            listener.note(
                f"column {feature}: no training row has {listing(unseen, 5)}; such rows are "
                "placed by their other features, and are outliers"
            )


@dataclass(frozen=True)
class _Placer:
    encoder: Encoder
    search: Search
    regressions: tuple[Regression, ...]
    measure: bool
    add_up: bool

    def __call__(self, block: Block) -> tuple[list[np.ndarray], dict[int, Tally], UnitStats | None]:
        rows = self.encoder(block)
        found, tallies = self.search.find(rows, runners_up=self.measure), {}
        for split in SCORED_SPLITS if self.measure else ():
            if (members := block.tags.splits == split).any():
                chosen = slice(None) if members.all() else members
                theirs = Found(*(column[chosen] for column in found))
                tallies[split] = Tally.of(rows[chosen], theirs, self.search)
        estimates = np.empty((len(rows), len(self.regressions)))
        for at, regression in enumerate(self.regressions):
            estimates[:, at] = regression.predict(rows, found.winners, self.search.weights)
        unseen = self.encoder.has_unseen_value(block)
        sums = None
        if self.add_up:
            units = np.where(block.tags.splits == TRAIN, found.winners, NO_UNIT)
            sums = UnitStats.of(units, self.encoder.original(block))
        return [found.winners.copy(), found.distances, unseen, estimates], tallies, sums


@dataclass(frozen=True)
class _RefinedPlacer:
    encoder: Encoder
    search: Search
    metric: str

    def __call__(self, block: Block) -> np.ndarray:
        return self.search.find(comparable(self.encoder(block), self.metric)).winners.copy()
