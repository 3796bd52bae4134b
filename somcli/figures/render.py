"""A page as the bytes of a file: the same bytes every time."""

from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.text import Text

from somcli.errors import InputError
from somcli.figures.artists import figure_of
from somcli.figures.layout import Sheet
from somcli.figures.style import house_style

MAX_PIXELS = 100_000_000

_NO_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Creator": None, "Date": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}


def render(sheet: Sheet, format: str) -> bytes:
    check_size(sheet)
    with house_style():
        figure = figure_of(sheet)
        # Journals ask for TrueType (42), but Matplotlib embeds other outlines wrongly as that.
        has_fallback_fonts = any(len(text.get_fontfamily()) > 1 for text in figure.findobj(Text))
        with rc_context({"pdf.fonttype": 3 if has_fallback_fonts else 42}):
            figure.savefig(buffer := BytesIO(), format=format, metadata=_NO_METADATA[format])
    return buffer.getvalue()


def check_size(sheet: Sheet) -> None:
    width, height = (round(side * sheet.page.options.dpi) for side in sheet.inches)
    if width * height > MAX_PIXELS:
        raise InputError(
            f"the figure would have {width:,} × {height:,} pixels, over the limit of "
            f"{MAX_PIXELS:,}; choose a lower dpi or a smaller size"
        )
