"""Maps of rows that are pictures, or gridded fields such as weather maps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from somcli.figures import geometry
from somcli.figures.fields import (
    MASKED,
    chosen_fields,
    extent_text,
    field_panels,
    field_scale,
    field_shape,
    tiles_of,
)
from somcli.figures.legends import (
    class_entries,
    marker_entry,
)
from somcli.figures.map_plot import MapPlot, repeated
from somcli.figures.palette import class_colors
from somcli.figures.plot import Plot, Request
from somcli.figures.style import (
    LEAST_SIZE,
    RULE,
    TINY_SIZE,
    ColorScale,
    ink_on,
    tint,
    write,
)
from somcli.figures.text import fitted, recognisable, widest
from somcli.figures.unit_pictures import unit_pictures
from somcli.view import Labels, MapView

_MAX_WRITTEN_UNITS = 900
_MAX_FIELD_PANELS = 100
_MAX_MOSAIC_SIDE = 8000


def images(view: MapView, request: Request) -> Plot:
    if view.fields:
        return _fields(view, request)
    count = 2 if view.labels else 1
    plot = MapPlot(view, request, "Each unit's weights as a picture", 4.6, (0.28, 1.0), count)
    ((_, pictures),) = unit_pictures(view)
    ends = float(view.values.min()), float(view.values.max())
    scale = ColorScale(view.values, "gray_r", plot.options, ends)
    _, height, width = pictures.shape
    image = _mosaic(plot, plot.axes[0], pictures, width / height, scale)
    units = "transformed" if view.transformed else "original"
    plot.colorbar(image, f"Pixel value\n({units} units)", plot.axes[:1])
    if view.labels:
        plot.heading(plot.axes[0], "Weights")
        plot.heading(plot.axes[1], "Unit labels")
        _unit_labels(plot, plot.axes[1], view.labels)
    return plot


def _fields(view: MapView, request: Request) -> Plot:
    """Draw a panel for each unit if the units are few, and otherwise use the map's cells."""
    fields, notes = chosen_fields(view)
    if view.grid.n_units * len(fields) <= _MAX_FIELD_PANELS:
        plot = field_panels(view, request, fields)
    else:
        plot = MapPlot(view, request, "Each unit's pattern", 7, (0.5, 1.2), len(fields))
        for ax, (field, pictures) in zip(plot.axes, fields, strict=True):
            heading, scale = field_scale(view, field, pictures, request)
            plot.heading(ax, heading.replace("\n", " "))
            image = _mosaic(plot, ax, pictures, field_shape(field), scale, lift=0.06)
            plot.colorbar(image, axes=[ax])
            _write_shares(plot, ax)
        plot.notes.append(extent_text(fields[0][0]))
    if any(np.isnan(pictures[0]).any() for _, pictures in fields):
        plot.legend("", [marker_entry("No data", MASKED)])
    plot.notes += notes
    return plot


def _write_shares(plot: MapPlot, ax: Axes) -> None:
    hits, size = plot.view.hits, min(TINY_SIZE, plot.points / 6)
    if size >= LEAST_SIZE:
        for unit in np.flatnonzero(hits):
            x, y = plot.grid.positions[unit]
            write(ax, x, y + 0.38, f"{100 * hits[unit] / hits.sum():.1f}", size)
        plot.notes[:1] = ["Numbers are each unit's share of the training rows (%)."]


def _aside(plot: MapPlot) -> np.ndarray:
    """Return the offset at which a cross spares the picture and the label."""
    return np.array([0, 0.4]) if plot.grid.hexagonal else np.array([0.36, 0.36])


def _mosaic(
    plot: MapPlot, ax: Axes, pictures: np.ndarray, shape: float, scale: ColorScale, lift: float = 0
) -> AxesImage:
    """Draw all the pictures as one, which is far faster than a picture for each unit.

    `shape` is a picture's width over its height, and `lift` leaves room for a line under it.
    """
    grid = plot.grid
    outline = geometry.corners(grid)
    repeated(ax, outline * (1 + 0.3 / plot.points), grid.positions, facecolors=RULE)
    repeated(ax, outline * (1 - 0.5 / plot.points), grid.positions, facecolors="white")
    per_step = min(plot.pitch * plot.options.dpi, _MAX_MOSAIC_SIDE / max(plot.high - plot.low))
    side = (0.94 * geometry.inner_square(grid) - 2 * lift) * per_step
    down = _resampled(pictures.shape[1], side / max(shape, 1))
    across = _resampled(pictures.shape[2], side * min(shape, 1))
    tiles = tiles_of(pictures[:, down][:, :, across], scale)

    middles = (grid.positions - (0, lift) - plot.low) * per_step
    corners = np.rint(middles - np.array([len(across), len(down)]) / 2).astype(int).clip(0)
    canvas = np.zeros((*((plot.high - plot.low)[::-1] * per_step + 2).astype(int), 4), np.uint8)
    for (left, top), tile in zip(corners.tolist(), tiles, strict=True):
        canvas[top : top + len(down), left : left + len(across)] = tile
    right, bottom = plot.low + np.array(canvas.shape[1::-1]) / per_step
    extent = (plot.low[0], right, bottom, plot.low[1])
    image = ax.imshow(canvas, colorizer=scale, extent=extent, interpolation="none", zorder=1)
    plot.cross(ax, plot.view.hits == 0, "white", _aside(plot))
    return image


def _resampled(length: int, new_length: float) -> np.ndarray:
    """Return which of `length` pixels each pixel of the resized picture shows."""
    count = max(1, int(new_length))
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _unit_labels(plot: MapPlot, ax: Axes, labels: Labels) -> None:
    """Colour each unit by its label, and write that too if it fits."""
    palette = tint(class_colors(len(labels.classes)), 0.6)
    colors = palette[labels.of_units]
    plot.paint(ax, colors)
    plot.cross(ax, plot.view.hits == 0, colors, _aside(plot))
    plot.legend("Class", class_entries(labels.classes, list(palette)))
    room = 0.85 * plot.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    size = min(0.4 * plot.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
    if (
        len(colors) <= _MAX_WRITTEN_UNITS
        and size >= LEAST_SIZE
        and recognisable(labels.classes, names)
    ):
        plot.write(ax, slice(None), [names[n] for n in labels.of_units], size, ink_on(colors))
