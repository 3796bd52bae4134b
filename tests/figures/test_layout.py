"""Every kind, on awkward maps and names: no warning, no clipped text and no overlap."""

from functools import cache

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.text import Text

from figure_reading import draw, drawn_texts, layout_faults, words
from somcli.figures.kinds import KINDS
from somcli.figures.style import house_style
from somcli.figures.text import fitted, width_of
from somcli.number_text import tick_texts
from views import changed, make_view

pytestmark = pytest.mark.filterwarnings("error")

LONG = [f"{'How often in the last year have you felt that way? ' * 5}{n}" for n in range(4)]
ODD = [
    "価格",
    "Доход",
    "الدخل",
    "$a$ or $b^",
    "_hidden",
    "a\tb\nc\x1b\x00",
    "pet=cat",
    "\U00010300",
]
NAMING = (
    "components circular mapping labels confusion profiles groups paths transitions predictions"
)
EXTRAS = {"targets": 1, "groups": 2, "timed": True}


def named(names):
    return {"names": names, "groups": names[:3], "targets": [f"{names[0]}!"], "timed": True}


CASES = {
    "1x1": ({"rows": 1, "cols": 1, "image": (1, 1), "classes": 2, **EXTRAS}, KINDS),
    "1x20": (
        {"rows": 1, "cols": 20, "features": 2, "history": "batch", "n_rows": 30, **EXTRAS},
        KINDS,
    ),
    "20x1": (
        {"rows": 20, "cols": 1, "topology": "rectangular", "classes": 0, "k": 1, "ids": False},
        [
            "umatrix",
            "hits",
            "components",
            "boxes",
            "mapping",
            "colors",
            "scree",
            "dendrogram",
            "tree",
        ],
    ),
    "blanks": (
        {"rows": 4, "toroidal": True, "blanks": 0.5, "constant": True, "n_rows": 30},
        ["components", "circular", "radar", "bars", "lines", "boxes", "colors", "profiles"],
    ),
    "60x60": (
        {"rows": 60, "cols": 60, "n_rows": 1000, "features": 2},
        ["umatrix", "hits", "bars", "mapping", "labels", "superclasses", "projection"],
    ),
    "many": (
        {"rows": 11, "cols": 11, "image": (28, 28), "classes": 60, "k": 100},
        [
            "lines",
            "labels",
            "superclasses",
            "dendrogram",
            "tree",
            "silhouette",
            "images",
            "confusion",
        ],
    ),
    "long": (
        {"features": LONG, "classes": LONG, "ids": LONG, "name": LONG[0], "n_rows": 20}
        | named(LONG),
        NAMING.split(),
    ),
    "odd": (
        {"features": ODD, "classes": ODD, "ids": ODD, "name": "$地図$", "n_rows": 24} | named(ODD),
        NAMING.split(),
    ),
    "fifty": (
        {"rows": 20, "cols": 20, "k": 50, "timed": True, "names": ["Savers", "Young renters"]},
        ["superclasses", "profiles", "transitions", "scree", "umatrix"],
    ),
    "fields": ({"rows": 2, "cols": 3, "image": (6, 9), "gridded": 2}, ["images"]),
    "many fields": ({"rows": 11, "cols": 11, "image": (6, 9), "gridded": 1}, ["images"]),
}


@cache
def view_of(case):
    return make_view(**CASES[case][0])


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        (case, kind)
        for case, (_, kinds) in CASES.items()
        for kind in kinds
        if not KINDS[kind].missing(view_of(case))
    ],
)
def test_text_is_whole_and_apart(case, kind):
    assert layout_faults(draw(kind, view_of(case))) == []


@pytest.mark.parametrize("size", [(3.5, 3), (12, 4)])
@pytest.mark.parametrize("kind", ["training", "components", "labels", "profiles"])
def test_a_figure_of_a_given_size_holds_it_all(kind, size):
    figure = draw(kind, make_view(names=["Savers"]), size=size)

    assert tuple(figure.get_size_inches()) == size
    assert layout_faults(figure) == []


def test_the_check_finds_clipped_and_overlapping_text():
    figure = draw("hits", make_view(1, 1))
    figure.text(0.99, 0.5, "edge")
    figure.text(0.99, 0.5, "same place")

    assert {"clipped: edge", "overlap: edge / same place"} <= set(layout_faults(figure))


def test_names_stay_text():
    figure = draw("labels", view_of("odd"))
    boxes = dict(drawn_texts(figure))

    assert {"価格", "Доход", "_hidden", "a b c  "} <= set(boxes)
    left, _, right, _ = boxes["$a$ or $b^"]
    with house_style():
        assert (right - left) / figure.dpi == pytest.approx(width_of("$a$ or $b^"), rel=0.05)


def test_an_installed_font_supplies_what_the_usual_one_lacks():
    circled_a = "\N{CIRCLED LATIN CAPITAL LETTER A}"  # Matplotlib's own STIX font has it.
    figure = draw("labels", make_view(classes=[circled_a, "b"]))

    (text,) = (text for text in figure.findobj(Text) if text.get_text() == circled_a)
    files = [
        font_manager.findfont(font_manager.FontProperties(family=[f]))
        for f in text.get_fontfamily()
    ]
    has_it = [bool(font_manager.get_font(file).get_char_index(ord(circled_a))) for file in files]
    assert has_it == [False, True]


def test_long_names_keep_both_ends():
    short = fitted(LONG[3], room=1.5)

    assert 1.2 < width_of(short) <= 1.5
    assert short.startswith("How often") and short.endswith("way? 3") and "…" in short


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-0.0, 0.1 + 0.2], ["0", "0.3"]),
        ([-1.2345, 337.4], ["−1.23", "337"]),
        ([1e9, 1e9 + 0.5], ["1,000,000,000", "1,000,000,000.5"]),
        ([0, 25_000], ["0", "25,000"]),
        ([1990, 2022], ["1990", "2022"]),
        ([2e-9, 3e-8], ["2e−09", "3e−08"]),
        ([-1.2e-8, 1], ["0", "1"]),
    ],
)
def test_numbers_have_the_digits_that_tell_them_apart(values, expected):
    assert tick_texts(values) == expected


def test_a_wholly_blank_column_is_called_blank():
    view = make_view(features=2)
    means = view.features.means * [1, np.nan]

    assert "feature 2: blank" in words(draw("bars", changed(view, unit_means=means)))
