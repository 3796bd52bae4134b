import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from somcli.figures.kinds import KINDS
from somcli.report.page import render_report
from somcli.view import Listing
from views import make_view

TEN_MB = 10_000_000
HEAVY_FIGURES = dict.fromkeys(KINDS, bytes(600_000))


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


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
        values=rng.normal(size=(2_000, len(view.columns.names))),
    )


def test_measures_come_first_with_a_figure_for_each_split():
    metrics = {
        "train": {"topographic_error": 0.05, "error_rate": 0.125, "classification": {}},
        "test": {"topographic_error": None, "error_rate": 0.25},
    }
    page = render_report(make_view(metrics=metrics), {"hits": b"png"})
    measures = re.search('<section id="measures">.*?</section>', page, re.S)[0]

    assert re.findall('<section id="(.*?)"', page) == [
        "measures", "explorer", "superclasses", "figures", "config",
    ]  # fmt: skip
    assert re.findall('"number">(.*?)<', measures) == [
        "train",
        "test",
        "5.0%",
        "n/a",
        "12.5%",
        "25.0%",
    ]
    assert "not neighbours" in measures
    assert "data:image/png;base64,cG5n" in page


def test_the_same_run_gives_the_same_page():
    assert render_report(make_view(), {}) == render_report(make_view(), {})


def test_rows_own_values_are_there_only_if_asked_for():
    view = make_view(row_values=True, blanks=0.1)
    shown = np.array(data_of(render_report(view, {}))["rows"]["values"], dtype=float)

    assert shown == pytest.approx(view.listing.values, abs=1e-4, nan_ok=True)
    assert data_of(render_report(make_view(), {}))["rows"]["values"] == []


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e9), (1e-12, 0)])
def test_weights_keep_the_digits_in_which_they_differ(factor, offset):
    view = make_view(features=1)
    columns = replace(view.columns, deviation=view.columns.deviation * factor)
    page = render_report(replace(view, values=view.values * factor + offset, columns=columns), {})
    shown = np.array(data_of(page)["features"][0]["values"])

    error = (shown - offset) / factor - view.values[:, 0]
    assert np.abs(error).max() < view.columns.deviation[0] / 100


def test_a_million_wide_rows_fit_and_the_page_says_what_is_missing():
    view = make_view(40, 40, features=784)
    page = render_report(replace(view, listing=many_rows(view, "row ")), HEAVY_FIGURES)
    data = data_of(page)

    assert len(page.encode()) < TEN_MB
    assert f"the {len(data['features'])} of 784 features" in page
    assert f"sample of {len(data['rows']['ids']):,} of the 1,000,000 rows" in page
    assert f"first {len(data['rows']['values'])} listed rows" in page
    assert "in the figures folder: " in page
    assert page.count("data:image/png") > 1


def test_the_largest_map_with_the_longest_names_fits():
    long = "🌍<" * 100
    names = [f"{long}{number}" for number in range(220)]
    view = make_view(200, 200, features=names[:31], classes=names, k=150, n_rows=2_000)
    labels = replace(view.labels, counts=np.full_like(view.labels.counts, 100))
    view = replace(view, labels=labels, listing=many_rows(view, long[:9]), config_text='"' * 10**7)
    page = render_report(view, dict.fromkeys(KINDS, bytes(150_000)))

    assert len(page.encode()) < TEN_MB
    assert "200 commonest of 220 classes" in page
    assert "100 largest of 150 superclasses" in page
    assert "The end of the config" in page


def test_a_map_too_large_to_draw_keeps_its_profiles():
    page = render_report(make_view(201, 200), {})

    assert "<canvas" not in page
    assert "at most 40,000 units" in page
    assert "Superclass 3" in page


def test_the_report_needs_no_heavy_library():
    script = (
        "import sys, somcli.report.page; "
        "sys.exit(bool({'matplotlib', 'scipy', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
