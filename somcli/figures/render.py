"""A figure as the bytes of a file: the same bytes every time."""

from io import BytesIO
from typing import Any, Literal

from matplotlib import rc_context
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
    # Journals ask for TrueType (42), but Matplotlib embeds other outline formats wrongly as that.
    has_fallback_fonts = any(len(text.get_fontfamily()) > 1 for text in figure.texts)
    with house_style(), rc_context({"pdf.fonttype": 3 if has_fallback_fonts else 42}):
        figure.savefig(buffer, format=format, dpi=DPI, **_OPTIONS[format])
    return buffer.getvalue()
