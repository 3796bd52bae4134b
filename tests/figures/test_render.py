from xml.etree import ElementTree

import matplotlib
import pytest

from somcli.figures.kinds import draw
from somcli.figures.render import render
from views import make_view

pytestmark = pytest.mark.filterwarnings("error")

VIEW = make_view(2, 3, classes=["価格 \U0001e900", "--></svg>\x00&"], image=(2, 2))


@pytest.mark.parametrize(
    ("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_bytes_depend_on_neither_the_date_nor_the_users_settings(format, start, monkeypatch):
    first = render(draw("images", VIEW), format)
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
        second = render(draw("images", VIEW), format)
        assert matplotlib.rcParams.copy() == before

    assert first.startswith(start)
    assert first == second


def test_a_pdf_of_plain_text_embeds_truetype():
    pdf = render(draw("hits", make_view(1, 1)), "pdf")

    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_names_cannot_break_an_svg():
    assert ElementTree.fromstring(render(draw("labels", VIEW), "svg")).tag.endswith("svg")
