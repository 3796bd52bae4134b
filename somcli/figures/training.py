"""How training went."""

import numpy as np

from somcli.figures.page import Frame, Page, describe, weight_units
from somcli.figures.panel import Axis
from somcli.figures.style import ACCENT, HIGHLIGHT
from somcli.view import MapView

_CURVES = {
    "quantization_error": ("Quantization error", ACCENT),
    "weight_change": ("Weight change (RMS)", ACCENT),
    "radius": ("Radius (grid steps)", HIGHLIGHT),
    "learning_rate": ("Learning rate", HIGHLIGHT),
}


def training(view: MapView, frame: Frame) -> Page:
    page = Page(frame, "Training", describe(view))
    epochs = view.history["epoch"]
    shown = [column for column in _CURVES if np.isfinite(view.history[column]).any()]
    page.across = 2 if len(shown) == 4 else 3
    x = Axis.spanning("bottom", "Epoch", np.append(0, epochs), whole=epochs[-1] >= 2)
    for column in shown:
        label, color = _CURVES[column]
        values = view.history[column]
        panel = page.chart((2.5, 1.6), x, Axis.spanning("left", label, np.append(0, values)))
        panel.curve(epochs, values, color)
    page.notes.append(
        f"The error is the mean distance ({view.metric}, {weight_units(view)}) from rows to their "
        "units as training met them. The change is that since the previous point."
    )
    if "learning_rate" not in shown:
        page.notes.append("Batch training has no learning rate.")
    return page
