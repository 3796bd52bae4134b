"""The rows that the report lists, and the predictions that figures show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.analysis.rounding import round_step, to_step
from somcli.core.grid import NO_UNIT
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import Passes
from somcli.dataset.sampling import LISTING_STREAM, choose_rows, rows_at
from somcli.dataset.splitting import SCORED_SPLITS, SPLIT_NAMES, TEST, TRAIN, VALIDATION
from somcli.formats import arrow
from somcli.formats.layout import Extra
from somcli.model import Model
from somcli.pipeline.describe import described_rows
from somcli.pipeline.place import PlacedBlock, Placement
from somcli.pipeline.targets import targets_of
from somcli.view import Groups, Listing, Prediction

MOST_LISTED = 100_000
MOST_PREDICTIONS = 5_000
_MOST_ID_BYTES = 10_000_000
_MOST_LISTED_CELLS = 500_000


@dataclass(frozen=True)
class ListedRows:
    """The part of the list that comes from one placement."""

    placement: Placement
    numbers: np.ndarray
    """Ascending."""

    @cached_property
    def _by_block(self) -> list[np.ndarray]:
        return self.placement.dataset.by_block(self.numbers)

    @cached_property
    def placed(self) -> dict[str, np.ndarray]:
        def fields(block: PlacedBlock, rows: np.ndarray) -> dict[str, np.ndarray]:
            deciding = block.winners if block.refined_winners is None else block.refined_winners
            found = {"splits": block.tags.splits, "deciding": deciding} | block._asdict()
            return {name: a[rows] for name, a in found.items() if isinstance(a, np.ndarray)}

        parts = list(map(fields, self.placement.blocks(), self._by_block))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def texts(self, role: str) -> list[str] | None:
        dataset = self.placement.dataset
        if not (extra := dataset.find(role, "text")):
            return None
        chosen = (
            dataset.extra(extra, number).take(arrow.from_numpy(rows))
            for number, rows in enumerate(self._by_block)
        )
        return [text for part in chosen for text in part.to_pylist()]

    def values(self, extra: Extra | None, missing: float) -> np.ndarray:
        if extra is None:
            return np.full(len(self.numbers), missing)
        return self.placement.dataset.array_at(extra, self.numbers)

    def indices(self, role: str, known: Sequence[str]) -> np.ndarray:
        dataset = self.placement.dataset
        extra = dataset.find(role)
        return indices_in(known, dataset.extra_levels[extra] if extra else ())[
            self.values(extra, -1)
        ]


def choose_listed(placements: Sequence[Placement], seed: int) -> list[ListedRows]:
    """Rows of every split that have a unit: all, or a sample that is smaller if ids are long."""
    counts, first = [_n_placed(placement) for placement in placements], placements[0].dataset
    ids = first.find("id", "text")
    id_bytes = first.extra(ids, 0).nbytes / len(first.splits[0]) if ids else 1
    most = min(MOST_LISTED, int(_MOST_ID_BYTES / id_bytes) + 1)

    def part(placement: Placement, count: int) -> ListedRows:
        numbers = choose_rows(
            placement.dataset,
            most * count // sum(counts),
            (seed, LISTING_STREAM),
            SCORED_SPLITS,
            lambda number: placement.winners[number] != NO_UNIT,
        )
        return ListedRows(placement, np.sort(numbers))

    return list(map(part, placements, counts))


def _n_placed(placement: Placement) -> int:
    return sum(int(tally.hits.sum()) for tally in placement.tallies.values())


def list_rows(parts: Sequence[ListedRows], model: Model, groups: Groups | None) -> Listing:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([part.placed[name] for part in parts])

    datasets, splits = [part.placement.dataset for part in parts], joined("splits")
    listing = Listing(
        total=sum(_n_placed(part.placement) for part in parts),
        named=datasets[0].find("id", "text") is not None,
        ids=[i for p in parts for i in p.texts("id") or map(str, (p.numbers + 1).tolist())],
        units=joined("winners"),
        labels=None,
        splits=_named(splits, SPLIT_NAMES) if splits.any() else None,
        values=None,
        outliers=joined("outliers"),
    )
    if model.regressions:  # With few features, an exact prediction would give back its row.
        estimates = joined("estimates")
        listing = replace(listing, estimates=to_step(estimates, round_step(estimates.std(axis=0))))
    if datasets[0].table.has_labels:
        classes = sorted({name for dataset in datasets for name in dataset.classes})
        codes = np.concatenate([part.indices("label", classes) for part in parts])
        listing = replace(listing, labels=_named(codes, classes))
    if classifier := model.classifier:
        predicted = (classifier.of_refined or classifier.of_map).labels[joined("deciding")]
        listing = replace(listing, predicted=_named(predicted, classifier.classes))
    if groups:
        codes = np.concatenate([part.indices("group", groups.names) for part in parts])
        listing = replace(listing, groups=codes)
    if datasets[0].find("time", "number"):
        times = np.concatenate(
            [
                p.values(d.find("time", "number"), np.nan)
                for p, d in zip(parts, datasets, strict=True)
            ]
        )
        listing = replace(
            listing,
            times=[text for p in parts for text in p.texts("time") or [""] * len(p.numbers)],
            time_ranks=np.where(np.isnan(times), -1, np.unique(times, return_inverse=True)[1]),
        )
    return listing


def _named(codes: np.ndarray, names: Sequence[str]) -> list:
    return np.array([*names, None], object)[codes].tolist()


def with_values(
    listing: Listing,
    parts: Sequence[ListedRows],
    model: Model,
    described: ColumnStats | None,
    passes: Passes,
) -> Listing:
    """With the first rows' own values, as many as the report has room for."""
    room = _MOST_LISTED_CELLS // (
        model.weights.shape[1] + len(described.names if described else ())
    )
    values, others = [], []
    for part in parts:
        dataset, numbers = part.placement.dataset, part.numbers[:room]
        room -= len(numbers)
        values.append(rows_at(passes, dataset, numbers, model.encoder(dataset).original))
        if described:
            others.append(described_rows(dataset, described, numbers))
    return replace(
        listing,
        values=np.concatenate(values, dtype=np.float64),
        described=np.concatenate(others) if others else None,
        estimates=np.concatenate([part.placed["estimates"] for part in parts])
        if model.regressions
        else None,
    )


def predictions(parts: Sequence[ListedRows], model: Model) -> tuple[Prediction, ...]:
    """For each target, of the test rows that have it, else the validation or training rows."""
    found = []
    for at, name in enumerate(model.regressions):
        truths = [p.values(targets_of(p.placement.dataset).get(name), np.nan) for p in parts]
        true = np.concatenate(truths)
        predicted = np.concatenate([part.placed["estimates"][:, at] for part in parts])
        splits = np.where(np.isnan(true), -1, np.concatenate([p.placed["splits"] for p in parts]))
        split = next((s for s in (TEST, VALIDATION) if (splits == s).any()), TRAIN)
        (rows,) = np.nonzero(splits == split)
        rows = rows[np.argsort(true[rows], kind="stable")][:: len(rows) // MOST_PREDICTIONS + 1]
        # An exact prediction would join the true value to the row's name in the assignments.
        pairs = np.stack([true[rows], predicted[rows]])
        step = float(round_step(pairs.std())) if len(rows) else 0.0
        pairs = to_step(pairs, step)
        true, predicted = pairs[:, np.lexsort(pairs)]
        found.append(Prediction(name, SPLIT_NAMES[split], true, predicted, step))
    return tuple(found)
