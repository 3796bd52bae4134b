"""The report lists a sample of the assignments, and figures show a sample of the predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from somcli.analysis.columns import UnitColumns
from somcli.analysis.rounding import round_step, to_step
from somcli.dataset.blocks import SCORED_SPLITS
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import Passes
from somcli.dataset.sampling import LISTING_STREAM, choose_rows, rows_at
from somcli.formats.layout import Extra
from somcli.model import Model
from somcli.pipeline.assignments import Assignments
from somcli.pipeline.describe import described_rows
from somcli.pipeline.place import Placement
from somcli.view import Groups, Listing, Prediction

MOST_LISTED = 100_000
MOST_PREDICTIONS = 5_000
_MOST_ID_BYTES = 10_000_000
_MOST_LISTED_CELLS = 500_000


def choose_listed(placements: Sequence[Placement], seed: int) -> list[np.ndarray]:
    """Return the ascending numbers of each placement's listed rows.

    These are all the rows that have a unit, or a sample, which is smaller if ids are long.
    """
    counts, first = [_n_placed(placement) for placement in placements], placements[0].dataset
    ids = first.find("id", "text")
    id_bytes = first.extra(ids, 0).nbytes / len(first.splits[0]) if ids else 1
    most, stream = min(MOST_LISTED, int(_MOST_ID_BYTES / id_bytes) + 1), (seed, LISTING_STREAM)
    shares = (most * count // sum(counts) for count in counts)
    return [
        np.sort(choose_rows(p.dataset, share, stream, SCORED_SPLITS, not_nan=p.rows.distances))
        for p, share in zip(placements, shares, strict=True)
    ]


def _n_placed(placement: Placement) -> int:
    return sum(int(totals.tally.hits.sum()) for totals in placement.totals.values())


def list_rows(
    model: Model, placements: Sequence[Placement], listed: list[np.ndarray], groups: Groups | None
) -> Listing:
    """Take the `listed` rows from the assignments. Their estimates are still exact."""
    table = Assignments(model, placements)
    cells = table.sample(listed)
    by_role = {extra.role: cells[heading] for heading, extra in table.extras.items()}
    estimates = [cells[f"predicted_{target}"] for target in model.targets]
    listing = Listing(
        total=sum(map(_n_placed, placements)),
        named=table.datasets[0].find("id", "text") is not None,
        ids=list(map(str, cells["id"])),
        units=np.array(cells["unit"], placements[0].rows.winners[0].dtype),
        labels=cells["label"] if table.datasets[0].table.has_labels else None,
        splits=cells["split"] if set(cells["split"]) != {"train"} else None,
        values=None,
        outliers=np.array(cells["outlier"]),
        predicted=cells.get("predicted"),
        groups=indices_in(groups.names, by_role["group"])[:-1] if groups else None,
        estimates=np.column_stack(estimates) if estimates else None,
    )
    if not table.datasets[0].find("time", "number"):
        return listing
    times = _numbers(placements, listed, lambda dataset: dataset.find("time", "number"))
    ranks = np.where(np.isnan(times), -1, np.unique(times, return_inverse=True)[1])
    return replace(listing, times=[text or "" for text in by_role["time"]], time_ranks=ranks)


def _numbers(
    placements: Sequence[Placement], listed: list[np.ndarray], find: Callable[..., Extra | None]
) -> np.ndarray:
    """Return the listed rows' cells of the extra that `find` picks from each dataset."""
    parts = zip(placements, listed, strict=True)
    return np.concatenate([p.dataset.cells_at(find(p.dataset), rows) for p, rows in parts])


def with_values(
    listing: Listing,
    model: Model,
    placements: Sequence[Placement],
    listed: list[np.ndarray],
    described: UnitColumns | None,
    passes: Passes,
) -> Listing:
    """Add the own values of as many of the first rows as the report has room for."""
    width = model.weights.shape[1] + (len(described.stats.names) if described else 0)
    room, values, others = _MOST_LISTED_CELLS // width, [], []
    for placement, rows in zip(placements, listed, strict=True):
        dataset, numbers = placement.dataset, rows[:room]
        room -= len(numbers)
        values.append(rows_at(passes, dataset, numbers, model.encoder(dataset).original))
        if described:
            others.append(described_rows(dataset, described.stats, numbers))
    return replace(
        listing,
        values=np.concatenate(values, dtype=np.float64),
        described=np.concatenate(others) if others else None,
    )


def predictions(
    listing: Listing, model: Model, placements: Sequence[Placement], listed: list[np.ndarray]
) -> tuple[Prediction, ...]:
    """Pair each target's true and predicted values, on test, else validation or training rows."""
    if listing.estimates is None:
        return ()
    found = []
    for name, predicted in zip(model.targets, listing.estimates.T, strict=True):
        true = _numbers(placements, listed, lambda dataset, name=name: dataset.targets.get(name))
        splits = np.where(np.isnan(true), "", listing.splits or "train")
        split = next((s for s in ("test", "validation") if (splits == s).any()), "train")
        (rows,) = np.nonzero(splits == split)
        rows = rows[np.argsort(true[rows], kind="stable")][:: len(rows) // MOST_PREDICTIONS + 1]
        # An exact prediction would join the true value to the row's name in the assignments.
        pairs = np.stack([true[rows], predicted[rows]])
        step = float(round_step(pairs.std())) if len(rows) else 0.0
        pairs = to_step(pairs, step)
        true, predicted = pairs[:, np.lexsort(pairs)]
        found.append(Prediction(name, split, true, predicted, step))
    return tuple(found)
