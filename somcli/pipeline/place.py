"""Placing a dataset's rows on a map, block by block, and tallying what that shows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from somcli.analysis.quality import Tally
from somcli.analysis.refinement import comparable
from somcli.core.distances import Metric
from somcli.core.grid import NO_UNIT
from somcli.core.search import Found, Search
from somcli.core.unit_sums import SumBounds, UnitSums
from somcli.dataset.blocks import Block, Dataset, Tags
from somcli.dataset.encoding import Encoder
from somcli.dataset.engine import Engine
from somcli.dataset.splitting import SCORED_SPLITS, TRAIN
from somcli.dataset.store import BlockStore
from somcli.model import Model


class PlacedBlock(NamedTuple):
    tags: Tags
    winners: np.ndarray
    distances: np.ndarray
    refined_winners: np.ndarray | None


@dataclass
class Placement:
    dataset: Dataset
    winners: BlockStore
    distances: BlockStore
    refined_winners: BlockStore
    tallies: dict[int, Tally] = field(default_factory=dict)
    """By split."""
    sums: UnitSums | None = None
    """Of the training rows."""
    n_unplaced: int = 0

    def blocks(self) -> Iterator[PlacedBlock]:
        for number in range(len(self.dataset)):
            refined = self.refined_winners[number] if len(self.refined_winners) else None
            tags = self.dataset.tags(number)
            yield PlacedBlock(tags, self.winners[number], self.distances[number], refined)


def place(
    model: Model,
    dataset: Dataset,
    engine: Engine,
    *,
    measure: bool,
    extent: SumBounds | None = None,
) -> Placement:
    """With `measure`, tally each split; with an `extent`, also add up each unit's training rows."""
    placement = Placement(
        dataset, BlockStore(engine.storage), BlockStore(engine.storage), BlockStore(engine.storage)
    )
    placer = _Placer(model.encoder(dataset), Search(model.weights, model.metric), measure, extent)
    with engine.listener.task("Mapping", dataset.n_rows) as advance:
        for winners, distances, tallies, sums in engine.passes.map(dataset, placer):
            placement.winners.append(winners)
            placement.distances.append(distances)
            placement.n_unplaced += int((winners == NO_UNIT).sum())
            for split, tally in tallies.items():
                earlier = placement.tallies.get(split)
                placement.tallies[split] = earlier.merged(tally) if earlier else tally
            if sums:
                placement.sums = placement.sums.merged(sums) if placement.sums else sums
            advance(len(winners))
    _note_oddities(model, placement, engine)
    if model.classifier and model.classifier.refined_weights is not None:
        return place_on_refined(model, model.classifier.refined_weights, placement, engine)
    return placement


def place_on_refined(
    model: Model, weights: np.ndarray, placement: Placement, engine: Engine
) -> Placement:
    refined = BlockStore(engine.storage)
    search = Search(weights, Metric("euclidean"))
    work = _RefinedPlacer(model.encoder(placement.dataset), search, model.metric_name)
    with engine.listener.task("Classifying", placement.dataset.n_rows) as advance:
        for winners in engine.passes.map(placement.dataset, work):
            refined.append(winners)
            advance(len(winners))
    return replace(placement, refined_winners=refined)


def _note_oddities(model: Model, placement: Placement, engine: Engine) -> None:
    if placement.n_unplaced:
        engine.listener.note(
            f"{placement.n_unplaced:,} of {placement.dataset.n_rows:,} rows have no value in any "
            "feature; they keep their lines, with no unit"
        )
    for feature, levels in placement.dataset.table.levels.items():
        known = model.encoding.levels(feature)
        if unseen := [level for level in levels if level not in known]:
            more = f" and {len(unseen) - 5:,} more" if len(unseen) > 5 else ""
            engine.listener.note(
                f"column {feature}: no training row has {', '.join(unseen[:5])}{more}; "
                "treated as missing"
            )


@dataclass(frozen=True)
class _Placer:
    encoder: Encoder
    search: Search
    measure: bool
    extent: SumBounds | None

    def __call__(
        self, block: Block
    ) -> tuple[np.ndarray, np.ndarray, dict[int, Tally], UnitSums | None]:
        rows = self.encoder(block)
        found = self.search.find(rows, runners_up=self.measure)
        tallies, sums = {}, None
        for split in SCORED_SPLITS if self.measure else ():
            if (members := block.tags.splits == split).any():
                chosen = slice(None) if members.all() else members
                these, theirs = rows[chosen], Found(*(column[chosen] for column in found))
                tallies[split] = Tally.of(these, theirs, self.search)
                if self.extent and split == TRAIN:
                    sums = UnitSums.empty(len(self.search.weights), self.extent)
                    sums.add_rows(these, theirs.winners, self.extent)
        return found.winners.copy(), found.distances, tallies, sums


@dataclass(frozen=True)
class _RefinedPlacer:
    encoder: Encoder
    search: Search
    metric: str

    def __call__(self, block: Block) -> np.ndarray:
        return self.search.find(comparable(self.encoder(block), self.metric)).winners.copy()
