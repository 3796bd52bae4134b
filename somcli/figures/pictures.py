"""Maps of rows that are pictures, or gridded fields such as weather maps."""

import numpy as np

from somcli.figures import geometry
from somcli.figures.fields import (
    MASKED,
    chosen_fields,
    extent_text,
    field_panels,
    field_scale,
    field_shape,
    tiles_of,
)
from somcli.figures.map_page import MapPage
from somcli.figures.marks import Picture
from somcli.figures.page import Entry, Frame, Page, class_entries
from somcli.figures.palette import class_colors
from somcli.figures.panel import Panel
from somcli.figures.scale import Scale
from somcli.figures.style import LEAST_SIZE, RULE, TINY_SIZE, ink_on, tint
from somcli.figures.text import fitted, recognisable, widest
from somcli.figures.unit_pictures import unit_pictures
from somcli.view import Labels, MapView

_MAX_WRITTEN_UNITS = 900
_MAX_FIELD_PANELS = 100
_MAX_MOSAIC_SIDE = 8000


def images(view: MapView, frame: Frame) -> Page:
    if view.fields:
        return _fields(view, frame)
    count = 2 if view.labels else 1
    page = MapPage(view, frame, "Each unit's weights as a picture", 4.6, (0.28, 1.0), count)
    ((_, pictures),) = unit_pictures(view)
    ends = float(view.values.min()), float(view.values.max())
    scale = Scale(view.values, "gray_r", page.options, ends)
    _, height, width = pictures.shape
    _mosaic(page, page.map("Weights" if view.labels else ""), pictures, width / height, scale)
    page.key(f"Pixel value\n({'transformed' if view.transformed else 'original'} units)", scale)
    if view.labels:
        _unit_labels(page, page.map("Unit labels"), view.labels)
    return page.finish()


def _fields(view: MapView, frame: Frame) -> Page:
    """With coordinates for each unit if the units are few, and otherwise in the map's cells."""
    fields, notes = chosen_fields(view)
    if view.grid.n_units * len(fields) <= _MAX_FIELD_PANELS:
        page = field_panels(view, frame, fields)
    else:
        page = MapPage(view, frame, "Each unit's pattern", 7, (0.5, 1.2), len(fields))
        for field, pictures in fields:
            heading, scale = field_scale(view, field, pictures, frame)
            panel = page.map(heading.replace("\n", " "), scale)
            _mosaic(page, panel, pictures, field_shape(field), scale, lift=0.06)
            _write_shares(page, panel)
        page.notes.append(extent_text(fields[0][0]))
        page.finish()
    if any(np.isnan(pictures[0]).any() for _, pictures in fields):
        page.key("", [Entry("No data", MASKED)])
    page.notes += notes
    return page


def _write_shares(page: MapPage, panel: Panel) -> None:
    hits, size = page.view.hits, min(TINY_SIZE, page.points / 6)
    if size >= LEAST_SIZE:
        for unit in np.flatnonzero(hits):
            x, y = page.grid.positions[unit]
            panel.write(x, y + 0.38, f"{100 * hits[unit] / hits.sum():.1f}", size)
        page.notes[:1] = ["Numbers are each unit's share of the training rows (%)."]


def _aside(page: MapPage) -> np.ndarray:
    """Where a cross spares the picture and the label."""
    return np.array([0, 0.4]) if page.grid.hexagonal else np.array([0.36, 0.36])


def _mosaic(
    page: MapPage, panel: Panel, pictures: np.ndarray, shape: float, scale: Scale, lift: float = 0
) -> None:
    """All the pictures as one, which draws far faster than a picture for each unit.

    `shape` is a picture's width over its height, and `lift` leaves room for a line under it.
    """
    grid = page.grid
    panel.stamps(grid.positions, RULE, geometry.corners(grid) * (1 + 0.3 / page.points))
    panel.stamps(grid.positions, "white", geometry.corners(grid) * (1 - 0.5 / page.points))
    per_step = min(page.pitch * page.options.dpi, _MAX_MOSAIC_SIDE / max(page.high - page.low))
    side = (0.94 * geometry.inner_square(grid) - 2 * lift) * per_step
    down = _resampled(pictures.shape[1], side / max(shape, 1))
    across = _resampled(pictures.shape[2], side * min(shape, 1))
    tiles = tiles_of(pictures[:, down][:, :, across], scale)

    middles = (grid.positions - (0, lift) - page.low) * per_step
    corners = np.rint(middles - np.array([len(across), len(down)]) / 2).astype(int).clip(0)
    canvas = np.zeros((*((page.high - page.low)[::-1] * per_step + 2).astype(int), 4), np.uint8)
    for (left, top), tile in zip(corners.tolist(), tiles, strict=True):
        canvas[top : top + len(down), left : left + len(across)] = tile
    right, bottom = page.low + np.array(canvas.shape[1::-1]) / per_step
    panel.marks.append(Picture(canvas, (page.low[0], right, bottom, page.low[1])))
    page.cross(panel, page.view.hits == 0, np.ones((grid.n_units, 4)), _aside(page))


def _resampled(length: int, new_length: float) -> np.ndarray:
    """Which of `length` pixels each pixel of the resized picture shows."""
    count = max(1, int(new_length))
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _unit_labels(page: MapPage, panel: Panel, labels: Labels) -> None:
    """Colour each unit by its label, and write that too if it fits."""
    palette = tint(class_colors(len(labels.classes)), 0.6)
    colors = palette[labels.of_units]
    page.paint(panel, colors)
    page.cross(panel, page.view.hits == 0, colors, _aside(page))
    page.key("Class", class_entries(labels.classes, list(palette)))
    room = 0.85 * page.pitch
    names = [fitted(name, room, LEAST_SIZE) for name in labels.classes]
    size = min(0.4 * page.points, 12, LEAST_SIZE * room / max(widest(names, LEAST_SIZE), 0.01))
    if (
        len(colors) <= _MAX_WRITTEN_UNITS
        and size >= LEAST_SIZE
        and recognisable(labels.classes, names)
    ):
        page.write(panel, slice(None), [names[n] for n in labels.of_units], size, ink_on(colors))
