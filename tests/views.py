"""Synthetic MapViews, for testing figures and the report without training a map."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.core.grid import Grid
from somcli.formats.layout import Field
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.view import (
    Confusion,
    Groups,
    Labels,
    Listing,
    MapView,
    Prediction,
    Projection,
    Transitions,
)

MAX_LEAVES = 200


def make_view(
    rows=5,
    cols=6,
    *,
    topology="hexagonal",
    toroidal=False,
    features=4,
    classes=3,
    k=3,
    n_rows=120,
    ids=True,
    blanks=0.0,
    constant=False,
    history="online",
    image=None,
    row_values=False,
    described=0,
    targets=0,
    groups=0,
    timed=False,
    names=(),
    gridded=0,
    seed=0,
    **fields,
):
    """A smooth map with rows scattered around its weights; about a sixth of the units are empty.

    `features` and `classes` are a count or the names; a name with `=` is a categorical level.
    `classes=0` leaves out labels and `k=0` superclasses. `ids` is True, False or the names.
    `blanks` is the share of missing cells, and `constant` makes the last column constant.
    `history` is online, batch or None. `described`, `targets` and `groups` are a count or the
    names, and `timed` puts the rows in order. `names` are those of the first superclasses.
    `gridded` is a number of fields, each of the shape `image` and with a corner of land.
    Any other keyword replaces that field of the view.
    """
    rng = np.random.default_rng(seed)
    grid = Grid(rows, cols, topology, toroidal)
    superclass_names, (pixels, gridded_fields) = names, _gridded(gridded, image)
    if image:
        features = len(pixels) if gridded else image[0] * image[1]
    names = _names(features, "feature")
    is_level = np.array(["=" in name for name in names])
    place = grid.positions / max(rows, cols)
    waves = np.sin(place @ rng.normal(0, 3, (2, len(names))) + rng.uniform(0, 6, len(names)))
    spread = np.where(is_level, 0.5, rng.choice([1.0, 4.0, 50.0], len(names)))
    varying = spread * (np.arange(len(names)) < len(names) - constant)
    values = spread + waves * varying

    units = rng.choice(rng.permutation(grid.n_units)[: -(-grid.n_units * 5 // 6)], n_rows)
    table = values[units] + rng.normal(0, 0.15, (n_rows, len(names))) * varying
    table[:, is_level] = table[:, is_level] > 0.5
    mean, deviation = table.mean(axis=0), table.std(axis=0)
    columns = ColumnStats(names, is_level, mean, deviation, table.min(axis=0), table.max(axis=0))
    divisor = np.where(deviation > 0, deviation, 1)
    weights, scaled = (values - mean) / divisor, (table - mean) / divisor
    initial_values = table[rng.integers(n_rows, size=grid.n_units)]
    table[rng.random(table.shape) < blanks] = np.nan

    class_names = _names(classes, "class")
    noisy_place = place[units].sum(axis=1) + rng.normal(0, 0.1, n_rows)
    row_labels = noisy_place.argsort().argsort() * len(class_names) // n_rows
    labels, confusion = _classified(class_names, row_labels, units, grid)
    row_ids = _names(n_rows if ids is True else ids, "row") if ids else range(1, n_rows + 1)
    hits = np.bincount(units, minlength=grid.n_units)
    view = MapView(
        name="example",
        grid=grid,
        metric="euclidean",
        scale="standard",
        features=UnitColumns(columns, *_unit_statistics(table, units, grid)),
        class_counts={},
        weights=weights,
        values=values,
        initial_weights=(initial_values - mean) / divisor,
        initial_values=initial_values,
        hits=hits,
        neighbor_distance=_neighbor_distance(weights, grid),
        history=_history(history, n_rows),
        projection=_projection(scaled, weights, row_labels if labels else np.full(n_rows, -1)),
        listing=Listing(
            total=n_rows,
            named=bool(ids),
            ids=[str(row_ids[row % len(row_ids)]) for row in range(n_rows)],
            units=units,
            labels=[class_names[label] for label in row_labels] if labels else None,
            splits=None,
            values=table if row_values else None,
            outliers=np.arange(n_rows) % 50 == 7,
            predicted=[class_names[n] for n in labels.of_units[units]] if labels else None,
        ),
        labels=labels,
        confusions=[confusion] if confusion else [],
        superclasses=_superclasses(weights, k, superclass_names) if k else None,
        image=image,
        metrics={"train": _measures(hits, confusion)},
        config_text="name: example\ndata:\n  path: example.csv\n",
        pixels=pixels if gridded else np.arange(len(names)),
        fields=gridded_fields,
    )
    if described or targets:
        view = _with_described(view, _names(described, "extra"), _names(targets, "target"), rng)
    if groups or timed:
        view = _with_sequences(view, _names(groups, "group"), timed, rng)
    return changed(view, **fields)


def changed(view, **fields):
    """Like `replace`, but it also takes the view's names for the parts of its features."""
    names = {"columns": "stats", "unit_means": "means", "unit_quantiles": "quantiles"}
    parts = {part: fields.pop(name) for name, part in names.items() if name in fields}
    return replace(view, features=replace(view.features, **parts), **fields)


def _gridded(count, shape):
    if not count:
        return None, ()
    height, width = shape
    y, x = np.linspace(40, 80, height).tolist(), np.linspace(-30, 60, width).tolist()
    is_sea = np.ones((count, height, width), dtype=bool)
    is_sea[:, : height // 3, : width // 3] = False  # The south-west, as latitudes rise.
    fields = tuple(
        Field(f"field {n + 1}", "hPa", n * height * width, "lat", "lon", tuple(y), tuple(x))
        for n in range(count)
    )
    return np.flatnonzero(is_sea), fields


def _with_described(view, described, targets, rng):
    """Columns that follow the map loosely. A row has one level of each variable."""
    names, units = (*described, *targets), view.listing.units
    is_level = np.array(["=" in name for name in names])
    trend = view.weights[units] @ rng.normal(size=(view.weights.shape[1], len(names)))
    table = 1000 + 100 * (trend + rng.normal(0, 0.3, trend.shape))
    variables = np.array([name.partition("=")[0] for name in names])
    for variable in set(variables[is_level]):
        levels = table[:, variables == variable]
        table[:, variables == variable] = levels == levels.max(axis=1, keepdims=True)
    summaries = (summary(table, axis=0) for summary in (np.mean, np.std, np.min, np.max))
    stats = ColumnStats(names, is_level, *summaries)
    true = table[:, len(described) :]
    estimates = true + rng.normal(0, 30, true.shape)
    scores = {
        name: {
            "rmse": float(np.mean(error**2) ** 0.5),
            "mae": float(np.abs(error).mean()),
            "r2": float(1 - np.mean(error**2) / column.var()),
        }
        for name, column, error in zip(targets, true.T, (estimates - true).T, strict=True)
    }
    return replace(
        view,
        described=UnitColumns(stats, *_unit_statistics(table, units, view.grid)),
        predictions=tuple(
            Prediction(name, "train", true[:, n], estimates[:, n]) for n, name in enumerate(targets)
        ),
        metrics={"train": view.metrics["train"] | ({"targets": scores} if targets else {})},
        listing=replace(
            view.listing,
            estimates=estimates if targets else None,
            described=None if view.listing.values is None else table,
        ),
    )


def _with_sequences(view, names, timed, rng):
    """Each group keeps to a band of the map, and in time it drifts from left to right."""
    grid, listing = view.grid, view.listing
    units, n_rows = listing.units, listing.total
    x, y = (grid.positions[units] + rng.normal(0, 0.8, (n_rows, 2))).T
    group = y.argsort().argsort() * max(len(names), 1) // n_rows
    if names:
        counts = np.zeros((len(names), grid.n_units), dtype=np.int64)
        np.add.at(counts, (group, units), 1)
        view = replace(view, groups=Groups("country", names, counts))
        listing = replace(listing, groups=group)
    if timed:
        order = np.lexsort((x, group))
        ranks = order.argsort() - np.searchsorted(group[order], group)
        listing = replace(listing, times=[str(1950 + rank) for rank in ranks], time_ranks=ranks)
        steps = np.column_stack([units[order[:-1]], units[order[1:]]])[np.diff(group[order]) == 0]
        moves, counts = np.unique(steps, axis=0, return_counts=True)
        view = replace(view, transitions=Transitions("year", bool(names), *moves.T, counts))
    return replace(view, listing=listing)


def _names(count_or_names, stem):
    if isinstance(count_or_names, int):
        return tuple(f"{stem} {number + 1}" for number in range(count_or_names))
    return tuple(count_or_names)


def _classified(classes, row_labels, units, grid):
    if not classes:
        return None, None
    counts = np.zeros((grid.n_units, len(classes)), dtype=np.int64)
    np.add.at(counts, (units, row_labels), 1)
    of_units = counts.argmax(axis=1)
    confused = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(confused, (row_labels, of_units[units]), 1)
    return Labels(classes, counts, of_units), Confusion("train", False, classes, confused)


def _unit_statistics(table, units, grid):
    counts = np.zeros((grid.n_units, table.shape[1]), dtype=np.int64)
    means = np.full(counts.shape, np.nan)
    quantiles = np.full((5, *counts.shape), np.nan)
    for unit in np.unique(units):
        ordered = np.sort(table[units == unit], axis=0)  # Blanks go last.
        counts[unit] = np.isfinite(ordered).sum(axis=0)
        np.divide(np.nansum(ordered, axis=0), counts[unit], out=means[unit], where=counts[unit] > 0)
        ranks = np.linspace(0, np.maximum(counts[unit] - 1, 0), 5).round().astype(int)
        quantiles[:, unit] = np.take_along_axis(ordered, ranks, axis=0)
    return means, counts, quantiles


def _neighbor_distance(weights, grid):
    if grid.n_units == 1:
        return np.array([np.nan])
    lengths = np.linalg.norm(weights[grid.edges[:, 0]] - weights[grid.edges[:, 1]], axis=1)
    ends = grid.edges.ravel()
    return np.bincount(ends, lengths.repeat(2)) / np.bincount(ends)


def _history(algorithm, n_rows):
    epoch = np.arange(1.0, 51 if algorithm else 1)
    return {
        "epoch": epoch,
        "step": epoch * n_rows,
        "learning_rate": 0.05 - epoch / 1250 if algorithm == "online" else epoch * np.nan,
        "radius": 3 * 0.96**epoch,
        "quantization_error": 0.4 + 0.9**epoch,
        "weight_change": 0.3 / epoch,
    }


def _projection(scaled, weights, row_labels):
    _, singular, components = np.linalg.svd(scaled, full_matrices=False)
    plane = np.vstack([components, np.zeros(scaled.shape[1])])[:2].T
    explained = np.append(singular**2, 0)[:2] / max((singular**2).sum(), 1e-12)
    return Projection(scaled @ plane, row_labels, weights @ plane, 100 * explained)


def _superclasses(weights, k, names):
    """Ward's classes; the scores are only plausible numbers."""
    centres = weights[:: -(-len(weights) // MAX_LEAVES)]
    leaves = ((centres**2).sum(axis=1) - 2 * weights @ centres.T).argmin(axis=1)
    tree = linkage(centres, "ward") if len(centres) > 1 else None
    found = cut_tree(tree, k).ravel()[leaves] if tree is not None else leaves
    _, first, inverse = np.unique(found, return_index=True, return_inverse=True)
    labels = first.argsort().argsort()[inverse] + 1
    k = int(labels.max())
    scree = tuple(
        ScreeRow(
            n, 100 / n, 0.6 - abs(n - k) / 200 if n > 1 else None, 2 / n**0.5, 1 / (2 + abs(n - k))
        )
        for n in range(1, min(max(10, k), len(weights)) + 1)
    )
    return Superclasses(
        method="ward",
        distance="euclidean",
        k=k,
        labels=labels,
        scree=scree,
        reason=f"k = {k} has the highest silhouette.",
        silhouettes=0.35 + 0.45 * np.sin(np.arange(len(weights))) * (1 if k > 1 else np.nan),
        linkage=tree,
        leaves=leaves,
        notes=("Units were grouped first.",) if len(centres) < len(weights) else (),
        names=(*names, *[None] * k)[:k] if names else (),
        stability=np.linspace(0.95, 0.55, k),
        patches=np.ones(k, dtype=int),
        runner_up=k + 1 if k < len(scree) else None,
        verdict="overlapping",
        suggested=(k, k + 1) if k < len(scree) else (k,),
    )


def _measures(hits, confusion):
    several = len(hits) > 1
    measures = {
        "rows": int(hits.sum()),
        "quantization_error": 0.41,
        "squared_quantization_error": 0.2,
        "explained_variance_percent": 94.9,
        "topographic_error": 0.05 if several else None,
        "kaski_lagus_error": 1.3 if several else None,
        "empty_units": int((hits == 0).sum()),
    }
    if confusion:
        measures["error_rate"] = float(1 - confusion.counts.trace() / hits.sum())
    return measures
