"""Each unit's weights as a picture, and a picture whose pixels are coloured by superclass."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somcli.figures.fields import add_mosaic, cross_aside, draw_fields
from somcli.figures.maps import Maps
from somcli.figures.palette import class_colors, numbered_colors
from somcli.figures.plot import Plot
from somcli.figures.style import ColorScale, tint, use_round_ticks, write_on
from somcli.figures.text import LEAST_SIZE, fitted, recognisable, widest
from somcli.figures.unit_pictures import unit_pictures
from somcli.figures.wording import class_legend, superclass_legend, superclass_notes, value_units
from somcli.number_text import percent
from somcli.view import Labels, MapView

_MAX_WRITTEN_UNITS = 900


def images(view: MapView, plot: Plot) -> None:
    if view.fields or plot.options.variable:
        return draw_fields(view, plot)
    count = 2 if view.labels else 1
    maps = Maps(view, plot, "Each unit's weights as a picture", 4.6, (0.28, 1.0), count)
    ((_, pictures),) = unit_pictures(view)
    ends = float(view.values.min()), float(view.values.max())
    scale = ColorScale(view.values, "gray_r", plot.options, ends)
    _, height, width = pictures.shape
    image, _ = add_mosaic(maps, maps.ax, pictures, width / height, scale)
    plot.colorbar(image, f"Pixel value\n({value_units(view)})", [maps.ax])
    if view.labels:
        plot.heading(maps.ax, "Weights")
        plot.heading(plot.axes[1], "Unit labels")
        _unit_labels(maps, plot.axes[1], view.labels)


def _unit_labels(maps: Maps, ax: Axes, labels: Labels) -> None:
    """Colour each unit by its label, and write that too if it fits."""
    palette = tint(class_colors(len(labels.classes)), 0.6)
    colors = palette[labels.of_units]
    maps.paint(ax, colors)
    cross_aside(maps, ax, colors)
    class_legend(maps.plot, labels.classes, palette)
    room = 0.85 * maps.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    size = min(0.4 * maps.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
    if len(colors) <= _MAX_WRITTEN_UNITS and recognisable(labels.classes, names):
        write_on(ax, maps.grid.positions, [names[n] for n in labels.of_units], size, colors)


def scene(view: MapView, plot: Plot) -> None:
    plot.title, found, grid = "The scene by superclass", view.superclasses, view.scene
    assert found and grid
    shape = np.array(grid.units.shape[::-1])
    (ax,) = plot.subplots(1, np.maximum(5 * shape / shape.max(), 1), keep_shape=True)
    palette = to_rgba_array(numbered_colors(found.numbers))
    colors = np.vstack([np.zeros(4), palette[found.labels - 1]])
    ax.pcolormesh(grid.x, grid.y, colors[grid.units], shading="nearest", rasterized=True)
    ax.set(xlabel=fitted(grid.x_name, 2), ylabel=fitted(grid.y_name, 2))
    ax.set_box_aspect(shape[1] / shape[0])
    ax.yaxis.set_inverted(grid.y_name == "pixel_row")
    use_round_ticks(ax.xaxis, 4)
    use_round_ticks(ax.yaxis, 4)
    superclass_legend(view, plot, [percent(profile.share, 1) for profile in view.profiles])
    plot.notes += superclass_notes(view)
    if not grid.units.all():
        plot.notes.append("Blank places have no data, or were left out.")
    if grid.step > 1:
        plot.notes.append(f"One line and column in {grid.step} is drawn.")
    if grid.n_files > 1:
        plot.notes.append(f"The first of {grid.n_files} files is drawn; the shares are of all.")
