"""Read a config and its overrides, check it with errors in the user's terms, and write it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from somcli.config import plain_yaml
from somcli.config.fields import ColumnRange, as_list
from somcli.config.schema import Compute, Config
from somcli.decoding import encoding_of
from somcli.errors import InputError, cli_or_python, suggestion
from somcli.files import relative_path

ANY_NAME = "NAME"
"""This stands for the user's own word in a key, as in data.layers.NAME.weight."""
_NAMED_FREELY = ("sweep", "data.feature_weights", "data.layers", "data.where", "superclass.names")
_MOST_SHOWN = 10


def known_keys(kind: Any = Config, key: str = "") -> Iterator[str]:
    """Yield every dotted key, sections too. The keys of a list's items go under the list's."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield (inner := f"{key}.{field.alias or name}".lstrip("."))
            yield from known_keys(field.annotation, inner)
    for inner_kind in get_args(kind):
        if inner_kind is not ColumnRange:  # A range is a value, as a name or a glob is.
            yield from known_keys(
                inner_kind, f"{key}.{ANY_NAME}" if get_origin(kind) is dict else key
            )


def validate(tree: dict[str, Any], place: str) -> Config:
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise InputError("\n".join(f"{place}: {problem}" for problem in _problems(error))) from None


def _problems(error: ValidationError) -> list[str]:
    """Return one message for each key, though a setting with several forms fails once for each."""
    keys = set(known_keys())
    by_key: dict[str, list[Any]] = {}
    for detail in error.errors():
        by_key.setdefault(_key_of(detail, keys), []).append(detail)
    sections = {key[:at] for key in by_key for at, mark in enumerate(key) if mark == "."}
    deepest = [key for key in by_key if key not in sections]
    # A misspelt key comes first: it often explains a missing one.
    deepest.sort(key=lambda key: by_key[key][0]["type"] != "extra_forbidden")
    return [_describe(key, by_key[key], _with_names(keys, key)) for key in deepest[:_MOST_SHOWN]]


def _key_of(detail: Any, keys: set[str]) -> str:
    """Return an error's dotted key, without the list indices and type names that Pydantic adds."""
    key = ""
    for part in detail["loc"]:
        longer = f"{key}.{part}".lstrip(".")
        if part == "ColumnRange":
            break
        unknown = detail["type"] == "extra_forbidden" and part == detail["loc"][-1]
        if unknown or key in _NAMED_FREELY or longer in _with_names(keys, key):
            key = longer
    return key


def _with_names(keys: set[str], key: str) -> set[str]:
    """Return `keys`, with the name that `key` has in place of ANY_NAME."""
    for section in _NAMED_FREELY:
        if key.startswith(f"{section}."):
            name = key.removeprefix(f"{section}.").partition(".")[0]
            return {each.replace(ANY_NAME, name) for each in keys}
    return keys


def _describe(key: str, details: list[Any], keys: set[str]) -> str:
    kind, value = details[0]["type"], details[-1]["input"]
    if any("ColumnRange" in detail["loc"] for detail in details):
        return f"{key}: each entry should be a name, a glob, or a range such as {{from: a, to: z}}"
    if kind == "extra_forbidden":
        return _unknown(key, keys)
    if kind == "missing" and key in keys and not isinstance(details[0]["loc"][-1], int):
        return f"{key} is required; add it"
    if ours := [detail for detail in details if detail["type"] == "value_error"]:
        reason = str(ours[0]["ctx"]["error"])
        return (
            f"{key}: {reason}"
            if isinstance(value, dict)
            else f"{key} is {_shown(value)}, but {reason}"
        )
    wanted = dict.fromkeys(_wanted(detail, key, keys) for detail in details)
    hint = ""
    if isinstance(value, str) and any(detail["type"] == "float_type" for detail in details):
        hint = "; write a number with a point, and without quotes or a per cent sign"
    return f"{key} is {_shown(value)}, but should be {', or '.join(wanted)}{hint}"


def _unknown(key: str, keys: set[str]) -> str:
    if key in keys:
        return f"write {key} as nested keys, each on its own indented line"
    section, _, name = key.rpartition(".")
    siblings = sorted(other for other in keys if other.rpartition(".")[0] == section)
    elsewhere = sorted(other for other in keys if other.rpartition(".")[2] == name)
    near = suggestion(name, (sibling.rpartition(".")[2] for sibling in siblings))
    if elsewhere:
        return f"unknown key {key}; did you mean {' or '.join(elsewhere)}?"
    if near:
        return (
            f"unknown key {key}{near.replace('mean ', f'mean {section}.' if section else 'mean ')}"
        )
    return f"unknown key {key}; the keys there are {', '.join(siblings)}"


def _wanted(detail: Any, key: str, keys: set[str]) -> str:
    if detail["type"] == "model_type":
        names = sorted(k.rpartition(".")[2] for k in keys if k.rpartition(".")[0] == key)
        return f"a section with keys among {', '.join(names)}"
    plain = {
        "path_type": "a path",
        "tuple_type": "a list",
        "dict_type": "names with values, such as {a: 2}",
        "bool_type": "true or false",
        "string_type": "text",
        "missing": "a longer list",
        "too_short": "a list that is not empty",
    }
    message = detail["msg"].removeprefix("Input should be ").replace("a valid ", "a ")
    return plain.get(detail["type"], message.replace("a integer", "a whole number"))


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
    if (
        isinstance(section, dict)
        and section.get("given_to")
        and typed & {"names", "split", "merge"}
    ):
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
