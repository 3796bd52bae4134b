"""Charts of rows and samples: where they lie, how they are predicted, and how they shift."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somcli.figures.maps import across_sides, segments
from somcli.figures.plot import Plot, line_entry, marker_entry
from somcli.figures.selection import named
from somcli.figures.style import ACCENT, GUIDE, HIGHLIGHT, INK, RULE
from somcli.figures.text import fitted, widest
from somcli.figures.wording import ROWS_OF, class_legend, superclass_titles
from somcli.number_text import tick_texts
from somcli.view import MapView

_SIZE = (5.2, 4.2)
_MAX_TARGETS = 12
_MOST_BARS = 20
_MOST_PANELS = 40
_SMALLEST_DOT, _LARGEST_DOT = 4, 90  # These are areas, in square points.
_ROUNDED = "Rows are drawn at rounded places, and a larger dot holds more rows."


def _dots(ax: Axes, places: np.ndarray, kinds: np.ndarray, colors: np.ndarray) -> None:
    """Draw a dot for each place and kind of row, with an area that grows with their count."""
    dots, counts = np.unique(np.column_stack([places, kinds]), axis=0, return_counts=True)
    largest = counts.max(initial=1)
    area = min(np.clip(4000 / max(len(places), 1), 4, 22), _LARGEST_DOT / largest)
    order = np.argsort(-counts, kind="stable")  # A large dot must not hide a small one.
    (x, y, kind), areas = dots[order].T, np.maximum(area * counts[order], _SMALLEST_DOT)
    ax.scatter(x, y, areas, colors[kind.astype(int)], linewidths=0)


def projection(view: MapView, plot: Plot) -> None:
    plot.title = "The map among the rows"
    seen, grid = view.projection, view.grid
    (ax,) = plot.subplots(1, _SIZE, keep_shape=True)
    names = [f"Component {n + 1} ({seen.explained_percent[n]:.1f} % of variance)" for n in (0, 1)]
    ax.set(adjustable="datalim", box_aspect=_SIZE[1] / _SIZE[0], xlabel=names[0], ylabel=names[1])

    palette = class_legend(view, plot, seen.row_labels)
    _dots(ax, seen.rows, seen.row_labels, to_rgba_array(palette if view.labels else ACCENT, 0.7))

    beyond = across_sides(grid, wrap=False)
    unit, side = np.nonzero(beyond > np.arange(grid.n_units)[:, None])
    mesh = np.stack([seen.units[unit], seen.units[beyond[unit, side]]], axis=1)
    width = float(np.clip(7 / np.sqrt(grid.n_units), 0.12, 0.8))
    segments(ax, mesh, to_rgba_array(INK, 0.7), width)
    ax.plot(*seen.units[view.hits > 0].T, "o", color=INK, ms=6 * width, mew=0)
    ax.plot(*seen.units[view.hits == 0].T, "o", color=INK, ms=5 * width, mew=width, mfc="white")

    if not view.labels:
        plot.legend("", [marker_entry("Row", ACCENT, "o")])
    plot.legend("", [line_entry("Neighbours", INK, 0.8), marker_entry("Unit", INK, "o", 4)])
    if (view.hits == 0).any():
        plot.legend("", [marker_entry("Unit with no rows", INK, "o", 4, mfc="white")])
    plot.notes.append("The first two principal components of the training rows, as scaled.")
    if seen.step:
        plot.notes.append(_ROUNDED)
    if len(seen.rows) < view.hits.sum():
        plot.notes.append(f"Shown: {len(seen.rows):,} of {view.hits.sum():,} rows.")
    if grid.toroidal:
        plot.notes.append("Links across the joined edges are left out.")


def predictions(view: MapView, plot: Plot) -> None:
    targets = [each.target for each in view.predictions]
    chosen = named(plot.options.features or ["*"], targets, "target")
    shown = [view.predictions[index] for index in plot.first(chosen, _MAX_TARGETS, "targets")]
    plot.title = f"Predictions for the {ROWS_OF[shown[0].split]}"
    side = 4.0 if len(shown) == 1 else 2.6
    axes = plot.subplots(len(shown), (side, side), keep_shape=True)
    for ax, each in zip(axes, shown, strict=True):
        points, name = np.column_stack([each.true, each.predicted]), fitted(each.target, 0.5 * side)
        _dots(ax, points, np.zeros(len(points)), to_rgba_array(ACCENT, 0.6))
        ends = min(ax.get_xlim() + ax.get_ylim()), max(ax.get_xlim() + ax.get_ylim())
        ax.plot(ends, ends, **GUIDE)
        ax.set(xlim=ends, ylim=ends, xlabel=f"True {name}", ylabel=f"Predicted {name}")
        scores = view.metrics.get(each.split, {}).get("targets", {}).get(each.target) or {}
        heading = [f"R² {scores['r2']:z.3f}"] if scores.get("r2") is not None else []
        if scores.get("rmse") is not None:
            heading.append(f"RMSE {tick_texts([scores['rmse']])[0]}")
        plot.heading(ax, ", ".join(heading))
    plot.notes.append("On the dashed line a prediction is right. Of many rows, a sample is shown.")
    if any(each.step for each in shown):
        plot.notes.append(f"{_ROUNDED} R² and RMSE are of the exact values.")
    if shown[0].split == "train":
        plot.notes.append("The map has seen these rows, so new ones will be predicted less well.")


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
