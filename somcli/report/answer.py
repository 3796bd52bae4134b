"""What the page opens with: how many groups, how far to trust them, and what sets each apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from somcli.figures.palette import superclass_colors
from somcli.number_text import mean_text, percent
from somcli.report import limits
from somcli.report.columns import has_pictures
from somcli.report.limits import clipped
from somcli.superclasses.profiles import Profile
from somcli.superclasses.result import (
    DISSOLVED,
    DISTINCT,
    DIVISION,
    OVERLAPPING,
    STABLE,
    Superclasses,
)
from somcli.view import MapView

CARDS_AT_FIRST = 12
_DESCRIBED_PER_CARD = 3
_LEVELS_PER_LINE = 3
_STABILITY = {STABLE: "stable", DISSOLVED: "uncertain", 0.0: "unstable"}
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


@dataclass(frozen=True)
class Card:
    profile: Profile
    title: str
    color: str
    share: float
    lines: list[tuple[str, str]]
    """A variable and what to say of it: the unusual ones, then described ones and the labels."""
    stability: tuple[str, float] | None
    patches: int


@dataclass(frozen=True)
class Answer:
    headline: str
    trust: str
    cards: list[Card]
    """By number; or the largest first, if some are folded away."""


def answer_of(view: MapView, left_out: list[str]) -> Answer | None:
    found = view.superclasses
    if found is None:
        return None
    if found.k == 1:
        advice = "To divide the map all the same, run som superclass with --k."
        return Answer("All rows are in one group", advice, [])
    profiles = view.profiles
    if len(profiles) > CARDS_AT_FIRST:
        profiles = sorted(profiles, key=lambda profile: -profile.rows)[: limits.MAX_PROFILES]
    if len(profiles) < found.k:
        left_out.append(
            f"Only the {len(profiles)} largest of {found.k:,} superclasses have a profile. "
            "All are in superclasses.csv."
        )
    headline, meaning = _VERDICTS[found.verdict]
    runner_up = f"The next best number of groups is {found.runner_up}." if found.runner_up else ""
    colors = superclass_colors(found.k)
    return Answer(
        headline.format(k=f"{found.k:,}"),
        " ".join(filter(None, [meaning, _stability_text(found.stability), runner_up])),
        [_card(view, found, profile, colors[profile.superclass - 1]) for profile in profiles],
    )


def _stability_word(stability: float) -> str:
    return next(word for least, word in _STABILITY.items() if round(stability, 2) >= least)


def _stability_text(stability: np.ndarray | None) -> str:
    if stability is None:
        return "This run did not measure how stable they are."
    stable = sum(_stability_word(each) == "stable" for each in np.nan_to_num(stability).tolist())
    found = {
        1: "one of them is",
        0: "none of them is",
        len(stability): "both are" if len(stability) == 2 else "all of them are",
    }.get(stable, f"{stable} of them are")
    return f"When the map is trained anew on other draws of the rows, {found} reliably found again."


def _card(view: MapView, found: Superclasses, profile: Profile, color: str) -> Card:
    n = profile.superclass
    stability = np.nan if found.stability is None else float(found.stability[n - 1])
    # A picture says more than its three most unusual pixels.
    first_told = len(view.columns.names) if has_pictures(view) else 0
    lines = {each.variable: each.detail for each in profile.standouts if each.column >= first_told}
    lines |= {name: text for name, text in _described(view, profile) if name not in lines}
    if view.labels and profile.label_counts is not None and profile.label_counts.any():
        lines["Labels"] = _mix(
            view.labels.classes, profile.label_counts / profile.label_counts.sum()
        )
    return Card(
        profile=profile,
        title=found.title(n) if found.names and found.names[n - 1] else f"Superclass {n}",
        color=color,
        share=profile.rows / view.hits.sum(),
        lines=[(clipped(name), _unbroken(text)) for name, text in lines.items()],
        stability=None if np.isnan(stability) else (_stability_word(stability), stability),
        patches=1 if found.patches is None else int(found.patches[n - 1]),
    )


def _unbroken(text: str) -> str:
    return clipped(text, 2 * limits.NAME_LENGTH).replace(" %", "\N{NO-BREAK SPACE}%")


def _described(view: MapView, profile: Profile) -> Iterator[tuple[str, str]]:
    """The first described variables, which every card tells, as they are why users look."""
    stats = view.profiled.stats
    variables = np.array(stats.variables[len(view.columns.names) :], object)
    for name in list(dict.fromkeys(variables))[:_DESCRIBED_PER_CARD]:
        places = len(view.columns.names) + np.flatnonzero(variables == name)
        if np.isnan(profile.means[places]).any():
            continue
        if stats.is_level[places[0]]:
            yield name, _mix([stats.level(at) for at in places.tolist()], profile.means[places])
        else:
            yield (
                name,
                f"{mean_text(profile.means[places[0]], stats.deviation[places[0]])} on average",
            )


def _mix(levels: Sequence[str], shares: np.ndarray) -> str:
    """The shares are in brackets, as a level may be a number."""
    first, *others = np.argsort(-shares, kind="stable")[:_LEVELS_PER_LINE]
    told = [first, *(at for at in others if shares[at] >= 0.01)]
    return ", ".join(f"{clipped(levels[at], 40)} ({percent(shares[at])})" for at in told)
