"""This figure shows each group's share of the superclasses, by condition or with its trend."""

import numpy as np

from somcli.figures.legends import superclass_titles
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.style import ACCENT, HIGHLIGHT, INK, RULE
from somcli.figures.text import fitted, widest
from somcli.view import MapView

_MOST_PANELS = 40


def contrast(view: MapView, request: Request) -> Plot:
    found = view.contrast
    assert found
    plot = Plot(request, f"Shares of the superclasses by {fitted(found.by, 3)}", describe(view))
    shown = np.sort(np.argsort(found.p, kind="stable")[:_MOST_PANELS])
    axes = plot.charts(len(shown), (2, 1.4))
    titles = superclass_titles(view, plot.panel_size[0] * 0.88)
    x, ticks = found.places.astype(float), np.arange(len(found.levels))
    names = [fitted(level, 1.2) for level in found.levels]
    for level in ticks:  # Dots stand side by side, so that equal shares do not hide each other.
        own = np.flatnonzero(found.places == level)
        x[own[found.pairs[own].argsort(kind="stable")]] += np.linspace(-0.15, 0.15, len(own))
    for ax, at in zip(axes, shown, strict=True):
        y, color = 100 * found.shares[:, at], HIGHLIGHT if found.q[at] < 0.05 else ACCENT
        ax.plot(x, y, "o", color=color, ms=3.5, mew=0, alpha=0.8, clip_on=False, zorder=3)
        for pair in np.unique(found.pairs) if found.paired else ():
            own = found.pairs == pair
            ax.plot(np.sort(x[own]), y[own][x[own].argsort()], color=RULE, lw=0.6)
        if names:
            ax.hlines(100 * found.means[:, at], ticks - 0.28, ticks + 0.28, INK, lw=1.2)
            crowded = widest(names) * len(names) > 0.9 * plot.panel_size[0]
            ax.set_xticks(ticks, names, rotation=90 * crowded)
            ax.set_xlim(-0.5, len(names) - 0.5)
        else:
            slope, ends = 100 * found.effects[at], np.array([x.min(), x.max()])
            ax.plot(ends, np.median(y - slope * x) + slope * ends, color=INK, lw=1.2)
            ax.xaxis.set_major_formatter("{x:.10g}")  # A year has no comma.
            ax.set_xlabel(fitted(found.by, 1.5))
        ax.set_title(f"{titles[at]}\nq = {found.q[at]:.3g}", loc="left", y=1)
        ax.set(ylim=(0, 1.08 * y.max() or 1), ylabel="Share (%)")
    lines = "Black lines are means" if names else "Lines have Sen's slope"
    plot.notes += [f"Each dot is a sample, in orange where q < 0.05. {lines}.", found.test]
    if len(shown) < len(found.p):
        plot.notes.append(f"These are the {_MOST_PANELS} superclasses with the lowest p.")
    return plot
