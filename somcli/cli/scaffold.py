"""`som init`: a first config, for a bundled example or for the user's own file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from somcli.config import plain_yaml
from somcli.config.loading import relative_path, with_overrides
from somcli.config.schema import Config
from somcli.config.validation import validate
from somcli.errors import InputError, suggestion
from somcli.files import atomic

SCHEMA_FILE = "som.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the examples inside the package; a checkout has them beside it.
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent


def example_names() -> list[str]:
    return sorted(path.stem for path in (_EXAMPLES / "configs").glob("*.yaml"))


def schema_text() -> str:
    return json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False) + "\n"


def start(source: str, out: Path, overrides: Mapping[str, Any]) -> Path:
    """Write `out/configs/NAME.yaml` and what it needs, and return its path. Replaces nothing."""
    if source in example_names() and not Path(source).is_file():
        if overrides:
            raise InputError("--set helps to read your own file; edit the example's config instead")
        config, files = _example(source)
    else:
        config, files = _own_data(source, out / "configs", overrides)
    for name, content in files.items():
        if (out / name).exists() and (out / name).read_bytes() != content:
            raise InputError(f"{out / name} exists and differs; move it, or give another --out")
    # The schema is generated, so a newer one may take an older one's place.
    for name, content in (files | {f"configs/{SCHEMA_FILE}": schema_text().encode()}).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(out / name) as partial:
            partial.write_bytes(content)
    return out / config


def _example(name: str) -> tuple[str, dict[str, bytes]]:
    config = f"configs/{name}.yaml"
    data = plain_yaml.parse((_EXAMPLES / config).read_text(encoding="utf-8"), config)["data"][
        "path"
    ]
    files = {path: (_EXAMPLES / path).read_bytes() for path in (config, f"data/{Path(data).name}")}
    return config, files


def _own_data(
    source: str, folder: Path, overrides: Mapping[str, Any]
) -> tuple[str, dict[str, bytes]]:
    from somcli.cli.template import config_template
    from somcli.tables.open import open_table

    if not any(mark in source for mark in "./\\*") and not Path(source).is_file():
        hint = suggestion(source, example_names()) or "."
        raise InputError(
            f"{source} is neither a file nor an example{hint} The examples are "
            f"{', '.join(example_names())}"
        )
    if other := [key for key in overrides if not key.startswith("data.")]:
        raise InputError(
            f"--set {other[0]}: init takes data.* keys only; edit the config for others"
        )
    tree = with_overrides({"data": {"path": source}}, overrides)
    table = open_table(validate(tree, "--set").data)
    stem = Path(source).name.removesuffix(".gz").rsplit(".", 1)[0]
    name = "".join(c if c.isalnum() or c in "-_." else "_" for c in stem).strip("_.")[:60] or "map"
    text = config_template(table, name, relative_path(source, folder))
    if label_path := tree["data"].get("label_path"):
        tree["data"]["label_path"] = relative_path(label_path, folder)
    written = plain_yaml.parse(text, name)["data"]
    if settings := {key: value for key, value in tree["data"].items() if key not in written}:
        text = text.replace("\ndata:\n", f"\n{plain_yaml.dump({'data': settings})}", 1)
    config = f"configs/{name}.yaml"
    return config, {config: (SCHEMA_LINE + text).encode()}
