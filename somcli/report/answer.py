"""The top of the page: how many groups there are, how they differ, and a card for each."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from somcli.analysis.columns import ColumnStats, UnitColumns, share_of
from somcli.figures.palette import numbered_colors
from somcli.number_text import counted, decimals, fixed, mean_text, percent
from somcli.report import limits
from somcli.report.limits import LeftOut, clipped
from somcli.report.markup import asset, each, html, joined
from somcli.superclasses.profiles import Profile
from somcli.superclasses.result import DISSOLVED, DISTINCT, DIVISION, OVERLAPPING, STABLE
from somcli.view import Labels, MapView

_CARDS_AT_FIRST = 12
_DESCRIBED_PER_CARD = 3
_LEVELS_PER_LINE = 3
_MOST_SENTENCES, _MOST_NAMED = 5, 3
_Z = 1.96
"""A margin of this many standard errors holds the true value 19 times in 20."""
_STABILITY = {
    STABLE: "reliably found again",
    DISSOLVED: Markup('<span class="uncertain">partly found again</span>'),
    0.0: Markup('<span class="uncertain">poorly found again</span>'),
}
_OPENING = '<h2 class="headline">{}</h2><p class="lead">{}</p>'
_NOT_TRAINED = {
    "validation": "held out for validation",
    "test": "kept for testing",
    "dropped": "whose label was dropped",
    "blank": "with no values to train on",
    "filtered": "that data.where filters out",
}
_VERDICTS = {
    DISTINCT: ("The rows fall into {k} distinct groups", "Few rows lie between them."),
    OVERLAPPING: (
        "The rows fall into {k} overlapping groups",
        "They shade into one another, so a row near a border could belong to either side.",
    ),
    DIVISION: (
        "The map is divided into {k} groups",
        "The rows do not fall apart along these borders: this is only a division of the map, "
        "useful for describing it.",
    ),
    None: ("The map is divided into {k} groups", ""),
}


def shown_profiles(view: MapView, left_out: LeftOut) -> list[Profile]:
    """Return the profiles that get a card: by number, or the largest first if there are many."""
    if view.superclasses is None or view.superclasses.k == 1:
        return []
    profiles = view.profiles
    if len(profiles) > _CARDS_AT_FIRST:
        profiles = sorted(profiles, key=lambda profile: -profile.share)
    sentence = "Only the {} largest of {} superclasses have a profile. All are in superclasses.csv."
    return left_out.cut(profiles, limits.MAX_PROFILES, sentence)


def rows_text(view: MapView, rows: Mapping[str, int], *, interactive: bool) -> str:
    """Say which rows the figures are of, and what became of the others among `rows`, by split."""
    text = f"The figures are of the {counted(view.hits.sum(), 'row')} that the map was trained on."
    listing = view.listing
    splits = np.array(listing.splits if interactive and listing.splits else [], object)
    for split, which in _NOT_TRAINED.items():
        if count := rows.get(split):
            listed = splits == split
            fate = "The table of rows also covers" if listed.any() else "This page leaves out"
            if 0 < listed.sum() < count:
                fate += " some of the"
            elif listed.any() and listing.outliers is not None:
                which += f", with {counted(listing.outliers[listed].sum(), 'outlier')} among them"
            text += f" {fate} {counted(count, 'row')} {which}."
    return f"{text} {view.weights_text}".rstrip()


def levels_html(shown: int, own: int, others: Sequence[int]) -> Markup:
    """Return a link to each number of groups, and the command that keeps the one on show."""
    if not others:
        return Markup()
    link = '<a href="?k={0}" aria-current="{1}">{0}{2}</a>'
    ks = ((k, str(k == shown).lower(), " (saved)" * (k == own)) for k in sorted({own, *others}))
    keep = html(
        '<span class="quiet">The saved tables and figures have {}. To give them these {}, run '
        "<code>som superclass . --k {}</code> in the run's folder. That drops any names, "
        "splits and merges.</span>",
        *(counted(own, "group"), shown, shown),
    )
    template = '<p id="levels" class="controls">Number of groups: {}{}</p>'
    return html(template, each(link, ks), keep if shown != own else "")


def answer_html(
    view: MapView, profiles: list[Profile], levels: Markup, note: str, *, interactive: bool
) -> Markup:
    """Return the verdict on the superclasses, where they differ, and a card for each profile."""
    found, small = view.superclasses, '<p class="quiet small">{}</p>'
    if found is None:
        return html(small, note)
    if found.k == 1:
        advice = "To divide the map all the same, run som superclass with --k."
        opening = html(_OPENING, "All rows are in one group", advice)
        return joined([opening, levels, html(small, note)])
    headline, meaning = _VERDICTS[found.verdict]
    if view.repeats:
        headline = "The {k} groups only repeat {columns}"
        meaning = "Those values alone give a row's group, and the other features differ little."
    suggested = ", ".join(map(str, found.suggested))
    suggested = f"Suggested numbers of groups: {suggested}." if suggested and not levels else ""
    columns = " and ".join(map(clipped, view.repeats))
    trust = " ".join(filter(None, [meaning, _stability_text(found.stability), suggested]))
    colors, sentences = numbered_colors(found.numbers), difference_sentences(view)
    colored = [(profile, colors[found.at(profile.superclass)]) for profile in profiles]
    shares = ((color, f"{profile.share:.2%}") for profile, color in colored)
    cards = [_card(view, profile, color, interactive) for profile, color in colored]
    parts = [
        html(_OPENING, headline.format(k=f"{found.k:,}", columns=columns), trust),
        each('<p class="difference"><b><bdi>{}</bdi></b> {}</p>', sentences),
        levels,
        html('<div class="mix">{}</div>', each('<i style="background:{};width:{}"></i>', shares)),
        html('<div class="cards">{}</div>', joined(cards[:_CARDS_AT_FIRST])),
    ]
    if folded := cards[_CARDS_AT_FIRST:]:
        details = '<details><summary>{}</summary><div class="cards">{}</div></details>'
        parts.append(html(details, counted(len(folded), "smaller group"), joined(folded)))
    if changes := [(clipped(change["text"], 400),) for change in found.changes]:
        listed = each("<li><bdi>{}</bdi></li>", changes[: limits.MAX_PROFILES])
        parts.append(html("<h3>Since the earlier run</h3><ul>{}</ul>", listed))
    if any("±" in rest for _, rest in sentences):
        note += " A margin (±) covers chance 19 times in 20."
    parts.append(html(small, note))
    return joined([*parts, Markup(asset("naming.html"))] if interactive else parts)


def _stability_text(stability: np.ndarray | None) -> str:
    if stability is None:
        return "This run did not measure how stable they are."
    stable = int((stability.round(2) >= STABLE).sum())
    every = "both are" if len(stability) == 2 else "all of them are"
    words = {0: "none of them is", 1: "one of them is", len(stability): every}
    found = words.get(stable, f"{stable} of them are")
    return f"When the map is retrained on halves of the rows, {found} reliably found again."


def _card(view: MapView, profile: Profile, color: str, interactive: bool) -> Markup:
    found = view.superclasses
    assert found
    at = found.at(profile.superclass)
    share = percent(profile.share, 1) + " weighted" * view.weighted
    facts = [f"{counted(profile.rows, 'row')} ({share})"]
    if found.stability is not None and (stability := found.stability[at].round(2)) >= 0:
        facts.append(next(text for least, text in _STABILITY.items() if stability >= least))
    if found.patches is not None and found.patches[at] > 1:
        facts.append(f"in {found.patches[at]:,} pieces")
    lines = (
        (clipped(name), clipped(text, 2 * limits.NAME_LENGTH).replace(" %", "\N{NO-BREAK SPACE}%"))
        for name, text in _card_lines(view, profile).items()
    )
    return html(
        '<article class="card" data-superclass="{n}" style="--color:{color}">'
        '<h3><bdi>{title}</bdi></h3><p class="quiet">{facts}</p><ul>{lines}</ul>{button}</article>',
        n=profile.superclass,
        color=color,
        title=clipped(view.heading(profile.superclass), 2 * limits.NAME_LENGTH),
        facts=Markup(" · ").join(facts),
        lines=each("<li><b><bdi>{}</bdi>:</b> {}</li>", lines),
        button=html('<button class="link">Show on the map</button>') if interactive else "",
    )


def _card_lines(view: MapView, profile: Profile) -> dict[str, str]:
    """Return a text for each unusual variable, the first described ones, and the labels."""
    stats, n_features = view.profiled.stats, len(view.columns.names)
    # A picture says more than its three most unusual pixels.
    first = n_features if view.has_pictures else 0
    lines = {found.variable: found.detail for found in profile.standouts if found.column >= first}
    described = np.array(stats.variables[n_features:], object)
    for name in list(dict.fromkeys(described))[:_DESCRIBED_PER_CARD]:
        places = n_features + np.flatnonzero(described == name)
        means = profile.means[places]
        if name in lines or np.isnan(means).any():
            continue
        if stats.is_level[places[0]]:
            lines[name] = _mix([stats.level(at) for at in places.tolist()], means)
        else:
            lines[name] = f"{mean_text(means[0], stats.deviation[places[0]])} on average"
    if view.labels and (counts := profile.label_counts) is not None and counts.any():
        lines["Labels"] = _mix(view.labels.classes, counts / counts.sum())
    if outliers := view.outlier_text(profile.superclass):
        lines["Outliers"] = outliers
    return lines


def _mix(levels: Sequence[str], shares: np.ndarray) -> str:
    """List the commonest levels. Their shares are in brackets, as a level may be a number."""
    first, *others = np.argsort(-shares, kind="stable")[:_LEVELS_PER_LINE]
    shown = [first, *(at for at in others if shares[at] >= 0.01)]
    return ", ".join(f"{clipped(levels[at], 40)} ({percent(shares[at])})" for at in shown)


def difference_sentences(view: MapView) -> list[tuple[str, str]]:
    """Return the subject and the rest of a sentence for the variables that differ most."""
    compared, labels = [], _as_columns(view.labels) if view.labels else None
    for columns in filter(None, [labels, view.described]):
        varying = np.flatnonzero(columns.stats.deviation > 0).tolist()
        compared += [_Comparison(view, columns.with_each_count, at) for at in varying]
    best: dict[str, _Comparison] = {}
    # The two levels of a flag differ equally, and the rarer one is the news.
    for column in sorted(compared, key=lambda each: (-round(each.explained, 6), each.overall)):
        best.setdefault(column.variable, column)
    chosen = list(best.values())[:_MOST_SENTENCES]
    # They keep the columns' order, and so their places when the reader switches k.
    return [column.sentence() for column in compared if column in chosen]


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
