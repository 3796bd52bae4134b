"""The options of `som plot`, colour scales, and drawing into a user's axes."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from figure_reading import (
    bars_of,
    colors_at,
    content,
    draw,
    layout_faults,
    looks_like,
    picture_of,
    pixels,
    words,
)
from somcli.errors import InputError
from somcli.figures.options import Options
from somcli.figures.palette import color_range
from views import make_view

pytestmark = pytest.mark.filterwarnings("error")

VIEW = make_view(3, 4, names=["Savers"], groups=2, timed=True, targets=1)


def plane_of(values):
    return make_view(1, len(values), features=1, k=0, values=np.array(values, float)[:, None])


def test_options_survive_being_stored():
    options = Options.of(size="8x6", range="-1,2.5", groups=[2020, "a"], bare=True, dpi=None)

    assert options.stored == {
        "groups": ["2020", "a"],
        "bare": True,
        "size": [8, 6],
        "range": [-1, 2.5],
    }
    assert Options.of(**options.stored) == options
    assert Options.of(features=None, borders=True) == Options()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "8"}, "size is '8', but must be a width and a height"),
        ({"size": (0, 3)}, "1 to 50 inches"),
        ({"range": "5,1"}, "a low number and a higher one"),
        ({"range": "0,nan"}, "a low number and a higher one"),
        ({"dpi": 0}, "from 10 to 2400"),
        ({"size": "50x50", "dpi": 2400}, "120,000 × 120,000 pixels, over the limit"),
        ({"dpi": 2400}, "pixels, over the limit"),
        ({"colormap": "viridiss"}, "did you mean viridis"),
        ({"titel": "T"}, "did you mean title"),
        ({"groups": "a"}, "does not take groups=; those that do are groups, paths"),
    ],
)
def test_a_wrong_option_gets_a_remedy_in_pythons_words(options, message):
    with pytest.raises(InputError, match=message) as refusal:
        content("umatrix.png", VIEW, **options)

    assert "--" not in str(refusal.value)


def test_size_and_dpi_give_the_pixels():
    assert pixels(content("umatrix.png", VIEW, size="4.1x3", dpi=110)).shape == (330, 451, 3)


def test_a_larger_size_enlarges_the_map_but_not_the_text():
    small, large = (draw("umatrix", VIEW, size=size) for size in ("5x4", "10x8"))

    assert large.axes[0].bbox.width > 2 * small.axes[0].bbox.width
    assert large.axes[0].xaxis.label.get_size() == small.axes[0].xaxis.label.get_size()


def test_title_replaces_the_title_and_bare_leaves_out_all_but_the_keys():
    usual, titled, bare = (
        words(draw("umatrix", VIEW, **options))
        for options in ({}, {"title": "$5 a$"}, {"bare": True})
    )

    assert titled == usual.replace("U-matrix: distance to neighbours", "$5 a$") != usual
    assert "Mean distance" in bare
    assert not any(part in bare for part in ("U-matrix", "example", "Pale areas"))


def test_colormap_and_range_set_the_colours():
    view = plane_of([0, 5, 40])
    figure = draw("components", view, colormap="Greens", range=(0, 10))

    seen = colors_at(figure, view.grid.positions + np.array([0.25, 0]))

    assert looks_like(seen, colormaps["Greens"]([0, 0.5, 1.0])[:, :3])
    assert bars_of(figure)[0].extend == "max"


def test_an_extreme_unit_does_not_flatten_the_scale_and_the_bar_shows_it():
    view = plane_of([*range(21), 5000])
    figure = draw("components", view)

    seen = colors_at(figure, view.grid.positions[[0, 10, 20, 21]] + [0.3, 0])

    assert looks_like(seen, colormaps["viridis"]([0, 0.5, 1.0, 1.0])[:, :3])
    assert bars_of(figure)[0].extend == "max"
    assert bars_of(draw("components", plane_of(range(21))))[0].extend == "neither"


@pytest.mark.parametrize("seed", range(20))
def test_clipping_takes_at_most_a_twentieth_from_each_end(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_cauchy(rng.integers(2, 300)) * (rng.random() < 0.8) + (rng.random() < 0.5)

    low, high = color_range(np.append(values, np.nan))

    assert max((values < low).sum(), (values > high).sum()) <= np.ceil(len(values) / 20)
    assert low in values and high in values and (low < high or np.ptp(values) == 0)


@pytest.mark.parametrize(
    "kind",
    [
        "umatrix",
        "hits",
        "components",
        "bars",
        "mapping",
        "labels",
        "colors",
        "norm",
        "superclasses",
        "profiles",
        "dendrogram",
        "silhouette",
        "groups",
        "paths",
        "transitions",
    ],
)
def test_a_superclass_is_named_wherever_it_shows(kind):
    assert "1 Savers" in words(draw(kind, VIEW))


def test_a_user_can_change_the_colour_bar_legend_and_title():
    view = plane_of([0, 5, 10])
    figure = draw("components", view)
    (bar,) = bars_of(figure)

    bar.mappable.set(cmap="Greens", clim=(0, 20))
    figure.suptitle("Mine")

    seen = colors_at(figure, view.grid.positions + np.array([0.25, 0]))
    assert looks_like(seen, colormaps["Greens"]([0, 0.25, 0.5])[:, :3])
    assert "15 20 Mine" in words(figure) and "Component planes" not in words(figure)

    figure = draw("labels", VIEW)
    figure.legends[0].remove()
    assert "class 1" not in words(figure)


def test_the_layout_follows_a_user_s_changes():
    figure = draw("umatrix", VIEW)
    picture_of(figure)

    figure.axes[1].set_visible(False)
    figure.axes[0].set_ylabel("A label\nof\nseveral\nlines", size=20)

    assert layout_faults(figure) == []


def test_a_chart_s_ticks_follow_the_limits_that_a_user_sets():
    figure = draw("training", VIEW)

    figure.axes[0].set_xlim(0, 50_000)

    assert "40,000 50,000 Epoch" in words(figure)


def test_names_stay_text_in_a_user_s_axes():
    figure, left, _ = two_axes()

    draw("confusion", make_view(classes=["$a$ or $b^", "b"]), ax=left)

    figure.canvas.draw()
    assert left.get_yticklabels()[0].get_text() == "$a$ or $b^"


def two_axes():
    figure = Figure((9, 4))
    FigureCanvasAgg(figure)
    return figure, *figure.subplots(1, 2)


@pytest.mark.parametrize(
    "kind", ["umatrix", "labels", "superclasses", "transitions", "predictions"]
)
def test_a_panel_is_drawn_in_the_given_axes_and_leaves_the_others_alone(kind):
    figure, left, right = two_axes()
    before = right.get_position().bounds

    assert draw(kind, VIEW, ax=left, title="$a^$") is figure

    assert left.collections and not right.has_data() and right.get_position().bounds == before
    assert left.get_title() == "$a^$" and not figure.texts
    figure.canvas.draw()
    if legend := left.get_legend():
        assert legend.get_window_extent().x1 < right.bbox.x0


def test_the_cells_follow_the_axes_when_the_user_lays_them_out_again():
    figure, _, right = two_axes()
    view = replace(plane_of([1, 2, 3]), hits=np.ones(3))
    draw("components", view, ax=right)

    figure.set_size_inches(5, 5)
    figure.tight_layout()

    seen = colors_at(figure, view.grid.positions + np.array([0.4, 0]), panel=1)
    assert looks_like(seen, colormaps["viridis"]([0, 0.5, 1.0])[:, :3])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("components", {}, "has 5 panels here, but ax= holds one; choose one with features="),
        ("training", {}, "leave ax= out"),
        ("hits", {"size": (4, 3)}, "set them on its figure"),
    ],
)
def test_what_cannot_go_in_one_axes_is_refused_before_it_is_touched(kind, options, message):
    _, left, _ = two_axes()

    with pytest.raises(InputError, match=message):
        draw(kind, VIEW, ax=left, **options)

    assert not left.has_data()
