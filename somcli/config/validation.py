"""Plain data to a checked Config, with errors in the user's terms."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from somcli.config.schema import Config
from somcli.errors import InputError, suggestion


def known_keys(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[str]:
    """Every dotted key, sections too."""
    for name, field in model.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from known_keys(kind, f"{prefix}{name}.")


def validate(tree: dict[str, Any], place: str) -> Config:
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        problems = _problems(error)
        raise InputError("\n".join(f"{place}: {problem}" for problem in problems[:10])) from None


def _problems(error: ValidationError) -> list[str]:
    """One for each key. A setting with several forms fails once per form."""
    keys, by_key = set(known_keys()), {}  # type: ignore[var-annotated]
    for detail in error.errors():
        key = ""
        for part in detail["loc"]:
            longer = f"{key}.{part}".lstrip(".")
            named_freely = key in ("sweep", "data.feature_weights")
            unknown = detail["type"] == "extra_forbidden" and part == detail["loc"][-1]
            if longer in keys or named_freely or unknown:
                key = longer
        by_key.setdefault(key, []).append(detail)
    deepest = [key for key in by_key if not any(other.startswith(f"{key}.") for other in by_key)]
    # A misspelt key comes first: it often explains a missing one.
    deepest.sort(key=lambda key: by_key[key][0]["type"] != "extra_forbidden")
    return [_describe(key, by_key[key], keys) for key in deepest]


def _describe(key: str, details: list[Any], keys: set[str]) -> str:
    kind, value = details[0]["type"], details[-1]["input"]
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
