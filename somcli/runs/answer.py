"""These lines say what a run's superclasses are, and how far to trust them."""

import numpy as np

from somcli.number_text import counted, mean_text, percent
from somcli.superclasses.profiles import Terms, rank_variables
from somcli.superclasses.result import DISTINCT, DIVISION, OVERLAPPING, STABLE
from somcli.view import MapView

WIDTH = 100
_WORTH_A_MENTION = 0.02
"""A described column is on every group's line if this much of its variance lies between them."""
_RAISED = 0.2
"""One of many levels is named only if its share lies ten points above the overall one."""
_VERDICTS = {
    DISTINCT: "distinct groups, with few rows between them",
    OVERLAPPING: "overlapping groups, so a row near a border could be in either",
    DIVISION: "only a division of the map: it describes the rows, but other borders may do as well",
    None: "not measured in this run",
}


def group_lines(view: MapView, most: int | None = None) -> list[str]:
    """Return a heading and each superclass's lines, or one line for each of the `most` largest."""
    if not (found := view.superclasses):
        return []
    if found.k == 1:
        return [f"All rows are in one group (superclass). {found.reason}"]
    heading = f"{found.k} groups (superclasses): rows, share, title | what sets it apart (overall)"
    lines, digits = [heading], len(f"{max(each.rows for each in view.profiles):,}")
    largest = sorted(range(found.k), key=lambda at: -view.profiles[at].share)[:most]
    every = _facts(view)
    for at in sorted(largest):
        profile, facts = view.profiles[at], every[at]
        number, _, title = view.heading(profile.superclass).partition(" ")
        size = f"{number:>3}  {profile.rows:>{digits},} {percent(profile.share):>6}  "
        if most is None:
            stable = "" if found.stability is None else f" (stability {found.stability[at]:.2f})"
            lines += [size + title + stable, f"{'| ':>{len(size)}}{', '.join(facts)}"]
            continue
        while len(facts) > 1 and len(f"{size}{title} | {', '.join(facts)}") > WIDTH:
            facts.pop()
        lines.append(f"{size}{title} | {', '.join(facts)}".removesuffix(" | "))
    if smaller := found.k - len(largest):
        lines.append(f"     and {counted(smaller, 'smaller group')}, in superclasses.csv")
    return lines


def _facts(view: MapView) -> list[list[str]]:
    """Word each superclass's main label, the chief described column, and its standouts."""
    assert view.superclasses
    stats, labels = view.profiled.stats, view.labels
    terms = Terms(np.array([profile.means for profile in view.profiles]), view.profiled)
    ranked = rank_variables(view.described, view.superclasses.labels) if view.described else {}
    chief = [name for name, share in ranked.items() if share >= _WORTH_A_MENTION][:1]
    levels = [at for at, name in enumerate(stats.variables) if name in chief]
    # Of two levels, the rarer is what a rate counts.
    levels = [min(levels, key=lambda at: stats.mean[at])] if len(levels) == 2 else levels
    every = []
    for group, profile in enumerate(view.profiles):
        raised = [at for at in levels if len(levels) == 1 or terms.effects[group, at] >= _RAISED]
        columns = sorted(raised, key=lambda at: -terms.effects[group, at])[:1]
        columns += [each.column for each in profile.standouts if each.variable not in chief]
        facts = [_fact(terms, group, at) for at in columns if not np.isnan(profile.means[at])]
        if labels and (counts := profile.label_counts) is not None and counts.any():
            shares, overall = counts / counts.sum(), labels.mass.sum(axis=0) / labels.mass.sum()
            first, *second = np.argsort(-shares, kind="stable")[:2]
            mix = [
                f"{percent(shares[at])} {labels.classes[at]} ({percent(overall[at])})"
                for at in (first, *(at for at in second if shares[at] > overall[at]))
            ]
            facts.insert(0, "labels " + " and ".join(mix))
        every.append(facts)
    return every


def _fact(terms: Terms, group: int, column: int) -> str:
    name, stats = terms.variables[column], terms.columns.stats
    if terms.is_share[column]:
        what = f"{name}={level}" if (level := terms.level(column)) else name
        return f"{percent(terms.shares[group, column])} {what} ({percent(terms.overall[column])})"
    means = terms.means[group, column], stats.mean[column]
    ours, theirs = (mean_text(mean, stats.deviation[column]) for mean in means)
    return f"{name} {'rank ' * bool(stats.rank_text(column, means[0]))}{ours} ({theirs})"


def trust_lines(view: MapView) -> list[str]:
    """Say how far to trust the superclasses, which other k to try, and what has changed."""
    if not (found := view.superclasses):
        return []
    lines = []
    if found.k > 1:
        repeat = f"the groups only repeat the values of {' and '.join(view.repeats)}"
        lines.append(f"Verdict   {repeat if view.repeats else _VERDICTS[found.verdict]}")
    if found.k > 1 and found.stability is not None:
        stable, low, high = found.stability.round(2), found.stability.min(), found.stability.max()
        span = " to ".join(dict.fromkeys((f"{low:.2f}", f"{high:.2f}")))
        again = f"{(stable >= STABLE).sum()} of {found.k} reliably found again"
        lines.append(f"Stability {again} from halves of the rows ({span}; 1 is always)")
    if others := [str(k) for k in found.suggested if k not in (1, found.k)]:
        lines.append(f"Other k   {' or '.join(others)} groups are also worth a look")
    if view.weighted:
        lines.append(f"Weights   {view.weights_text}")
    if changes := found.changes:
        lines += ["Since the earlier run:", *(f"  {change['text']}" for change in changes)]
    return lines
