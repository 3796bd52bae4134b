"""report.html: one file, with its style, script, data and figures inside."""

from base64 import b64encode
from collections.abc import Mapping

from markupsafe import Markup

from somcli.figures.kinds import KINDS
from somcli.report import limits
from somcli.report.answer import answer_of
from somcli.report.bundle import asset, bundled
from somcli.report.columns import telling_columns
from somcli.report.explorer import explorer_data
from somcli.report.markup import (
    answer_html,
    each,
    gallery_html,
    html,
    joined,
    matrix_html,
    measures_html,
)
from somcli.report.matrices import confusion_matrices, superclass_matrices
from somcli.report.packing import as_json
from somcli.report.settings import shown_config
from somcli.version import __version__
from somcli.view import MapView

_SCRIPTS = '<script type="application/json" id="data">{}</script><script type="module">{}</script>'
_HEADINGS = {
    "comparison": "Superclasses side by side",
    "measures": "Measures",
    "figures": "Figures",
    "config": "Config",
    "left-out": "Left out to keep this page small",
}
_LINKS = {
    "explorer": [("explorer", "Map"), ("columns", "Columns"), ("rows", "Rows")],
    "comparison": [("comparison", "Side by side")],
    "measures": [("measures", "Measures")],
    "figures": [("figures", "Figures")],
    "config": [("config", "Config")],
    "left-out": [("left-out", "Left out")],
}


def render_report(view: MapView, figures: Mapping[str, bytes]) -> str:
    """The page for a run and its PNG figures by kind. It says what it left out to stay small."""
    left_out: list[str] = []
    telling = telling_columns(view)
    answer = answer_of(view, left_out)
    explorer = explorer_data(view, telling, left_out)
    data = as_json(explorer)
    comparisons = superclass_matrices(view, answer.cards if answer else [], telling, left_out)
    pictures = _figures(figures, limits.DATA_AND_FIGURE_BYTES - len(data.encode()), left_out)
    config = shown_config(view.config_text, left_out)
    contents = {
        "superclasses": answer and answer_html(answer, view, interactive=bool(explorer)),
        "explorer": explorer and Markup(asset("explorer.html")),
        "comparison": joined(map(matrix_html, comparisons)),
        "measures": joined([measures_html(view), *map(matrix_html, confusion_matrices(view))]),
        "figures": pictures and gallery_html(pictures),
        "config": html("<pre>{}</pre>", config),
        "left-out": left_out and html("<ul>{}</ul>", each("<li>{}</li>", zip(left_out))),
    }
    sections = [
        (key, html("<h2>{}</h2>", _HEADINGS[key]) if key in _HEADINGS else "", content)
        for key, content in contents.items()
        if content
    ]
    links = (link for key, *_ in sections for link in _LINKS.get(key, ()))
    page = html(
        asset("report.html"),
        name=view.name,
        version=__version__,
        style=Markup(asset("report.css")),
        links=each('<a href="#{}">{}</a>', links),
        sections=each('<section id="{}" tabindex="-1">{}\n{}</section>', sections),
        scripts=html(_SCRIPTS, Markup(data), Markup(bundled())) if explorer else "",
    )
    return str(page)


def _figures(
    figures: Mapping[str, bytes], budget: int, left_out: list[str]
) -> list[tuple[str, str, Markup]]:
    """(kind, description, base64) of each figure that still fits, in the order given."""
    pictures, skipped = [], []
    for kind, png in figures.items():
        encoded = b64encode(png).decode()
        if len(encoded) > budget:
            skipped.append(kind)
            continue
        budget -= len(encoded)
        pictures.append((kind, KINDS[kind].description, Markup(encoded)))
    if skipped:
        left_out.append(f"These figures, which are in the figures folder: {', '.join(skipped)}.")
    return pictures
