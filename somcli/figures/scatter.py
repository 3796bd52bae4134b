"""Rows as dots in a chart."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.maps import segments
from somcli.figures.plot import Plot, line_entry, marker_entry
from somcli.figures.selection import named
from somcli.figures.style import ACCENT, GUIDE, INK
from somcli.figures.text import fitted
from somcli.figures.wording import ROWS_OF, class_legend
from somcli.number_text import tick_texts
from somcli.view import MapView

_SIZE = (5.2, 4.2)
_MAX_TARGETS = 12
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

    beyond = geometry.across_sides(grid, wrap=False)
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
