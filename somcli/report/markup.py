"""HTML is made from templates, and data is packed into the forms that script/data.js reads."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from somcli.analysis.rounding import without_noise
from somcli.figures.palette import color_range
from somcli.number_text import decimals

_IMPORT = re.compile(r'^import (?:(\{[^}]*\}) from )?"\./(\w+)\.js";$', re.M)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:const|function|class) (\w+|\{[^}]*\}))", re.M)
PACKED_BYTES = 4 * 4 / 3
"""One packed number is a float32 in base64, and takes this many bytes."""


def html(template: str, *values: Any, **named: Any) -> Markup:
    """Fill in a template, escaping every value that is not already `Markup`."""
    # `Markup.format` would do the same in Python, at twice the cost.
    escaped = {name: escape(value) for name, value in named.items()}
    return Markup(template.format(*map(escape, values), **escaped))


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
        body = _IMPORT.sub(_as_constants, _EXPORT.sub("", source))
        modules[name] = f"const {name}_js = (() => {{\n{body}\nreturn {{ {exported} }};\n}})();\n"

    add("main")
    return "".join(modules.values())


def _as_constants(found: re.Match[str]) -> str:
    return f"const {found[1]} = {found[2]}_js;" if found[1] else ""


def as_json(content: Any) -> str:
    """Return JSON that is safe inside a script element."""
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", "\\u003c")


def size_of(content: Any) -> int:
    return len(as_json(content).encode())


def in_base64(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()


def packed(matrix: np.ndarray) -> dict[str, Any]:
    """Pack each column as float32 shares of its span, which keep the digits where values differ."""
    by_column = np.ascontiguousarray(matrix.T, dtype=np.float64)
    lows = np.nan_to_num(np.fmin.reduce(by_column, axis=1, initial=np.nan))
    by_column = by_column - lows[:, None]
    # A power of two leaves whole numbers, such as counts, exact.
    _, bits = np.frexp(np.fmax.reduce(by_column, axis=1, initial=0))
    spans = np.ldexp(1.0, bits)
    shares = (by_column / spans[:, None]).astype("<f4")
    return {"lows": lows.tolist(), "spans": spans.tolist(), "shares": in_base64(shares)}


def indices(values: Any) -> dict[str, Any]:
    """Pack whole numbers from -1 up in as few bits as they need."""
    array = np.asarray(values, np.int64)
    dtype = np.min_scalar_type(-1 - int(array.max(initial=0))).newbyteorder("<")
    return {"bits": 8 * dtype.itemsize, "bytes": in_base64(array.astype(dtype))}


def rounded(values: np.ndarray, spread: float, digits: int) -> list[float | None]:
    """Keep `digits` digits of the spread, or of a value that is smaller. NaN becomes None."""
    values = values.astype(np.float64)
    short = np.round(values, min(decimals(spread, digits), 100))
    short = np.where(np.abs(values) < spread / 100, without_noise(values, digits), short)
    return np.where(np.isfinite(short), short, np.array(None)).tolist()


def color_scale(values: np.ndarray, ramp: str, *, clip: bool = True) -> dict[str, Any]:
    """Return a scale whose colours run from `low` to `high`, and values from `least` to `most`."""
    known = values[np.isfinite(values)]
    least, most = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    low, high = color_range(values) if clip else (least, most)
    return {"ramp": ramp, "low": low, "high": high, "least": least, "most": most}
