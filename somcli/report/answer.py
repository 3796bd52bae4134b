"""The top of the page: how many groups there are, how stable they are, and a card for each."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from somcli.figures.palette import numbered_colors
from somcli.number_text import counted, mean_text, percent
from somcli.report import limits
from somcli.report.differences import difference_sentences
from somcli.report.explorer import has_pictures
from somcli.report.limits import clipped
from somcli.report.markup import asset, each, html, joined
from somcli.superclasses.profiles import Profile
from somcli.superclasses.result import DISSOLVED, DISTINCT, DIVISION, OVERLAPPING, STABLE
from somcli.view import MapView

_CARDS_AT_FIRST = 12
_DESCRIBED_PER_CARD = 3
_LEVELS_PER_LINE = 3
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


def shown_profiles(view: MapView, left_out: list[str]) -> list[Profile]:
    """Return the profiles that get a card: by number, or the largest first if there are many."""
    if view.superclasses is None or view.superclasses.k == 1:
        return []
    profiles = view.profiles
    if len(profiles) > _CARDS_AT_FIRST:
        profiles = sorted(profiles, key=lambda profile: -profile.share)[: limits.MAX_PROFILES]
    if len(profiles) < len(view.profiles):
        left_out.append(
            f"Only the {len(profiles)} largest of {len(view.profiles):,} superclasses have a "
            "profile. All are in superclasses.csv."
        )
    return profiles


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
    first = n_features if has_pictures(view) else 0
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
