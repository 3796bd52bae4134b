"""Someone who has been sent report.html, and uses it in a browser."""

import csv
import io
from pathlib import Path

import numpy as np

from somcli.report.page import render_report

_MARGIN = 0.12
_PIXEL = """(canvas, [x, y]) =>
  [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
_CELLS = "lines => lines.map(line => [...line.cells].map(cell => cell.textContent))"


class Reader:
    def __init__(self, page, view, path):
        self.page, self.grid = page, view.grid
        path.write_text(render_report(view, {}), encoding="utf-8")
        page.goto(path.as_uri())

    def share(self, unit, across=0.0, down=0.0):
        """A point near a unit's centre, as shares of a map's size, by the grid's own geometry."""
        grid = self.grid
        edge = _MARGIN + np.array([0.5, 3**-0.5 if grid.hexagonal else 0.5])
        size = 2 * edge + grid.positions.max(axis=0)
        return ((grid.positions[unit] + [across, down] + edge) / size).tolist()

    def point(self, unit, across=0.0, down=0.0, board="#map"):
        self.page.locator(board).scroll_into_view_if_needed()
        box, (x, y) = self.page.locator(board).bounding_box(), self.share(unit, across, down)
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def hover(self, unit, board="#map"):
        self.page.mouse.move(*self.point(unit, board=board))

    def click(self, unit, board="#map"):
        self.page.mouse.click(*self.point(unit, board=board))

    def drag(self, points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def pixel(self, unit, across=0.0, down=0.0, board="#map", marks=False):
        canvas = self.page.locator(f"{board} canvas").nth(int(marks))
        return canvas.evaluate(_PIXEL, self.share(unit, across, down))

    def color(self, unit, across=0.0, down=-0.35, board="#map"):
        """By default above any text or badge."""
        return "#" + bytes(self.pixel(unit, across, down, board)[:3]).hex()

    def is_veiled(self, unit, board="#map"):
        return self.pixel(unit, board=board, marks=True)[3] > 0

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    @property
    def title(self):
        return self.text("#panel-title")

    def cells(self, lines):
        return self.page.locator(lines).evaluate_all(_CELLS)

    def profile(self):
        """By column, its text for the selection."""
        return {line[0]: line[1] for line in self.cells("#panel tbody tr")}

    def shown_ids(self):
        return [line[0] for line in self.cells("#table tbody tr")]

    def downloaded(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def listed(self):
        """Every listed row, as Download gives it."""
        return list(csv.DictReader(io.StringIO(self.downloaded("Download")[1].decode("utf-8-sig"))))

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def focused(self):
        return self.page.evaluate("document.activeElement.id")
