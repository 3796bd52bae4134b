"""The report as a reader uses it, in headless Chromium."""

import shutil

import numpy as np
import pytest

from somcli.figures.palette import class_colors
from somcli.report.page import render_report
from views import make_view

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

OFFLINE_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
PIXEL = "(canvas, at) => [...canvas.getContext('2d').getImageData(at.x, at.y, 1, 1).data]"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a view's report, and fails the test on any script error or further request."""
    page, trouble = browser.new_page(offline=True), []
    report = tmp_path / "report.html"
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda sent: sent.url != report.as_uri() and trouble.append(sent.url))

    def open_report(view, width=1200):
        report.write_text(render_report(view, {}), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(report.as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def place(page, grid, unit):
    """A point in the unit's cell, clear of any mark at its centre, by the grid's own geometry."""
    box = page.locator("#map").bounding_box()
    step = box["width"] / (np.ptp(grid.positions[:, 0]) + 1.2)
    x, y = (grid.positions[unit] - grid.positions.max(axis=0) / 2 + [0.3, 0]) * step
    return {"x": box["width"] / 2 + x, "y": box["height"] / 2 + y}


def color_at(page, grid, unit):
    return "#" + bytes(page.locator("#map").evaluate(PIXEL, place(page, grid, unit))[:3]).hex()


def listed(page):
    return page.locator("#rows button").all_inner_texts()


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_pointing_at_a_unit_shows_its_place_values_and_rows(show, topology):
    view = make_view(3, 5, topology=topology)
    page = show(view)
    for unit in (0, 4, 5, 7, 14):
        page.hover("#map", position=place(page, view.grid, unit))

        expect(page.locator("#panel")).to_contain_text(f"Map row {unit // 5}, column {unit % 5}")
        assert listed(page) == np.array(view.listing.ids)[view.listing.units == unit].tolist()
        weight = page.locator("#panel tr", has_text="feature 2").locator("td").inner_text()
        assert float(weight) == pytest.approx(
            view.values[unit, 1], abs=view.columns.deviation[1] / 100
        )


def test_a_click_keeps_a_unit_and_keys_move_it(show):
    view = make_view(3, 5)
    page = show(view)

    page.click("#map", position=place(page, view.grid, 6))
    page.hover("#map", position=place(page, view.grid, 0))
    expect(page.locator("#readout")).to_contain_text("Unit 0")
    expect(page.locator("#panel h3")).to_have_text("Unit 6")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#panel h3")).to_have_text("Unit 11")


def test_each_layer_colours_the_right_units(show):
    view = make_view(3, 5)
    page = show(view)
    occupied = np.flatnonzero(view.hits)

    for layer, classes in (
        ("superclasses", view.superclasses.labels - 1),
        ("labels", view.labels.of_units),
    ):
        page.click(f"[data-layer={layer}]")
        expected = np.array(class_colors(3))[classes[occupied]]
        assert [color_at(page, view.grid, unit) for unit in occupied] == expected.tolist()
    page.click("[data-layer=umatrix]")
    assert color_at(page, view.grid, view.neighbor_distance.argmax()) == "#081d58"
    page.click("[data-layer=hits]")
    assert color_at(page, view.grid, view.hits.argmax()) == "#fde725"
    assert color_at(page, view.grid, view.hits.argmin()) == "#eceef1"
    page.select_option("#feature", label="feature 3")
    assert color_at(page, view.grid, view.values[:, 2].argmin()) == "#440154"


def test_search_finds_a_row_and_its_unit(show):
    view = make_view(ids=["West Virginia", "Virginia", "Ohio"], n_rows=3, row_values=True)
    page = show(view)

    page.fill("#search", "oHi")
    expect(page.locator("#panel h3")).to_have_text(["Ohio", f"Unit {view.listing.units[2]}"])
    expect(page.locator("#panel")).to_contain_text("This row")
    page.fill("#search", "virginia")
    assert listed(page) == ["Virginia", "West Virginia"]
    page.fill("#search", "Texas")
    expect(page.locator("#panel h3")).to_have_text("No row matches")


def test_a_row_number_must_match_whole(show):
    page = show(make_view(ids=False))
    page.fill("#search", "11")

    expect(page.locator("#panel h3").first).to_have_text("Row 11")


def test_a_profile_leads_to_all_its_rows(show):
    view = make_view(k=2, n_rows=600)
    page = show(view)

    page.click("[data-superclass='2']")
    while (more := page.get_by_text("Show more", exact=True)).is_visible():
        more.click()

    members = view.superclasses.labels[view.listing.units] == 2
    assert members.sum() > 100
    assert listed(page) == np.array(view.listing.ids)[members].tolist()


def test_users_text_stays_text(show):
    text = "</script><!--<i id='markup'>{{ 7*7 }} $& 北京"
    view = make_view(
        features=[text], classes=[text], ids=[text], n_rows=1, name=text, config_text=text
    )
    page = show(view)
    page.fill("#search", "</script>")
    page.click("[data-layer=labels]")

    assert page.locator("#markup").count() == 0
    for selector in ("h1", "#panel h3", "#legend", "#feature", ".cards", "#means", "pre"):
        expect(page.locator(selector).first).to_contain_text(text)


@pytest.mark.parametrize(
    "settings",
    [
        {"rows": 1, "cols": 1, "k": 1, "features": 1},
        {"rows": 1, "cols": 20, "k": 0, "classes": 0, "ids": False, "constant": True},
        {
            "rows": 60,
            "cols": 60,
            "k": 15,
            "features": ["x" * 300, "a=b"],
            "classes": ["y" * 300],
            "blanks": 0.5,
        },
    ],
)
def test_awkward_maps_work_on_a_phone(show, settings):
    page = show(make_view(**settings), width=360)
    for button in page.locator("[data-layer]").all():
        button.click()
        assert "NaN" not in page.inner_text("#explorer")
    page.select_option("#feature", index=1)
    page.locator("#map").press("ArrowRight")

    expect(page.locator("#panel h3")).to_have_text("Unit 0")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
