from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from figure_reading import content, draw, picture_of, pixels
from views import make_view

pytestmark = pytest.mark.filterwarnings("error")

VIEW = make_view(2, 3, classes=["価格 \U0001e900", "--></svg>\x00&"], image=(2, 2))


@pytest.mark.parametrize(
    ("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_bytes_depend_on_neither_the_date_nor_the_users_settings(format, start, monkeypatch):
    first = content(f"images.{format}", VIEW)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    theirs = {
        "font.size": 30,
        "text.usetex": True,
        "figure.autolayout": True,
        "savefig.bbox": "tight",
        "savefig.facecolor": "black",
        "image.origin": "lower",
    }
    with matplotlib.rc_context(theirs):
        before = matplotlib.rcParams.copy()
        second = content(f"images.{format}", VIEW)
        assert matplotlib.rcParams.copy() == before

    assert first.startswith(start)
    assert first == second


@pytest.mark.parametrize(
    "kind", ["training", "components", "mapping", "profiles", "dendrogram", "images", "paths"]
)
def test_a_png_shows_what_matplotlibs_figure_shows(kind):
    view = make_view(2, 3, n_rows=20, image=(2, 2), timed=True, names=["Доход"])
    view.values[0, 0] = 1e4

    assert np.allclose(pixels(content(f"{kind}.png", view)), picture_of(draw(kind, view)))


@pytest.mark.parametrize("dpi", [60, 80, 100])
def test_a_caption_stays_on_the_page_when_a_user_saves_the_figure(dpi):
    view = make_view()
    figure = draw("confusion", replace(view, confusions=view.confusions * 4))

    figure.savefig(buffer := BytesIO(), dpi=dpi)

    assert pixels(buffer.getvalue())[:, -3:].min() == 1


def test_a_pdf_of_plain_text_embeds_truetype():
    pdf = content("hits.pdf", make_view(1, 1))

    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_names_cannot_break_an_svg():
    assert ElementTree.fromstring(content("labels.svg", VIEW)).tag.endswith("svg")
