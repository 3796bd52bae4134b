"""Checking plain data as a `Config`, with errors in the user's terms."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from somcli.config.fields import ColumnRange
from somcli.config.schema import Config
from somcli.errors import InputError, suggestion

ANY_NAME = "NAME"
"""This stands for the user's own word in a key, as in data.layers.NAME.weight."""
_NAMED_FREELY = ("sweep", "data.feature_weights", "data.layers", "superclass.names")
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
