"""`som init`: a first config, for a bundled example or for the user's own file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from somcli.config import plain_yaml
from somcli.config.loading import with_overrides, with_paths
from somcli.config.schema import Config
from somcli.config.validation import validate
from somcli.errors import InputError, suggestion
from somcli.figures.kinds import KINDS
from somcli.files import atomic, relative_path

SCHEMA_FILE = "som.schema.json"
CREDITS_FILE = "data/README-som-examples.md"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the examples inside the package; a checkout has them beside it.
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent


def example_names() -> list[str]:
    return sorted(path.stem for path in (_EXAMPLES / "configs").glob("*.yaml"))


def schema_text() -> str:
    schema = Config.model_json_schema()
    # The config lies below the figures, and so cannot name their kinds itself.
    schema["$defs"]["Output"]["properties"]["figures"]["anyOf"][1]["items"]["enum"] = list(KINDS)
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def start(source: str, out: Path, overrides: Mapping[str, Any]) -> list[Path]:
    """Write `out/configs/NAME.yaml` and what it needs, and replace nothing of the user's.

    Returns the config's path and, for an example, that of its data's credits.
    """
    ours = {f"configs/{SCHEMA_FILE}": schema_text().encode()}  # A newer one may replace an older.
    if source in example_names() and not Path(source).is_file():
        if overrides:
            raise InputError("--set helps to read your own file; edit the example's config instead")
        files = _example(source)
        ours[CREDITS_FILE] = (_EXAMPLES / "data/README.md").read_bytes()
    else:
        files = _own_data(source, out / "configs", overrides)
    for name, content in files.items():
        if (out / name).exists() and (out / name).read_bytes() != content:
            raise InputError(f"{out / name} exists and differs; move it, or give another --out")
    for name, content in (files | ours).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(out / name) as partial:
            partial.write_bytes(content)
    return [out / name for name in (next(iter(files)), *ours.keys() & {CREDITS_FILE})]


def _example(name: str) -> dict[str, bytes]:
    """Its config, and every data file that the config mentions."""
    config = f"configs/{name}.yaml"
    text = (_EXAMPLES / config).read_text(encoding="utf-8")
    data = [f"data/{file.name}" for file in sorted((_EXAMPLES / "data").iterdir())]
    wanted = [config, *(path for path in data if path in text)]
    return {path: (_EXAMPLES / path).read_bytes() for path in wanted}


def _config_name(source: str) -> str:
    stem = re.sub(r"(\.\w+)?(\.gz|\.bz2|\.xz|\.zip)?$", "", Path(source).name, count=1)
    return re.sub(r"[^\w.-]", "_", stem).strip("_.")[:60] or "map"


def _own_data(source: str, folder: Path, overrides: Mapping[str, Any]) -> dict[str, bytes]:
    from somcli import dry_run
    from somcli.cli.template import config_template
    from somcli.cli.terminal import TerminalListener
    from somcli.tables.open import open_table

    if not any(mark in source for mark in "./\\*") and not Path(source).exists():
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
    name = _config_name(source)
    settings = with_paths(tree, lambda path: relative_path(path, folder))["data"]
    text = config_template(table, name, settings)
    # What `train` would refuse is refused here, before anything is written. Only the paths,
    # which the config gives from its own folder, are put back as the user typed them.
    written = plain_yaml.parse(text, name)
    written["data"] |= {key: value for key, value in tree["data"].items() if value != settings[key]}
    dry_run(validate(written, name), listener=TerminalListener())
    return {f"configs/{name}.yaml": (SCHEMA_LINE + text).encode()}
