"""Rows as dots in a chart."""

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures import geometry
from somcli.figures.page import ROWS_OF, Entry, Frame, Page, class_entries, describe, line_entry
from somcli.figures.palette import class_colors
from somcli.figures.panel import Axis
from somcli.figures.selection import by_position, first_only, named
from somcli.figures.style import ACCENT, INK, MUTED
from somcli.figures.text import fitted, numbers
from somcli.view import MapView

_SIZE = (5.2, 4.2)
_MAX_TARGETS = 12


def _dot_size(count: int) -> float:
    return float(np.clip(4000 / max(count, 1), 4, 22)) ** 0.5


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
    colors = to_rgba_array(palette, 0.7)[seen.row_labels]
    panel.stamps(seen.rows, colors, "o", _dot_size(len(colors)))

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
        opacity = 0.7 if len(points) < 1000 else 0.35
        panel.stamps(points, to_rgba_array(ACCENT, opacity), "o", _dot_size(len(points)))
        panel.lines([np.transpose([x.limits, y.limits])], INK, 0.9, dashed=True)
    page.notes.append(
        "Each dot is a row; of many, a sample. On the dashed line a prediction is exact."
    )
    if shown[0].split == "train":
        page.notes.append("The map has seen these rows, so new ones will be predicted less well.")
    page.notes += first_only(len(chosen), _MAX_TARGETS, "targets")
    return page
