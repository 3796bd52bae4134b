"""These sentences say in which groups a described column, a target or a label is high and low."""

import numpy as np

from somcli.analysis.columns import ColumnStats, UnitColumns, share_of
from somcli.number_text import decimals, fixed, mean_text
from somcli.report.limits import clipped
from somcli.view import Labels, MapView

_MOST_SENTENCES, _MOST_NAMED = 5, 3
_Z = 1.96
"""A margin of this many standard errors holds the true value 19 times in 20."""


def difference_sentences(view: MapView) -> list[tuple[str, str]]:
    """Return the subject and the rest of a sentence for the variables that differ most."""
    compared, labels = [], _as_columns(view.labels) if view.labels else None
    for columns in filter(None, [labels, view.described]):
        varying = np.flatnonzero(columns.stats.deviation > 0).tolist()
        compared += [_Comparison(view, columns.with_each_count, at) for at in varying]
    best: dict[str, _Comparison] = {}
    # The two levels of a flag differ equally, and the rarer one is the news.
    for each in sorted(compared, key=lambda each: (-round(each.explained, 6), each.overall)):
        best.setdefault(each.variable, each)
    chosen = list(best.values())[:_MOST_SENTENCES]
    # They keep the columns' order, and so their places when the reader switches k.
    return [each.sentence() for each in compared if each in chosen]


def _as_columns(labels: Labels) -> UnitColumns:
    """Return the labels as a described category, with a column of shares for each class."""
    rows, mass = (each.sum(axis=1, keepdims=True) for each in (labels.counts, labels.mass))
    by_class, ones = labels.mass.sum(axis=0), np.ones(len(labels.classes))
    shares = share_of(by_class, by_class.sum())
    deviations, variables = np.sqrt(shares * (1 - shares)), ("The label",) * len(shares)
    stats = ColumnStats(labels.classes, ones > 0, shares, deviations, 0 * ones, ones, variables)
    return UnitColumns(stats, share_of(labels.mass, mass), rows, np.empty(0), mass)


class _Comparison:
    """A comparison holds a column's mean and margin in each group that has a value."""

    def __init__(self, view: MapView, columns: UnitColumns, at: int) -> None:
        assert view.superclasses
        stats, used = columns.stats, columns.mass[:, at] > 0
        self.view, self.variable, self.deviation = view, stats.variables[at], stats.deviation[at]
        # Only zeros and ones vary this much between 0 and 1.
        widest = self.deviation**2 >= 0.999 * stats.mean[at] * (1 - stats.mean[at])
        is_flag = widest and (stats.minimum[at], stats.maximum[at]) == (0, 1)
        self.is_share = stats.is_level[at] or is_flag
        self.level = stats.level(at) if stats.is_level[at] else "1"
        means, rows, mass = (a[used, at] for a in (columns.means, columns.counts, columns.mass))
        self.numbers, group = np.unique(view.superclasses.unit_numbers[used], return_inverse=True)
        totals = np.bincount(group, mass)
        self.overall = np.average(means, weights=mass)
        self.means = np.bincount(group, mass * means) / totals
        # Kish's size. Only the units' total weights are stored, so the weights are taken to vary
        # alike within every unit, by as much as gives all rows their known effective size.
        sizes = totals**2 / np.bincount(group, mass**2 / rows)
        if view.effective_rows:
            sizes *= view.effective_rows * share_of(view.mass**2, view.hits).sum()
            sizes /= view.mass.sum() ** 2
        if self.is_share:
            variance = self.overall * (1 - self.overall)
            # Agresti and Coull's interval has a width at 0 % and at 100 % too.
            centres = (self.means * sizes + _Z**2 / 2) / (sizes + _Z**2)
            self.margins = _Z * np.sqrt(centres * (1 - centres) / (sizes + _Z**2))
        else:
            variance = self.deviation**2
            spreads = columns.quantiles[:, used, at].astype(float).var(axis=0)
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
        subject, overall = clipped(self.variable), self._text(self.overall)
        high, low = "is highest on average", "lowest"
        if self.is_share:
            subject += f" “{clipped(self.level, 40)}”"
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
        named = list(map(self._group, tied[:_MOST_NAMED]))
        more = [f"{len(tied) - len(named)} more"] if len(named) < len(tied) else []
        *others, last = named + more
        if not others:
            return f"group {last}"
        return f"groups {', '.join(others)} and {last}, too close to call"

    def _group(self, at: int) -> str:
        """Return a group's number, any name that it has, and its mean."""
        number, mean = int(self.numbers[at]), self._text(self.means[at], self.margins[at])
        if name := clipped(self.view.name_of(number), 40):
            return f"{number} “\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}” ({mean})"
        return f"{number} ({mean})"

    def _text(self, mean: float, margin: float | None = None) -> str:
        text = mean_text(mean, self.deviation, is_share=self.is_share)
        if margin is not None:
            # A margin is rounded up to the last digit of its mean, so that it is never 0.
            shown = 2 if self.deviation < 1 else 3
            places = 0 if self.is_share else decimals(self.deviation, shown)
            digits = np.ceil(margin * (100 if self.is_share else 10.0**places))
            text += f" ± {fixed(digits / 10.0**places, places)}"
        return text.replace(" ", "\N{NO-BREAK SPACE}")
