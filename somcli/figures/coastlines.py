"""Coastlines over geographic fields. data/README.md says where coastlines.npz comes from."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox
from scipy.interpolate import make_interp_spline

from somcli.figures.style import INK
from somcli.formats.layout import Field


def draw_coastlines(field: Field, pictures: Iterable[tuple[Axes, Bbox]], width: float) -> None:
    """Draw the coasts over each picture of an upright field, which fills a box of its axes."""
    if not field.geographic or min(len(set(field.x)), len(set(field.y))) < 2:
        return
    with np.load(Path(__file__).with_suffix(".npz")) as file:
        world = file["points"]  # Longitude and latitude, with NaN between two lines.
    longitudes = np.unwrap(field.x, period=360)
    turns = longitudes[0] // 360 + np.arange(-1, 3)
    points = np.concatenate([world + np.array([360 * turn, 0]) for turn in turns])
    places = np.column_stack([_place(points[:, 0], longitudes), _place(points[:, 1], field.y)])
    # Leave out the lines that lie wholly past one edge, which would swell a PDF.
    sides = np.hstack([~(places >= 0), ~(places <= 1)])
    crosses = ~(sides[1:] & sides[:-1]).any(axis=1)
    places[~(np.r_[crosses, False] | np.r_[False, crosses])] = np.nan
    for ax, box in pictures:
        x, y = (box.p0 + places * box.size).T
        (line,) = ax.plot(x, y, color=INK, linewidth=width, scalex=False, scaley=False)
        line.set(clip_box=TransformedBbox(box, ax.transData), in_layout=False)


def _place(degrees: np.ndarray, centres: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return places from 0 to 1 across the cells, which are drawn in one size."""
    rising, cells = np.unique(centres, return_index=True)
    return make_interp_spline(rising, (cells + 0.5) / len(centres), k=1)(degrees)
