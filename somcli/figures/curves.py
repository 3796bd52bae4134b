"""Line charts: how training went, and the scores of each number of superclasses."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from somcli.figures.evidence import superclass_plot
from somcli.figures.legends import (
    NAME_ROOM,
    superclass_notes,
)
from somcli.figures.palette import class_colors
from somcli.figures.plot import Plot, Request, describe, weight_units
from somcli.figures.style import (
    ACCENT,
    GUIDE,
    HIGHLIGHT,
    INK,
    limits_with_zero,
    use_round_ticks,
)
from somcli.figures.text import fitted
from somcli.superclasses.result import ScreeRow
from somcli.view import MapView

_CURVES = {
    "quantization_error": ("Quantization error", ACCENT),
    "weight_change": ("Weight change (RMS)", ACCENT),
    "radius": ("Radius (grid steps)", HIGHLIGHT),
    "learning_rate": ("Learning rate", HIGHLIGHT),
}
_SCORES = {
    "score": "Score that chooses k",
    "unexplained_variance_percent": "Unexplained variance (%)",
    "silhouette": "Mean silhouette",
    "mean_within_distance": "Mean distance within classes",
}
_MAX_MARKED_POINTS = 25


def _curve(ax: Axes, x: Any, y: Any, color: str, marker: str = "o", label: str = "") -> Line2D:
    """Draw a line, with a marker at each point if they are few."""
    marker = marker if len(x) <= _MAX_MARKED_POINTS else ""
    return ax.plot(x, y, color=color, marker=marker, label=label, clip_on=False)[0]


def training(view: MapView, request: Request) -> Plot:
    plot = Plot(request, "Training", describe(view))
    epochs = view.history["epoch"]
    shown = [column for column in _CURVES if np.isfinite(view.history[column]).any()]
    axes = plot.charts(len(shown), (2.5, 1.6), 2 if len(shown) == 4 else 3)
    for ax, column in zip(axes, shown, strict=True):
        (label, color), values = _CURVES[column], view.history[column]
        _curve(ax, epochs, values, color)
        ax.set(xlim=limits_with_zero(epochs), xlabel="Epoch")
        ax.set(ylim=limits_with_zero(values), ylabel=label)
        use_round_ticks(ax.xaxis, whole=epochs[-1] >= 2)
    plot.notes.append(
        f"The error is the mean distance ({view.metric}, {weight_units(view)}) from rows to their "
        "units as training met them. The change is that since the previous point."
    )
    if "learning_rate" not in shown:
        plot.notes.append("Batch training has no learning rate.")
    return plot


def scree_charts(plot: Plot, curves: Mapping[str, Sequence[ScreeRow]]) -> None:
    """Draw a chart for each score that there is, with a curve for each method."""
    every = [row for rows in curves.values() for row in rows]
    values = {score: np.array([getattr(row, score) for row in every], float) for score in _SCORES}
    shown = [score for score in _SCORES if np.isfinite(values[score]).any()]
    axes = plot.charts(len(shown), (2.5, 2), 2 if len(shown) == 4 else 3)
    most, colors = max(row.k for row in every), class_colors(len(curves))
    for ax, score in zip(axes, shown, strict=True):
        lines = []
        for (name, rows), color, marker in zip(curves.items(), colors, cycle("osD^v")):
            ks, scores = np.array([(row.k, getattr(row, score)) for row in rows], float).T
            lines.append(_curve(ax, ks, scores, color, marker, fitted(name, NAME_ROOM)))
        ax.set(xlim=(0.5, 1.03 * most + 0.3), xlabel="Number of superclasses, k")
        ax.set(ylim=limits_with_zero(values[score]), ylabel=_SCORES[score])
        use_round_ticks(ax.xaxis, 11 if most <= 10 else 5, whole=True)
    plot.legend("Method", lines)
    plot.notes.append(
        "A good k lies at a peak of the score or silhouette, or a bend in the variance."
    )


def scree(view: MapView, request: Request) -> Plot:
    plot, found = superclass_plot(view, request, "Scores for each number of superclasses")
    scree_charts(plot, {found.method: found.scree})
    entries = []
    for name, k, color in (("Chosen", found.k, INK), ("Runner-up", found.runner_up, "#a3abb4")):
        if k:
            look: dict[str, Any] = GUIDE | {"color": color, "label": f"{name}: k = {k}"}
            lines = [ax.axvline(k, **look) for ax in plot.axes]
            entries.append(lines[0])
    plot.legend("", entries)
    plot.notes += [f"Distances are in {weight_units(view)}.", *superclass_notes(view)]
    return plot
