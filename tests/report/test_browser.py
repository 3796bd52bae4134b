"""Journeys through the report in headless Chromium: on a desk, on a phone and on paper."""

import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from report_reading import Reader
from somcli.figures.palette import class_colors, numbered_colors
from views import make_view

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
    pytest.mark.xdist_group("browser"),
]

OFFLINE_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
DEVICES = {
    "desk": {"viewport": {"width": 1200, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True},
}
FIRST_PLANE = ".plane:first-child .board"


@pytest.fixture(scope="module")
def pages():
    """One tab for each device, which the tests share, as opening one is slow."""
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)
        allowed = ["clipboard-read", "clipboard-write"]
        yield {
            name: browser.new_page(offline=True, permissions=allowed, **device)
            for name, device in DEVICES.items()
        }


@pytest.fixture
def read(pages, tmp_path):
    """Opens a view's report, and fails the test on any script error or further request."""
    trouble, report = [], tmp_path / "report.html"
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: message.type == "error" and trouble.append(message.text),
        "request": lambda sent: sent.url != report.as_uri() and trouble.append(sent.url),
    }
    for page in pages.values():
        page.mouse.move(0, 0)
        for event, listener in listeners.items():
            page.on(event, listener)
    yield lambda view, device="desk": Reader(pages[device], view, report)
    for page in pages.values():
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert trouble == []


def ids_where(view, chosen):
    return np.array(view.listing.ids)[chosen].tolist()


def ids_of(rows):
    return [row["Id"] for row in rows]


def planes_of(view):
    return np.where(view.hits[:, None] > 0, view.features.means, view.values)


def with_listing(view, **fields):
    return replace(view, listing=replace(view.listing, **fields))


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_pointing_shows_a_unit_on_every_map_and_the_line_never_goes_stale(read, topology):
    view = make_view(3, 5, topology=topology)
    reader = read(view)
    for unit in (0, 4, 5, 14):
        reader.hover(unit)
        assert f"map row {unit // 5}, column {unit % 5}" in reader.text("#panel-summary")
        assert reader.text("#readout").startswith(f"Unit {unit}:")

    reader.hover(7, FIRST_PLANE)
    expect(reader.page.locator(".plane .value")).to_have_count(4)
    shown = [float(text) for text in reader.page.locator(".plane .value").all_inner_texts()]
    assert np.all(np.abs(shown - planes_of(view)[7]) <= view.columns.deviation / 20)

    reader.click(6)
    reader.hover(0)
    reader.page.keyboard.press("ArrowDown")
    assert (reader.title, reader.text("#readout")[:8]) == ("Unit 11", "Unit 11:")
    reader.page.keyboard.press("Escape")
    assert reader.text("#readout") == ""


def test_each_layer_colours_the_right_units(read):
    view = make_view(3, 5, described=["Status=bad", "Status=good"], row_values=True)
    reader, occupied = read(view), np.flatnonzero(view.hits)

    for layer, palette, classes in (
        ("Superclasses", numbered_colors(range(1, 4)), view.superclasses.labels - 1),
        ("Labels", class_colors(3), view.labels.of_units),
    ):
        reader.press(layer)
        assert [reader.color(unit) for unit in occupied] == [palette[n] for n in classes[occupied]]
    reader.press("U-matrix")
    assert reader.color(view.neighbor_distance.argmax()) == "#081d58"
    reader.press("Rows per unit")
    assert reader.color(view.hits.argmax()) == "#fde725"
    assert reader.color(view.hits.argmin()) == "#eceef1"
    reader.page.select_option("#column", label="feature 3")
    assert reader.color(planes_of(view)[:, 2].argmin()) == "#440154"
    reader.press("Status: bad")
    assert reader.focused() == "map"
    assert reader.color(np.nanargmax(view.described.means[:, 0])) == "#fde725"


def test_badges_keep_off_empty_units_whose_marks_stay_visible(read):
    view = make_view(7, 9, k=6, n_rows=70)
    reader = read(view)
    # A badge is white this far from a cell's centre, and the mark of an empty unit is not.
    badged = [unit for unit in range(63) if reader.color(unit, 0.15, 0) == "#ffffff"]

    assert set(view.superclasses.labels[badged]) == set(view.superclasses.labels[view.hits > 0])
    assert view.hits[badged].all()


def test_clicks_and_a_lasso_select_units_everywhere_with_their_profile_and_rows(read):
    view = make_view(4, 6, topology="rectangular", blanks=0.1, row_values=True, n_rows=300)
    reader = read(view)
    keyboard = reader.page.keyboard
    corners = [(0, -0.4, -0.4), (2, 0.4, -0.4), (8, 0.4, 0.4), (6, -0.4, 0.4)]
    reader.drag([reader.point(*corner) for corner in corners])
    keyboard.down("Shift")
    reader.click(23, FIRST_PLANE)
    reader.click(1, FIRST_PLANE)
    keyboard.up("Shift")
    reader.page.mouse.move(0, 0)

    units = [0, 2, 6, 7, 8, 23]
    chosen = np.isin(view.listing.units, units)
    assert reader.title == "6 units"
    for board in ("#map", ".plane:last-child .board"):
        assert [unit for unit in range(24) if not reader.is_veiled(unit, board)] == units
    assert ids_of(reader.listed()) == ids_where(view, chosen)
    means = [float(reader.profile()[name]) for name in view.columns.names]
    error = means - np.nanmean(view.listing.values[chosen], axis=0)
    assert np.all(np.abs(error) <= view.columns.deviation / 20)


def test_a_superclass_a_class_and_a_range_select_their_rows(read):
    view = make_view(k=2, n_rows=300, row_values=True)
    reader, listing = read(view), view.listing

    reader.page.click("[data-superclass='2'] button")
    assert reader.focused() == "map"
    while reader.page.is_visible("#more"):
        reader.press("Show more")
    assert reader.shown_ids() == ids_where(view, view.superclasses.labels[listing.units] == 2)

    reader.press("Labels")
    reader.press("class 3")
    coloured = (view.labels.of_units == 2) & (view.hits > 0)
    assert ids_of(reader.listed()) == ids_where(view, coloured[listing.units])

    reader.page.select_option("[name=class]", "class 3")
    of_class = np.array(listing.labels) == "class 3"
    assert ids_of(reader.listed()) == ids_where(view, of_class)
    mean = listing.values[of_class, 0].mean()
    assert abs(float(reader.profile()["feature 1"]) - mean) <= view.columns.deviation[0] / 20

    reader.page.select_option("#column", label="feature 2")
    reader.page.locator("#key .ramp").scroll_into_view_if_needed()
    bar = reader.page.locator("#key .ramp").bounding_box()
    reader.drag([(bar["x"] + share * bar["width"], bar["y"] + 15) for share in (0.5, 0.7, 1.1)])
    low = float(reader.page.get_by_label("Lowest value").input_value())
    plane = planes_of(view)[:, 1]
    assert low == pytest.approx((plane.min() + plane.max()) / 2, abs=np.ptp(plane) / 20)
    assert ids_of(reader.listed()) == ids_where(view, plane[listing.units] >= low)


def test_the_map_and_the_panel_give_one_true_number_for_a_unit_and_say_what_it_is(read):
    view = make_view(n_rows=40, features=1)
    reader = read(view)
    reader.page.select_option("#column", label="feature 1")

    for hits, heading, source in (
        (0, "The unit's weight", "its weight"),
        (1, "Mean of 1 training row", "mean of 1 training row"),
        (2, "Mean of 2 training rows", "mean of 2 training rows"),
    ):
        unit = view.hits.tolist().index(hits)
        reader.click(unit)
        shown = reader.profile()["feature 1"]
        assert float(shown) == round(planes_of(view)[unit, 0], len(shown.partition(".")[2]))
        assert reader.text("#readout") == f"Unit {unit}: feature 1 {shown} ({source})"
        assert reader.cells("#panel thead tr")[0][1] == heading


@pytest.mark.parametrize("row_values", [False, True])
def test_a_group_or_a_class_has_its_own_figures_or_none(read, row_values):
    view = make_view(groups=["Chad", "Peru"], described=1, row_values=row_values)
    reader, listing = read(view), view.listing

    for kind, name, chosen in (
        ("group", "Peru", listing.groups == 1),
        ("class", "class 2", np.array(listing.labels) == "class 2"),
    ):
        reader.page.select_option(f"[name={kind}]", name)
        if row_values:
            mean = listing.described[chosen].mean()
            assert float(reader.profile()["extra 1"]) == pytest.approx(mean, abs=0.5)
            assert reader.cells("#panel thead tr")[0][1] == f"Mean of {chosen.sum()} rows"
        else:
            assert reader.profile() == {}
            units = np.unique(listing.units[chosen])
            reader.press(f"Select their {len(units)} units")
            heading = f"Mean of {view.hits[units].sum()} training rows"
            assert reader.cells("#panel thead tr")[0][1] == heading


def test_planes_sort_by_likeness(read):
    view = make_view(features=["a", "b", "c", "opposite of a"])
    view.values[:, 3] = 1 - view.values[:, 0]
    view.features.means[:, 3] = 1 - view.features.means[:, 0]
    view.features.means[view.hits.argmax(), 3] = np.nan
    reader = read(view)

    for order in ("chain", "shown"):
        reader.page.select_option("#plane-order", order)
        assert set(reader.page.locator(".plane button").all_inner_texts()[:2]) == {
            "a",
            "opposite of a",
        }
    expect(reader.page.locator(".plane .note").nth(1)).to_have_text("r = -1")


def test_search_ignores_accents_and_survives_a_click_on_what_it_found(read):
    view = make_view(ids=["West Virginia", "Virginia", "José Ørsted"], n_rows=3, row_values=True)
    view = with_listing(view, units=np.array([3, 9, 20]))
    reader = read(view)

    reader.page.fill("#search", "virginia")
    assert reader.shown_ids() == ["Virginia", "West Virginia"]
    reader.click(3)
    assert (reader.title, reader.page.input_value("#search")) == ("West Virginia", "virginia")
    # It lies outside the selection, and is found all the same.
    reader.page.fill("#search", "jose orsted")
    assert (reader.title, reader.text("#readout")[:8]) == ("José Ørsted", "Unit 3: ")
    assert "This row" in reader.text("#panel")
    reader.page.fill("#search", "Texas")
    assert (reader.title, reader.shown_ids()) == ("No row matches", [])


def test_a_row_number_is_found_however_it_is_typed_and_a_sample_says_so(read):
    reader = read(with_listing(make_view(ids=False, n_rows=10_000, classes=0), total=50_000))
    for typed in ("Row 9999", "9,999", " row 9 999"):
        reader.page.fill("#search", typed)
        assert (reader.title, reader.shown_ids()) == ("Row 9999", ["9999"])

    reader.page.fill("#search", "")
    name, content = reader.downloaded("Download")
    assert (name, content.count(b"\n")) == ("example sample of rows.csv", 10_001)
    assert "10,000 of the run's 50,000 rows" in reader.text("#rows-summary")
    assert "sample" in reader.text("#rows-status")


def test_the_table_filters_sorts_and_copies_every_listed_row(read):
    view = make_view(targets=["price"], row_values=True, n_rows=200)
    view = with_listing(view, splits=["train", "test"] * 100)
    reader, listing = read(view), view.listing

    reader.press("Outliers")
    assert reader.shown_ids() == ids_where(view, listing.outliers)
    reader.press("Outliers")
    reader.press("Held-out rows")
    reader.press("Wrong predictions")
    wrong = (np.array(listing.labels) != listing.predicted) & (np.arange(200) % 2 == 1)
    assert wrong.any()
    assert reader.shown_ids() == ids_where(view, wrong)[:15]

    reader.press("Wrong predictions")
    reader.press("Predicted price")
    reader.press("Predicted price")
    reader.press("Copy")
    head, *lines = (line.split("\t") for line in reader.clipboard().splitlines())
    assert "Predicted Split Outlier price Predicted price Error in price" in " ".join(head)
    copied = [float(line[head.index("Predicted price")]) for line in lines]
    assert copied == pytest.approx(sorted(listing.estimates[1::2, 0], reverse=True), abs=0.5)


def test_choosing_a_group_draws_its_path_in_the_order_of_time(read):
    view = make_view(5, 5, topology="rectangular", groups=["Chad", "Peru"], timed=True, n_rows=4)
    view = with_listing(
        view,
        units=np.array([24, 0, 12, 4]),
        groups=np.array([0, 0, 1, 0]),
        time_ranks=np.array([2, 0, 0, 1]),
    )
    reader = read(view)
    reader.page.select_option("[name=group]", "Chad")

    is_inked = [reader.pixel(unit, marks=True)[:3] == [28, 35, 48] for unit in (1, 9, 18)]
    assert is_inked == [True, True, False]
    assert "Chad" in reader.text("#path-key")


def test_searched_paths_add_up_and_outlast_a_click_on_a_stop(read):
    view = make_view(5, 5, groups=["Niger", "Nigeria", "Peru"], timed=True, n_rows=6)
    view = with_listing(
        view,
        units=np.array([0, 4, 10, 14, 20, 24]),
        groups=np.repeat([0, 1, 2], 2),
        time_ranks=np.tile([0, 1], 3),
    )
    reader = read(view)
    page, drawn = reader.page, reader.page.locator("#paths button")

    page.fill("#search", "niger")
    expect(drawn).to_have_text(["Niger"])
    page.press("#search", "Enter")
    page.fill("#search", "per")
    expect(drawn).to_have_text(["Niger", "Peru"])
    reader.click(4)
    assert (reader.title, reader.shown_ids()) == ("Unit 4", [view.listing.ids[1]])
    page.reload()
    expect(drawn).to_have_text(["Niger", "Peru"])
    page.select_option("#add-path", "Nigeria")
    reader.press("Remove the path of Niger")
    expect(drawn).to_have_text(["Peru", "Nigeria"])
    assert reader.shown_ids() == view.listing.ids[2:]


def test_the_newest_choice_rules_and_each_download_says_what_it_holds(read):
    view = make_view(k=2, n_rows=200)
    reader = read(view := with_listing(view, splits=["train", "test"] * 100))
    page, members = reader.page, view.superclasses.labels[view.listing.units] == 2

    page.fill("#search", "row 1")
    reader.press("Held-out rows")
    page.select_option("[name=superclass]", "2")
    assert ids_of(reader.listed()) == ids_where(view, members)
    names = [reader.downloaded("Download")[0]]

    reader.press("Held-out rows")
    names.append(reader.downloaded("Download")[0])
    for place in ("#panel", "#rows-summary", "#rows-status"):
        assert f"{members[1::2].sum()} of {members.sum()} rows in 2 " in reader.text(place)
    assert re.fullmatch(r"example rows - 2 .+ - held-out rows\.csv", names[1])

    page.fill("#search", "row 199")
    assert reader.shown_ids() == ["row 199"]
    assert reader.text("#caption").endswith("match “row 199”. The red ring marks row 199.")
    for keys in ("1.2", "1.3"):
        page.goto(page.url.partition("#")[0] + f"#select=units&key={keys}")
        names.append(reader.downloaded("Download")[0])
    assert len(set(names)) == 4


def test_a_typed_range_includes_its_ends_as_stored_and_as_shown(read):
    view = make_view(2, 3, features=1, k=2)
    view.values[:, 0] = view.features.means[:, 0] = [0.1, 0.29996, 0.3, 0.7, 0.70004, 0.9]
    reader = read(view)
    reader.page.select_option("#column", label="feature 1")

    for ends, units in ((("0.3", "0.7"), [1, 2, 3, 4]), (("0.70004", "0.9"), [4, 5])):
        for label, end in zip(("Lowest value", "Highest value"), ends, strict=True):
            reader.page.get_by_label(label).fill(end)
            reader.page.keyboard.press("Enter")
        assert [unit for unit in range(6) if not reader.is_veiled(unit)] == units


def test_a_name_in_the_address_follows_its_group_or_is_dropped(read):
    reader = read(view := make_view(k=4))
    reader.page.click("#naming summary")
    for n in range(1, 5):
        reader.page.get_by_label(f"Name of superclass {n}").fill(f"was {n}")
    reader.page.select_option("[name=superclass]", "4")
    address = reader.page.url

    # The first two merge, and the others move up.
    merged = make_view(k=3)
    merged.superclasses.labels[:] = np.array([0, 1, 1, 2, 3])[view.superclasses.labels]
    reader.page.goto("about:blank")
    reader = read(merged)
    reader.page.goto(address)
    titles = [f"1 {merged.profiles[0].title}", "2 was 3", "3 was 4"]
    expect(reader.page.locator("#key button")).to_have_text(titles)
    assert reader.title == "3 was 4"


def test_a_copied_address_opens_at_its_selection_and_back_undoes_each_jump(read):
    page = read(make_view(k=9)).page
    page.click("[data-superclass='2'] button")
    page.click("nav a[href='#measures']")
    page.go_back()
    expect(page.locator("#panel-title")).to_contain_text("2 ")
    page.go_back()
    expect(page.locator("[data-superclass='2']")).to_be_in_viewport()
    expect(page.locator("#panel-title")).to_have_text("Nothing is selected")

    page.locator("#map").press("ArrowRight")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#map")).to_be_in_viewport(ratio=1)
    page.locator("#map").press("ArrowRight")
    page.go_back()
    expect(page.locator("#panel-title")).to_have_text("Unit 0")


def test_fields_are_drawn_north_up_with_their_land(read):
    view = make_view(2, 2, image=(6, 6), gridded=1, topology="rectangular", k=2)
    reader = read(view)

    assert reader.color(0, -0.38, 0.38) == "#bec2c8"  # The south-west.
    assert reader.color(0, -0.38, -0.38) != "#bec2c8"
    assert reader.page.locator(".card canvas").count() == 2


def test_names_reach_the_page_and_a_command_that_a_shell_reads_back(read):
    reader = read(view := make_view(names=["Old", "Kept"]))
    name = 'Bob\'s "$(echo x)" `y`; 100% & \\'
    reader.page.click("#naming summary")
    reader.page.get_by_label("Name of superclass 1").fill("")
    reader.page.get_by_label("Name of superclass 3").fill(name)
    reader.press("Copy the command")

    script = f'som() {{ printf "%s\\n" "$@"; }}; {reader.clipboard()}'
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert words.splitlines() == ["superclass", ".", "--name", "1=", "--name", f"3={name}"]
    reader.page.reload()
    titles = [f"1 {view.profiles[0].title}", "2 Kept", f"3 {name}"]
    for selector in (".card h3", "#key button"):
        assert reader.page.locator(selector).all_inner_texts() == titles
    assert {row["Superclass name"] for row in reader.listed()} == {"", "Kept", name}


def test_the_saved_map_has_a_title_above_and_a_key_below(read):
    reader = read(make_view(4, 8))
    reader.page.select_option("#column", label="feature 1")
    name, png = reader.downloaded("Save the map")

    pixels = np.array(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)
    coloured = np.flatnonzero((np.ptp(pixels, axis=2) > 60).any(axis=1))
    assert name == "example feature 1.png"
    assert (pixels[: coloured[0] - 5] < 100).any()
    assert (np.diff(coloured) > 1).sum() == 1  # The map, a space, and the colour bar.


def test_back_and_reload_keep_the_view(read):
    reader = read(make_view())
    page = reader.page
    reader.press("U-matrix")
    reader.click(7)
    reader.click(8)
    page.click("nav a[href='#measures']")

    page.reload()
    expect(page.locator("#panel-title")).to_have_text("Unit 8")
    page.mouse.move(0, 0)
    page.go_back()
    page.go_back()
    expect(page.locator("#panel-title")).to_have_text("Unit 7")
    expect(page.locator("#layers [aria-pressed=true]")).to_have_text("U-matrix")
    page.goto(page.url.partition("#")[0] + "#layer=gone&select=units&key=999&row=1e9&only=x&sort=q")
    expect(page.locator("#panel-title")).to_have_text("Nothing is selected")
    assert reader.text("#rows-summary").startswith("120 rows")


@pytest.mark.parametrize(("toroidal", "reached"), [(True, "Unit 19"), (False, "Unit 0")])
def test_arrow_keys_wrap_only_on_a_torus(read, toroidal, reached):
    reader = read(make_view(4, 5, toroidal=toroidal))
    for key in ("ArrowRight", "ArrowLeft", "ArrowUp"):
        reader.page.press("#map", key)

    assert reader.title == reached


def test_numbers_have_no_minus_zero_and_years_no_comma(read):
    view = make_view(features=["year", "change"], n_rows=2_000)
    view.values[:] = view.features.means[:] = [2022, -1e-9]
    reader = read(view)
    reader.hover(0, FIRST_PLANE)

    expect(reader.page.locator(".plane .value")).to_have_text(["2022", "0"])
    assert reader.text("#rows-summary").startswith("2,000 rows")


def test_users_text_stays_text(read):
    text = "=</script><!--<samp>'{0} {{ 7*7 }} $& 北京"
    named = dict.fromkeys(("classes", "ids", "groups", "names"), (text,))
    reader = read(make_view(features=[text[1:]], n_rows=9, name=text, **named))
    reader.page.fill("#search", "</script>")
    reader.press("Labels")

    assert reader.page.locator("samp").count() == 0
    for selector in ("h1", "#panel", "#key", "#column", ".cards", ".matrix", "#planes", "#table"):
        expect(reader.page.locator(selector).first).to_contain_text(text[1:])
    assert reader.listed()[0]["Id"] == f"'{text}"


def test_print_cuts_no_map_key_list_or_column(read):
    view = make_view(features=38, k=14, n_rows=500, row_values=True)
    reader = read(view)
    reader.page.select_option("[name=superclass]", "2")
    sheets = list(pypdfium2.PdfDocument(reader.page.pdf(format="A4")))
    texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
    text = " ".join(" ".join(texts).split())

    members = ids_where(view, view.superclasses.labels[view.listing.units] == 2)
    assert len(members) > 15
    table = text[
        text.index(f" rows in {view.heading(2)}") : text.index("Superclasses side by side")
    ]
    assert set(re.findall(r"row \d+", table)) == set(members)
    for part in (text[text.index("Columns side by side") : text.index(table)], table):
        assert set(re.findall(r"feature \d+", part)) == set(view.columns.names)
    for sheet in texts:
        if len(re.findall(r"^row \d+ ", sheet, re.M)) > 1:
            assert re.search(r"^(Id|row \d+) ", sheet, re.M)[1] == "Id"
    assert len(re.findall(r"rows \(\d+\.\d %\)", text)) == 14

    with_map = next(at for at, each in enumerate(texts) if "Each colour is one group" in each)
    pixels = np.array(sheets[with_map].render().to_pil().convert("RGB"))
    areas = [
        (pixels == [*bytes.fromhex(c[1:])]).all(axis=2).sum() for c in numbered_colors(range(1, 15))
    ]
    assert min(areas) > 20  # The key's swatch,
    assert areas[1] > 2_000  # and the selected cells.
    expect(reader.page.locator(".plane")).to_have_count(36)


def test_a_tap_is_answered_on_the_screen_and_targets_are_large(read):
    reader = read(make_view(groups=4, timed=True), "phone")
    page = reader.page
    page.touchscreen.tap(*reader.point(8))

    expect(page.locator("#panel-title")).to_have_text("Unit 8")
    expect(page.locator("#panel tbody tr").first).to_be_in_viewport()
    small = """nodes => nodes.filter(n => Math.min(n.offsetWidth, n.offsetHeight) < 44)
      .map(n => n.outerHTML)"""
    assert page.locator(":is(button, select, input, a, summary):visible").evaluate_all(small) == []
    page.locator("#several").press("Enter")
    page.locator("#stage").evaluate("stage => stage.scrollIntoView()")
    page.touchscreen.tap(*reader.point(2))
    expect(page.locator("#panel-title")).to_have_text("2 units")
    page.locator("#table tbody button").first.tap()
    expect(page.locator("#panel-title")).to_have_text(reader.shown_ids()[0])
    expect(page.locator("#panel-title")).to_be_in_viewport()


def test_the_sheet_lies_over_the_small_maps_but_not_the_tapped_map(read):
    reader = read(make_view(9, 6, features=12, k=9, row_values=True), "phone")
    page = reader.page
    page.locator("#map").evaluate("map => map.scrollIntoView(false)")
    page.touchscreen.tap(*reader.point(50))
    page.wait_for_function("""() => {
      const [map, panel] = ["map", "panel"]
        .map(id => document.getElementById(id).getBoundingClientRect());
      return map.top >= 0 && map.bottom <= panel.top && panel.top < innerHeight;
    }""")

    for table in ("#table", ".scroll:has(.matrix)"):
        wide = page.locator(table).first
        assert wide.evaluate("node => { node.scrollLeft = 999; return node.scrollLeft }") > 100
        assert wide.locator("tbody tr > *").first.bounding_box()["x"] >= 0

    page.locator(".plane .board").nth(7).evaluate("board => board.scrollIntoView(false)")
    on_top = """panel => [20, 100, 260].every(x => [...Array(20).keys()].every(step =>
      panel.contains(document.elementFromPoint(x, innerHeight - 5 - 10 * step))))"""
    assert page.locator("#panel").evaluate(on_top)
    page.locator("#fold").tap()
    assert page.locator("#panel").bounding_box()["height"] < 70


@pytest.mark.parametrize(
    "settings",
    [
        {"rows": 1, "cols": 1, "k": 1, "features": 1},
        {"rows": 1, "cols": 20, "k": 0, "classes": 0, "ids": False, "constant": True},
        {
            "rows": 50,
            "cols": 50,
            "k": 50,
            "features": ["x" * 300, "a=b"],
            "classes": ["y" * 300],
            "described": 1,
            "blanks": 0.5,
        },
    ],
)
def test_awkward_maps_work_on_a_phone(read, settings):
    reader = read(make_view(**settings), "phone")
    reader.page.press("#map", "ArrowRight")
    for layer in ("superclasses", "umatrix", "hits", "labels", "names", "column-0"):
        reader.page.goto(re.sub("#(layer=.*?&)?", f"#layer={layer}&", reader.page.url))
        assert not re.search("NaN|undefined|null", reader.text("#explorer"))

    assert reader.title == "Unit 0"
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 360
