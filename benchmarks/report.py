"""How long the report takes to build, and to redraw in Chromium after a selection.

python benchmarks/report.py
"""

import shutil
import statistics
import sys
import time
from dataclasses import replace

import numpy as np
from playwright.sync_api import Page, sync_playwright

from harness import ROOT, WORK, hardware, markdown_table
from somcli.report.page import render_report
from somcli.view import MapView

sys.path.append(str(ROOT / "tests"))
from views import make_view

REPEATS = 15

# From the press of the button until the frame that shows its result has been painted.
STOPWATCH = """
window.times = [];
for (const type of ["pointerup", "pointermove", "change", "input"]) {
  addEventListener(type, () => {
    const start = performance.now();
    requestAnimationFrame(() => setTimeout(() => times.push([type, performance.now() - start])));
  }, { capture: true });
}
"""


def build_line(name: str, view: MapView) -> list[str]:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        html = render_report(replace(view), {})  # A copy has nothing cached.
        seconds.append(time.process_time() - start)
    return [name, f"{1000 * min(seconds):.0f} ms", f"{len(html.encode()) / 1e6:.1f} MB"]


def redraw_lines(page: Page) -> list[list[str]]:
    box = page.locator("#map").bounding_box()
    assert box

    def point(across: float, down: float) -> tuple[float, float]:
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def click(step: int) -> None:
        page.mouse.click(*point(0.1 + 0.05 * step, 0.5))

    def lasso(step: int) -> None:
        angle = 2 * np.pi * step / REPEATS
        page.mouse.move(*point(0.5 + 0.45 * np.cos(angle), 0.5 + 0.45 * np.sin(angle)))
        if step == 0:
            page.mouse.down()
        if step == REPEATS - 1:
            page.mouse.up()

    def superclass(step: int) -> None:
        page.select_option("[name=superclass]", index=1 + step % 5)

    def label(step: int) -> None:
        page.select_option("[name=class]", index=1 + step % 3)

    lines = []
    for name, event, act in (
        ("Click a unit", "pointerup", click),
        ("Widen a lasso", "pointermove", lasso),
        ("Choose a superclass", "change", superclass),
        ("Choose a class", "change", label),
    ):
        page.evaluate("times.length = 0")
        for step in range(REPEATS):
            act(step)
            page.wait_for_timeout(150)
        times = [taken for kind, taken in page.evaluate("times") if kind == event]
        lines.append([name, f"{statistics.median(times):.0f} ms", f"{max(times):.0f} ms"])
    return lines


def main() -> None:
    large = make_view(30, 30, features=32, n_rows=100_000, k=8)
    views = {
        "150 rows, 64 units × 4 features": make_view(8, 8, n_rows=150),
        "100,000 rows, 900 units × 32 features": large,
        "16,000 rows, 900 units × 640 features": make_view(30, 30, features=640, n_rows=16_000),
    }
    print(hardware(), end="\n\n")
    builds = [build_line(name, view) for name, view in views.items()]
    print(markdown_table(["Page", "Building it", "Size"], builds), end="\n\n")

    WORK.mkdir(exist_ok=True)
    report = WORK / "report.html"
    report.write_text(render_report(large, {}), encoding="utf-8")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        # Tall enough to show the map, all 32 planes and the table at once.
        page = browser.new_page(viewport={"width": 1400, "height": 3200}, offline=True)
        page.goto(report.as_uri())
        page.locator("#explorer").evaluate("section => section.scrollIntoView()")
        page.evaluate(STOPWATCH)
        page.wait_for_timeout(1000)
        print(markdown_table(["Selection", "Median redraw", "Longest"], redraw_lines(page)))


if __name__ == "__main__":
    main()
