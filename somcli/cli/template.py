"""The commented config that `som init DATA` writes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from somcli.config import plain_yaml
from somcli.tables.table import Table

_MOST_LISTED = 200
_OPTIONAL = {
    "target": "[COLUMN]  # numbers to predict",
    "group": "COLUMN  # what a row belongs to: a sample, a patient, a site",
    "time": "COLUMN  # numbers or dates that order the rows",
    "scale": "standard  # standard | robust | minmax | none",
    "missing": "[unknown, -999]  # markers besides blanks and NA",
    "test": "0.2  # the share of rows to hold out",
}
_GRID = """\
# grid:  # default: about 5*sqrt(n) units for n rows
#   rows: 10
#   cols: 10
#   topology: hexagonal  # hexagonal | rectangular
"""


def _quoted(text: str) -> str:
    """One line of YAML that reads back as exactly this text."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _role(key: str, column: str | None, meaning: str) -> str:
    if column is None:
        return f"  # {key}: COLUMN  # {meaning}"
    return f"  {key}: {_quoted(column)}  # {meaning}"


def _features(table: Table) -> Iterator[str]:
    layout = table.layout
    if len(layout.features) > _MOST_LISTED:
        first, last = _quoted(layout.features[0]), _quoted(layout.features[-1])
        yield f"  # The features are {len(layout.features):,} columns, {first} to {last}."
        return
    yield "  features:  # a text column listed here is categorical"
    for feature in layout.features:
        kind = "categorical" if feature in layout.categorical else "numeric"
        yield f"    - {_quoted(feature)}  # {kind}"


def config_template(table: Table, name: str, settings: Mapping[str, Any]) -> str:
    """`settings` are the keys under `data` that the user gave. The rest is what was found."""
    layout = table.layout
    lines = [f"# {_comment(note)}" for note in table.condensed(table.notes)]
    lines += [
        f"name: {_quoted(name)}",
        "seed: 0",
        plain_yaml.dump({"data": dict(settings)}).rstrip(),
    ]
    # Naming one level of an index would drop the others from the id.
    if "id" not in settings and len(table.parts[0].id_levels) < 2:
        lines.append(_role("id", layout.id_column, "row names, shown in the tables and the report"))
    if "label" not in settings:
        lines.append(_role("label", layout.label_column, "known classes; never moves the map"))
    if "features" not in settings:
        lines += _features(table)
    for column, reason in list(table.left_out.items())[:_MOST_LISTED]:
        lines.append(f"    # - {_quoted(column)}  # left out: {_comment(reason)}")
    candidates = ", ".join(map(_quoted, table.describable[:_MOST_LISTED])) or "COLUMN"
    describe = f"[{candidates}]  # summarised by unit and superclass; never moves the map"
    optional = {"describe": describe} | _OPTIONAL
    lines += [f"  # {key}: {example}" for key, example in optional.items() if key not in settings]
    return "\n".join(lines) + "\n" + _GRID
