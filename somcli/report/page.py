"""Putting together report.html: one file, with its style, script, data and figures inside."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import yaml
from markupsafe import Markup

from somcli.config import plain_yaml
from somcli.config.loading import with_paths
from somcli.figures.kinds import KINDS
from somcli.report import limits
from somcli.report.answer import answer_html, shown_profiles
from somcli.report.explorer import explorer_data, ranked_columns
from somcli.report.markup import as_json, asset, bundled_script, each, html, joined
from somcli.report.tables import comparison_html, confusion_html, measures_html
from somcli.version import __version__
from somcli.view import MapView

_SCRIPTS = '<script type="application/json" id="data">{}</script><script type="module">{}</script>'
_EXPLORER_LINKS = [("explorer", "Map"), ("columns", "Columns"), ("rows", "Rows")]
_TITLES = {
    "comparison": ("Side by side", "Superclasses side by side"),
    "measures": ("Measures", "Measures"),
    "figures": ("Figures", "Figures"),
    "config": ("Config", "Config"),
    "left-out": ("Left out", "Left out to keep this page small"),
}
"""Each of these sections has a link at the top of the page, and a heading."""
_MOST_ENTRIES = 100


def render_report(view: MapView, figures: Mapping[str, bytes]) -> str:
    """Return the page for a run, given its PNG figures by kind."""
    left_out: list[str] = []  # Each part adds a sentence on what it cut to stay small.
    ranked = ranked_columns(view)
    profiles = shown_profiles(view, left_out)
    explorer = explorer_data(view, ranked, left_out)
    data = as_json(explorer)
    contents = {
        "superclasses": answer_html(view, profiles, interactive=bool(explorer)),
        "explorer": explorer and Markup(asset("explorer.html")),
        "comparison": comparison_html(view, profiles, ranked, left_out),
        "measures": joined([measures_html(view), _outliers_html(view), confusion_html(view)]),
        "figures": _gallery(figures, limits.DATA_AND_FIGURE_BYTES - len(data.encode()), left_out),
        "config": html("<pre>{}</pre>", _shown_config(view.config_text, left_out)),
        "left-out": left_out and html("<ul>{}</ul>", each("<li>{}</li>", zip(left_out))),
    }
    sections = [
        (key, html("<h2>{}</h2>", _TITLES[key][1]) if key in _TITLES else "", content)
        for key, content in contents.items()
        if content
    ]
    links = [(key, link) for key, (link, _) in _TITLES.items() if contents[key]]
    page = html(
        asset("report.html"),
        name=view.name,
        version=__version__,
        style=Markup(asset("report.css")),
        links=each('<a href="#{}">{}</a>', [*_EXPLORER_LINKS, *links] if explorer else links),
        sections=each('<section id="{}" tabindex="-1">{}\n{}</section>', sections),
        scripts=html(_SCRIPTS, Markup(data), Markup(bundled_script())) if explorer else "",
    )
    return str(page)


def _outliers_html(view: MapView) -> Markup:
    text = view.outlier_text()
    return html("<p><b>Outliers in training:</b> <bdi>{}</bdi></p>", text) if text else Markup()


def _gallery(figures: Mapping[str, bytes], budget: int, left_out: list[str]) -> Markup | None:
    """Return each figure that still fits in `budget` bytes, in the order given."""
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
    figure = (
        '<figure><figcaption><b>{0}</b> <span class="quiet">{1}</span></figcaption>'
        '<img alt="{1}" src="data:image/png;base64,{2}"></figure>'
    )
    return html('<div class="gallery">{}</div>', each(figure, pictures)) if pictures else None


def _shown_config(text: str, left_out: list[str]) -> str:
    """Return the config without the folders and machine settings of the computer it ran on."""
    # libyaml's loader is used, since a config may name 100,000 columns.
    tree = yaml.load(text, yaml.CSafeLoader)
    tree.pop("compute", None)
    tree.get("output", {}).pop("dir", None)
    short = _shortened(tree)
    shown = plain_yaml.dump(with_paths(short, lambda path: PureWindowsPath(path).name))
    if short != tree or len(shown) > limits.CONFIG_LENGTH:
        left_out.append("The end of the config's long lists. All of it is in config.yaml.")
    return limits.clipped(shown, limits.CONFIG_LENGTH)


def _shortened(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _shortened(node[key]) for key in list(node)[:_MOST_ENTRIES]}
    if isinstance(node, list):
        more = [f"… {len(node) - _MOST_ENTRIES} more"] if len(node) > _MOST_ENTRIES else []
        return [*map(_shortened, node[:_MOST_ENTRIES]), *more]
    return node
