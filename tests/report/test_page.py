import json
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest

from somcli.figures.kinds import KINDS
from somcli.report.page import render_report
from somcli.view import Listing
from views import changed, make_view

TEN_MB = 10_000_000


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def section(page, name):
    return re.search(f'<section id="{name}".*?</section>', page, re.S)[0]


def text_of(markup):
    return " ".join(re.sub("<.*?>", "", re.sub("</(td|th|h.|p|li)>", " ", markup)).split())


def unpacked(matrix):
    """(units, columns)."""
    shares = np.frombuffer(b64decode(matrix["shares"]), "<f4").reshape(len(matrix["lows"]), -1)
    return matrix["lows"] + matrix["spans"] * shares.T


def many_rows(view, stem):
    """What a run of a million rows lists."""
    rng = np.random.default_rng(0)
    return Listing(
        total=1_000_000,
        named=True,
        ids=[f"{stem}{row}" for row in range(100_000)],
        units=rng.integers(view.grid.n_units, size=100_000),
        labels=[None, "a"] * 50_000,
        splits=["train", "test"] * 50_000,
        values=rng.normal(size=(500_000 // len(view.columns.names), len(view.columns.names))),
    )


def test_the_page_opens_with_the_answer_then_the_map_then_the_measures():
    view = make_view(names=["Savers"], described=["Status=bad", "Status=good"])
    page = render_report(view, {"hits": b"png"})
    answer = text_of(section(page, "superclasses"))

    assert re.findall('<section id="(.*?)"', page) == [
        "superclasses", "explorer", "comparison", "measures", "figures", "config",
    ]  # fmt: skip
    assert answer.startswith("The rows fall into 3 overlapping groups")
    assert "2 of them are reliably found again. Suggested numbers of groups: 3, 4." in answer
    assert f"1 Savers {view.profiles[0].rows} rows" in answer
    assert re.findall(r"· (\w+) found again", answer) == ["reliably", "reliably", "poorly"]
    assert all(each.text in answer for profile in view.profiles for each in profile.standouts)
    assert not re.search(r"\bunits?\b|U-matrix|[Ss]tability|superclasses|weights", answer)
    assert "data:image/png;base64,cG5n" in page


def test_the_opening_calls_a_group_by_the_name_that_it_was_given():
    view = make_view(names=["<Savers>", "Spenders"], k=2, classes=["a", "b"], n_rows=600)
    sentence = re.search('class="difference">(.*?)</p>', render_report(view, {}))[1]

    assert "group 1 “\u2068&lt;Savers&gt;\u2069” (" in sentence
    assert "group 2 “\u2068Spenders\u2069” (" in sentence


def test_a_run_without_a_verdict_claims_none():
    view = make_view()
    found = replace(view.superclasses, verdict=None, stability=None, suggested=())
    answer = text_of(section(render_report(replace(view, superclasses=found), {}), "superclasses"))

    assert answer.startswith("The map is divided into 3 groups This run did not measure how stable")


def test_each_measure_has_a_figure_for_each_split():
    targets = {"price": {"rmse": 25_000.4, "mae": 1.5, "r2": -1e-9}}
    metrics = {
        "train": {"topographic_error": 0.05, "superclass_ari": 0.5, "classification": {}},
        "test": {"topographic_error": None, "balanced_error_rate": 0.25, "targets": targets},
    }
    measures = text_of(section(render_report(make_view(metrics=metrics), {}), "measures"))

    for line in (
        "train test Topographic error 5.0 % n/a The share of rows",
        "Balanced error rate n/a 25.0 %",
        "Superclasses against labels 0.50 n/a",
        "R² of price n/a 0.000",
        "RMSE of price n/a 25,000",
    ):
        assert line in measures


def test_the_maps_own_confusion_comes_before_the_refined_one():
    view = make_view(classes=["a", "b"])
    own = replace(view.confusions[0], counts=np.array([[5, 2], [3, 4]]))
    refined = replace(own, refined=True, counts=np.array([[7, 0], [1, 6]]))
    page = render_report(replace(view, confusions=[refined, own]), {})

    expected = "unit labels .* 5 of 14 .* a 5 2 b 3 4 Refined pred.* 1 of 14 .* a 7 0 b 1 6"
    assert re.search(expected, text_of(section(page, "measures")))


def test_the_same_run_gives_the_same_page():
    assert render_report(make_view(), {}) == render_report(make_view(), {})


def test_the_config_names_files_and_no_folder():
    config = """
    data:
      path: [../../secret/a.csv, 'D:/secret/b*.csv']
      label_path: ../secret/labels.csv
      features: [km/h]
      test: {path: ../secret/test.csv}
    training: {init: {path: ../../secret/model.npz}}
    output: {dir: ../secret, rows: true}
    compute: {scratch: ../secret}
    """
    page = render_report(make_view(config_text=config), {})

    assert "secret" not in page
    for kept in ("[a.csv, b*.csv]", "labels.csv", "km/h", "test.csv", "model.npz", "rows: true"):
        assert kept in section(page, "config")


def test_rows_own_values_are_there_only_if_asked_for():
    view = make_view(row_values=True, blanks=0.1)
    columns = data_of(render_report(view, {}))["rows"]["columns"]
    shown = np.array([each["cells"] for each in columns if each["role"] == "feature"], float)

    assert pytest.approx(view.listing.values, abs=1e-4, nan_ok=True) == shown.T
    columns = data_of(render_report(make_view(described=2), {}))["rows"]["columns"]
    assert [each["role"] for each in columns] == ["label", "predicted", "outlier"]


def test_a_small_value_in_a_wide_column_keeps_its_digits():
    view = make_view(features=1, row_values=True)
    view.listing.values[0], view.columns.deviation[0] = 0.375, 1e9

    assert data_of(render_report(view, {}))["rows"]["columns"][-1]["cells"][0] == 0.375


@pytest.mark.parametrize("transformed", [(), ("feature 1",)])
def test_a_plane_holds_the_mean_of_a_units_rows_and_a_weight_only_without_rows(transformed):
    view = make_view(n_rows=40, features=1, described=1, blanks=0.2, transformed=transformed)
    shown, empty = unpacked(data_of(render_report(view, {}))["columns"]["planes"]), view.hits == 0
    true = np.hstack([view.described.means, view.features.means])
    true[empty, 1] = np.nan if transformed else view.values[empty, 0]

    assert (view.hits == 1).any()
    assert shown == pytest.approx(true, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e9), (1e-12, 0), (1e100, 0)])
def test_planes_keep_the_digits_in_which_they_differ(factor, offset):
    view = make_view(features=1)
    moved = view.values * factor + offset
    page = render_report(changed(view, values=moved, unit_means=moved), {})
    shown = unpacked(data_of(page)["columns"]["planes"])

    assert (shown - offset) / factor == pytest.approx(view.values, abs=1e-4)


def test_one_extreme_unit_does_not_flatten_a_colour_scale():
    view = make_view(features=1)
    view.features.means[:] = view.values
    usual = view.values[1:].max()
    view.values[0] = view.features.means[0] = 1e6
    scale = data_of(render_report(view, {}))["columns"]["facts"][0]["scale"]

    assert (scale["high"], scale["most"]) == (usual, 1e6)


def test_a_million_wide_rows_fit_and_the_page_says_what_is_missing():
    view = make_view(30, 40, features=784)
    heavy_figures = dict.fromkeys(KINDS, bytes(300_000))
    page = render_report(replace(view, listing=many_rows(view, "row ")), heavy_figures)
    data = data_of(page)

    assert len(page.encode()) < TEN_MB
    assert f"the {len(data['columns']['facts'])} of 784 columns" in page
    assert "sample of 100,000 of the 1,000,000 rows" in page
    assert f"first {len(data['rows']['columns'][-1]['cells'])} listed rows" in page
    assert "in the figures folder: " in page
    assert page.count("data:image/png") > 1


def test_large_pictures_are_thinned():
    page = render_report(make_view(20, 20, image=(64, 64), n_rows=10, k=0), {})

    assert data_of(page)["pictures"][0]["width"] == 32
    assert "Pictures have 1 in 2 of their lines and columns" in page


def test_the_largest_map_with_the_longest_names_fits():
    long = '🌍"<' * 100
    names = [f"{number}{long}" for number in range(220)]
    view = make_view(
        200, 200, features=names[:31], classes=names, k=150, n_rows=2_000,
        names=[name[:100] for name in names[:150]],
    )  # fmt: skip
    labels = replace(view.labels, counts=np.full_like(view.labels.counts, 100))
    config = json.dumps({"data": {"features": names}}, ensure_ascii=False)
    view = replace(view, labels=labels, listing=many_rows(view, long[:9]), config_text=config)
    page = render_report(view, dict.fromkeys(KINDS, bytes(100_000)))

    assert len(page.encode()) < TEN_MB
    assert f"sample of {len(data_of(page)['rows']['ids']):,} of" in page
    assert "200 commonest of 220 classes" in page
    assert "100 largest of 150 superclasses" in page
    assert "The end of the config" in page


def test_a_map_too_large_to_draw_keeps_its_profiles():
    page = render_report(make_view(201, 200), {})

    assert "<script" not in page
    assert "at most 40,000 units" in page
    assert 'data-superclass="3"' in page


def test_the_report_needs_no_heavy_library():
    script = (
        "import sys, somcli.report.page; "
        "sys.exit(bool({'matplotlib', 'scipy', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
