"""The kinds of figure, and what each needs. Matplotlib is imported only to draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from somcli.errors import InputError, suggestion
from somcli.figures.options import Options
from somcli.figures.rgb import rgb_channels
from somcli.figures.selection import select
from somcli.view import MapView

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_DETAILED_UNITS = 20_000
"""Past this, a cell is too small to hold a chart or a picture."""
_SMALL_MAP = 150


@dataclass(frozen=True)
class Need:
    what: str
    is_met: Callable[[MapView], object]


@dataclass(frozen=True)
class Kind:
    module: str
    """The module of this package that has a drawing function named after the kind."""
    description: str
    needs: tuple[Need, ...] = ()
    usual_features: int = 0
    """How many features it shows unless told which."""

    @property
    def takes_features(self) -> bool:
        return self.usual_features > 0

    def missing(self, view: MapView) -> str | None:
        """What the kind needs and this run lacks, worded to follow "needs"."""
        return next((need.what for need in self.needs if not need.is_met(view)), None)


_HISTORY = Need("a map trained for at least one step", lambda view: len(view.history["epoch"]))
_NEIGHBORS = Need("a map of at least two units", lambda view: view.grid.n_units > 1)
_ROOM = Need(
    f"a map of at most {MAX_DETAILED_UNITS:,} units",
    lambda view: view.grid.n_units <= MAX_DETAILED_UNITS,
)
_LABELS = Need("rows with known classes; set data.label", lambda view: view.labels)
_SCORED = Need(_LABELS.what, lambda view: view.confusion and view.confusion.counts.any())
_PICTURES = Need("rows that are pictures; set data.image", lambda view: view.image)
_SUPERCLASSES = Need("superclasses; run som superclass", lambda view: view.superclasses)
_TREE = Need(
    "superclasses from a method that builds a tree; run som superclass with --method ward",
    lambda view: view.superclasses and view.superclasses.linkage is not None,
)
_SEVERAL = Need(
    "at least two superclasses; run som superclass with --k 2 or more",
    lambda view: view.superclasses and np.isfinite(view.superclasses.silhouettes).any(),
)

KINDS = {
    "training": Kind("training", "Error, weight change, radius and rate over time", (_HISTORY,)),
    "umatrix": Kind("planes", "Each unit's distance to its neighbours", (_NEIGHBORS,)),
    "hits": Kind("contents", "Rows per unit, as cell size"),
    "components": Kind("planes", "A plane per feature, in original units", (), 12),
    "circular": Kind("charts", "Each unit's means as sectors of a circle", (_ROOM,), 8),
    "radar": Kind("charts", "Each unit's means on spokes", (_ROOM,), 8),
    "bars": Kind("charts", "Each unit's means as bars", (_ROOM,), 8),
    "lines": Kind("charts", "Each unit's means as a line", (_ROOM,), 12),
    "boxes": Kind("charts", "Each unit's quartiles and range as box plots", (_ROOM,), 6),
    "mapping": Kind("mapping", "Rows in their units: names where they fit, else dots"),
    "labels": Kind("contents", "The mix of classes in each unit, as pies", (_LABELS,)),
    "colors": Kind("planes", "Units as colours, before and after training"),
    "norm": Kind("planes", "Each weight vector's length on the visible spectrum"),
    "superclasses": Kind("regions", "The superclasses as numbered regions", (_SUPERCLASSES,)),
    "scree": Kind("evidence", "The scores of each number of superclasses", (_SUPERCLASSES,)),
    "dendrogram": Kind("evidence", "The tree that joins the units", (_NEIGHBORS, _TREE)),
    "silhouette": Kind("evidence", "How well each unit fits its superclass", (_SEVERAL,)),
    "projection": Kind("projection", "The grid over the rows, in two principal components"),
    "images": Kind("pictures", "Each unit's weights as a picture", (_PICTURES, _ROOM)),
    "confusion": Kind("confusion", "True classes against predicted ones", (_SCORED,)),
}

_ABOUT_SUPERCLASSES = ("superclasses", "scree", "dendrogram", "silhouette")


def usual_kinds(view: MapView) -> list[str]:
    """What `som train` draws unless told otherwise: a few quick figures that suit the data."""
    wanted = {"training", "umatrix", "superclasses", "labels" if view.labels else "hits"}
    if view.image:
        wanted |= {"images", "confusion"}
    elif rgb_channels(view):
        wanted.add("colors")
    else:
        wanted.add("circular" if view.grid.n_units <= _SMALL_MAP else "components")
    return [name for name, kind in KINDS.items() if name in wanted and not kind.missing(view)]


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        hint = suggestion(name, KINDS) or "."
        raise InputError(f"unknown figure kind {name!r}{hint} The kinds are {', '.join(KINDS)}")
    return KINDS[name]


def options_by_kind(kinds: Sequence[str], options: Options) -> dict[str, Options]:
    """Each option goes to the kinds that take it. If none does, all get it, and `draw` objects."""
    taken = any(kind_named(kind).takes_features for kind in kinds)
    without = options.model_copy(update={"features": ()})
    return {k: without if taken and not KINDS[k].takes_features else options for k in kinds}


def files(
    view: MapView, wanted: Mapping[str, Options], advise: Callable[[str], None]
) -> Iterator[tuple[str, bytes]]:
    """The content of each wanted file, which is named KIND.FORMAT."""
    from somcli.figures.render import render

    for name, options in wanted.items():
        kind, _, suffix = name.partition(".")
        yield name, render(draw(kind, view, options), suffix)  # type: ignore[arg-type]


def draw(
    kind: str, view: MapView, options: Options | None = None, ax: "Axes | None" = None, **old
) -> "Figure":
    """One figure."""
    options = options or Options.of(**old)
    features, borders = options.features, options.borders
    kind_named(kind)
    chosen = KINDS[kind]
    if lacking := chosen.missing(view):
        raise InputError(f"the {kind} figure needs {lacking}")
    if features and not chosen.takes_features:
        takers = ", ".join(name for name, other in KINDS.items() if other.takes_features)
        raise InputError(f"the {kind} figure has no features to choose; those that do are {takers}")
    extra = [select(view, features, chosen.usual_features)] if chosen.takes_features else []
    if not borders and kind not in _ABOUT_SUPERCLASSES:
        view = replace(view, superclasses=None)

    from somcli.figures.style import house_style

    with house_style(_names_in(view)):
        return getattr(import_module(f"somcli.figures.{chosen.module}"), kind)(view, *extra)


def _names_in(view: MapView) -> Iterator[str]:
    yield from (view.name, *view.columns.names, *view.listing.ids)
    for classified in (view.labels, view.confusion):
        yield from classified.classes if classified else ()
