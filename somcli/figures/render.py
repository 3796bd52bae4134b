"""Turn a figure into the same bytes every time."""

import zlib
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from somcli.figures.style import house_style

_SAVING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_type": zlib.Z_RLE}},
    "svg": {"metadata": {"Creator": None, "Date": None}},
    "pdf": {"metadata": {"Creator": None, "Producer": None, "CreationDate": None}},
}


@house_style()
def render(figure: Figure, format: str) -> bytes:
    """Return the content of a file. This fixes the figure's layout."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if not axis.get_label_text():  # Placing an empty label would measure every tick.
            axis.set_label_coords(0, 0)
    # While a figure has a layout engine, saving draws it twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    # Journals ask for TrueType (42), but Matplotlib embeds other outlines wrongly as that.
    texts = figure.findobj(Text) if format == "pdf" else []
    has_fallback_fonts = any(len(text.get_fontfamily()) > 1 for text in texts)
    with rc_context({"pdf.fonttype": 3 if has_fallback_fonts else 42}):
        figure.savefig(buffer := BytesIO(), format=format, **_SAVING[format])
    return buffer.getvalue()
