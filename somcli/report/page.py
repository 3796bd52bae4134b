"""report.html: one file, with its style, script, data and figures inside."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from somcli.figures.kinds import KINDS
from somcli.report import limits
from somcli.report.explorer import explorer_data
from somcli.report.groups import profile_section
from somcli.report.measures import measure_table
from somcli.version import __version__
from somcli.view import MapView


def render_report(view: MapView, figures: Mapping[str, bytes]) -> str:
    """The page for a run and its PNG figures by kind. It says what it left out to stay small."""
    left_out: list[str] = []
    explorer = explorer_data(view, left_out)
    data = limits.as_json(explorer)
    groups = profile_section(view, left_out)
    pictures = _pictures(figures, limits.DATA_AND_FIGURE_BYTES - len(data), left_out)
    if len(view.config_text) > limits.CONFIG_LENGTH:
        left_out.append("The end of the config. All of it is in config.yaml.")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_asset("report.html")).render(
        view=view,
        version=__version__,
        measures=measure_table(view.metrics),
        explorer=explorer,
        groups=groups,
        pictures=pictures,
        config=limits.clipped(view.config_text, limits.CONFIG_LENGTH),
        left_out=left_out,
        data=data,
        style=Markup(_asset("report.css")),
        script=Markup(_asset("map.js") + _asset("report.js")),
    )


def _asset(name: str) -> str:
    return files("somcli.report").joinpath(name).read_text(encoding="utf-8")


def _pictures(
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
