"""Rows as dots in a chart."""

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.page import ROWS_OF, Entry, Frame, Page, class_entries, describe, line_entry
from somcli.figures.palette import class_colors
from somcli.figures.panel import Axis, Panel
from somcli.figures.selection import by_position, first_only, named
from somcli.figures.style import ACCENT, INK, MUTED
from somcli.figures.text import fitted, numbers
from somcli.view import MapView

_SIZE = (5.2, 4.2)
_MAX_TARGETS = 12
_SMALLEST_DOT, _LARGEST_DOT = 4, 90  # These are areas, in square points.
_ROUNDED = "Rows are drawn at rounded places, and a larger dot holds more rows."


def _dots(panel: Panel, places: np.ndarray, kinds: np.ndarray, colors: np.ndarray) -> None:
    """Draw a dot for each place and kind of row, with an area that grows with their count."""
    dots, counts = np.unique(np.column_stack([places, kinds]), axis=0, return_counts=True)
    largest = counts.max(initial=1)
    area = min(np.clip(4000 / max(len(places), 1), 4, 22), _LARGEST_DOT / largest)
    for count in np.unique(counts)[::-1]:
        own = dots[counts == count]
        size = max(area * count, _SMALLEST_DOT) ** 0.5
        panel.stamps(own[:, :2], colors[own[:, 2].astype(int)], "o", size)


def projection(view: MapView, frame: Frame) -> Page:
    page = Page(frame, "The map among the rows", describe(view))
    seen, grid = view.projection, view.grid
    # Both axes get the same scale, so that distances can be trusted.
    everything = np.vstack([seen.rows, seen.units])
    low, high = everything.min(axis=0), everything.max(axis=0)
    reach = 0.54 * np.multiply(_SIZE, ((high - low) / _SIZE).max() or 1)
    across, up = np.column_stack([(low + high) / 2 - reach, (low + high) / 2 + reach])
    first, second = (
        f"Component {n} ({v:.1f} % of variance)" for n, v in enumerate(seen.explained_percent, 1)
    )
    x, y = Axis.spanning("bottom", first, across, 0), Axis.spanning("left", second, up, 0)
    panel = page.panel(_SIZE, x, y, keeps_shape=True)

    classes = view.labels.classes if view.labels else ()
    palette = [*class_colors(len(classes)), MUTED if classes else ACCENT]
    _dots(panel, seen.rows, seen.row_labels, to_rgba_array(palette, 0.7))

    beyond = geometry.across_sides(grid, wrap=False)
    unit, side = np.nonzero(beyond > np.arange(grid.n_units)[:, None])
    mesh = np.stack([seen.units[unit], seen.units[beyond[unit, side]]], axis=1)
    width = float(np.clip(7 / np.sqrt(grid.n_units), 0.12, 0.8))
    panel.lines(mesh, to_rgba_array(INK, 0.7), width)
    panel.stamps(seen.units[view.hits > 0], INK, "o", 6 * width)
    panel.rings(seen.units[view.hits == 0], INK, 5 * width, width)

    unlabelled = ["No label" if classes else "Row"] if (seen.row_labels < 0).any() else []
    page.key("Class" if classes else "", class_entries([*classes, *unlabelled], palette, "o"))
    entries = [Entry("Unit", INK, "o", 4), line_entry("Neighbours", INK, 0.8)]
    if (view.hits == 0).any():
        entries.insert(1, Entry("Unit with no rows", INK, "o", 4, hollow=True))
    page.key("", entries)
    page.notes.append("The first two principal components of the training rows, as scaled.")
    if seen.step:
        page.notes.append(_ROUNDED)
    if len(seen.rows) < view.hits.sum():
        page.notes.append(f"Shown: {len(seen.rows):,} of {view.hits.sum():,} rows.")
    if grid.toroidal:
        page.notes.append("Links across the joined edges are left out.")
    return page


def predictions(view: MapView, frame: Frame) -> Page:
    targets = by_position([each.target for each in view.predictions])
    chosen = named(frame.options.features or ["*"], targets, "target")
    shown = [view.predictions[index] for index in chosen[:_MAX_TARGETS]]
    page = Page(frame, f"Predictions for the {ROWS_OF[shown[0].split]}", describe(view))
    side = 4.0 if len(shown) == 1 else 2.6
    for each in shown:
        points, name = np.column_stack([each.true, each.predicted]), fitted(each.target, 0.5 * side)
        x = Axis.spanning("bottom", f"True {name}", points)
        y = Axis.spanning("left", f"Predicted {name}", points)
        scores = view.metrics.get(each.split, {}).get("targets", {}).get(each.target) or {}
        heading = [f"R² {scores['r2']:z.3f}"] if scores.get("r2") is not None else []
        heading += (
            [f"RMSE {numbers([scores['rmse']])[0]}"] if scores.get("rmse") is not None else []
        )
        panel = page.panel((side, side), x, y, heading=", ".join(heading), keeps_shape=True)
        _dots(panel, points, np.zeros(len(points)), to_rgba_array(ACCENT, 0.6))
        panel.lines([np.transpose([x.limits, y.limits])], INK, 0.9, dashed=True)
    page.notes.append("On the dashed line a prediction is right. Of many rows, a sample is shown.")
    if any(each.step for each in shown):
        page.notes.append(f"{_ROUNDED} R² and RMSE are of the exact values.")
    if shown[0].split == "train":
        page.notes.append("The map has seen these rows, so new ones will be predicted less well.")
    page.notes += first_only(len(chosen), _MAX_TARGETS, "targets")
    return page
