"""A figure as the bytes of a file: the same bytes every time."""

from io import BytesIO
from typing import Any, Literal

from matplotlib.figure import Figure

from somcli.figures.style import DPI, house_style

Format = Literal["png", "svg", "pdf"]

_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Creator": None, "Date": None}},
    "pdf": {"metadata": {"Creator": None, "Producer": None, "CreationDate": None}},
}


def render(figure: Figure, format: Format) -> bytes:
    buffer = BytesIO()
    with house_style():
        figure.savefig(buffer, format=format, dpi=DPI, **_OPTIONS[format])
    return buffer.getvalue()
