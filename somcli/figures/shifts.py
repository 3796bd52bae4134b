"""How the superclasses' shares shift: in new rows, between conditions, or along a trend."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from somcli.figures.plot import Plot, marker_entry
from somcli.figures.style import ACCENT, HIGHLIGHT, INK, RULE
from somcli.figures.text import fitted, widest
from somcli.figures.wording import superclass_titles
from somcli.view import MapView

_MOST_BARS = 20
_MOST_PANELS = 40


def drift(view: MapView, plot: Plot) -> None:
    measures = view.metrics["data"]
    plot.title = f"Drift in {measures['rows']:,} new rows"
    groups, features = list(measures["superclasses"].values()), measures["drift"]
    psi = {name: each["psi"] or 0 for name, each in features.items()}
    moved = sorted(features, key=lambda name: (-features[name]["drifted"], -psi[name]))
    moved = plot.first(moved, _MOST_BARS, "features")
    groups = plot.first(groups, _MOST_BARS, "superclasses")
    heights = [1 + len(bars) for bars in (moved, groups) if bars]
    axes = plot.subplots(len(heights), (3, 0.2 * np.mean(heights)), across=1)

    names = [f"{fitted(name, 1.4)}: {fitted(features[name]['change'], 2.4)}" for name in moved]
    _bars(axes[0], names, [psi[name] for name in moved], [features[name] for name in moved])
    axes[0].set(title="Features", xlabel="Population stability index", xlim=(0, None))
    plot.legend("", [marker_entry("Drifted", HIGHLIGHT), marker_entry("Steady", ACCENT)])
    plot.notes.append("Beside each feature are its new mean or share, and that of training.")
    if groups and (slots := axes[0].get_gridspec()):
        slots.set_height_ratios(heights)
        titles = superclass_titles(view, 3)[:_MOST_BARS]
        _bars(axes[1], titles, [100 * (each["share"] or 0) for each in groups], groups)
        before = [100 * each["training_share"] for each in groups]
        axes[1].plot(before, range(len(before)), "D", color=INK, ms=5, clip_on=False)
        axes[1].set(title="Superclasses", xlabel="Share of new rows (%)", xlim=(0, None))
        plot.legend("", [marker_entry("Share in training", INK, "D", 5)])


def _bars(ax: Axes, names: list[str], lengths: list[float], tests: list[dict[str, Any]]) -> None:
    colors = [HIGHLIGHT if test["drifted"] else ACCENT for test in tests]
    ax.barh(range(len(names)), lengths, 0.7, color=colors, tick_label=names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params("y", length=0, labelcolor=INK, gridOn=False)


def contrast(view: MapView, plot: Plot) -> None:
    found = view.contrast
    assert found
    plot.title = f"Shares of the superclasses by {fitted(found.by, 3)}"
    shown = plot.highest(-found.p, _MOST_PANELS, "superclasses with the lowest p")
    axes = plot.subplots(len(shown), (2.6, 1.5))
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
            ax.hlines(100 * found.means[:, at], ticks - 0.28, ticks + 0.28, INK, lw=1.2, zorder=4)
            crowded = widest(names) * len(names) > 0.9 * plot.panel_size[0]
            ax.set_xticks(ticks, names, rotation=90 * crowded)
            ax.set_xlim(-0.5, len(names) - 0.5)
        else:
            slope, ends = 100 * found.effects[at], np.array([x.min(), x.max()])
            ax.plot(ends, np.median(y - slope * x) + slope * ends, color=INK, lw=1.2)
            ax.xaxis.set_major_formatter("{x:.10g}")  # A year has no comma.
            ax.set_xlabel(fitted(found.by, 1.5))
        ax.set_title(f"{titles[at]}\nq = {found.q[at]:.2g}", loc="left", y=1)
        ax.set(ylim=(0, 1.08 * y.max() or 1), ylabel="Share (%)")
    lines = "Black lines are means" if names else "Lines have Sen's slope"
    plot.notes += [f"Each dot is a sample, in orange where q < 0.05. {lines}.", found.test]
