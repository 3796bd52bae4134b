"""The modules of script/ as one script, since a single file cannot import from itself.

They use only `import { a, b } from "./name.js"`, `import "./name.js"`, and `export` before a
declaration. Each becomes a function that runs once and returns what it exports.
"""

import re
from importlib.resources import files

_IMPORT = re.compile(r'^import (?:(\{[^}]*\}) from )?"\./(\w+)\.js";$', re.M)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:const|function|class) (\w+|\{[^}]*\}))", re.M)


def asset(name: str) -> str:
    return files("somcli.report").joinpath(name).read_text(encoding="utf-8")


def bundled(entry: str = "main") -> str:
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = asset(f"script/{name}.js")
        for _, imported in _IMPORT.findall(source):
            if imported not in modules:
                add(imported)
        exported = ", ".join(names.strip("{} ") for names in _EXPORT.findall(source))
        body = _IMPORT.sub(_as_constants, _EXPORT.sub("", source))
        modules[name] = f"const {name}_js = (() => {{\n{body}\nreturn {{ {exported} }};\n}})();\n"

    add(entry)
    return "".join(modules.values())


def _as_constants(found: re.Match[str]) -> str:
    return f"const {found[1]} = {found[2]}_js;" if found[1] else ""
