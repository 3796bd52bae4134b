"""What a figure holds, before it is laid out: a title, panels, keys and notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from somcli.figures.options import Options
from somcli.figures.panel import Axis, Panel
from somcli.figures.scale import Scale
from somcli.figures.style import BODY_SIZE, GRID, RULE_WIDTH
from somcli.figures.text import fitted
from somcli.superclasses.result import Superclasses
from somcli.view import MapView

NAME_ROOM = 2.4
KEY_ROWS = 25
ROWS_OF = {"train": "training rows", "validation": "validation rows", "test": "test rows"}

_MAX_KEY_ENTRIES = 100


@dataclass(frozen=True)
class Frame:
    """What a kind is told besides the view."""

    options: Options
    zoom: tuple[float, float] = (1, 1)
    """Of the panels' width and height, to fit a size. Text keeps its own."""


@dataclass(frozen=True)
class Entry:
    """A line of a legend: one of Matplotlib's markers, a line of some `width`, or both."""

    label: str
    color: Any
    marker: str = "s"
    size: float = 8
    width: float = 0
    dashed: bool = False
    hollow: bool = False


@dataclass(frozen=True)
class Key:
    heading: str
    shows: Sequence[Entry] | Scale
    to_scale: bool = False
    """Whether its entries are as large as marks on the panel, which then must keep its size."""


def line_entry(label: str, color: Any, width: float, *, dashed: bool = False) -> Entry:
    return Entry(label, color, marker="", size=0, width=width, dashed=dashed)


def class_entries(names: Sequence[str], colors: Sequence[Any], marker: str = "s") -> list[Entry]:
    room = NAME_ROOM if len(names) <= KEY_ROWS else 0.7 * NAME_ROOM
    shown = zip(names[:_MAX_KEY_ENTRIES], colors, strict=False)
    entries = [Entry(fitted(name, room), color, marker) for name, color in shown]
    if len(names) > len(entries):
        entries.append(Entry(f"and {len(names) - len(entries):,} more", "none"))
    return entries


def superclass_titles(view: MapView, room: float = 1.7) -> list[str]:
    """Each one's number, and its name if it has one."""
    found = view.superclasses
    assert found
    return [fitted(found.title(number), room) for number in range(1, found.k + 1)]


def superclass_notes(found: Superclasses) -> list[str]:
    verdict = f" They are {found.verdict}." if found.verdict and found.k > 1 else ""
    return [f"Superclasses by the {found.method} method.{verdict}", *found.notes]


def describe(view: MapView) -> str:
    grid = view.grid
    shape = f"{grid.rows} × {grid.cols} {grid.topology} {'torus' if grid.toroidal else 'map'}"
    return f"{fitted(view.name, 2.2, BODY_SIZE)} · {shape}"


def weight_units(view: MapView) -> str:
    return "original units" if view.scale == "none" else "scaled units"


class Page:
    def __init__(self, frame: Frame, title: str, subtitle: str) -> None:
        self.options, self.zoom = frame.options, frame.zoom
        self.title = title if frame.options.title is None else frame.options.title
        self.subtitle = subtitle
        self.panels: list[Panel] = []
        self.across: int | None = None
        """Panels in a row. By default, as many as suit the shape of the page."""
        self.least_zoom = 0.0
        """Below this its names would not fit, so the whole page shrinks instead."""
        self.keys: list[Key] = []
        self.notes: list[str] = []
        """The caption: how to read the figure, and what it leaves out."""
        self.advice: list[str] = []
        """For the terminal."""

    def panel(self, size: tuple[float, float], x: Axis, y: Axis, **more: Any) -> Panel:
        zoom = (min(self.zoom),) * 2 if more.get("keeps_shape") else self.zoom
        self.panels.append(Panel(size[0] * zoom[0], size[1] * zoom[1], x, y, **more))
        return self.panels[-1]

    def chart(self, size: tuple[float, float], x: Axis, y: Axis, heading: str = "") -> Panel:
        """A panel with a faint line at each number of `y`."""
        panel = self.panel(size, x, y, heading=heading)
        panel.level(panel.y.places, GRID, RULE_WIDTH)
        return panel

    def key(self, heading: str, shows: Sequence[Entry] | Scale, *, to_scale: bool = False) -> None:
        self.keys.append(Key(heading, shows, to_scale))

    def superclass_key(
        self, view: MapView, colors: Sequence[Any], details: Sequence[str] = ()
    ) -> None:
        labels = superclass_titles(view)[:_MAX_KEY_ENTRIES]
        if details:
            labels = [f"{title}: {more}" for title, more in zip(labels, details, strict=False)]
        self.key("Superclass", [Entry(*pair) for pair in zip(labels, colors, strict=False)])
