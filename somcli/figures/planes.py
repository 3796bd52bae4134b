"""Maps that give each unit one colour."""

import numpy as np

from somcli.figures import geometry
from somcli.figures.maps import Maps, repeated, small_multiples
from somcli.figures.palette import own_colors, rgb_channels
from somcli.figures.plot import Plot, marker_entry
from somcli.figures.selection import select_columns
from somcli.figures.style import DIVERGING, ColorScale
from somcli.figures.wording import value_units, weight_units
from somcli.view import MapView

_USUAL_PLANES = 12
_MAX_UNITS_FOR_COMPONENTS = 1000


def umatrix(view: MapView, plot: Plot) -> None:
    maps = Maps(view, plot, "U-matrix: distance to neighbours")
    ax, own = maps.ax, view.neighbor_distance
    units = f"({view.metric}, {weight_units(view)})"
    plot.notes.append("Pale areas hold similar rows; dark ridges divide them.")
    if not plot.options.between:
        cells = maps.fill(ax, own, ColorScale(own, "YlGnBu", plot.options))
        return plot.colorbar(cells, f"Mean distance\n{units}")
    places, distances = _between_units(view)
    places, distances = np.vstack([places, view.grid.positions]), np.append(distances, own)
    scale = ColorScale(distances, "YlGnBu", plot.options)
    cells = repeated(ax, maps.cell(0.5), places, array=distances, colorizer=scale)
    maps.cross(ax, scale.to_rgba(own))
    dot = geometry.on_circle(np.arange(12) / 12) / 24
    repeated(ax, dot, view.grid.positions[view.hits > 0], facecolors="#80808080")
    plot.colorbar(cells, f"Distance\n{units}")
    plot.notes.append("A cell between units is their distance, and a unit's own is the mean.")


def _between_units(view: MapView) -> tuple[np.ndarray, np.ndarray]:
    """Return the places between neighbours, and their distances. Two diagonals share a place."""
    from somcli.core.distances import Metric

    ends = view.grid.positions[view.grid.edges]
    on_the_page = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) < 1.5  # Not around a torus.
    distances = Metric(view.metric).between_units(view.weights, view.grid.edges[on_the_page])
    places, place = np.unique(ends[on_the_page].mean(axis=1).round(6), axis=0, return_inverse=True)
    return places, np.bincount(place, distances) / np.bincount(place)


def components(view: MapView, plot: Plot) -> None:
    columns = select_columns(view, plot, _USUAL_PLANES, described=True, once=True)
    maps, stats = small_multiples(view, plot, "Component planes", len(columns)), view.profiled.stats
    names = [stats.names[column] for column in columns]
    n_features, transformed = view.values.shape[1], set(view.transformed)
    for ax, column, name in zip(plot.axes, columns, names, strict=True):
        is_feature = column < n_features
        plane = (view.values if is_feature else view.profiled.means)[:, column]
        colormap = "viridis" if is_feature else "magma"
        if is_feature and name in transformed:
            name, colormap = f"{name} (transformed)", DIVERGING if view.anomalies else colormap
        # A rare level is high in a few units, which is no reason to clip it.
        ends = (0, float(np.fmax.reduce(plane, initial=0))) if stats.is_level[column] else None
        scale = ColorScale(plane, colormap, plot.options, ends)
        plot.heading(ax, name)
        plot.colorbar(maps.fill(ax, plane, scale), axes=[ax])

    if min(columns) < n_features:
        marked = ", unless marked as transformed" if transformed & set(names) else ""
        plot.notes.append(f"Each unit's weight for one feature, in original units{marked}.")
    if max(columns) >= n_features:
        start = "The last planes did not move the map: they" if plot.notes else "The planes"
        plot.notes.append(f"{start} show the mean of each unit's rows.")
    if stats.is_level[columns].any():
        plot.notes.append("A level of a category is a share, from 0 to 1.")


def norm(view: MapView, plot: Plot) -> None:
    maps = Maps(view, plot, "Length of each unit's weight vector")
    lengths = np.linalg.norm(view.values, axis=1)
    scale = ColorScale(lengths, "rainbow", plot.options)
    plot.colorbar(maps.fill(maps.ax, lengths, scale), f"Length\n({value_units(view)})")


def colors(view: MapView, plot: Plot) -> None:
    if channels := rgb_channels(view):
        title = "Each unit in its own colour"
        before, after = (own_colors(view, each) for each in (view.initial_values, view.values))
        sources = [view.columns.names[channel] for channel in channels]
    else:
        title = "Units coloured by their leading components"
        before, after, shares = _leading_components(view)
        sources = [f"Component {n + 1} ({100 * share:.0f} %)" for n, share in enumerate(shares)]
    maps = Maps(view, plot, title, side=3.8, cell=(0.03, 0.6), count=2)
    left, right = plot.axes
    plot.heading(left, "Before training")
    maps.paint(left, before.clip(0, 1))
    plot.heading(right, "After training")
    maps.fill(right, after.clip(0, 1))
    maps.bordered = [right]
    plot.legend("Channel", map(marker_entry, sources, ["#ff0000", "#00c000", "#0000ff"]))
    if not channels:
        plot.notes.append(
            "Similar units have similar colours. Each channel spans one principal component of the "
            "trained weights; its share of their variance is in brackets."
        )


def _leading_components(view: MapView) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (units, 3) colours before and after training, and the components' shares."""
    from somcli.core.pca import principal_components  # Most figures can do without numba.

    sample = view.weights[:: -(-view.grid.n_units // _MAX_UNITS_FOR_COMPONENTS)]
    found = principal_components(sample, 3)
    # Stretching a component that is only rounding error would paint noise.
    count = int((found.explained_percent > 1e-8).sum())
    scores = np.stack([found.scores(view.initial_weights), found.scores(view.weights)])[..., :count]
    painted = np.full((2, view.grid.n_units, 3), 0.5)
    painted[..., :count] = (scores - scores[1].min(axis=0)) / np.ptp(scores[1], axis=0)
    return painted[0], painted[1], found.explained_percent[:count] / 100
