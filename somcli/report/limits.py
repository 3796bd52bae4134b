"""What keeps the page under 10 MB, and the ways of making text and numbers short."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from somcli.view import MapView

# The script's data comes first and figures take the rest. The limits on counts and
# lengths keep all else on the page under the last 1.2 MB.
DATA_AND_FIGURE_BYTES = 8_800_000
FEATURE_BYTES = 2_000_000
ROW_BYTES = 2_000_000
ROW_VALUE_BYTES = 1_000_000
MAX_UNITS = 40_000
MAX_CLASSES = 200
MAX_PROFILES = 100
MAX_TABLE_FEATURES = 30
NAME_LENGTH = 80
CONFIG_LENGTH = 50_000


def as_json(content: Any) -> Markup:
    """ASCII only, and safe inside a script element."""
    return htmlsafe_json_dumps(content, separators=(",", ":"), allow_nan=False)


def while_they_fit(items: Iterable[Any], budget: int) -> list[Any]:
    """The first items, up to `budget` bytes of JSON."""
    taken = []
    for item in items:
        budget -= len(as_json(item)) + 1
        if budget < 0:
            break
        taken.append(item)
    return taken


def clipped(text: str, length: int = NAME_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def decimals(spread: float, digits: int = 3) -> int:
    """Places that resolve `digits` digits of a spread, however far from zero its values lie."""
    return max(0, digits - 1 - math.floor(math.log10(spread))) if spread > 0 else digits + 1


def rounded(values: np.ndarray, places: Iterable[int]) -> list[float | None]:
    """Each value to its number of places, and None for NaN."""
    return [
        round(value, place) if math.isfinite(value) else None
        for value, place in zip(values.tolist(), places, strict=False)
    ]


def telling_columns(view: MapView) -> list[int]:
    """Every column, those that vary most across the map first."""
    return np.argsort(-view.weights.var(axis=0), kind="stable").tolist()
