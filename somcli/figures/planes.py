"""Maps that give each unit one colour."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from somcli.figures.map_page import MapPage, weight_units
from somcli.figures.page import Scale, swatch
from somcli.figures.rgb import rgb_channels
from somcli.figures.selection import Selection
from somcli.figures.style import TINY_SIZE
from somcli.view import MapView

# Wavelengths in nm and their colours, after Bruton's piecewise-linear spectrum.
_SPECTRUM = {
    400: "#8300b5", 420: "#6a00ff", 440: "#0000ff", 465: "#0092ff", 490: "#00ffff",
    510: "#00ff00", 545: "#92ff00", 580: "#ffff00", 610: "#ff9b00", 645: "#ff0000", 700: "#c00000",
}  # fmt: skip
_MAX_UNITS_FOR_COMPONENTS = 1000


def umatrix(view: MapView) -> Figure:
    page = MapPage(view, "U-matrix: distance to neighbouring units")
    scale = Scale(view.neighbor_distance, "YlGnBu")
    page.fill(page.map(), scale.colors(view.neighbor_distance))
    page.colorbar(f"Mean distance\n({view.metric}, {weight_units(view)})", scale)
    page.notes.append("Pale areas hold similar rows; dark ridges divide them.")
    return page.finish()


def components(view: MapView, selection: Selection) -> Figure:
    count = len(selection.columns)
    side = 4.2 if count == 1 else 2.4 if count <= 6 else 1.8
    page = MapPage(view, "Component planes", side, cell=(0.025, 0.6))
    planes = view.values[:, selection.columns].T
    scales = [Scale(plane, "viridis", marks=4) for plane in planes]
    panels = page.maps(selection.names, beside=0.1 + max(scale.width for scale in scales))
    for axes, plane, scale in zip(panels, planes, scales, strict=True):
        page.fill(axes, scale.colors(plane))
        x, y, width, height = page.boxes[axes]
        page.bar(scale, x + width + 0.1, y, float(np.clip(height, 0.75, 2.6)))
    page.notes.append("Each unit's weight for one feature, in original units.")
    if view.columns.is_level[selection.columns].any():
        page.notes.append("A level of a categorical feature is a share, from 0 to 1.")
    page.notes += selection.notes
    return page.finish()


def norm(view: MapView) -> Figure:
    page = MapPage(view, "Length of each unit's weight vector")
    lengths = np.linalg.norm(view.values, axis=1)
    stops = [((nm - 400) / 300, color) for nm, color in _SPECTRUM.items()]
    scale = Scale(lengths, LinearSegmentedColormap.from_list("spectrum", stops))
    page.fill(page.map(), scale.colors(lengths))
    bar = page.colorbar("Length\n(original units)", scale, indent=0.42).ax
    for nm in range(400, 701, 100):
        place = (-0.3, (nm - 400) / 300)
        bar.text(
            *place, f"{nm} nm", size=TINY_SIZE, ha="right", va="center", transform=bar.transAxes
        )
    page.notes.append("The shortest vector is violet (400 nm) and the longest red (700 nm).")
    return page.finish()


def colors(view: MapView) -> Figure:
    if channels := rgb_channels(view):
        title = "Each unit in its own colour"
        brightest = 1 if view.columns.maximum.max() <= 1 else 255
        before, after = np.stack([view.initial_values, view.values])[..., channels] / brightest
        sources = [view.columns.names[channel] for channel in channels]
    else:
        title = "Units coloured by their leading components"
        before, after, shares = _leading_components(view)
        sources = [f"Component {n + 1} ({share:.0%})" for n, share in enumerate(shares)]
    page = MapPage(view, title, side=3.8, cell=(0.05, 0.6))
    first, second = page.maps(["Before training", "After training"])
    page.paint(first, before.clip(0, 1))
    page.bordered.remove(first)
    page.fill(second, after.clip(0, 1))
    if sources:
        page.legend("Channel", list(map(swatch, sources, ["#ff0000", "#00c000", "#0000ff"])))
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
