"""A place for each part of a page: the title, panels, keys to their right and notes below.

Parts have fixed sizes and the sheet grows around them, so nothing is squeezed or clipped. To meet
a given size, the panels are zoomed. Places are in inches from the panels' top left, y downwards.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from somcli.errors import InputError
from somcli.figures.options import Options
from somcli.figures.page import KEY_ROWS, Entry, Frame, Page
from somcli.figures.panel import Axis, Panel
from somcli.figures.scale import Scale
from somcli.figures.style import BODY_SIZE, MUTED, POINTS_PER_INCH, SMALL_SIZE, TITLE_SIZE
from somcli.figures.text import BOLD_WIDENING, fitted, widest, width_of, wrapped

BAR_WIDTH = 0.13
BAR_POINT = 0.07
"""The length of a clipped bar's point, as a share of the rest of it."""

_MARGIN = 0.18
_GAP = 0.22
_LINE = 0.165
_MIN_WIDTH = 4.5
_MAX_TEXT_WIDTH = 8.0
_USUAL_SHAPE = (1.8, 1)
_KEY_WIDTH = 1.5
_TITLE_HEIGHT = 0.8
_LEAST_PANEL_SHARE = 0.15
"""Of a sheet of a given size. If the rest leaves the panels less, text shrinks too."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def _blank() -> Panel:
    return Panel(0, 0, Axis("top", (0, 1)), Axis("left", (1, 0)))


@dataclass
class Sheet:
    page: Page
    boxes: list[Box] = field(default_factory=list)
    """Of the page's panels."""
    bars: list[tuple[Scale, Box]] = field(default_factory=list)
    overlay: Panel = field(default_factory=_blank)
    """As large as the sheet, and in its coordinates: the titles, legends and notes."""
    needed: tuple[float, float] = (0, 0)
    """The least width and height that hold it all."""
    shrink: float = 1
    """Real inches for each of the sheet's."""

    @property
    def inches(self) -> tuple[float, float]:
        return self.page.options.size or (self.overlay.width, self.overlay.height)


def bar_axis(scale: Scale) -> Axis:
    return Axis("right", (scale.low, scale.high), scale.ticks, scale.labels)


def sheet_of(describe: Callable[[Frame], Page], options: Options) -> Sheet:
    """The page at its own size, or with the largest panels that fit `options.size`."""
    usual = describe(Frame(options))
    if not options.size:
        return lay_out(usual)
    area = sum(panel.width * panel.height for panel in usual.panels)
    least = max(usual.least_zoom, *(panel.least_zoom for panel in usual.panels))
    least = max(least, math.sqrt(_LEAST_PANEL_SHARE * math.prod(options.size) / area))

    def attempt(wide: float, tall: float, shrink: float) -> Sheet:
        return lay_out(describe(Frame(options, (wide, tall))), shrink)

    def fits(wide: float, tall: float, shrink: float) -> bool:
        sheet = attempt(wide, tall, shrink)
        return all(np.less_equal(sheet.needed, (sheet.overlay.width, sheet.overlay.height)))

    shrink = 1.0 if fits(least, least, 1) else _largest(lambda s: fits(least, least, s), 0.01, 1)
    wide = tall = _largest(lambda zoom: fits(zoom, zoom, shrink), least, 4 * least)
    if not usual.panels[0].keeps_shape:
        wide = _largest(lambda zoom: fits(zoom, tall, shrink), wide, 4 * wide)
        tall = _largest(lambda zoom: fits(wide, zoom, shrink), tall, 4 * tall)
    return attempt(wide, tall, shrink)


def page_for_axes(describe: Callable[[Frame], Page], options: Options, inches: np.ndarray) -> Page:
    """The page whose first panel is about as large as axes of that size leave it beside a key."""
    if options.size or "dpi" in options.stored:
        raise InputError("size= and dpi= cannot apply with ax=; set them on its figure")
    usual = describe(Frame(options)).panels[0]
    wide, tall = inches * (0.75, 0.9) / (usual.width, usual.height)
    return describe(Frame(options, (wide, tall)))


def _largest(holds: Callable[[float], bool], low: float, high: float) -> float:
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def lay_out(page: Page, shrink: float = 1) -> Sheet:
    sheet = Sheet(page, shrink=shrink)
    right, bottom = _place_panels(sheet)
    right, bottom = _place_keys(sheet, right, bottom)
    _surround(sheet, right, bottom)
    return sheet


def _place_panels(sheet: Sheet) -> tuple[float, float]:
    panels = sheet.page.panels
    reach = np.array([_reach(panel) for panel in panels])
    across = min(sheet.page.across or _suitable_across(sheet.page, reach), len(panels))
    rows, columns = np.divmod(np.arange(len(panels)), across)
    before, after = ([reach[columns == n, at].max() for n in range(across)] for at in (0, 2))
    above, below = ([reach[rows == n, at].max() for n in range(rows[-1] + 1)] for at in (1, 3))
    lefts = np.cumsum(np.add(before, [0, *np.add(after, _GAP)[:-1]]))
    tops = np.cumsum(np.add(above, [0, *np.add(below, 0.6 * _GAP)[:-1]]))
    for panel, row, column in zip(panels, rows, columns, strict=True):
        x, y = lefts[column], tops[row]
        sheet.boxes.append(Box(x, y, panel.width, panel.height))
        if panel.heading:
            heading = fitted(panel.heading, after[column] + 0.01, BODY_SIZE)
            sheet.overlay.write(x, y - above[row] + 0.08, heading, BODY_SIZE, align="left")
        if panel.scale:
            box = Box(x + panel.width + 0.1, y, BAR_WIDTH, _bar_height(panel))
            sheet.bars.append((panel.scale, box))
    return lefts[-1] + after[-1], tops[-1] + below[-1]


def _reach(panel: Panel) -> tuple[float, float, float, float]:
    """How far it reaches to the left, up, to the right and down from its top left corner."""
    x, width, height = panel.x, panel.width, panel.height
    above, below = (x.depth, 0.05) if x.side == "top" else (0.05, x.depth)
    # A level name is centred on its place, and a slanted one starts there.
    beyond = math.cos(math.radians(x.angle)) if x.angle else 0.5
    names = zip(x.along(width, x.places), x.names, strict=False)
    right = max([width, *(at + beyond * width_of(name, x.size) for at, name in names)])
    if panel.scale:
        right = width + 0.1 + BAR_WIDTH + bar_axis(panel.scale).depth
        height = max(height, _bar_height(panel))
    if panel.heading:
        right = max(right, min(width_of(panel.heading, BODY_SIZE), 1.6))
        above += 0.2
    return panel.y.depth, above, right, height + below


def _bar_height(panel: Panel) -> float:
    return float(np.clip(panel.height, 0.9, 2.6))


def _suitable_across(page: Page, reach: np.ndarray) -> int:
    """The number of panels in a row with which the sheet comes nearest its shape."""
    left, up, right, down = reach.mean(axis=0)
    width, height = page.options.size or _USUAL_SHAPE
    keys = _KEY_WIDTH if page.keys else 0

    def excess(across: int) -> float:
        wide = across * (left + right + _GAP) + keys
        tall = math.ceil(len(reach) / across) * (up + down + _GAP) + _TITLE_HEIGHT
        return max(wide / width, tall / height)

    return min(range(1, len(reach) + 1), key=excess)


def _place_keys(sheet: Sheet, right: float, bottom: float) -> tuple[float, float]:
    x, y = right + _GAP, 0.0
    bar_height = float(np.clip(0.45 * bottom, 1.2, 3))
    for key in sheet.page.keys:
        for line in key.heading.splitlines():
            sheet.overlay.write(x, y + _LINE / 2, line, BODY_SIZE, align="left")
            right, y = max(right, x + width_of(line, BODY_SIZE)), y + _LINE
        if isinstance(key.shows, Scale):
            sheet.bars.append((key.shows, Box(x, y + 0.1, BAR_WIDTH, bar_height)))
            end, y = x + BAR_WIDTH + bar_axis(key.shows).depth, y + bar_height + 0.15
        else:
            end, y = _place_legend(sheet.overlay, key.shows, x, y)
        right, bottom, y = max(right, end), max(bottom, y), y + 0.8 * _LINE
    return right, bottom


def _place_legend(
    overlay: Panel, entries: Sequence[Entry], x: float, top: float
) -> tuple[float, float]:
    marked = [entry for entry in entries if entry.marker or entry.width]
    room = max((max(0.17, entry.size / POINTS_PER_INCH) for entry in marked), default=0)
    per_column = math.ceil(len(entries) / math.ceil(len(entries) / KEY_ROWS))
    bottom, markers = top, defaultdict(list)
    for first in range(0, len(entries), per_column):
        column, y = entries[first : first + per_column], top
        for entry in column:
            height = max(_LINE, entry.size / POINTS_PER_INCH + 0.05)
            middle = x + room / 2, y + height / 2
            if entry.width:
                ends = [(x, middle[1]), (x + room, middle[1])]
                overlay.lines([ends], entry.color, entry.width, dashed=entry.dashed)
            if entry.hollow:
                overlay.rings([middle], entry.color, entry.size)
            elif entry.marker:
                markers[entry.marker, entry.size].append((middle, entry.color))
            overlay.write(x + room + 0.07, middle[1], entry.label, align="left")
            y += height
        x, bottom = x + room + 0.2 + widest(entry.label for entry in column), max(bottom, y)
    for (marker, size), found in markers.items():
        overlay.stamps([place for place, _ in found], [color for _, color in found], marker, size)
    return x - 0.13, bottom


def _surround(sheet: Sheet, right: float, bottom: float) -> None:
    """Write the title above and the notes below, and centre the rest between them."""
    page, options, overlay = sheet.page, sheet.page.options, sheet.overlay
    title, subtitle, notes = ("", "", "") if options.bare else _words(page)
    title_size = BOLD_WIDENING * TITLE_SIZE
    given = np.divide(options.size, sheet.shrink) if options.size else None
    if given is not None:
        room = given[0] - 2 * _MARGIN
    else:
        header = max(_MIN_WIDTH, width_of(title, title_size), width_of(subtitle, BODY_SIZE))
        room = right if options.bare else max(right, min(header + 0.01, _MAX_TEXT_WIDTH))
    titles, subtitles = wrapped(title, room, title_size), wrapped(subtitle, room, BODY_SIZE)
    lines = wrapped(notes, min(room, _MAX_TEXT_WIDTH))
    above = 0.22 * len(titles) + 0.18 * len(subtitles) + (0.14 if titles or subtitles else 0)
    below = 0.15 * len(lines) + (0.1 if lines else 0)

    sheet.needed = (right + 2 * _MARGIN, above + bottom + below + 2 * _MARGIN)
    width, height = (room + 2 * _MARGIN, sheet.needed[1]) if given is None else given
    left = -_MARGIN - (0 if given is None else (room - right) / 2)
    top = -_MARGIN - above - (height - sheet.needed[1]) / 2
    overlay.width, overlay.height = width, height
    overlay.x, overlay.y = Axis("top", (left, left + width)), Axis("left", (top + height, top))

    x, y = left + _MARGIN, top + _MARGIN
    for line in titles:
        overlay.write(x, y + 0.08, line, TITLE_SIZE, align="left", bold=True)
        y += 0.22
    for line in subtitles:
        overlay.write(x, y + 0.09, line, BODY_SIZE, align="left", color=MUTED)
        y += 0.18
    for number, line in enumerate(lines):
        y = top + height - _MARGIN - 0.15 * (len(lines) - number - 0.5)
        overlay.write(x, y, line, SMALL_SIZE, align="left", color=MUTED)


def _words(page: Page) -> tuple[str, str, str]:
    scales = [panel.scale for panel in page.panels] + [key.shows for key in page.keys]
    notes = page.notes
    if any(isinstance(scale, Scale) and any(scale.clipped) for scale in scales):
        notes = [*notes, "Where a bar ends in a point, some values lie beyond it."]
    return page.title, page.subtitle, " ".join(notes)
