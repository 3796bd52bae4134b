"""This figure shows a picture or raster, coloured by superclass."""

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures.legends import superclass_entries, superclass_notes
from somcli.figures.palette import numbered_colors
from somcli.figures.plot import Plot, Request, describe
from somcli.figures.style import use_round_ticks
from somcli.figures.text import fitted
from somcli.number_text import percent
from somcli.view import MapView


def scene(view: MapView, request: Request) -> Plot:
    found, grid = view.superclasses, view.scene
    assert found and grid
    plot = Plot(request, "The scene by superclass", describe(view))
    shape = np.array(grid.units.shape[::-1])
    (ax,) = plot.subplots(1, np.maximum(5 * shape / shape.max(), 1), keep_shape=True)
    palette = numbered_colors(found.numbers)
    colors = np.vstack([np.zeros(4), to_rgba_array(palette)[found.labels - 1]])
    ax.pcolormesh(grid.x, grid.y, colors[grid.units], shading="nearest", rasterized=True)
    ax.set(xlabel=fitted(grid.x_name, 2), ylabel=fitted(grid.y_name, 2))
    ax.set_box_aspect(shape[1] / shape[0])
    ax.yaxis.set_inverted(grid.y_name == "pixel_row")
    use_round_ticks(ax.xaxis, 4)
    use_round_ticks(ax.yaxis, 4)
    shares = [percent(profile.share, 1) for profile in view.profiles]
    plot.legend("Superclass", superclass_entries(view, 3, palette, shares))
    plot.notes += superclass_notes(view)
    if not grid.units.all():
        plot.notes.append("Blank places have no data, or were left out.")
    if grid.step > 1:
        plot.notes.append(f"One line and column in {grid.step} is drawn.")
    if grid.n_files > 1:
        plot.notes.append(f"The first of {grid.n_files} files is drawn; the shares are of all.")
    return plot
