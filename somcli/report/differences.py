"""These sentences say in which groups a described column, a target or a label is high and low."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from somcli.analysis.columns import share_of
from somcli.number_text import decimals, fixed, mean_text, percent
from somcli.report.limits import clipped
from somcli.view import MapView

_MOST_SENTENCES, _MOST_NAMED = 5, 3
_Z = 1.96
"""A margin of this many standard errors holds the true value 19 times in 20."""


class _Column(NamedTuple):
    """A column has its `means`, `rows` and `mass` by unit. A share has no `deviation`."""

    variable: str
    level: str
    means: np.ndarray
    rows: np.ndarray
    mass: np.ndarray
    deviation: float | None = None
    spreads: np.ndarray | None = None
    """These are the variances of each unit's quantiles, or NaN."""


def difference_sentences(view: MapView) -> list[tuple[str, str]]:
    """Return the subject and the rest of a sentence for the variables that differ most."""
    compared = [_Comparison(view, column) for column in _columns(view) if column.mass.any()]
    best: dict[str, _Comparison] = {}
    # The two levels of a flag differ equally, and the rarer one is the news.
    for each in sorted(compared, key=lambda each: (-round(each.explained, 6), each.overall)):
        best.setdefault(each.column.variable, each)
    # They keep the columns' order, and so their places when the reader switches k.
    return [
        each.sentence() for each in sorted([*best.values()][:_MOST_SENTENCES], key=compared.index)
    ]


def _columns(view: MapView) -> Iterator[_Column]:
    if labels := view.labels:
        rows, mass = labels.counts.sum(axis=1), labels.mass.sum(axis=1)
        for name, own in zip(labels.classes, labels.mass.T, strict=True):
            if 0 < own.sum() < mass.sum():
                yield _Column("The label", name, share_of(own, mass), rows, mass)
    if described := view.described and view.described.with_each_count:
        stats = described.stats
        for at in np.flatnonzero(stats.deviation > 0).tolist():
            mean, deviation = stats.mean[at], stats.deviation[at]
            # Only zeros and ones vary this much between 0 and 1.
            is_flag = (stats.minimum[at], stats.maximum[at]) == (0, 1)
            is_flag = is_flag and deviation**2 >= 0.999 * mean * (1 - mean)
            level = stats.level(at) if stats.is_level[at] else "1" * bool(is_flag)
            by_unit = (a[:, at] for a in (described.means, described.counts, described.mass))
            means, rows, mass = map(np.nan_to_num, by_unit)
            column = _Column(stats.variables[at], level, means, rows, mass)
            spreads = described.quantiles[:, :, at].astype(float).var(axis=0)
            is_share = stats.is_level[at] or is_flag
            yield column if is_share else column._replace(deviation=deviation, spreads=spreads)


class _Comparison:
    """A comparison holds a column's mean and margin in each group that has a value."""

    def __init__(self, view: MapView, column: _Column) -> None:
        assert view.superclasses
        used = column.mass > 0
        means, rows, mass = column.means[used], column.rows[used], column.mass[used]
        self.numbers, group = np.unique(view.superclasses.unit_numbers[used], return_inverse=True)
        totals = np.bincount(group, mass)
        self.column, self.overall = column, np.average(means, weights=mass)
        self.means = np.bincount(group, mass * means) / totals
        # Kish's size. Only the units' total weights are stored, so the weights are taken to vary
        # alike within every unit, by as much as gives all rows their known effective size.
        sizes = totals**2 / np.bincount(group, mass**2 / rows)
        if view.effective_rows:
            sizes *= view.effective_rows * share_of(view.mass**2, view.hits).sum()
            sizes /= view.mass.sum() ** 2
        if column.deviation is None:
            variance = self.overall * (1 - self.overall)
            # Agresti and Coull's interval has a width at 0 % and at 100 % too.
            centres = (self.means * sizes + _Z**2 / 2) / (sizes + _Z**2)
            self.margins = _Z * np.sqrt(centres * (1 - centres) / (sizes + _Z**2))
        else:
            assert column.spreads is not None
            variance, spreads = column.deviation**2, column.spreads[used]
            # The variance within units is known in total, and is shared out by their spreads.
            within = max(variance - np.average((means - self.overall) ** 2, weights=mass), 0)
            known = ~np.isnan(spreads)
            usual = share_of((spreads * mass)[known].sum(), mass[known].sum())
            own = within * np.where(known & (usual > 0), spreads / (usual or 1), 1)
            variances = np.bincount(group, mass * (own + (means - self.means[group]) ** 2)) / totals
            self.margins = _Z * np.sqrt(variances / sizes)
        squares = (self.means - self.overall) ** 2 / (variance or np.inf)
        self.explained = float(np.average(squares, weights=totals))
        # This is a chi-squared test at 5 %, in Wilson and Hilferty's approximation.
        free = max(len(sizes) - 1, 1)
        limit = free * (1 - 2 / (9 * free) + 1.645 * (2 / (9 * free)) ** 0.5) ** 3
        self.is_clear = (squares * sizes).sum() > limit

    def sentence(self) -> tuple[str, str]:
        subject, overall = clipped(self.column.variable), self._text(self.overall)
        high, low = "is highest on average", "lowest"
        if self.column.deviation is None:
            subject += f" “{clipped(self.column.level, 40)}”"
            high, low = "is commonest", "rarest"
        if not self.is_clear:
            return subject, f"does not differ clearly between the groups ({overall} overall)."
        ends = f"{high} in {self._end(1)}, and {low} in {self._end(-1)}"
        return subject, f"{ends}, against {overall} overall."

    def _end(self, sign: int) -> str:
        """Name the highest or lowest group, and those on its side that may be its equals."""
        beyond = sign * (self.means - self.overall)
        order = np.argsort(-beyond, kind="stable")
        close = beyond[order[0]] - beyond <= np.hypot(self.margins, self.margins[order[0]])
        tied = [order[0], *(at for at in order[1:] if close[at] and beyond[at] > 0)]
        *others, last = [
            f"{self.numbers[at]} ({self._text(self.means[at], self.margins[at])})"
            for at in tied[:_MOST_NAMED]
        ] + [f"{len(tied) - _MOST_NAMED} more"] * (len(tied) > _MOST_NAMED)
        if not others:
            return f"group {last}"
        return f"groups {', '.join(others)} and {last}, too close to call"

    def _text(self, mean: float, margin: float | None = None) -> str:
        deviation = self.column.deviation
        text = percent(mean) if deviation is None else mean_text(mean, deviation)
        if margin is not None:
            # A margin is rounded up to the last digit of its mean, so that it is never 0.
            places = 0 if deviation is None else decimals(deviation, 2 if deviation < 1 else 3)
            digits = np.ceil(margin * 10.0**places * (100 if deviation is None else 1))
            text += f" ± {fixed(digits / 10.0**places, places)}"
        return text.replace(" ", "\N{NO-BREAK SPACE}")
