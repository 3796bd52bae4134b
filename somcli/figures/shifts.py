"""This figure shows how new rows differ from the training rows."""

import numpy as np

from somcli.figures.legends import marker_entry, superclass_titles
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.style import ACCENT, HIGHLIGHT, INK, use_round_ticks
from somcli.figures.text import fitted
from somcli.view import MapView

_MOST_BARS = 20


def drift(view: MapView, request: Request) -> Plot:
    measures = view.metrics["data"]
    groups = list(measures["superclasses"].values())
    features = sorted(
        measures["drift"].items(), key=lambda item: (-item[1]["drifted"], -(item[1]["psi"] or 0))
    )
    names = [f"{fitted(name, 1.4)}: {fitted(each['change'], 2.4)}" for name, each in features]
    panels = [(names, [each for _, each in features], "psi", 1, "Population stability index")]
    if groups:
        panels.append((superclass_titles(view, 3), groups, "share", 100, "Share of rows (%)"))
    plot = Plot(request, f"Drift in {measures['rows']:,} new rows", describe(view))
    heights = [1 + min(len(panel[1]), _MOST_BARS) for panel in panels]
    axes = plot.subplots(len(panels), (3, 0.2 * np.mean(heights)), across=1)
    if groups and (slots := axes[0].get_gridspec()):
        slots.set_height_ratios(heights)
    for ax, (labels, lines, key, factor, label) in zip(axes, panels, strict=True):
        shown = lines[:_MOST_BARS]
        places, colors = (
            np.arange(len(shown)),
            [HIGHLIGHT if e["drifted"] else ACCENT for e in shown],
        )
        ax.barh(places, [factor * (each[key] or 0) for each in shown], 0.7, color=colors)
        ax.set_yticks(places, labels[:_MOST_BARS])
        ax.set(xlabel=label, xlim=(0, None), ylim=(len(shown) - 0.4, -0.6))
        use_round_ticks(ax.xaxis)
    plot.legend("", [marker_entry("Drifted", HIGHLIGHT), marker_entry("Steady", ACCENT)])
    if before := [100 * each["training_share"] for each in groups[:_MOST_BARS]]:
        axes[1].plot(before, range(len(before)), "D", color=INK, ms=5, clip_on=False)
        axes[1].autoscale(axis="x")
        plot.legend("", [marker_entry("Training rows", INK, "D", 5)])
    plot.notes.append("Beside each feature are its new mean or share, and that of training.")
    if max(len(features), len(groups)) > _MOST_BARS:
        plot.notes.append(f"Each panel shows at most {_MOST_BARS} bars.")
    return plot
