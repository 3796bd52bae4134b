"""The commented config that `som init DATA` writes."""

import math

import yaml

from somcli.tables.table import Table

_MOST_LISTED = 200
_REST = """\
  # scale: standard       # standard | minmax | none
  # missing: ["?", -999]  # markers besides blanks and NA
  # test: 0.2             # the share of rows to hold out
# grid:                   # default: about 5*sqrt(n) units for n rows
#   rows: 10
#   cols: 10
#   topology: hexagonal   # hexagonal | rectangular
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


def config_template(table: Table, name: str, data_path: str) -> str:
    layout = table.layout
    lines = [f"# {_comment(note)}" for note in table.notes]
    lines += [f"name: {_quoted(name)}", "seed: 0", "data:", f"  path: {_quoted(data_path)}"]
    lines.append(_role("id", layout.id_column, "row names"))
    lines.append(_role("label", layout.label_column, "known classes; never moves the map"))
    if len(layout.features) > _MOST_LISTED:
        first, last = _quoted(layout.features[0]), _quoted(layout.features[-1])
        lines.append(f"  # The features are {len(layout.features):,} columns, {first} to {last}.")
    else:
        lines.append("  features:  # a text column listed here is categorical")
        for feature in layout.features:
            kind = "categorical" if feature in layout.categorical else "numeric"
            lines.append(f"    - {_quoted(feature)}  # {kind}")
    for column, reason in list(table.left_out.items())[:_MOST_LISTED]:
        lines.append(f"    # - {_quoted(column)}  # left out: {_comment(reason)}")
    return "\n".join(lines) + "\n" + _REST
