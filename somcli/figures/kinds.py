"""The kinds of figure, and what each needs. Matplotlib is imported only to draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from somcli.errors import InputError, alternatives, cli_or_python
from somcli.figures.options import Options
from somcli.figures.palette import rgb_channels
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
    takes: tuple[str, ...] = ()
    """The options that it has besides those of every kind."""

    def missing(self, view: MapView) -> str | None:
        """Return what the kind needs and this run lacks, worded to follow "needs"."""
        return next((need.what for need in self.needs if not need.is_met(view)), None)


_HISTORY = Need("a map trained for at least one step", lambda view: len(view.history["epoch"]))
_NEIGHBORS = Need("a map of at least two units", lambda view: view.grid.n_units > 1)
_ROOM = Need(
    f"a map of at most {MAX_DETAILED_UNITS:,} units",
    lambda view: view.grid.n_units <= MAX_DETAILED_UNITS,
)
_LABELS = Need("rows with known classes; set data.label", lambda view: view.labels)
_SCORED = Need(_LABELS.what, lambda view: view.confusions and view.confusions[0].counts.any())
_PICTURES = Need("rows that are pictures; set data.image", lambda view: view.has_pictures)
_GROUPS = Need("rows in groups; set data.group", lambda view: view.groups and view.groups.names)
_TIMES = Need(
    "rows that follow each other in time; set data.time",
    lambda view: view.transitions and view.transitions.counts.any(),
)
_TARGETS = Need("numbers to predict; set data.target", lambda view: view.predictions)
_NEW_ROWS = Need(
    "new rows; use som evaluate RUN DATA --figure FILE, or data= in Python",
    lambda view: "drift" in view.metrics.get("data", {}),
)
_TESTED = Need(
    "conditions; use som contrast RUN --by COLUMN --figure FILE, or by= in Python",
    lambda view: view.contrast,
)
_SCENE = Need("rows that are the pixels or cells of a raster", lambda view: view.scene)
_SUPERCLASSES = Need(
    "superclasses; run som superclass with --k auto, or superclass(k='auto') in Python",
    lambda view: view.superclasses,
)
_TREE = Need(
    "superclasses from a method that builds a tree; run som superclass with --method ward, or "
    "superclass(method='ward') in Python",
    lambda view: view.superclasses and view.superclasses.linkage is not None,
)
_SEVERAL = Need(
    "at least two superclasses; run som superclass with --k 2, or superclass(k=2) in Python",
    lambda view: view.superclasses and np.isfinite(view.superclasses.silhouettes).any(),
)

_FEATURES = ("features",)
_SCALE = ("colormap", "range")

KINDS = {
    "training": Kind("curves", "Error, weight change, radius and rate over time", (_HISTORY,)),
    "umatrix": Kind(
        "units", "Each unit's distance to its neighbours", (_NEIGHBORS,), (*_SCALE, "between")
    ),
    "hits": Kind("units", "Rows per unit, as cell size"),
    "components": Kind("units", "A plane per feature or described column", (), _FEATURES + _SCALE),
    "circular": Kind("charts", "Each unit's means as sectors of a circle", (_ROOM,), _FEATURES),
    "radar": Kind("charts", "Each unit's means on spokes", (_ROOM,), _FEATURES),
    "bars": Kind("charts", "Each unit's means as bars", (_ROOM,), _FEATURES),
    "lines": Kind("charts", "Each unit's means as a line", (_ROOM,), (*_FEATURES, "shared_axis")),
    "boxes": Kind("charts", "Each unit's quartiles and range as box plots", (_ROOM,), _FEATURES),
    "mapping": Kind("units", "Rows in their units: names where they fit, else dots"),
    "labels": Kind("units", "The mix of classes in each unit, as pies", (_LABELS,)),
    "colors": Kind("units", "Units as colours, before and after training"),
    "norm": Kind("units", "Each weight vector's length on the visible spectrum", (), _SCALE),
    "superclasses": Kind("units", "The superclasses as numbered regions", (_SUPERCLASSES,)),
    "profiles": Kind(
        "matrices", "Each superclass's mean of each column", (_SUPERCLASSES,), _FEATURES + _SCALE
    ),
    "scree": Kind("curves", "The scores of each number of superclasses", (_SUPERCLASSES,)),
    "tree": Kind("trees", "How the groups divide as k grows", (_NEIGHBORS, _TREE)),
    "dendrogram": Kind("trees", "The tree that joins the units", (_NEIGHBORS, _TREE)),
    "silhouette": Kind("curves", "How well each unit fits its superclass", (_SEVERAL,)),
    "projection": Kind("rows", "The grid over the rows, in two principal components"),
    "images": Kind(
        "pictures", "Each unit as a picture or field", (_PICTURES, _ROOM), (*_SCALE, "variable")
    ),
    "confusion": Kind("matrices", "True classes against predicted ones", (_SCORED,), _SCALE),
    "groups": Kind("sequences", "A hit map for each group", (_GROUPS,), ("groups", *_SCALE)),
    "paths": Kind("sequences", "Groups' routes over the map through time", (_TIMES,), ("groups",)),
    "transitions": Kind("sequences", "Moves from one row to the next in time", (_TIMES,), _SCALE),
    "predictions": Kind("rows", "Predicted numbers against true ones", (_TARGETS,), _FEATURES),
    "scene": Kind("pictures", "The picture, coloured by superclass", (_SCENE, _SUPERCLASSES)),
    "drift": Kind("rows", "The features and superclasses that moved", (_NEW_ROWS,)),
    "contrast": Kind("rows", "Groups' shares by condition, or their trend", (_TESTED,)),
}

_PARTICULAR = {option for kind in KINDS.values() for option in kind.takes}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"unknown figure kind {name!r}{alternatives(name, KINDS, 'kinds')}")
    return KINDS[name]


def usual_kinds(view: MapView) -> list[str]:
    """Return the few quick kinds that suit the data, which `som train` draws by default."""
    wanted = {"training", "umatrix", "superclasses", "labels" if view.labels else "hits"}
    wanted |= {"groups", "transitions", "predictions", "scene"}
    if view.has_regions and not view.has_pictures:  # Pictures say more than pixels.
        wanted.add("profiles")
    if view.has_pictures:
        wanted |= {"images", "confusion"}
    elif rgb_channels(view):
        wanted.add("colors")
    else:
        wanted.add("circular" if view.grid.n_units <= _SMALL_MAP else "components")
    if view.described:
        wanted |= {"components", "profiles"}
    if view.transitions and view.transitions.within_groups:
        wanted.add("paths")
    return [name for name, kind in KINDS.items() if name in wanted and not kind.missing(view)]


def options_by_kind(kinds: Sequence[str], options: Options) -> dict[str, Options]:
    """Give each option to the kinds that take it, or else to all, so that drawing refuses it."""
    taken = {option for kind in kinds for option in kind_named(kind).takes}
    foreign = {kind: dict.fromkeys(taken - set(KINDS[kind].takes)) for kind in kinds}
    return {kind: Options.of(**options.stored | unset) for kind, unset in foreign.items()}


def files(
    view: MapView, wanted: Mapping[str, Options], advise: Callable[[str], None] = lambda _: None
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each wanted file, which is named by `Options.file_name`."""
    from somcli.figures.plot import render

    for name, options in wanted.items():
        kind, *_, suffix = name.split(".")
        yield name, render(draw(kind, view, options, advise=advise), suffix)


def draw(
    kind: str,
    view: MapView,
    options: Options | None = None,
    ax: "Axes | None" = None,
    advise: Callable[[str], None] = lambda _: None,
) -> "Figure":
    """Return a new Matplotlib figure, or the figure of `ax` with the kind drawn in there."""
    from somcli.figures.plot import Plot
    from somcli.figures.style import house_style
    from somcli.figures.wording import subtitle

    chosen, options = kind_named(kind), options or Options()
    if lacking := chosen.missing(view):
        raise InputError(f"the {kind} figure needs {lacking}")
    for option in sorted(_PARTICULAR.intersection(options.stored).difference(chosen.takes)):
        takers = ", ".join(name for name, other in KINDS.items() if option in other.takes)
        typed = cli_or_python(f"--{option.replace('_', '-')}", f"{option}=")
        raise InputError(f"the {kind} figure does not take {typed}; those that do are {takers}")
    function = getattr(import_module(f"somcli.figures.{chosen.module}"), kind)
    with house_style():
        plot = Plot(options, subtitle(view), ax)
        function(view, plot)
        plot.finish()
        if options.size:  # Only a drawing at the usual size tells how to meet another.
            plot = Plot(options, subtitle(view), ax, *plot.zoom_for(options.size))
            function(view, plot)
            plot.finish()
    if plot.advice:
        advise(f"the {kind} figure {plot.advice}")
    return plot.figure
