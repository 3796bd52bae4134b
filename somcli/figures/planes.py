"""Maps that give each unit one colour."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from somcli.figures.map_page import MapPage
from somcli.figures.page import Entry, Frame, Page, weight_units
from somcli.figures.rgb import rgb_channels
from somcli.figures.scale import DIVERGING, Scale
from somcli.figures.selection import select
from somcli.view import MapView

# Wavelengths in nm and their colours, after Bruton's piecewise-linear spectrum.
_SPECTRUM = {
    400: "#8300b5", 420: "#6a00ff", 440: "#0000ff", 465: "#0092ff", 490: "#00ffff",
    510: "#00ff00", 545: "#92ff00", 580: "#ffff00", 610: "#ff9b00", 645: "#ff0000", 700: "#c00000",
}  # fmt: skip
_USUAL_PLANES = 12
_MAX_UNITS_FOR_COMPONENTS = 1000


def umatrix(view: MapView, frame: Frame) -> Page:
    page = MapPage(view, frame, "U-matrix: distance to neighbours")
    panel, own = page.map(), view.neighbor_distance
    units = f"({view.metric}, {weight_units(view)})"
    page.notes.append("Pale areas hold similar rows; dark ridges divide them.")
    if page.options.between:
        places, distances = _between_units(view)
        scale = Scale(np.append(own, distances), "YlGnBu", page.options)
        panel.stamps(places, scale.colors(distances), page.cell(0.5))
        panel.stamps(view.grid.positions, scale.colors(own), page.cell(0.5))
        page.cross(panel, view.hits == 0, scale.colors(own))
        panel.stamps(view.grid.positions[view.hits > 0], "#80808080", "o", page.points / 12)
        page.key(f"Distance\n{units}", scale)
        page.notes.append("A cell between units is their distance, and a unit's own is the mean.")
    else:
        scale = Scale(own, "YlGnBu", page.options)
        page.fill(panel, scale.colors(own))
        page.key(f"Mean distance\n{units}", scale)
    return page.finish()


def _between_units(view: MapView) -> tuple[np.ndarray, np.ndarray]:
    """The places midway between neighbours, and their distances. Two diagonals share a place."""
    from somcli.core.distances import Metric

    ends = view.grid.positions[view.grid.edges]
    on_the_page = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) < 1.5  # Not around a torus.
    distances = Metric(view.metric).between_units(view.weights, view.grid.edges[on_the_page])
    places, place = np.unique(ends[on_the_page].mean(axis=1).round(6), axis=0, return_inverse=True)
    return places, np.bincount(place, distances) / np.bincount(place)


def components(view: MapView, frame: Frame) -> Page:
    selection = select(view, frame.options.features, _USUAL_PLANES, described=True)
    count, stats = len(selection.columns), view.profiled.stats
    side = 4.2 if count == 1 else 2.4 if count <= 6 else 1.7
    page = MapPage(view, frame, "Component planes", side, (0.01, 0.6), count)
    n_features, transformed = view.values.shape[1], set(view.transformed)
    for column, name in zip(selection.columns, selection.names, strict=True):
        is_feature = column < n_features
        plane = (view.values if is_feature else view.profiled.means)[:, column]
        colormap = "viridis" if is_feature else "magma"
        if is_feature and name in transformed:
            name, colormap = f"{name} (transformed)", DIVERGING if view.anomalies else colormap
        # A rare level is high in a few units, which is no reason to clip it.
        ends = (0, float(np.fmax.reduce(plane, initial=0))) if stats.is_level[column] else None
        scale = Scale(plane, colormap, page.options, ends, marks=4)
        page.fill(page.map(name, scale), scale.colors(plane))

    if min(selection.columns) < n_features:
        marked = ", unless marked as transformed" if transformed & set(selection.names) else ""
        page.notes.append(f"Each unit's weight for one feature, in original units{marked}.")
    if max(selection.columns) >= n_features:
        start = "The last planes did not move the map: they" if page.notes else "The planes"
        page.notes.append(f"{start} show the mean of each unit's rows.")
    if stats.is_level[selection.columns].any():
        page.notes.append("A level of a category is a share, from 0 to 1.")
    page.notes += selection.notes
    page.advice += selection.advice
    return page.finish()


def norm(view: MapView, frame: Frame) -> Page:
    page = MapPage(view, frame, "Length of each unit's weight vector")
    lengths = np.linalg.norm(view.values, axis=1)
    stops = [((nm - 400) / 300, color) for nm, color in _SPECTRUM.items()]
    scale = Scale(lengths, LinearSegmentedColormap.from_list("spectrum", stops), page.options)
    page.fill(page.map(), scale.colors(lengths))
    page.key(f"Length\n({'transformed' if view.transformed else 'original'} units)", scale)
    return page.finish()


def colors(view: MapView, frame: Frame) -> Page:
    if channels := rgb_channels(view):
        title = "Each unit in its own colour"
        brightest = 1 if view.columns.maximum.max() <= 1 else 255
        before, after = np.stack([view.initial_values, view.values])[..., channels] / brightest
        sources = [view.columns.names[channel] for channel in channels]
    else:
        title = "Units coloured by their leading components"
        before, after, shares = _leading_components(view)
        sources = [f"Component {n + 1} ({100 * share:.0f} %)" for n, share in enumerate(shares)]
    page = MapPage(view, frame, title, side=3.8, cell=(0.03, 0.6), count=2)
    page.paint(page.map("Before training"), before.clip(0, 1))
    page.bordered.clear()
    page.fill(page.map("After training"), after.clip(0, 1))
    if sources:
        page.key("Channel", list(map(Entry, sources, ["#ff0000", "#00c000", "#0000ff"])))
    if not channels:
        page.notes.append(
            "Similar units have similar colours. Each channel spans one principal component of the "
            "trained weights; its share of their variance is in brackets."
        )
    return page.finish()


def _leading_components(view: MapView) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(units, 3) colours before and after training, and the shares of up to three components."""
    centre = view.weights.mean(axis=0, dtype=np.float64)
    sample = view.weights[:: -(-view.grid.n_units // _MAX_UNITS_FOR_COMPONENTS)] - centre
    _, singular, directions = np.linalg.svd(sample, full_matrices=False)
    # Stretching a component that is only rounding error would paint noise.
    count = min(3, int((singular > 1e-5 * singular[0]).sum()))
    directions = directions[:count]
    directions *= np.sign(directions[range(count), np.abs(directions).argmax(axis=1)])[:, None]
    scores = (np.stack([view.initial_weights, view.weights]) - centre) @ directions.T
    painted = np.full((2, view.grid.n_units, 3), 0.5)
    painted[..., :count] = (scores - scores[1].min(axis=0)) / np.ptp(scores[1], axis=0)
    return painted[0], painted[1], singular[:count] ** 2 / (singular**2).sum()
