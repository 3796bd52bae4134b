"""Turn a drawing function into a figure, and a figure into the same bytes every time."""

import zlib
from collections.abc import Callable
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from somcli.errors import InputError
from somcli.figures.options import Options
from somcli.figures.plot import Plot
from somcli.figures.style import house_style
from somcli.figures.wording import subtitle
from somcli.view import MapView

_SAVING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_type": zlib.Z_RLE}},
    "svg": {"metadata": {"Creator": None, "Date": None}},
    "pdf": {"metadata": {"Creator": None, "Producer": None, "CreationDate": None}},
}


@house_style()
def build(
    draw: Callable[[MapView, Plot], None], view: MapView, options: Options, ax: Axes | None
) -> Plot:
    """Return the finished plot. To meet a given size, it is first drawn at its usual one."""
    if ax and (options.size or "dpi" in options.stored):
        raise InputError("size= and dpi= cannot apply with ax=; set them on its figure")
    plot = Plot(options, subtitle(view), ax)
    draw(view, plot)
    plot.finish()
    if options.size:
        plot = Plot(options, subtitle(view), ax, *plot.zoom_for(options.size))
        draw(view, plot)
        plot.finish()
    return plot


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
