"""YAML as plain data, read the way people mean it.

PyYAML's own rules make text of `1e-3`, false of `no`, 7 of `007`, and let a repeated key win.
"""

import re
from typing import Any, ClassVar

import yaml

from somcli.errors import InputError

MAX_DEPTH = 20
MAX_VALUES = 3_000_000
"""This leaves room for a transform step for each of 100,000 columns."""
MAX_REPEATED = 200_000


class _TypedFloat(float):
    """This float remembers its spelling, in case it turns out to be a name such as `1.10`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in lines:
                    problem = f"{key.value} is already set on line {lines[key.value]}; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                lines[key.value] = key.start_mark.line + 1
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{3})*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: _TypedFloat(node.value))


def parse(text: str, place: str) -> Any:
    """Return the YAML as plain data. `place` names the text in errors."""
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        problem = " ".join(filter(None, (error.context, error.problem)))
        found = text[mark.index : mark.index + 1] if mark else ""
        if found == "\t":
            problem = "a tab cannot indent or separate in YAML; use spaces"
        elif found == "`":
            problem = "a line of backticks is Markdown, not YAML; remove it"
        elif "\xa0" in text:
            line = text[: text.index("\xa0")].count("\n") + 1
            problem += f"; line {line} has a no-break space, where YAML needs a plain one"
        elif "quoted scalar" in problem and ("escape" in problem or "hex" in problem):
            problem += "; put a path with backslashes in single quotes, or use /"
        raise InputError(f"{place}, line {mark.line + 1 if mark else 1}: {problem}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{place}: unreadable YAML: {' '.join(str(error).split())}") from None


def _check_size(text: str) -> None:
    """Count values as aliases would expand them, before anything is built."""
    count = repeated = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            inside_itself = any(event.anchor == anchor for anchor, _ in open_collections)
            size = MAX_REPEATED + 1 if inside_itself else sizes.get(event.anchor, 1)
            count, repeated = count + size, repeated + size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = count - before
        else:
            count += 1
        if len(open_collections) > MAX_DEPTH:
            raise ValueError(f"nested past the limit of {MAX_DEPTH} levels")
        if repeated > MAX_REPEATED:
            raise ValueError(f"aliases repeat past the limit of {MAX_REPEATED:,} values")
        if count > MAX_VALUES:
            raise ValueError(f"past the limit of {MAX_VALUES:,} values")


class _Dumper(yaml.CSafeDumper):
    def inline_list(self, items: list[Any]) -> yaml.Node:
        """Write a list on one line, or a list of sections with a line for each."""
        node = self.represent_sequence("tag:yaml.org,2002:seq", items)
        node.flow_style = not all(isinstance(item, dict) for item in items)
        for item in node.value:
            item.flow_style = True
        return node


_Dumper.add_representer(list, _Dumper.inline_list)
_Dumper.add_representer(_TypedFloat, lambda dumper, number: dumper.represent_float(float(number)))


def dump(tree: Any) -> str:
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
