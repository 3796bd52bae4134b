"""The map as it lies among the rows."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.figures import geometry
from somcli.figures.map_page import describe
from somcli.figures.page import Page, class_swatches, stroke, swatch
from somcli.figures.palette import class_colors
from somcli.figures.style import ACCENT, INK, MUTED
from somcli.view import MapView

_SIZE = np.array([5.2, 4.2])


def projection(view: MapView) -> Figure:
    page = Page("The map among the rows", describe(view))
    seen, grid = view.projection, view.grid
    labels = [
        f"Component {n} ({v:.1f} % of variance)" for n, v in enumerate(seen.explained_percent, 1)
    ]
    axes = page.chart(labels[0], labels[1], (_SIZE[0], _SIZE[1]))
    axes.grid(False)

    classes = view.labels.classes if view.labels else ()
    palette = [*class_colors(len(classes)), MUTED if classes else ACCENT]
    area = float(np.clip(4000 / max(len(seen.rows), 1), 4, 22))
    colors = to_rgba_array(palette, 0.7)[seen.row_labels]
    axes.scatter(
        seen.rows[:, 0],
        seen.rows[:, 1],
        s=area,
        c=colors,
        linewidths=0,
        rasterized=len(colors) > 2000,
    )

    beyond = geometry.across_sides(grid, wrap=False)
    unit, side = np.nonzero(beyond > np.arange(grid.n_units)[:, None])
    mesh = np.stack([seen.units[unit], seen.units[beyond[unit, side]]], axis=1)
    width = float(np.clip(7 / np.sqrt(grid.n_units), 0.12, 0.8))
    links = LineCollection(
        list(mesh), colors=INK, lw=width, alpha=0.7, rasterized=len(mesh) > 20_000
    )
    axes.add_collection(links, autolim=False)
    faces = to_rgba_array([INK, "white"])[(view.hits == 0).astype(int)]
    x, y = seen.units.T
    axes.scatter(x, y, s=(5 * width) ** 2, c=faces, edgecolors=INK, lw=width, zorder=3)

    # Both axes get the same scale, so that distances can be trusted.
    everything = np.vstack([seen.rows, seen.units])
    low, high = everything.min(axis=0), everything.max(axis=0)
    reach = 0.54 * _SIZE * (((high - low) / _SIZE).max() or 1)
    xlim, ylim = np.column_stack([(low + high) / 2 - reach, (low + high) / 2 + reach])
    axes.set(xlim=xlim, ylim=ylim)

    names = [*classes, *(["No label" if classes else "Row"] * int((seen.row_labels < 0).any()))]
    page.legend("Class" if classes else None, class_swatches(names, palette, "o"))
    key = [swatch("Unit", INK, "o", 4), stroke("Neighbours", INK, linewidth=0.8)]
    if (view.hits == 0).any():
        key.insert(1, swatch("Unit with no rows", "white", "o", 4, mec=INK, markeredgewidth=0.8))
    page.legend(None, key)
    page.notes.append("The first two principal components of the training rows, as scaled.")
    if len(seen.rows) < view.hits.sum():
        page.notes.append(f"Shown: {len(seen.rows):,} of {view.hits.sum():,} rows.")
    if grid.toroidal:
        page.notes.append("Links across the joined edges are left out.")
    return page.finish()
