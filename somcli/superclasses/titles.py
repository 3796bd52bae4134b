"""A title is a few words about the features that tell a superclass from all others."""

from collections import Counter

import numpy as np

from somcli.analysis.columns import UnitColumns
from somcli.number_text import mean_text

MOST_TERMS = 3
CANDIDATES = 60
_CLEAR_GAP = 1.0
"""Two superclasses are told apart by means that lie this many deviations from each other."""
_ALIKE = 0.005
"""Two columns say the same if their standardised unit means differ by this share of variance."""
_AMOUNTS = ("very low", "low", "average", "high", "very high")
_AMOUNT_EDGES = (-1.5, -0.25, 0.25, 1.5)
_SHARES = ("not ", "mostly not ", "partly ", "mostly ", "")
_SHARE_EDGES = (0.05, 0.4, 0.6, 0.95)


class Terms:
    """A term is what one column says of one superclass, whose `means` are (k, columns)."""

    def __init__(self, means: np.ndarray, columns: UnitColumns) -> None:
        self.columns, self.means, stats = columns, means, columns.stats
        self.variables = np.array(stats.variables, object)
        # Only a column with no value between its ends has this much variance.
        widest = (stats.mean - stats.minimum) * (stats.maximum - stats.mean)
        variance = stats.deviation**2 * (1 - 1 / np.maximum(columns.counts.sum(axis=0), 1))
        self.is_flag = ~stats.is_level & (widest > 0) & (variance >= 0.9999 * widest)
        self.is_share = self.is_flag | stats.is_level
        span = np.where(self.is_flag, stats.maximum - stats.minimum, 1)
        lowest = np.where(self.is_flag, stats.minimum, 0)
        self.shares, self.overall = (means - lowest) / span, (stats.mean - lowest) / span
        # Every share counts as an even one would, so that a rare level weighs no more.
        unit = np.where(self.is_share, span / 2, stats.deviation)
        self.effects = np.nan_to_num(means - stats.mean) / np.where(unit > 0, unit, np.inf)
        amounts = np.digitize(self.effects, _AMOUNT_EDGES)
        self.grades = np.where(self.is_share, np.digitize(self.shares, _SHARE_EDGES), amounts)

    def telling(self, group: int, n_features: int) -> list[int]:
        """Pick features one by one, each for the other superclasses that it newly rules out."""
        sizes = np.abs(self.effects[group, :n_features])
        among = np.argsort(-sizes.round(9), kind="stable")[:CANDIDATES]
        among = among[~np.isnan(self.means[group, among])]
        others = np.flatnonzero(~np.isnan(self.means[:, among]).all(axis=1))
        theirs = np.ix_(others[others != group], among)
        gaps = np.abs(self.effects[theirs] - self.effects[group, among]) / _CLEAR_GAP
        gaps *= (self.grades[theirs] != self.grades[group, among]) & ~np.isnan(self.means[theirs])
        # What a superclass has says more than what it lacks, or what it shares with all rows.
        lacks = self.columns.stats.is_level[among] & (self.grades[group, among] < 2)
        worth = (0.5 + np.minimum(sizes[among], 2)) * np.where(lacks, 0.3, 1)
        alike, chosen = np.ones((len(gaps), 1)), list[int]()
        while len(chosen) < MOST_TERMS and alike.max(initial=0) > 0.25:
            gains = ((np.minimum(gaps, alike) * alike).sum(axis=0) * worth).round(9)
            if not gains.any():
                break
            best = int(gains.argmax())
            chosen.append(int(among[best]))
            alike = np.maximum(alike - gaps[:, [best]], 0)
            worth[self.echoes(chosen[-1], among)] = 0
        return chosen or among[:1].tolist()

    def echoes(self, column: int, among: np.ndarray) -> np.ndarray:
        """Return which of `among` are of a variable that says the same as `column`."""
        same = {self.variables[column], *self.variables[among[self.alike(column, among)]]}
        return np.array([name in same for name in self.variables[among]], bool)

    def alike(self, column: int, among: np.ndarray) -> np.ndarray:
        """Return which of `among` say the same as `column`."""
        columns, both = self.columns, np.append(among, column)
        deviation = columns.stats.deviation[both]
        scores = np.nan_to_num(columns.means[:, both] - columns.stats.mean[both])
        scores *= np.sqrt(columns.with_each_count.mass[:, both])
        scores /= np.where(deviation > 0, deviation, np.inf)
        own = scores[:, -1:]
        apart = np.minimum(((scores - own) ** 2).sum(axis=0), ((scores + own) ** 2).sum(axis=0))
        return np.asarray(apart[:-1] <= _ALIKE * (own**2).sum())

    def level(self, column: int, *, upper: bool = True) -> str:
        """Return the value whose share a column holds, or nothing for a flag of 0 and 1."""
        stats = self.columns.stats
        if stats.is_level[column]:
            return stats.level(column)
        ends = stats.minimum[column], stats.maximum[column]
        number = "" if ends == (0, 1) else f"{ends[upper]:.15g}"
        return stats.rank_text(column, ends[upper]) or number

    def words(self, group: int, column: int, *, exact: bool = False) -> str:
        name, grade = self.variables[column], self.grades[group, column]
        if not self.is_share[column]:
            rank = self.columns.stats.rank_text(column, self.means[group, column])
            if rank and not exact:
                return f"{name} around {rank}"
            mean = mean_text(self.means[group, column], self.columns.stats.deviation[column])
            amount, own = _AMOUNTS[grade], self.means[group, column]
            # A group that holds most rows is near the average even when no other lies beyond it.
            if amount == "average":
                low, high = np.nanmin(self.means[:, column]), np.nanmax(self.means[:, column])
                amount = "lower" if own == low < high else "higher" if low < high == own else amount
            return f"{name} around {mean}" if exact else f"{amount} {name}"
        if not (level := self.level(column)):
            return f"{_SHARES[grade]}{name}"
        if self.is_flag[column] and grade < 2:
            level, grade = self.level(column, upper=False), -1 - grade
        return f"{name}: {_SHARES[grade]}{level}"

    def titles(self, chosen: list[list[int]], numbers: list[int]) -> list[str]:
        """Word each superclass's columns. Those that read alike get means, and then numbers."""
        terms = [[self.words(group, at) for at in own] for group, own in enumerate(chosen)]
        for group in _repeated(terms):
            terms[group] = [self.words(group, at, exact=True) for at in chosen[group]]
        terms = [own or ["no rows"] for own in terms]
        for group in _repeated(terms):
            terms[group].append(f"group {numbers[group]}")
        return [", ".join(own) for own in terms] if len(terms) > 1 else ["all rows"]


def _repeated(terms: list[list[str]]) -> list[int]:
    counts = Counter(map(frozenset, terms))
    return [group for group, own in enumerate(terms) if counts[frozenset(own)] > 1]
