"""Entries for legends, and the words with which figures name superclasses."""

from collections.abc import Sequence
from typing import Any

from matplotlib.lines import Line2D

from somcli.figures.text import fitted, width_of
from somcli.view import MapView

NAME_ROOM = 2.4
"""The inches that a name may take."""
LEGEND_ROWS = 27

_MAX_ENTRIES = 100


def marker_entry(label: str, color: Any, marker: str = "s", size: float = 8, **look: Any) -> Line2D:
    return Line2D([], [], label=label, color=color, marker=marker, ms=size, ls="none", **look)


def line_entry(label: str, color: Any, width: float) -> Line2D:
    return Line2D([], [], label=label, color=color, linewidth=width, solid_capstyle="butt")


def text_entry(label: str) -> Line2D:
    entry = marker_entry(label, "none", "")
    entry.set_label(label)  # The constructor would skip an empty label.
    return entry


def class_entries(names: Sequence[str], colors: Sequence[Any], marker: str = "s") -> list[Line2D]:
    room = NAME_ROOM if len(names) <= LEGEND_ROWS else 0.7 * NAME_ROOM
    shown = zip(names[:_MAX_ENTRIES], colors, strict=False)
    entries = [marker_entry(fitted(name, room), color, marker) for name, color in shown]
    return entries + _rest(len(names))


def superclass_entries(
    view: MapView, room: float, colors: Sequence[Any], details: Sequence[str] = ()
) -> list[Line2D]:
    labels = superclass_titles(view, room if len(colors) <= LEGEND_ROWS else min(room, 1.7))
    if details:
        labels = [f"{title} ({more})" for title, more in zip(labels, details, strict=True)]
    return [*map(marker_entry, labels[:_MAX_ENTRIES], colors), *_rest(len(labels))]


def _rest(count: int) -> list[Line2D]:
    return [text_entry(f"and {count - _MAX_ENTRIES:,} more")] if count > _MAX_ENTRIES else []


def superclass_titles(view: MapView, room: float = NAME_ROOM) -> list[str]:
    """Return each superclass's number, followed by its name or title."""
    titles = []
    for profile in view.profiles:
        text = view.heading(profile.superclass)
        # A title loses whole terms, as the halves of two would read as one that is false.
        if text.endswith(profile.title):
            while width_of(text) > room and ", " in (text := text.removesuffix(", …")):
                text = text.rpartition(", ")[0] + ", …"
        titles.append(fitted(text, room))
    return titles


def superclass_notes(view: MapView) -> list[str]:
    found = view.superclasses
    assert found
    verdict = f" They are {view.verdict}." if view.verdict and found.k > 1 else ""
    return [f"Superclasses by the {found.method} method.{verdict}", *found.notes]
