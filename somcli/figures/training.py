"""How training went."""

import numpy as np
from matplotlib.figure import Figure

from somcli.figures.map_page import describe, weight_units
from somcli.figures.page import Page
from somcli.figures.style import ACCENT, HIGHLIGHT
from somcli.view import MapView

_CURVES = {
    "quantization_error": ("Quantization error", ACCENT),
    "weight_change": ("Weight change (RMS)", ACCENT),
    "radius": ("Radius (grid steps)", HIGHLIGHT),
    "learning_rate": ("Learning rate", HIGHLIGHT),
}


def training(view: MapView) -> Figure:
    page = Page("Training", describe(view))
    epochs = view.history["epoch"]
    shown = [column for column in _CURVES if np.isfinite(view.history[column]).any()]
    across = 2 if len(shown) == 4 else 3
    for place, column in enumerate(shown):
        label, color = _CURVES[column]
        axes = page.chart("Epoch", label, (2.5, 1.6), divmod(place, across))
        marker = "o" if len(epochs) <= 25 else ""
        axes.plot(epochs, view.history[column], color=color, marker=marker, markersize=3)
        axes.update_datalim([(0, 0)])
        axes.set_xlim(left=0)
    page.notes.append(
        f"The error is the mean distance ({view.metric}, {weight_units(view)}) from rows to their "
        "units as training met them. The change is that since the previous point."
    )
    if "learning_rate" not in shown:
        page.notes.append("Batch training has no learning rate.")
    return page.finish()
