"""HTML is made from templates, and the script from its modules."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from markupsafe import Markup

_IMPORT = re.compile(r'^import (?:\{([^}]*)\} from )?"\./(\w+)\.js";$', re.M)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:const|function|class) (\w+|\{[^}]*\}))", re.M)


def html(template: str, *values: Any, **named: Any) -> Markup:
    """Fill in a template, escaping every value that is not already `Markup`."""
    return Markup(template).format(*values, **named)


def joined(parts: Iterable[str]) -> Markup:
    return Markup("\n").join(parts)


def each(template: str, lines: Iterable[Iterable[Any]]) -> Markup:
    """Fill in a template once for each line of values."""
    return joined(html(template, *line) for line in lines)


def asset(name: str) -> str:
    return files("somcli.report").joinpath(name).read_text(encoding="utf-8")


def bundled_script() -> str:
    """Return the modules of script/ as one script, since a page cannot import from itself.

    They use only `import { a, b } from "./name.js"`, `import "./name.js"`, and `export` before a
    declaration. Each becomes a function that runs once and returns what it exports.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = asset(f"script/{name}.js")
        for _, imported in _IMPORT.findall(source):
            if imported not in modules:
                add(imported)
        exported = ", ".join(names.strip("{} ") for names in _EXPORT.findall(source))
        body = _IMPORT.sub(r"const {\1} = \2_js;", _EXPORT.sub("", source))
        modules[name] = f"const {name}_js = (() => {{\n{body}\nreturn {{ {exported} }};\n}})();\n"

    add("main")
    return "".join(modules.values())
