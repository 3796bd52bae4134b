"""One map or chart: its axes, and the marks on it. Lengths are in inches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from matplotlib.colors import to_rgba_array

from somcli.figures.marks import Label, Picture, Shapes, Stamps
from somcli.figures.scale import Scale, round_numbers, varies
from somcli.figures.style import BODY_SIZE, INK, MUTED, POINTS_PER_INCH, SMALL_SIZE
from somcli.figures.text import numbers, widest, width_of

TICK_LENGTH = 0.04
NAME_SPACE = 0.05
CURVE_WIDTH = 1.4

_MAX_MARKED_POINTS = 25

Side = Literal["left", "right", "top", "bottom"]


@dataclass(frozen=True)
class Axis:
    side: Side
    limits: tuple[float, float]
    """At the left or the bottom, and at the other end."""
    places: Sequence[float] = ()
    names: Sequence[str] = ()
    title: str = ""
    ruled: bool = False
    """Whether it has a line and tick marks."""
    size: float = SMALL_SIZE
    color: str = MUTED
    angle: float = 0
    title_size: float = BODY_SIZE
    title_color: str = INK

    @classmethod
    def spanning(
        cls, side: Side, title: str, values: Any, margin: float = 0.05, *, whole: bool = False
    ) -> Self:
        """A ruled axis over `values`, with round numbers. If they end at zero, so does it."""
        finite = np.extract(np.isfinite(values), values)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        if not varies(low, high):
            low, high = low - (abs(low) or 1), high + (abs(low) or 1)
        spare = margin * (high - low)
        limits = (low - spare if low else 0, high + spare)
        places = round_numbers(*limits, 10 if whole and high <= 10 else 5, whole=whole)
        return cls(side, limits, places, numbers(places), title, ruled=True)

    @property
    def horizontal(self) -> bool:
        return self.side in ("top", "bottom")

    @property
    def align(self) -> Literal["left", "center", "right"]:
        """Which part of a name is at its place."""
        if self.horizontal and not self.angle:
            return "center"
        return "left" if self.side in ("top", "right") else "right"

    @property
    def names_from(self) -> float:
        """How far from the panel the names begin."""
        return NAME_SPACE + (TICK_LENGTH if self.ruled else 0)

    @property
    def title_at(self) -> float:
        """How far from the panel the middle of the title is."""
        return self._names_end + 0.03 + 0.6 * self.title_size / POINTS_PER_INCH

    @property
    def depth(self) -> float:
        """The room that it takes beside the panel."""
        half_line = 0.6 * self.title_size / POINTS_PER_INCH
        return self.title_at + half_line if self.title else self._names_end

    @property
    def _names_end(self) -> float:
        if not len(self.names):
            return 0
        turn = math.radians(self.angle if self.horizontal else 90)
        length, height = widest(self.names, self.size), 1.1 * self.size / POINTS_PER_INCH
        return self.names_from + length * math.sin(turn) + height * math.cos(turn)

    def along(self, length: float, places: Any) -> np.ndarray:
        """How far each place is from the left or the bottom."""
        low, high = self.limits
        return length * (np.asarray(places, dtype=np.float64) - low) / (high - low)

    def thinned(self, length: float) -> Self:
        """With every second or third name, and so on, if there is no room for all."""
        if len(self.names) < 2:
            return self
        needed = self.size / POINTS_PER_INCH
        if self.horizontal and self.angle:
            needed /= math.sin(math.radians(self.angle))
        elif self.horizontal:
            needed = widest(self.names, self.size) + 0.04
        step = math.ceil(needed / np.abs(np.diff(self.along(length, self.places))).min())
        return replace(self, places=self.places[::step], names=self.names[::step])


@dataclass
class Panel:
    width: float
    height: float
    x: Axis
    y: Axis
    heading: str = ""
    scale: Scale | None = None
    """Shown as a bar beside this panel."""
    keeps_shape: bool = False
    marks: list[Shapes | Stamps | Picture] = field(default_factory=list)
    """The lowest first. Labels lie over them all."""
    labels: list[Label] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.x, self.y = self.x.thinned(self.width), self.y.thinned(self.height)

    @property
    def least_zoom(self) -> float:
        """Below this, the title of an axis would be longer than the axis."""
        x, y = self.x, self.y
        wide, tall = width_of(x.title, x.title_size), width_of(y.title, y.title_size)
        return max(wide / self.width, tall / self.height)

    def shapes(self, outlines: Any, colors: Any) -> None:
        """Polygons, (shapes, corners, 2)."""
        self.lines(outlines, colors, width=0)

    def lines(self, paths: Any, colors: Any, width: float, *, dashed: bool = False) -> None:
        """Open paths, (paths, points, 2). A NaN breaks one."""
        if len(paths):
            points = np.asarray(paths, dtype=np.float64)
            self.marks.append(Shapes(points, to_rgba_array(colors), width, dashed))

    def stamps(self, places: Any, colors: Any, shape: np.ndarray | str, size: float = 0) -> None:
        """One outline, or one of Matplotlib's markers at a size in points, at (places, 2)."""
        if len(places):
            points = np.asarray(places, dtype=np.float64)
            self.marks.append(Stamps(points, to_rgba_array(colors), shape, size))

    def curve(self, x: Any, y: Any, color: Any, marker: str = "o") -> None:
        """With a marker at each point, if they are few."""
        points = np.column_stack([x, y]).astype(np.float64)
        self.lines([points], color, CURVE_WIDTH)
        if len(points) <= _MAX_MARKED_POINTS:
            self.stamps(points[np.isfinite(points).all(axis=1)], color, marker, 4)

    def rings(self, places: Any, color: Any, size: float, width: float = 0.6) -> None:
        """White discs with an edge."""
        self.stamps(places, color, "o", size + width)
        self.stamps(places, "white", "o", size - width)

    def level(self, y: Any, color: Any, width: float, *, dashed: bool = False) -> None:
        """A line across the panel at each `y`."""
        paths = [[(x, each) for x in self.x.limits] for each in np.atleast_1d(y)]
        self.lines(paths, color, width, dashed=dashed)

    def upright(self, x: float, color: Any, width: float, *, dashed: bool = False) -> None:
        self.lines([[(x, y) for y in self.y.limits]], color, width, dashed=dashed)

    def write(self, x: float, y: float, text: str, size: float = SMALL_SIZE, **look: Any) -> None:
        self.labels.append(Label(x, y, text, size, **look))
