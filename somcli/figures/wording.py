"""The words with which figures name a run, its units, classes and superclasses."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from somcli.figures.palette import class_colors, numbered_colors
from somcli.figures.plot import LEGEND_ROWS, Plot, marker_entry
from somcli.figures.style import MUTED, tint
from somcli.figures.text import BODY_SIZE, NAME_ROOM, fitted, width_of
from somcli.number_text import counted, percent
from somcli.view import MapView

ROWS_OF = {"train": "training rows", "validation": "validation rows", "test": "test rows"}

_CROWDED_ROOM = 1.7
"""A name may take this many inches in a legend of several columns."""


def subtitle(view: MapView) -> str:
    """Return the run's name and the shape of its map."""
    grid = view.grid
    shape = f"{grid.rows} × {grid.cols} {grid.topology} {'torus' if grid.toroidal else 'map'}"
    return f"{fitted(view.name, 2.2, BODY_SIZE)} · {shape}{' · weighted rows' * view.weighted}"


def class_legend(view: MapView, plot: Plot, dots: Any = None, strength: float = 1) -> np.ndarray:
    """List the classes and return their RGBA colours. `dots` are classes, with -1 for none."""
    names = view.labels.classes if view.labels else ()
    colors = tint([*class_colors(len(names)), MUTED], strength)
    if names and dots is not None and -1 in dots:
        names = (*names, "Other or none")
    room = NAME_ROOM if len(names) <= LEGEND_ROWS else _CROWDED_ROOM
    labels, marker = [fitted(name, room) for name in names], "s" if dots is None else "o"
    plot.legend("Class", map(marker_entry, labels, colors, repeat(marker)))
    return colors


def superclass_legend(
    view: MapView, plot: Plot, details: Sequence[str] = (), strength: float = 1
) -> np.ndarray:
    """List the superclasses, each with one of `details`. Return their RGBA colours."""
    colors = tint(numbered_colors([profile.superclass for profile in view.profiles]), strength)
    room = 4.0 if len(colors) <= LEGEND_ROWS else _CROWDED_ROOM
    labels = superclass_titles(view, 1.2 if plot.users_axes else room, details)
    plot.legend("Superclass", map(marker_entry, labels, colors))
    return colors


def superclass_titles(
    view: MapView, room: float = NAME_ROOM, details: Sequence[str] = ()
) -> list[str]:
    """Return each superclass's number, its name or title, and one of `details` in brackets."""
    titles = []
    for at, profile in enumerate(view.profiles):
        text = view.heading(profile.superclass)
        # A title loses whole terms, as the halves of two would read as one that is false.
        if text.endswith(profile.title):
            while width_of(text) > room and ", " in (text := text.removesuffix(", …")):
                text = text.rpartition(", ")[0] + ", …"
        titles.append(fitted(text, room) + (f" ({details[at]})" if details else ""))
    return titles


def superclass_sizes(view: MapView) -> list[str]:
    """Return each superclass's rows, and its share too where weights make the two disagree."""
    words = "{}, {} weighted" if view.weighted else "{}"
    return [words.format(counted(p.rows, "row"), percent(p.share, 1)) for p in view.profiles]


def superclass_notes(view: MapView) -> list[str]:
    found = view.superclasses
    assert found
    verdict = f" They are {view.verdict}." if view.verdict and found.k > 1 else ""
    distance = f", with {found.distance} distance" * (found.distance != "euclidean")
    return [f"Superclasses by the {found.method} method{distance}.{verdict}", *found.notes]
