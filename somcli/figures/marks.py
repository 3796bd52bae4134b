"""What a panel can hold. Places are in the panel's coordinates, and sizes in points."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.collections import Collection
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, AffineDeltaTransform, Transform

from somcli.figures import geometry
from somcli.figures.style import INK, SMALL_SIZE

DASHES = (0, (3, 2))

_FEW_SHAPES = 100
_SHAPES_PER_PATH = 1000
_MOST_VECTOR_SHAPES = 20_000


class Label(NamedTuple):
    """One line of text, whose middle is level with `y`."""

    x: float
    y: float
    text: str
    size: float = SMALL_SIZE
    color: str = INK
    align: Literal["left", "center", "right"] = "center"
    angle: float = 0
    bold: bool = False


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """(height, width, 4) bytes, the top row first."""
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top."""


@dataclass(frozen=True)
class Shapes:
    """Filled polygons or, with a `width`, open lines."""

    points: np.ndarray
    """(shapes, points, 2)."""
    colors: np.ndarray
    """(shapes, 4), or (1, 4) for all."""
    width: float = 0
    dashed: bool = False

    def collection(self, places: Transform, points: Transform, shrink: float) -> Collection:
        paths, colors = self._paths()
        look: dict[str, Any] = {"facecolors": colors, "linewidths": 0}
        if self.width:
            look = {"facecolors": "none", "edgecolors": colors, "linewidths": shrink * self.width}
            look |= {"linestyles": [DASHES]} if self.dashed else {"capstyle": "round"}
        return _collection(paths, len(self.points), transform=places, **look)

    def _paths(self) -> tuple[list[Path], np.ndarray]:
        """A path costs more time and memory than a shape, so many shapes of a colour share one."""
        count, corners, _ = self.points.shape
        colors = np.broadcast_to(self.colors, (count, 4))
        if count <= _FEW_SHAPES:
            return list(map(Path, self.points)), colors
        keys = np.rint(colors * 255) @ 256.0 ** np.arange(4)
        order = np.argsort(keys, kind="stable")
        starts = np.union1d(
            np.flatnonzero(np.diff(keys[order])) + 1, np.arange(0, count, _SHAPES_PER_PATH)
        )
        codes = np.tile([Path.MOVETO, *[Path.LINETO] * (corners - 1)], _SHAPES_PER_PATH)
        batches = np.split(self.points[order].reshape(-1, 2), starts[1:] * corners)
        return [Path(batch, codes[: len(batch)]) for batch in batches], colors[order[starts]]


@dataclass(frozen=True)
class Stamps:
    """One shape at many places: an outline in the panel's coordinates, or a marker of a size."""

    places: np.ndarray
    """(stamps, 2)."""
    colors: np.ndarray
    shape: np.ndarray | str
    size: float = 0

    def collection(self, places: Transform, points: Transform, shrink: float) -> Collection:
        if isinstance(self.shape, str):
            path, transform = _marker(self.shape), Affine2D().scale(shrink * self.size) + points
        else:
            path, transform = Path(self.shape), AffineDeltaTransform(places)  # type: ignore[arg-type]
        look = {"facecolors": self.colors, "linewidths": 0, "transform": transform}
        return _collection(
            [path], len(self.places), offsets=self.places, offset_transform=places, **look
        )


@cache
def _marker(name: str) -> Path:
    if name == "x":  # Matplotlib's is two lines, which cannot be filled.
        return Path(geometry.cross(0.5))
    style = MarkerStyle(name)
    return style.get_path().transformed(style.get_transform())


def _collection(paths: list[Path], count: int, **look: Any) -> Collection:
    # Given one of everything, Matplotlib would ask for a figure and snap shapes to whole pixels.
    collection = Collection(antialiaseds=[True, True], clip_on=False, **look)
    collection.set_paths(paths)
    collection.set_rasterized(count > _MOST_VECTOR_SHAPES)
    return collection
