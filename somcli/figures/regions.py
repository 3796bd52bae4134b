"""The map of superclasses."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from somcli.core.grid import NO_UNIT, Grid
from somcli.figures import geometry
from somcli.figures.map_page import MapPage
from somcli.figures.palette import class_colors
from somcli.figures.style import CENTRED, INK
from somcli.figures.text import POINTS_PER_INCH, counted
from somcli.view import MapView

_MAX_NUMBERS = 300
_DEEP_ENOUGH = 10


def superclasses(view: MapView) -> Figure:
    found = view.superclasses
    assert found
    page = MapPage(view, "Superclasses", side=4.2 if found.k <= 20 else 8)
    axes = page.map()
    palette = class_colors(found.k)
    page.fill(axes, to_rgba_array(palette)[found.labels - 1])

    size = float(np.clip(page.points / 3.5, 7, 11))
    badge = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": INK, "lw": 0.6}
    clearance = size * (1.3 + 0.45 * len(str(found.k))) / POINTS_PER_INCH / page.pitch
    for unit in _places_for_numbers(view.grid, found.labels, view.hits == 0, clearance):
        x, y = view.grid.positions[unit]
        number = str(found.labels[unit])
        axes.text(x, y, number, size=size, bbox=badge, **CENTRED)

    rows = np.bincount(found.labels - 1, view.hits, found.k).astype(int)
    page.superclass_legend(palette, [counted(held, "row") for held in rows])
    page.notes += [
        f"Method: {found.method}, {found.distance} distance.",
        found.reason,
        *found.notes,
    ]
    return page.finish()


def _places_for_numbers(
    grid: Grid, labels: np.ndarray, empty: np.ndarray, clearance: float
) -> list[int]:
    """A unit deep inside each patch of one label, large patches first, `clearance` apart."""
    own = np.arange(grid.n_units)
    beyond = geometry.across_sides(grid, wrap=False)
    joined = (beyond != NO_UNIT) & (labels[beyond] == labels[:, None])
    mates = np.where(joined, beyond, own[:, None])

    patch = own
    while not np.array_equal(lowest := patch[np.minimum(patch, patch[mates].min(axis=1))], patch):
        patch = lowest
    depth = np.zeros(grid.n_units)
    inside = joined.all(axis=1)
    for _ in range(_DEEP_ENOUGH):
        depth += inside
        inside = inside & inside[mates].all(axis=1)

    area = np.bincount(patch)[patch]
    centre = np.column_stack(
        [np.bincount(patch, along)[patch] / area for along in grid.positions.T]
    )
    off_centre = np.linalg.norm(grid.positions - centre, axis=1)
    # Where it can be helped, a number does not hide the mark of an empty unit.
    ranked = np.lexsort((off_centre, empty, -depth, -area))
    hearts = ranked[np.sort(np.unique(patch[ranked], return_index=True)[1])]
    is_main = np.zeros(len(hearts), dtype=bool)
    is_main[np.unique(labels[hearts], return_index=True)[1]] = True
    others = hearts[~is_main & (area[hearts] >= clearance**2)]

    places: list[int] = []
    for heart in [*hearts[is_main], *others][:_MAX_NUMBERS]:
        options = ranked[patch[ranked] == patch[heart]][:200]
        gaps = np.linalg.norm(grid.positions[options, None] - grid.positions[places], axis=2)
        places += options[(gaps >= clearance).all(axis=1)][:1].tolist()
    return places
