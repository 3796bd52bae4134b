"""Put NetCDF files with different variables side by side, matched by time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.names import listing
from somcli.formats.netcdf import NetcdfSource
from somcli.formats.source import ChosenRows, Source

_PERIODS = {"year": (360, 4), "month": (27, 7), "day": (0.9, 10), "part of a day": (0, None)}
"""Each has the least days between two of its times, and the characters of a date that name it."""


def _times(source: NetcdfSource) -> tuple[list[str], set[str]]:
    """Return the dates of the rows, and the period that a row stands for if there are several."""
    axis = source.samples[0]
    if len(source.samples) > 1 or not axis.calendar:
        raise InputError(
            f"files with different variables are matched by time, but the rows of {source.name} "
            "do not lie along dates alone; merge the files, or check data.samples"
        )
    if not len(steps := np.diff(np.unique(axis.values))):
        return axis.texts(), set()
    days = steps.min() * axis.clock()[1] / 86_400
    return axis.texts(), {next(name for name, (least, _) in _PERIODS.items() if days >= least)}


def _matched(lead: NetcdfSource, files: Sequence[NetcdfSource]) -> np.ndarray:
    """Return the file and row that go with each row of `lead`, or -1 for both."""
    dates, periods = _times(lead)
    others = [_times(file) for file in files]
    periods = periods.union(*(own for _, own in others))
    if len(periods) > 1:
        raise InputError(
            f"the times of {lead.name} and {files[0].name} do not match, as the rows are by "
            f"{' and by '.join(sorted(periods))}; average them over the same periods"
        )
    length = _PERIODS[periods.pop() if periods else "day"][1]
    places: dict[str, tuple[int, int]] = {}
    for number, (own, _) in enumerate(others):
        for row, date in enumerate(own):
            if places.setdefault(date[:length], (number, row)) != (number, row):
                raise InputError(
                    f"{files[number].name} repeats the time {date[:length]}, so it cannot be "
                    f"matched with {lead.name}; give each time once"
                )
    return np.array([places.get(date[:length], (-1, -1)) for date in dates]).reshape(-1, 2)


class _Joined(NetcdfSource):
    """This has the rows of `lead`, and after its cells those of each other set of files."""

    def __init__(self, lead: NetcdfSource, others: Sequence[Sequence[NetcdfSource]]) -> None:
        self.lead, self.others = lead, [(files, _matched(lead, files)) for files in others]
        each = [lead, *(files[0] for files in others)]
        gathered: dict[str, Any] = {
            key: tuple(dict.fromkeys(one for s in each for one in getattr(s.reading, key)))
            for key in ("variables", "described", "choices")
        }
        parts = [part for source in each for part in source.parts]
        super().__init__(lead.file, lead.samples, parts, replace(lead.reading, **gathered))
        self.origin, self.settings = lead.origin, lead.settings
        self.notes = [note for source in each for note in source.notes]
        self.own_conditions = {key for source in each for key in source.own_conditions}
        dtype = np.result_type(*(s.dtypes[0] for files in ([lead], *others) for s in files))
        self.dtypes[: self.width] = [dtype] * self.width

    def opened(self) -> Any:
        return self.lead.opened()

    def read(self, dataset: Any, rows: Mapping[str, Any]) -> np.ndarray:
        parts = [self.lead.read(dataset, rows)]
        for files, places in self.others:
            numbers, own_rows = places[rows[self.samples[0].name]].T
            parts.append(cells := np.full((len(numbers), files[0].width), np.nan, self.dtypes[0]))
            for number in np.unique(numbers[numbers >= 0]):
                file, own = files[number], numbers == number
                with file.opened() as other:
                    cells[own] = file.read(other, {file.samples[0].name: own_rows[own]})
        return np.hstack(parts)


def joined(sources: Sequence[Source]) -> list[Source]:
    """Return a source for each file of the first variable, with the other variables beside it."""
    sets: dict[frozenset[str], list[NetcdfSource]] = {}
    for source in sorted(cast(list[NetcdfSource], sources), key=lambda s: not s.reading.variables):
        sets.setdefault(frozenset(source.columns_of), []).append(source)
    leads, *others = sets.values()
    if sum(map(len, sets)) > len(frozenset().union(*sets)):  # They share a variable.
        leads, others = cast(list[NetcdfSource], sources), []
    for lead in leads:
        for name in lead.lacking:
            if not any(name in files[0].columns_of for files in others):
                raise InputError(
                    f"{lead.name} has no variable {name!r} with numbers to read; add the file "
                    "that holds it, or correct data.variable"
                )
    for first, *later in others:
        for file in later:
            if file.names != first.names:
                raise InputError(f"{file.name} and {first.name} differ in their grids; give one")
    return [_Joined(lead, others) if others else lead for lead in leads]


def check_times(source: Source) -> None:
    """Refuse a row that `data.where` keeps, but for which some variable has no time."""
    whole = source.whole if isinstance(source, ChosenRows) else source
    if not isinstance(whole, _Joined):
        return
    kept = arrow.to_flags(source.chosen) if isinstance(source, ChosenRows) else True
    for files, places in whole.others:
        if len(rows := np.flatnonzero((places[:, 0] < 0) & kept)):
            dates = whole.samples[0].texts()
            raise InputError(
                f"{listing([file.name for file in files], 3)} has no time to match {len(rows):,} "
                f"of {whole.name}: {listing([dates[row] for row in rows], 3)}; give the same "
                f"times, or choose those in common with data.where.{whole.names[-1]}"
            )


def with_described_cells(data: Data, sources: Sequence[Source]) -> Data:
    """Return `data` with each variable under `describe` spelt out as its columns."""
    columns = {k: own for s in cast(list[NetcdfSource], sources) for k, own in s.columns_of.items()}
    spelt = (columns.get(n, [n]) if isinstance(n, str) else [n] for n in data.describe)
    return data.model_copy(update={"describe": tuple(name for own in spelt for name in own)})
