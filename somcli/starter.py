"""`som init` writes a first, commented config for a bundled example or for the user's file."""

import ast
import inspect
import json
import math
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic.json_schema import GenerateJsonSchema

from somcli.config import plain_yaml
from somcli.config.fields import Section
from somcli.config.loading import name_after, overrides_name, validate, with_overrides, with_paths
from somcli.config.schema import Config
from somcli.errors import InputError, alternatives, cli_or_python
from somcli.figures.kinds import KINDS
from somcli.files import atomic, relative_path
from somcli.listener import SILENT, Listener
from somcli.runs.train import Trainer
from somcli.tables.open import open_tables
from somcli.tables.table import Table
from somcli.types import FilePath, Settings

SCHEMA_FILE = "som.schema.json"
CREDITS_FILE = "data/README-som-examples.md"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"

_PACKAGE = Path(__file__).parent
# A wheel carries the examples inside the package; a checkout has them beside it.
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent

_MOST_LISTED = 200
_KEYS = {
    "id": ("COLUMN", "row names, shown in the tables and the report"),
    "label": ("COLUMN", "known classes; never moves the map"),
    "describe": ("[COLUMN]", "summarised by unit and group; never moves the map"),
    "ordered": ("{COLUMN: [small, medium, large]}", "categories with an order"),
    "target": ("[COLUMN]", "numbers to predict"),
    "group": ("COLUMN", "what a row belongs to: a sample, a patient, a site"),
    "time": ("COLUMN", "numbers or dates that order the rows"),
    "scale": ("auto", "auto | standard | robust | minmax | none"),
    "missing": ("[unknown, -999]", "markers besides blanks and NA"),
    "test": ("0.2", "the share of rows to hold out"),
}
"""Each of these keys of `data` is written with its meaning, and with an example if it is unset."""
_GRID = """\
# grid:  # default: about 5*sqrt(n) units for n rows
#   rows: 10
#   cols: 10
#   topology: hexagonal  # hexagonal | rectangular
"""


def example_names() -> list[str]:
    return sorted(path.stem for path in (_EXAMPLES / "configs").glob("*.yaml"))


class _WithDocstrings(GenerateJsonSchema):
    """This describes each key by its docstring. Pydantic would read those in every command."""

    def model_schema(self, schema: Any) -> dict[str, Any]:
        tree, section = super().model_schema(schema), schema["cls"]
        sources = (inspect.getsource(each) for each in section.mro() if issubclass(each, Section))
        classes: list[Any] = ast.parse("".join(sources)).body
        for field, after in (pair for each in classes[::-1] for pair in pairwise(each.body)):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                key = section.model_fields[name := ast.unparse(field.target)].alias or name
                text = inspect.cleandoc(ast.literal_eval(after.value))
                tree["properties"][key]["description"] = text
        return tree


def schema() -> str:
    """Return the config's JSON Schema as text."""
    tree = Config.model_json_schema(schema_generator=_WithDocstrings)
    # The config lies below the figures, and so cannot name their kinds itself.
    tree["$defs"]["Output"]["properties"]["figures"]["anyOf"][1]["items"]["enum"] = list(KINDS)
    return json.dumps(tree, indent=2, ensure_ascii=False) + "\n"


def init(
    source: FilePath,
    settings: Settings | None = None,
    *,
    out: FilePath = ".",
    listener: Listener = SILENT,
) -> list[Path]:
    """Write `out`/configs/NAME.yaml for an example or a data file. No user's file is replaced.

    Returns:
        The config's path and, for an example, the path of its data's credits.
    """
    source, out, overrides = str(source), Path(out), settings or {}
    # These files are ours and not the user's, so a newer one may replace an older one.
    ours = {f"configs/{SCHEMA_FILE}": schema().encode()}
    if source in example_names() and not Path(source).is_file():
        if overrides:
            raise InputError(
                f"{overrides_name()} helps to read your own file; edit the example's config"
            )
        files = _example_files(source)
        ours[CREDITS_FILE] = (_EXAMPLES / "data/README.md").read_bytes()
    else:
        files = _files_for_data(source, out / "configs", overrides, listener)
    for name, content in files.items():
        if (out / name).exists() and (out / name).read_bytes() != content:
            option = cli_or_python("--out", "out=")
            raise InputError(f"{out / name} exists and differs; move it, or give another {option}")
    for name, content in (files | ours).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(out / name) as partial:
            partial.write_bytes(content)
    return [out / name for name in (next(iter(files)), *ours.keys() & {CREDITS_FILE})]


def _example_files(name: str) -> dict[str, bytes]:
    """Return an example's config and every data file that it mentions, by path."""
    config = f"configs/{name}.yaml"
    text = (_EXAMPLES / config).read_text(encoding="utf-8")
    data = [f"data/{file.name}" for file in sorted((_EXAMPLES / "data").iterdir())]
    wanted = [config, *(path for path in data if path in text)]
    return {path: (_EXAMPLES / path).read_bytes() for path in wanted}


def _files_for_data(
    source: str, folder: Path, overrides: Mapping[str, Any], listener: Listener
) -> dict[str, bytes]:
    """Return a config for the user's own data file, by path."""
    if not any(mark in source for mark in "./\\*") and not Path(source).exists():
        hint = alternatives(source, example_names(), "examples")
        raise InputError(f"{source} is neither a file nor an example{hint}")
    if other := [key for key in overrides if not key.startswith("data.")]:
        raise InputError(
            f"{overrides_name()} {other[0]}: init takes data.* keys only; edit the config for more"
        )
    tree = with_overrides({"data": {"path": source}}, overrides)
    config = validate(tree, overrides_name())
    tables = open_tables(config.data)
    # What `train` would refuse is refused here, before anything is written.
    Trainer(listener=listener).dry_run(config, tables)
    name = name_after(Path(source))
    settings = with_paths(tree, lambda path: relative_path(path, folder))["data"]
    text = config_template(tables[0], name, settings)
    return {f"configs/{name}.yaml": (SCHEMA_LINE + text).encode()}


def _quoted(value: object) -> str:
    """Return one line of YAML that reads back as exactly this text, or list of texts."""
    style: dict[str, Any] = {"default_style": '"', "default_flow_style": True, "width": math.inf}
    return yaml.safe_dump(value, allow_unicode=True, **style).strip()


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def config_template(table: Table, name: str, settings: Mapping[str, Any]) -> str:
    """Return a commented config from the user's `data` settings and what the table holds."""
    layout = table.layout
    lines = [f"# {_comment(note)}" for note in table.notes]
    lines += [f"name: {_quoted(name)}", "seed: 0"]
    lines.append(plain_yaml.dump({"data": dict(settings)}).rstrip())
    if "features" not in settings and len(layout.features) > _MOST_LISTED:
        first, last = _quoted(layout.features[0]), _quoted(layout.features[-1])
        lines.append(f"  # The features are {len(layout.features):,} columns, {first} to {last}.")
    elif "features" not in settings:
        lines.append("  features:  # a text column listed here is categorical")
        kinds = dict.fromkeys(layout.categorical, "categorical")
        kinds |= dict.fromkeys(layout.ordered, "ordered")
        lines += [f"    - {_quoted(n)}  # {kinds.get(n, 'numeric')}" for n in layout.features]
    for column, reason in list(table.left_out.items())[:_MOST_LISTED]:
        lines.append(f"    # - {_quoted(column)}  # left out: {_comment(reason)}")
    found = {"label": layout.label_column, "describe": list(table.described)}
    if len(table.parts[0].id_levels) < 2:  # Naming one level of an index would drop the others.
        found["id"] = layout.id_column
    for key, (example, meaning) in _KEYS.items():
        if key not in settings:
            line = f"{key}: {_quoted(found[key])}" if found.get(key) else f"# {key}: {example}"
            lines.append(f"  {line}  # {meaning}")
    return "\n".join(lines) + "\n" + _GRID
