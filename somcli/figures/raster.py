"""Painting a sheet straight onto Matplotlib's pixel renderer.

Importing and building Matplotlib's figures, axes and ticks would take most of a small run's time.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.transforms import Affine2D

from somcli.figures.layout import BAR_POINT, Box, Sheet, bar_axis
from somcli.figures.marks import Label, Picture
from somcli.figures.panel import TICK_LENGTH, Axis, Panel
from somcli.figures.scale import Scale
from somcli.figures.style import MUTED, POINTS_PER_INCH, RULE_WIDTH
from somcli.figures.text import families_for, font_of, plain_outline, width_of

_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}
_MIDDLE_OF_TEXT = 0.37
"""Above the baseline, as a share of its size."""


def pixel_size(sheet: Sheet) -> tuple[int, int]:
    width, height = (round(inches * sheet.page.options.dpi) for inches in sheet.inches)
    return width, height


def paint(sheet: Sheet) -> np.ndarray:
    """(height, width, 4) bytes."""
    renderer = RendererAgg(*pixel_size(sheet), sheet.page.options.dpi * sheet.shrink)
    pixels = np.asarray(renderer.buffer_rgba())
    pixels.fill(255)
    overlay = replace(sheet.overlay, marks=[*sheet.overlay.marks], labels=[*sheet.overlay.labels])
    placed = list(zip(sheet.page.panels, sheet.boxes, strict=True))
    placed += [_bar(scale, box) for scale, box in sheet.bars]
    to_pixels = _onto(overlay, (0, 0), (renderer.width, renderer.height))
    for panel, box in placed:
        corners = to_pixels.transform([(box.x, box.y + box.height), (box.x + box.width, box.y)])
        _paint_panel(renderer, panel, _onto(panel, *corners))
        _add_axis(overlay, panel.x, box)
        _add_axis(overlay, panel.y, box)
    _paint_panel(renderer, overlay, to_pixels)
    return pixels


def _onto(panel: Panel, bottom_left: tuple, top_right: tuple) -> Affine2D:
    low, high = np.transpose([panel.x.limits, panel.y.limits])
    zoom = np.subtract(top_right, bottom_left) / (high - low)
    return Affine2D().translate(*-low).scale(*zoom).translate(*bottom_left)


def _paint_panel(renderer: RendererAgg, panel: Panel, to_pixels: Affine2D) -> None:
    points = Affine2D().scale(renderer.dpi / POINTS_PER_INCH)
    for mark in panel.marks:
        if isinstance(mark, Picture):
            _paint_picture(renderer, mark, to_pixels)
        else:
            mark.collection(to_pixels, points, shrink=1).draw(renderer)
    places = to_pixels.transform(np.reshape([label[:2] for label in panel.labels], (-1, 2)))
    for label, (x, y) in zip(panel.labels, places.tolist(), strict=True):
        _write(renderer, label, x, y)


def _paint_picture(renderer: RendererAgg, picture: Picture, to_pixels: Affine2D) -> None:
    low, high = np.rint(to_pixels.transform(np.reshape(picture.extent, (2, 2)).T)).astype(int)
    columns, rows = (
        ((np.arange(count) + 0.5) * length / count).astype(int)
        for count, length in zip((high - low).clip(1), picture.pixels.shape[1::-1], strict=True)
    )
    resized = picture.pixels.take(rows[::-1], axis=0).take(columns, axis=1)
    renderer.draw_image(renderer.new_gc(), low[0], low[1], resized)


def _write(renderer: RendererAgg, label: Label, x: float, y: float) -> None:
    em = renderer.points_to_pixels(label.size)
    back = _BEFORE_ANCHOR[label.align] * width_of(label.text, label.size) * renderer.dpi
    cos, sin = math.cos(math.radians(label.angle)), math.sin(math.radians(label.angle))
    x, y = (
        x - back * cos + _MIDDLE_OF_TEXT * em * sin,
        round(y - back * sin - _MIDDLE_OF_TEXT * em * cos),
    )
    pen = renderer.new_gc()
    pen.set_foreground(label.color)
    if not label.bold and (outline := plain_outline(label.text)):
        pen.set_linewidth(0)
        pen.set_snap(False)
        placed = Affine2D.from_values(em * cos, em * sin, -em * sin, em * cos, x, y)
        renderer.draw_path(pen, outline, placed, pen.get_rgb())
    else:
        font = font_of(families_for(label.text), label.size, label.bold)
        renderer.draw_text(pen, x, renderer.height - y, label.text, font, label.angle)


def _bar(scale: Scale, box: Box) -> tuple[Panel, Box]:
    low, high = scale.low, scale.high
    point = BAR_POINT * (high - low)
    below, above = scale.clipped
    limits = (low - point if below else low, high + point if above else high)
    bar = Panel(box.width, box.height, Axis("top", (0, 1)), replace(bar_axis(scale), limits=limits))
    for end, tip in zip((low, high), limits, strict=True):
        if tip != end:
            bar.shapes([[(0, end), (0.5, tip), (1, end)]], scale.colors(np.array([end])))
    colors = scale.colors(np.linspace(high, low, 256)[:, None], as_bytes=True)
    bar.marks.append(Picture(colors, (0, 1, low, high)))
    return bar, box


def _add_axis(overlay: Panel, axis: Axis, box: Box) -> None:
    length = box.width if axis.horizontal else box.height

    def place(along: float, away: float) -> tuple[float, float]:
        return {
            "top": (box.x + along, box.y - away),
            "bottom": (box.x + along, box.y + box.height + away),
            "left": (box.x - away, box.y + box.height - along),
            "right": (box.x + box.width + away, box.y + box.height - along),
        }[axis.side]

    alongs = axis.along(length, axis.places).tolist()
    if axis.ruled:
        ticks = [[place(along, 0), place(along, TICK_LENGTH)] for along in alongs]
        overlay.lines([[place(0, 0), place(length, 0)], *ticks], MUTED, RULE_WIDTH)
    away = axis.names_from + (0.5 * axis.size / POINTS_PER_INCH if axis.align == "center" else 0)
    look: dict[str, Any] = {"color": axis.color, "align": axis.align, "angle": axis.angle}
    for along, name in zip(alongs, axis.names, strict=False):
        overlay.write(*place(along, away), name, axis.size, **look)
    if axis.title:
        color, angle = axis.title_color, 0 if axis.horizontal else 90
        middle = place(length / 2, axis.title_at)
        overlay.write(*middle, axis.title, axis.title_size, color=color, angle=angle)
