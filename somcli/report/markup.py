"""The parts of the page that can be read without a script. `html` escapes all that is no Markup."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from somcli.number_text import counted, percent
from somcli.report.answer import CARDS_AT_FIRST, Answer, Card
from somcli.report.bundle import asset
from somcli.report.matrices import Matrix
from somcli.report.measures import measure_table
from somcli.view import MapView

_PRINTED_COLUMNS = 11


def html(template: str, *values: Any, **named: Any) -> Markup:
    return Markup(template).format(*values, **named)


def joined(parts: Iterable[str]) -> Markup:
    return Markup("\n").join(parts)


def each(template: str, lines: Iterable[Iterable[Any]]) -> Markup:
    return joined(html(template, *line) for line in lines)


def answer_html(answer: Answer, view: MapView, *, interactive: bool) -> Markup:
    opening = '<h2 class="headline">{}</h2><p class="lead">{}</p>'
    parts = [html(opening, answer.headline, answer.trust)]
    if not answer.cards:
        return joined(parts)
    shares = ((card.color, card.share) for card in answer.cards)
    bar = each('<i style="background:{};width:{:.2%}"></i>', shares)
    cards = [_card(card, interactive) for card in answer.cards]
    parts += [
        html('<div class="mix">{}</div>', bar),
        html('<div class="cards">{}</div>', joined(cards[:CARDS_AT_FIRST])),
    ]
    if folded := cards[CARDS_AT_FIRST:]:
        details = '<details><summary>{}</summary><div class="cards">{}</div></details>'
        parts.append(html(details, counted(len(folded), "smaller group"), joined(folded)))
    note = (
        "The groups are called superclasses. Their figures are of the "
        f"{counted(int(view.hits.sum()), 'row')} that the map was trained on."
    )
    if any(card.stability for card in answer.cards):
        note += " Stability runs from 0 to 1, where a group is always found again whole."
    parts.append(html('<p class="quiet small">{}</p>', note))
    return joined([*parts, Markup(asset("naming.html"))] if interactive else parts)


def _card(card: Card, interactive: bool) -> Markup:
    facts = [f"{counted(card.profile.rows, 'row')} ({percent(card.share, 1)})"]
    if card.stability:
        facts.append(html('<span class="{0}">{0} ({1:.2f})</span>', *card.stability))
    if card.patches > 1:
        facts.append(f"in {card.patches:,} pieces")
    return html(
        '<article class="card" data-superclass="{n}" style="--color:{color}">'
        '<h3><bdi>{title}</bdi></h3><p class="quiet">{facts}</p><ul>{lines}</ul>{button}</article>',
        n=card.profile.superclass,
        color=card.color,
        title=card.title,
        facts=Markup(" · ").join(facts),
        lines=each("<li><b><bdi>{}</bdi>:</b> {}</li>", card.lines),
        button=html('<button class="link">Show on the map</button>') if interactive else "",
    )


def matrix_html(matrix: Matrix) -> Markup:
    """A wide one comes in parts, so that it fits on paper."""
    parts = [html('<h3>{}</h3><p class="quiet">{}</p>', matrix.title, matrix.caption)]
    for start in range(0, len(matrix.heads), _PRINTED_COLUMNS):
        shown = slice(start, start + _PRINTED_COLUMNS)
        lines = (
            (name, each('<td class="s{1}">{0}</td>', cells[shown])) for name, cells in matrix.lines
        )
        parts.append(
            html(
                '<div class="scroll"><table class="matrix"><thead><tr><td></td>{}</tr></thead>'
                "{}</table></div>",
                each('<th scope="col">{}</th>', zip(matrix.heads[shown])),
                each('<tr><th scope="row">{}</th>{}</tr>', lines),
            )
        )
    return joined(parts)


def measures_html(view: MapView) -> Markup:
    grid = view.grid
    method = [
        f"A {grid.rows} × {grid.cols} {grid.topology} self-organizing map of "
        f"{counted(len(view.columns.names), 'feature')}.",
        f"Metric: {view.metric}. Scaling: {view.scale}.",
    ]
    if found := view.superclasses:
        method += [f"Superclasses: {found.method}.", found.reason, *found.notes]
    lines = (
        (measure.title, each('<td class="number">{}</td>', zip(texts)), measure.meaning)
        for measure, texts in measure_table(view.metrics)
    )
    return html(
        '<p class="quiet">{}</p><table id="scores">'
        '<thead><tr><td></td>{}<td class="meaning"></td></tr></thead>{}</table>',
        " ".join(method),
        each('<th scope="col" class="number">{}</th>', zip(view.metrics)),
        each('<tr><th scope="row">{}</th>{}<td class="meaning quiet">{}</td></tr>', lines),
    )


def gallery_html(figures: list[tuple[str, str, Markup]]) -> Markup:
    """From each figure's kind, description and PNG in base64."""
    figure = (
        '<figure><figcaption><b>{0}</b> <span class="quiet">{1}</span></figcaption>'
        '<img alt="{1}" src="data:image/png;base64,{2}"></figure>'
    )
    return html('<div class="gallery">{}</div>', each(figure, figures))
