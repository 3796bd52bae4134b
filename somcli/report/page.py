"""Putting together report.html: one file, with its style, script, data and figures inside."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

import yaml
from markupsafe import Markup

from somcli.config import plain_yaml
from somcli.config.loading import with_paths
from somcli.figures.kinds import KINDS
from somcli.report import limits
from somcli.report.answer import answer_html, levels_html, rows_text, shown_profiles
from somcli.report.explorer import as_json, explorer_data, superclass_data
from somcli.report.markup import asset, bundled_script, each, html
from somcli.report.tables import comparison_html, measures_html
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


def render_report(
    view: MapView,
    figures: Mapping[str, bytes] | Iterable[tuple[str, bytes]],
    rows: Mapping[str, int] | None = None,
    others: Sequence[MapView] = (),
) -> str:
    """Return the page for a run, given its PNG figures by kind and its `rows` by split.

    The reader can switch to the `others`, which have another number of superclasses.
    """
    left_out = limits.LeftOut()
    explorer = explorer_data(view, left_out)
    levels = {each.superclasses.k: each for each in others if each.superclasses and explorer}
    own = view.superclasses.k if view.superclasses else 1
    note = rows_text(view, rows or {}, interactive=bool(explorer))
    if explorer:
        explorer["levels"] = {k: superclass_data(each) for k, each in levels.items()}
    by_k: dict[int, dict[str, Any]] = {}
    for k, shown in ({own: view} | levels).items():
        profiles, links = shown_profiles(shown, left_out), levels_html(k, own, list(levels))
        by_k[k] = {
            "superclasses": answer_html(shown, profiles, links, note, interactive=bool(explorer)),
            "explorer": explorer and k == own and Markup(asset("explorer.html")),
            "comparison": comparison_html(shown, profiles, left_out),
            "measures": measures_html(shown),
        }
    contents, data = by_k.pop(own), as_json(explorer)
    room = limits.DATA_AND_FIGURE_BYTES - len(data.encode()) - len(str(by_k).encode())
    contents["figures"] = _gallery(dict(figures), room, left_out)
    contents["config"] = html("<pre>{}</pre>", _shown_config(view.config_text, left_out))
    cuts = each("<li>{}</li>", zip(dict.fromkeys(left_out)))
    contents["left-out"] = cuts and html("<ul>{}</ul>", cuts)
    saved = html('<p>See this with <a href="?k={}">the saved number of groups</a>.</p>', own)
    shared = {"figures": contents["figures"] and saved, "config": saved}
    shared["left-out"] = contents["left-out"]
    templates = ((k, _sections(parts | shared)) for k, parts in by_k.items())
    anchors = [(key, link) for key, (link, _) in _TITLES.items() if contents[key]]
    page = html(
        asset("report.html"),
        name=view.name,
        version=__version__,
        style=Markup(asset("report.css")),
        links=each('<a href="#{}">{}</a>', [*_EXPLORER_LINKS, *anchors] if explorer else anchors),
        sections=_sections(contents) + each('<template data-k="{}">{}</template>', templates),
        scripts=html(_SCRIPTS, Markup(data), Markup(bundled_script())) if explorer else "",
    )
    return str(page)


def _sections(contents: Mapping[str, Any]) -> Markup:
    sections = (
        (key, html("<h2>{}</h2>", _TITLES[key][1]) if key in _TITLES else "", content)
        for key, content in contents.items()
        if content
    )
    return each('<section id="{}" tabindex="-1">{}\n{}</section>', sections)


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
