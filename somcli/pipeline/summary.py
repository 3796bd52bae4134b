"""summary.npz: what figures need to know of the rows, so that they never need the data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from somcli.analysis.paths import umatrix
from somcli.archives import open_archive, save_archive
from somcli.core.batch import weighted_means
from somcli.core.grid import NO_UNIT
from somcli.core.pca import Plane
from somcli.core.state import HistoryLine
from somcli.dataset.blocks import Block
from somcli.dataset.encoding import Encoder
from somcli.dataset.passes import Passes
from somcli.dataset.sampling import LISTING_STREAM
from somcli.dataset.splitting import SCORED_SPLITS, SPLIT_NAMES, TRAIN, sample_of
from somcli.dataset.training_set import Sample, TrainingSet
from somcli.formats import arrow
from somcli.model import Model
from somcli.pipeline.classify import class_indices, label_counts
from somcli.pipeline.place import Placement
from somcli.pipeline.weights import Learned

MOST_LISTED = 100_000
MOST_PROJECTED = 5_000
_MOST_LISTED_CELLS = 500_000


@dataclass(frozen=True)
class Summary:
    arrays: dict[str, Any]
    meta: dict[str, Any]

    def save(self, path: Path) -> None:
        save_archive(path, self.arrays, self.meta)

    @classmethod
    def load(cls, path: Path, model: Model) -> Self:
        with open_archive(path) as (arrays, meta):
            if arrays["unit_means"].shape != model.weights.shape:
                raise ValueError("it belongs to another map")
            return cls(arrays, meta)


def summarize(
    training: TrainingSet,
    learned: Learned,
    model: Model,
    placements: list[Placement],
    sampled: Sample,
    sample_winners: np.ndarray,
    plane: Plane,
    with_rows: bool,
    passes: Passes,
) -> Summary:
    """The first placement holds the training rows."""
    main, n_units, moments = placements[0], model.grid.n_units, training.moments
    sample, sample_labels = sampled.rows, training.dataset.labels_at(sampled.numbers)
    classes = model.classifier.classes if model.classifier else ()
    assert main.sums is not None
    totals = main.sums.totals(training.sum_bounds(training.n_rows))
    history = np.array(learned.history, np.float64).reshape(-1, len(HistoryLine._fields))
    listed_arrays, listed_meta = _listing(training, placements, with_rows, passes)
    arrays = {
        "initial_weights": learned.initial_weights,
        "history": history,
        "hits": main.tallies[TRAIN].hits,
        "neighbor_distance": umatrix(model.weights, model.grid, model.metric),
        "unit_means": weighted_means(totals, np.full(model.weights.shape, np.nan)),
        "unit_counts": totals[:, sample.shape[1] :].astype(np.int64),
        "unit_quantiles": unit_quantiles(sample, sample_winners, n_units),
        "label_counts": label_counts(main, classes, n_units) if classes else None,
        "columns": np.stack([moments.mean, moments.deviation, moments.minimum, moments.maximum]),
        "projected_rows": plane.scores(sample[:MOST_PROJECTED]).astype(np.float32),
        "projected_labels": class_indices(main.dataset, classes)[sample_labels[:MOST_PROJECTED]],
        "projected_units": plane.scores(model.weights),
        "projected_percent": plane.explained_percent,
    }
    present = {name: array for name, array in (arrays | listed_arrays).items() if array is not None}
    return Summary(present, listed_meta)


def unit_quantiles(rows: np.ndarray, winners: np.ndarray, n_units: int) -> np.ndarray:
    """(5, units, columns) minimum, quartiles and maximum of each unit's rows, or NaN."""
    result = np.full((5, n_units, rows.shape[1]), np.nan, rows.dtype)
    by_unit, hits = np.argsort(winners, kind="stable"), np.bincount(winners, minlength=n_units)
    starts = np.cumsum(hits) - hits
    for size in np.unique(hits[hits > 0]):  # Units with equally many rows are sorted together.
        (units,) = np.nonzero(hits == size)
        ordered = np.sort(rows[by_unit[starts[units, None] + np.arange(size)]], axis=1)
        last = np.maximum((ordered == ordered).sum(axis=1, keepdims=True) - 1, 0)
        at = last * np.linspace(0, 1, 5)[:, None]
        low, high = (np.take_along_axis(ordered, f(at).astype(int), 1) for f in (np.floor, np.ceil))
        result[:, units] = (low + (high - low) * (at % 1)).transpose(1, 0, 2)
    return result


def _listing(
    training: TrainingSet, placements: list[Placement], with_rows: bool, passes: Passes
) -> tuple[dict[str, Any], dict[str, Any]]:
    total = sum(int(tally.hits.sum()) for p in placements for tally in p.tallies.values())
    seen, seed = 0, (training.seed, LISTING_STREAM)
    room = with_rows * _MOST_LISTED_CELLS // len(training.encoding.columns)
    ids: list[str] = []
    values: list[np.ndarray] = []
    labels, units, splits = [], [], []
    for placement in placements:
        dataset, names, row_numbers = placement.dataset, [*placement.dataset.classes, None], []
        for number, (tags, winners, *_) in enumerate(placement.blocks()):
            (placed,) = np.nonzero((winners != NO_UNIT) & np.isin(tags.splits, SCORED_SPLITS))
            rows = sample_of(placed, seen, MOST_LISTED, total, seed)
            seen += len(placed)
            block_ids = dataset.ids(number)
            if isinstance(block_ids, np.ndarray):
                ids += map(str, block_ids[rows].tolist())
            else:
                ids += block_ids.take(arrow.from_numpy(rows)).to_pylist()
            labels += [names[code] for code in tags.labels[rows].tolist()]
            units.append(winners[rows])
            splits.append(tags.splits[rows].astype(np.int8))
            row_numbers.append(tags.first_row + rows)
        if room and len(wanted := np.concatenate(row_numbers)[:room]):
            values += passes.map(
                dataset, _ValuesAt(training.encoding.encoder(dataset, training.dtype), wanted)
            )
            room -= len(wanted)
    table = placements[0].dataset.table
    arrays = {
        "listed_units": np.concatenate(units),
        "listed_splits": np.concatenate(splits),
        "listed_values": np.concatenate(values, dtype=np.float64) if values else None,
    }
    meta = {
        "total": total,
        "named": table.layout.id_column is not None,
        "ids": ids,
        "labels": labels if table.has_labels else None,
        "split_names": SPLIT_NAMES,
    }
    return arrays, meta


@dataclass(frozen=True)
class _ValuesAt:
    encoder: Encoder
    rows: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        rows = self.rows - block.tags.first_row
        return self.encoder.expanded(block.values[rows[(rows >= 0) & (rows < len(block.values))]])
