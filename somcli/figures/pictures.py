"""Maps of rows that are pictures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from somcli.figures import geometry
from somcli.figures.map_page import MapPage
from somcli.figures.page import Scale, class_swatches
from somcli.figures.palette import class_colors
from somcli.figures.style import DPI, LEAST_SIZE, RULE, ink_on, tint
from somcli.figures.text import fitted, recognisable, widest
from somcli.view import Labels, MapView

_MAX_WRITTEN_UNITS = 900


def images(view: MapView) -> Figure:
    page = MapPage(view, "Each unit's weights as a picture", side=4.6, cell=(0.28, 1.0))
    panels = page.maps(["Weights", "Unit labels"] if view.labels else [""])
    scale = Scale(view.values, "gray_r")
    white = np.ones((view.grid.n_units, 4))
    page.paint(panels[0], white, edge=RULE)
    _mosaic(page, panels[0], scale)
    # Crosses go in a corner, to spare the picture and the label.
    aside = np.array([0, 0.4]) if view.grid.hexagonal else np.array([0.36, 0.36])
    page.cross(panels[0], view.hits == 0, white, aside)
    if view.labels:
        page.cross(panels[1], view.hits == 0, _unit_labels(page, panels[1], view.labels), aside)
    page.colorbar("Pixel value\n(original units)", scale)
    if view.labels:
        page.legend("Class", class_swatches(view.labels.classes, list(_label_colors(view.labels))))
    return page.finish()


def _mosaic(page: MapPage, axes: Axes, scale: Scale) -> None:
    """All the pictures as one image, which draws far faster than an image for each unit."""
    view = page.view
    assert view.image
    low, high = geometry.bounds(view.grid)
    per_step = page.pitch * DPI
    height, width = view.image
    zoom = 0.94 * geometry.inner_square(view.grid) * per_step / max(height, width)
    down, across = _resampled(height, zoom), _resampled(width, zoom)
    pixels = (down[:, None] * width + across).ravel()
    tiles = scale.to_rgba(view.values[:, pixels], bytes=True)

    middles = (view.grid.positions - low) * per_step
    left, top = np.rint(middles - np.array([len(across), len(down)]) / 2).astype(int).clip(0).T
    rows, cols = np.divmod(np.arange(len(pixels)), len(across))
    canvas = np.zeros((*((high - low)[::-1] * per_step + 2).astype(int), 4), dtype=np.uint8)
    canvas[top[:, None] + rows, left[:, None] + cols] = tiles
    right, bottom = low + np.array(canvas.shape[1::-1]) / per_step
    extent = (low[0], right, bottom, low[1])
    axes.imshow(canvas, extent=extent, aspect="auto", interpolation="none", zorder=1.5)


def _resampled(length: int, zoom: float) -> np.ndarray:
    """Which of `length` pixels each pixel of the zoomed picture shows."""
    count = max(1, int(length * zoom))
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _label_colors(labels: Labels) -> np.ndarray:
    return tint(class_colors(len(labels.classes)), 0.6)


def _unit_labels(page: MapPage, axes: Axes, labels: Labels) -> np.ndarray:
    """Colour each unit by its label, and write that too if it fits. Returns the colours."""
    colors = _label_colors(labels)[labels.of_units]
    page.paint(axes, colors)
    room = 0.85 * page.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    if len(colors) <= _MAX_WRITTEN_UNITS and recognisable(labels.classes, names):
        size = min(0.4 * page.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
        page.write(axes, slice(None), [names[n] for n in labels.of_units], size, ink_on(colors))
    return colors
