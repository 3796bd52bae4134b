"""Columns, groups and moves in time are summarized by unit, in original units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from somcli.analysis.classification import ClassCounts, in_natural_order
from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.analysis.moments import Moments, PairCounts, UnitStats, unit_quantiles
from somcli.analysis.rounding import round_range, round_step, to_step, without_noise
from somcli.dataset.blocks import DROPPED, NO_LEVEL, TRAIN, Dataset
from somcli.dataset.encoding import ColumnKeys, column_names, indices_in
from somcli.dataset.scaling import level_moments
from somcli.errors import InputError
from somcli.listener import Listener
from somcli.pipeline.place import Placement
from somcli.tables.dates import TIME_PARTS
from somcli.view import Composite, Groups, Transitions

_LARGEST = 1e100
_CELLS_AT_ONCE = 3000
LONGEST_STEP = 2
"""A wait of more than this many usual steps breaks the sequence."""
_DAY = 86_400


def unit_columns(
    keys: ColumnKeys,
    moments: Moments,
    sums: UnitStats,
    quantiles: np.ndarray,
    ordered: Mapping[str, tuple[str, ...]] | None = None,
) -> UnitColumns:
    def tidy(means: np.ndarray) -> np.ndarray:  # 0.1, 0.2 and -0.3 do not quite cancel.
        return np.where(np.abs(means) < 1e-14 * moments.deviation, 0, means)

    stats = ColumnStats(
        column_names(keys),
        np.array([level is not None for _, level in keys]),
        tidy(without_noise(moments.mean)),
        moments.deviation,
        moments.minimum,
        moments.maximum,
        tuple(name for name, _ in keys),
        tuple(ordered.get(name, ()) for name, _ in keys) if ordered else (),
    )
    return UnitColumns(stats, tidy(sums.means), sums.counts, quantiles, sums.masses)


def without_exact_values(
    columns: UnitColumns, hits: np.ndarray, markers: Sequence[int] = ()
) -> UnitColumns:
    """Round what could be one row's own number, unless that row is alone on its unit.

    The means and quantiles are rounded in place, as they may be large. The `markers` are read on
    a logarithmic scale, so each of their quantiles gets a step that suits its own size.
    """
    stats, counts = columns.stats, columns.with_each_count.counts
    steps = np.where(stats.is_level, 0, round_step(stats.deviation))
    shared, at = np.flatnonzero(hits > 1), np.array(markers, np.intp)
    for units in np.array_split(shared, len(shared) * len(steps) // _CELLS_AT_ONCE + 1):
        means, quantiles = columns.means[units], columns.quantiles[:, units]
        # In a column with a long tail, its step would turn all the small values into 0.
        sizes = np.fmax(np.abs(quantiles).max(axis=0), np.abs(means))
        own = np.minimum(steps, round_step(sizes / 2))
        each = np.stack([own] * len(quantiles))
        each[..., at] = np.minimum(own[:, at], round_step(np.abs(quantiles[..., at]) / 2))
        columns.quantiles[:, units] = to_step(quantiles, each)
        only_cell = counts[units] == 1
        means[only_cell] = to_step(means[only_cell], own[only_cell])
        columns.means[units] = means
    low, high = round_range(stats.minimum, stats.maximum, steps)
    return replace(columns, stats=replace(stats, minimum=low, maximum=high))


def check_described(dataset: Dataset) -> None:
    """Refuse a blank or huge described column now, and not after all the training."""
    for extra in dataset.described("number", "level"):
        both = zip(dataset.cells[extra], dataset.all_tags(), strict=True)
        blocks = (cells[tags.trains] for cells, tags in both)
        sizes = (np.abs(b) if extra.kind == "number" else b[b != NO_LEVEL] for b in blocks)
        largest = max(np.fmax.reduce(block, initial=-1) for block in sizes)
        if largest < 0:
            raise InputError(
                f"data.{extra.role}: no training row has a value of {extra.name!r}; give it for "
                f"some rows, or take it out of data.{extra.role}"
            )
        if largest > _LARGEST:
            raise InputError(
                f"data.{extra.role}: {extra.name!r} holds {largest:g}, past the limit of "
                f"{_LARGEST:g}; if it marks a missing value, list it under data.missing"
            )


def describe(placement: Placement, sample: np.ndarray, winners: np.ndarray) -> UnitColumns | None:
    """Summarize the described columns of the training rows by unit.

    Quantiles come from the rows numbered `sample`, whose units are `winners`.
    """
    dataset, totals, described = placement.dataset, placement.totals[TRAIN], []
    if numbers := dataset.described("number"):
        n_units, keys = len(totals.tally.hits), tuple((extra.name, None) for extra in numbers)
        sums = UnitStats.total([totals.number_sums], n_units, len(numbers))
        rows = np.stack([dataset.cells_at(extra, sample) for extra in numbers], axis=1)
        quantiles = unit_quantiles(rows, winners, n_units)
        described.append(unit_columns(keys, totals.number_moments, sums, quantiles))
    for extra in dataset.described("level"):
        levels = in_natural_order(dataset.extra_levels[extra])
        described.append(_shares(extra.name, placement.level_counts(extra, TRAIN, levels)))
    return reduce(UnitColumns.joined, described) if described else None


def composites(placement: Placement, n_units: int) -> tuple[Composite, ...]:
    """Average the anomalies of each described field over each unit's training rows.

    They depart from the same groups' means as the features do, or else from the overall mean.
    """
    dataset, layout = placement.dataset, placement.dataset.table.layout
    if not layout.described_fields:
        return ()
    units, by = np.concatenate([*placement.rows.winners]), dataset.find("by")
    rows = np.flatnonzero((np.concatenate([*dataset.splits]) == TRAIN) & (units >= 0))
    groups = dataset.cells_at(by, rows) - NO_LEVEL if by else np.zeros(len(rows), int)
    weights = dataset.weights_at(rows)
    extras = {extra.name: extra for extra in dataset.table.extras if extra.role == "describe"}

    def means(values: np.ndarray, codes: np.ndarray, count: int = 0) -> np.ndarray:
        mass = ~np.isnan(values) * weights
        with np.errstate(invalid="ignore"):
            sums = np.bincount(codes, np.nan_to_num(values) * mass, count)
            return sums / np.bincount(codes, mass, count)

    found = []
    for field in layout.described_fields:
        cells = (dataset.cells_at(extras[n], rows) for n in layout.described_cells[field.variable])
        anomalies = [
            means(cell - means(cell, groups)[groups], units[rows], n_units) for cell in cells
        ]
        found.append(Composite(field, np.array(anomalies, np.float32).T, by and by.name))
    return tuple(found)


def _shares(name: str, found: ClassCounts) -> UnitColumns:
    """Make a 0/1 column for each level that a training row has. Its quantiles are its share."""
    (present,) = np.nonzero(found.counts.any(axis=0))
    counts, mass, masses = found.counts, found.mass[:, present], found.masses
    totals, by_unit = mass.sum(axis=0), mass.sum(axis=1, keepdims=True)
    total = totals.sum() or 1
    moments = Moments(*np.array([level_moments(each, total, total) for each in totals]).T)
    rows = counts.sum(axis=1, keepdims=True) * (by_unit > 0)
    sums = UnitStats(np.arange(len(counts)), mass, rows, None if masses is None else by_unit)
    keys = tuple((name, found.classes[at]) for at in present.tolist())
    return unit_columns(keys, moments, sums, np.stack([sums.means] * 5))


def count_groups(placements: Sequence[Placement]) -> Groups | None:
    found = [(p, group) for p in placements if (group := p.dataset.find("group"))]
    names = in_natural_order({name for p, group in found for name in p.dataset.extra_levels[group]})
    if not names:
        return None
    counts, masses = np.zeros((len(names), 1), np.int64), np.zeros((len(names), 1))
    for part in (p.level_counts(group, split, names) for p, group in found for split in p.totals):
        counts, masses = counts + part.counts.T, masses + part.mass.T
    weighted = placements[0].dataset.weighted
    return Groups(found[0][1].name, names, counts, masses if weighted else None)


def described_rows(dataset: Dataset, columns: ColumnStats, rows: np.ndarray) -> np.ndarray:
    """Return the described values of the rows of these numbers, with NaN where missing."""
    values = np.full((len(rows), len(columns.names)), np.nan)
    for extra in dataset.described("number", "level"):
        cells = dataset.cells_at(extra, rows)[:, None]
        own = [at for at, variable in enumerate(columns.variables) if variable == extra.name]
        if extra.kind == "level":
            known = indices_in([columns.level(at) for at in own], dataset.extra_levels[extra])
            cells = np.where(cells < 0, np.nan, known[cells] == np.arange(len(own)))
        values[:, own] = cells
    return values


class Successions(NamedTuple):
    """Each row number in `earlier` is followed in time by the one in `later`."""

    earlier: np.ndarray
    later: np.ndarray
    within_groups: bool


def successions(dataset: Dataset, listener: Listener) -> Successions | None:
    """Order the rows, if they have times. A time repeated within a group breaks its sequence."""
    time, shown = dataset.find("time", "number"), dataset.find("time", "text")
    if not time or not shown:
        return None
    group = dataset.find("group")
    group = None if group and group.name in TIME_PARTS else group
    groups = np.concatenate([*dataset.cells[group]]) if group else 0
    groups = np.where(np.concatenate([*dataset.splits]) == DROPPED, NO_LEVEL, groups)
    times = np.concatenate([*dataset.cells[time]])
    dates = all(part.dates and part.dates.has_weekends for part in dataset.table.parts)
    earlier, later, repeats = consecutive(groups, times, dates=dates)
    if len(repeats):
        first = int(repeats[0])
        number, at = divmod(first, dataset.block_rows)
        fault = f"the time {dataset.extra(shown, number)[at].as_py()} of column {time.name!r}"
        if not group:
            listener.note(
                f"{fault} is repeated, so the rows form no sequence and get no transitions; to "
                "follow each site, patient or the like through time, set data.group"
            )
            return None
        others = f", and so are {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
        listener.note(
            f"{dataset.table.place(first)}: {fault} is repeated within the group "
            f"{dataset.extra_levels[group][groups[first]]!r}{others}; the sequence breaks there"
        )
    return Successions(earlier, later, group is not None)


def count_transitions(
    placements: Sequence[Placement], found: Sequence[Successions | None]
) -> Transitions | None:
    """Count the moves in each placement. Separate test files are their own sequences."""
    time = placements[0].dataset.find("time", "number")
    if not time or not found[0]:
        return None
    moves, weights = [], []
    for placement, pairs in zip(placements, found, strict=True):
        if pairs:
            units = np.concatenate([*placement.rows.winners])
            moves.append([units[pairs.earlier], units[pairs.later]])
            weights.append(placement.dataset.weights_at(pairs.earlier))
    origins, destinations = np.concatenate(moves, axis=1)
    masses = np.concatenate(weights) if placements[0].dataset.weighted else None
    counted = PairCounts.of(origins, destinations, masses)
    within = found[0].within_groups
    return Transitions(time.name, within, *counted.pairs, counted.counts, counted.masses)


def consecutive(
    groups: np.ndarray, times: np.ndarray, *, dates: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the numbers of each row, of the next in its group, and of rows that repeat a time.

    A row is in no pair if its group is negative, or its time is missing or shared within the group.
    The usual step is the group's median one. With `dates`, times are seconds since 1970.
    """
    import pandas as pd

    order = np.lexsort((times, groups))
    order = order[((groups >= 0) & ~np.isnan(times))[order]]
    groups = groups[order]
    steps = np.diff(_without_weekends(groups, times[order]) if dates else times[order])
    together = groups[:-1] == groups[1:]
    repeats = np.flatnonzero(together & (steps == 0))
    at = np.flatnonzero(together & (steps > 0))
    usual = pd.Series(steps[at]).groupby(groups[at]).transform("median").to_numpy()
    # The margin is for times such as 0.1, 0.2 and 0.4, whose steps are rounded.
    at = at[steps[at] <= LONGEST_STEP * (1 + 1e-9) * usual]
    # Nothing says which of two rows with one time comes first, so neither is linked.
    at = at[~np.isin(at, np.concatenate([repeats - 1, repeats + 1]))]
    return order[at], order[at + 1], order[repeats + 1]


def _without_weekends(groups: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Stop the clock on Saturdays and Sundays, for the groups that have no row on either."""
    weeks, weekdays = np.divmod(seconds // _DAY + 3, 7)  # 1970 began on a Thursday.
    return np.where(np.isin(groups, groups[weekdays >= 5]), seconds, seconds - 2 * _DAY * weeks)
