"""Read a config and its overrides, check it with errors in the user's terms, and write it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from somcli.config import plain_yaml
from somcli.config.fields import ColumnRange, as_list
from somcli.config.schema import Compute, Config
from somcli.decoding import encoding_of
from somcli.errors import InputError, cli_or_python
from somcli.files import relative_path

ANY_NAME = "NAME"
"""This stands for the user's own word in a key, as in data.layers.NAME.weight."""
_MOST_SHOWN = 10
_WANTED = {
    "path_type": "a path",
    "tuple_type": "a list",
    "dict_type": "names with values, such as {a: 2}",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "string_type": "text",
    "missing": "a longer list",
    "too_short": "a list that is not empty",
}
"""These words take the place of Pydantic's, by its type of error."""

Tree = dict[str, Any]


def _key_tree(kind: Any) -> Tree:
    """Return the keys within a type, each with those within it. A list has those of its items."""
    if kind is ColumnRange:  # A range is a value, as a name or a glob is.
        return {}
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {f.alias or name: _key_tree(f.annotation) for name, f in kind.model_fields.items()}
    keys = {name: inner for each in get_args(kind) for name, inner in _key_tree(each).items()}
    return {ANY_NAME: keys} if get_origin(kind) is dict else keys


def known_keys(keys: Tree | None = None, prefix: str = "") -> Iterator[str]:
    """Yield every dotted key, sections too."""
    for name, inner in (_key_tree(Config) if keys is None else keys).items():
        if name != ANY_NAME:
            yield prefix + name
        yield from known_keys(inner, f"{prefix}{name}.")


def validate(tree: Tree, place: str) -> Config:
    """Return the config, or raise an error with a line for each key that is at fault."""
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        details, all_keys = error.errors(), _key_tree(Config)
    # A setting with several forms fails once for each, so only the deepest keys are reported.
    by_key, keys_in = defaultdict(list), {}
    # A misspelt key comes first: it often explains a missing one.
    for detail in sorted(details, key=lambda detail: detail["type"] != "extra_forbidden"):
        key, keys = _locate(detail, all_keys)
        by_key[key].append(detail)
        keys_in[key] = keys
    sections = {key[:at] for key in by_key for at, mark in enumerate(key) if mark == "."}
    deepest = [key for key in by_key if key not in sections][:_MOST_SHOWN]
    problems = (_describe(key, by_key[key], keys_in[key]) for key in deepest)
    raise InputError("\n".join(f"{place}: {problem}" for problem in problems))


def _locate(detail: Any, keys: Tree) -> tuple[str, Tree]:
    """Return an error's dotted key, and the keys within it or, if it is unknown, beside it."""
    steps = []
    for step in detail["loc"]:  # Pydantic puts list indices and type names among the keys.
        if step in keys or ANY_NAME in keys:
            steps.append(str(step))
            keys = keys[step if step in keys else ANY_NAME]
    if detail["type"] == "extra_forbidden" and keys:
        steps.append(detail["loc"][-1])
    return ".".join(steps), keys


def _describe(key: str, details: list[Any], keys: Tree) -> str:
    kind, value = details[0]["type"], details[-1]["input"]
    if any("ColumnRange" in detail["loc"] for detail in details):
        return f"{key}: each entry should be a name, a glob, or a range such as {{from: a, to: z}}"
    if kind == "extra_forbidden":
        return _unknown(key, details[0]["loc"][-1], keys)
    if kind == "missing" and not isinstance(details[0]["loc"][-1], int):
        return f"{key} is required; add it"
    start = f"{key} is {_shown(value)}, but"
    for detail in details:
        if detail["type"] == "value_error":
            return f"{f'{key}:' if isinstance(value, dict) else start} {detail['ctx']['error']}"
    words = _WANTED | {"model_type": f"a section with keys among {', '.join(sorted(keys))}"}
    wanted = [
        words.get(detail["type"], detail["msg"].removeprefix("Input should be "))
        for detail in details
    ]
    hint = ""
    if isinstance(value, str) and any(detail["type"] == "float_type" for detail in details):
        hint = "; write a number with a point, and without quotes or a per cent sign"
    return f"{start} should be {', or '.join(dict.fromkeys(wanted)).replace('a valid', 'a')}{hint}"


def _unknown(key: str, name: str, siblings: Tree) -> str:
    if key in known_keys():
        return f"write {key} as nested keys, each on its own indented line"
    section = key.removesuffix(name)
    meant = [other for other in sorted(known_keys()) if other.rpartition(".")[2] == name]
    meant = meant or [section + near for near in get_close_matches(name, siblings, n=1)]
    if meant:
        return f"unknown key {key}; did you mean {' or '.join(meant)}?"
    there = ", ".join(section + sibling for sibling in sorted(siblings))
    return f"unknown key {key}; the keys there are {there}"


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "empty", True: "true", False: "false"}[value]
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 80 else text[:77] + "..."


MAX_BYTES = 100_000_000
"""This leaves room for a run's own config, which may list 100,000 long names several times."""
_INPUT_KEYS = (
    "data.path",
    "data.label_path",
    "data.test.path",
    "data.test.label_path",
    "training.init.path",
)
PATH_KEYS = (*_INPUT_KEYS, "compute.scratch", "superclass.follow")


def files_named(config: Config) -> list[Path]:
    """Return the files and globs that a run reads, in the order in which it records them."""
    settings = flattened(config.model_dump(include={"data", "training"}))
    return [path for key in _INPUT_KEYS for path in as_list(settings.get(key))]


def overrides_name() -> str:
    return cli_or_python("--set", "settings")


def name_after(data: Path) -> str:
    """Return the name for the runs of a data file."""
    stem = re.sub(r"(\.\w+)?(\.gz|\.bz2|\.xz|\.zip)?$", "", data.name, count=1)
    return re.sub(r"[^\w.-]", "_", stem).strip("_.")[:60] or "map"


def is_config(path: Path) -> bool:
    """Tell a config from data by its suffix, or else by a `data:` section near its start."""
    if path.suffix.lower() in (".yaml", ".yml") or path.is_fifo():
        return True
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(rb'(?m)^data: *[{#\r\n]|"data": *{\s*"path"', file.read(10_000)))
    return False


def read_tree(path: Path) -> Tree:
    """Return a config file's unchecked settings, with paths from the working directory."""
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

    def from_its_folder(written: str) -> str:
        file = Path(os.path.expanduser(written))
        return str(file) if file.is_absolute() else relative_path(path.parent / file, Path())

    return with_paths(tree, from_its_folder)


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
        *sections, name = _steps(key)
        node = tree
        for section in sections:
            if not isinstance(node.get(section), dict):
                node[section] = {}
            node = node[section]
        node[name] = deepcopy(value)
    if isinstance(output := tree.get("output"), dict) and isinstance(output.get("dir"), str):
        output["dir"] = os.path.expanduser(output["dir"])
    return with_paths({"data": {}} | tree, os.path.expanduser)


def _steps(key: str) -> list[str]:
    """Split a dotted key, but not at the dots within a name such as time.month."""
    if found := re.fullmatch(r"(data)\.(where)\.(.+?)(?:\.(min|max|not))?", key):
        return list(filter(None, found.groups()))
    free = next((p for p in ("sweep.", "data.feature_weights.") if key.startswith(p)), "")
    return key.split(".", free.count(".") or -1)


def _drop_stored_names(section: Any, overrides: Mapping[str, Any]) -> None:
    """Let names or merges in the overrides replace those stored in a run's config."""
    typed = {key.split(".")[1] for key in overrides if key.startswith("superclass.")}
    revised = typed & {"names", "split", "merge"}
    if revised and isinstance(section, dict) and section.get("given_to"):
        section.pop("names", None)
        # Names go by the numbers after a merge, so they stay tied to the run's merge.
        if typed & {"split", "merge"}:
            section.pop("numbers", None)
        if "merge" in typed or not (section.get("merge") or section.get("numbers")):
            del section["given_to"]


def as_overrides(settings: Mapping[str, Any]) -> dict[str, Any]:
    return flattened(settings, whole=("sweep", "data.where", "data.feature_weights"))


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


def with_paths(node: Any, change: Callable[[str], str], key: str = "") -> Any:
    """Return a config's tree with `change` applied to the path of each file that it names."""
    if isinstance(node, dict):
        prefix = "" if key in ("", "sweep") else f"{key}."
        return {name: with_paths(value, change, f"{prefix}{name}") for name, value in node.items()}
    if isinstance(node, list | tuple):
        return [with_paths(value, change, key) for value in node]
    return change(str(node)) if key in PATH_KEYS and isinstance(node, str | Path) else node
