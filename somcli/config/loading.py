"""Reading a config file and its overrides as a `Config`, and writing one back as YAML."""

import os
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any

from somcli.config import plain_yaml
from somcli.config.fields import as_list
from somcli.config.schema import Compute, Config
from somcli.config.validation import validate
from somcli.decoding import encoding_of
from somcli.errors import InputError, cli_or_python
from somcli.files import relative_path

MAX_BYTES = 100_000_000
"""This leaves room for a run's own config, which may list 100,000 long names several times."""
_INPUT_KEYS = (
    "data.path",
    "data.label_path",
    "data.test.path",
    "data.test.label_path",
    "training.init.path",
)
PATH_KEYS = (*_INPUT_KEYS, "compute.scratch")

Tree = dict[str, Any]


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a config. Its paths become relative to the working directory, as overrides are."""
    return config_from(read_tree(path), path, overrides or {})


def config_from(tree: Tree, path: Path, overrides: Mapping[str, Any]) -> Config:
    """Check the settings that were read from `path`, as `overrides` change them."""
    place = f"{path} with {overrides_name()}" if overrides else str(path)
    return with_data(validate(with_overrides(tree, overrides), place), place)


def with_data(config: Config, place: str) -> Config:
    """Return the config if it has a `data.path`, which only rows in memory can do without."""
    if not config.data.path:
        raise InputError(f"{place}: data.path is required; add it")
    return config


def files_named(config: Config) -> list[Path]:
    """Return the files and globs that a run reads, in the order in which it records them."""
    settings = flattened(config.model_dump(include={"data", "training"}))
    return [path for key in _INPUT_KEYS for path in as_list(settings.get(key))]


def overrides_name() -> str:
    return cli_or_python("--set", "settings")


def read_tree(path: Path) -> Tree:
    """Return a config file's settings as plain, unchecked data."""
    try:
        with path.open("rb") as file:
            # It is read in pieces, as one read would reserve the whole limit.
            content = b"".join(islice(iter(lambda: file.read(10**6), b""), MAX_BYTES // 10**6 + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a YAML config") from None
    advice = "a config starts with `data:`, and `som init DATA` writes one for a data file"
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_BYTES:,} bytes for a config; {advice}")
    try:
        tree = plain_yaml.parse(content.decode(encoding_of(content)), str(path))
    except UnicodeDecodeError:
        tree = None
    if not isinstance(tree, dict):
        raise InputError(f"{path}: holds no settings; {advice}")
    tree = {"name": path.stem} | {key: value for key, value in tree.items() if value is not None}
    return with_paths(tree, lambda written: _from_folder(written, path.parent))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `--set KEY=VALUE` texts as dotted keys and YAML values."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as grid.rows=10")
        overrides.pop(key, None)  # The last one wins, also over a section set in between.
        # A lone mark such as , or * is a separator or a missing-value marker, not YAML syntax.
        lone_mark = len(text) == 1 and not text.isalnum() and text != "~"
        overrides[key] = text if lone_mark else plain_yaml.parse(text, f"--set {assignment}")
    return overrides


def with_overrides(tree: Tree, overrides: Mapping[str, Any]) -> Tree:
    """Return `tree` with the overrides applied. A section changes only the keys that it names."""
    tree, overrides = deepcopy(tree), as_overrides(overrides)
    _drop_stored_names(tree.get("superclass"), overrides)
    for key, value in overrides.items():
        # Below these two, a dot belongs to the name.
        free = next((p for p in ("sweep.", "data.feature_weights.") if key.startswith(p)), "")
        *sections, name = key.split(".", free.count(".") or -1)
        node = tree
        for section in sections:
            if not isinstance(node.get(section), dict):
                node[section] = {}
            node = node[section]
        node[name] = deepcopy(value)
    if isinstance(output := tree.get("output"), dict) and isinstance(output.get("dir"), str):
        output["dir"] = os.path.expanduser(output["dir"])
    return with_paths({"data": {}} | tree, os.path.expanduser)


def _drop_stored_names(section: Any, overrides: Mapping[str, Any]) -> None:
    """Let names or merges in the overrides replace those stored in a run's config."""
    typed = {key.split(".")[1] for key in overrides if key.startswith("superclass.")}
    if isinstance(section, dict) and section.get("given_to") and typed & {"names", "merge"}:
        section.pop("names", None)
        # Names go by the numbers after a merge, so they stay tied to the run's merge.
        if "merge" in typed or not section.get("merge"):
            del section["given_to"]


def as_overrides(settings: Mapping[str, Any]) -> dict[str, Any]:
    return flattened(settings, whole=("sweep", "data.feature_weights"))


def compute_settings(overrides: Mapping[str, Any]) -> Compute:
    """Return the settings for work on a stored run, where only `compute` may be set."""
    if other := [key for key in flattened(overrides) if not key.startswith("compute.")]:
        raise InputError(f"{other[0]} cannot be set here; only compute.* keys can")
    return validate(with_overrides({}, overrides), overrides_name()).compute


def config_text(config: Config, folder: Path) -> str:
    """Return YAML that means `config` when it is saved in `folder`, with no absolute path."""
    tree = config.model_dump(mode="json", exclude={"sweep"})
    if len(config.data.path) == 1:
        (tree["data"]["path"],) = tree["data"]["path"]
    if isinstance(steps := config.data.transform, tuple):
        tree["data"]["transform"] = [s.model_dump(mode="json", exclude_none=True) for s in steps]
    if config.output.dir.is_absolute():
        del tree["output"]["dir"]
    return plain_yaml.dump(with_paths(tree, lambda path: relative_path(path, folder)))


def flattened(
    tree: Mapping[str, Any], prefix: str = "", *, whole: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Return each value under its dotted key. The sections named in `whole` count as values."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        nested = isinstance(value, Mapping) and value and name not in whole
        flat |= flattened(value, f"{name}.", whole=whole) if nested else {name: value}
    return flat


def _from_folder(written: str, folder: Path) -> str:
    path = Path(os.path.expanduser(written))
    return str(path) if path.is_absolute() else relative_path(folder / path, Path())


def with_paths(node: Any, change: Callable[[str], str], key: str = "") -> Any:
    """Return a config's tree with `change` applied to the path of each file that it names."""
    if isinstance(node, dict):
        prefix = "" if key in ("", "sweep") else f"{key}."
        return {name: with_paths(value, change, f"{prefix}{name}") for name, value in node.items()}
    if isinstance(node, list | tuple):
        return [with_paths(value, change, key) for value in node]
    return change(str(node)) if key in PATH_KEYS and isinstance(node, str | Path) else node
