"""What is drawn, read back from pixels and text, against what the view holds."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from figure_reading import centres_of, colors_at, draw, looks_like, unit_under, words
from somcli.figures.maps import on_circle
from somcli.figures.palette import class_colors, numbered_colors
from somcli.figures.style import BLANK
from somcli.view import Confusion, Labels
from views import changed, make_view

BLUE, ORANGE, GREEN = (to_rgb(color) for color in class_colors(3))
WHITE = (1, 1, 1)
ASIDE = np.array([0.25, 0])
"""Inside a cell, clear of the mark in its middle."""


def paths_of(axes, collection):
    return [path.vertices for path in axes.collections[collection].get_paths()]


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_a_crowded_unit_is_at_its_row_and_column(topology):
    hits = np.ones(15, dtype=int)
    hits[0 * 5 + 3] = 99
    figure = draw("hits", make_view(3, 5, topology=topology, k=0, hits=hits))

    x, y = min(centres_of(figure, "99"), key=lambda centre: centre[0])
    row_zero = min(centres_of(figure, "0"), key=lambda centre: centre[0])
    row_two = min(centres_of(figure, "2"), key=lambda centre: centre[0])
    (column_three,) = centres_of(figure, "3")

    assert (x, y) == pytest.approx((column_three[0], row_zero[1]), abs=3)
    assert row_zero[1] > row_two[1]


def test_the_area_of_a_hit_is_in_proportion_to_its_rows():
    view = make_view(1, 2, topology="rectangular", k=0, hits=np.array([16, 4]))
    across = np.linspace(-0.49, 0.49, 200)
    places = [(unit + x, 0.18) for unit in (0, 1) for x in across]

    is_blue = np.abs(colors_at(draw("hits", view), places) - BLUE).max(axis=1) < 0.1

    large, small = is_blue.reshape(2, -1).sum(axis=1)
    assert (large / small) ** 2 == pytest.approx(4, rel=0.08)


@pytest.mark.parametrize("kind", ["umatrix", "hits", "circular", "mapping", "labels", "norm"])
def test_an_empty_unit_is_crossed(kind):
    view = make_view(2, 3, k=0, ids=False)
    empty = view.grid.positions[view.hits == 0]
    figure = draw(kind, view)

    middle, aside = colors_at(figure, [empty[0], empty[0] + ASIDE])

    assert np.abs(middle - aside).max() > 0.15
    assert "No rows" in words(figure)


def test_a_plane_runs_from_its_lowest_weight_to_its_highest_in_original_units():
    view = make_view(1, 3, features=1, k=0, values=np.array([[700.0], [500], [600]]))
    figure = draw("components", view)

    seen = colors_at(figure, view.grid.positions + ASIDE)

    assert looks_like(seen, colormaps["viridis"]([1.0, 0.0, 0.5])[:, :3])
    assert "500 550 600 650 700" in words(figure)


def test_norm_runs_from_violet_to_red():
    view = make_view(1, 2, features=2, k=0, values=np.array([[-30.0, -40], [3, 4]]))

    longest, shortest = colors_at(draw("norm", view), view.grid.positions + ASIDE)

    assert longest.argmax() == 0 and looks_like(longest[1:], 0)
    assert shortest[2] > shortest[0] > shortest[1]


@pytest.mark.parametrize("brightest", [1, 255])
def test_rgb_units_have_their_own_colour_before_and_after(brightest):
    before, after = np.random.default_rng(0).random((2, 6, 3))
    view = make_view(2, 3, features=["b", "g", "r"], k=0)
    columns = replace(view.columns, minimum=np.zeros(3), maximum=np.full(3, brightest))
    view = changed(
        view, columns=columns, initial_values=before * brightest, values=after * brightest
    )
    figure = draw("colors", view)

    for panel, values in enumerate([before, after]):
        assert looks_like(colors_at(figure, view.grid.positions + ASIDE, panel), values[:, ::-1])


def test_a_pie_is_divided_as_its_rows_are():
    labels = Labels(("a", "b", "c"), np.array([[3, 0, 1]]), np.array([0]))
    view = make_view(1, 1, labels=labels)
    places = view.grid.positions + 0.3 * on_circle(np.array([0.02, 0.73, 0.77, 0.98]))

    assert looks_like(colors_at(draw("labels", view), places), [BLUE, BLUE, GREEN, GREEN])


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [("circular", (0.35, 0), (-0.35, 0)), ("bars", (-0.2, -0.3), (0.2, -0.3))],
)
def test_a_chart_is_full_where_the_mean_is_highest(kind, first, second):
    means = np.array([[9.0, 100], [1, 300]])
    view = make_view(1, 2, topology="rectangular", features=2, k=0, unit_means=means)
    figure = draw(kind, view)

    seen = colors_at(figure, view.grid.positions[:, None] + [first, second])

    assert looks_like(seen, [BLUE, WHITE, WHITE, ORANGE])
    assert "feature 1: 1 to 9 feature 2: 100 to 300" in words(figure)


def test_a_box_spans_the_quartiles():
    quantiles = np.array([0.0, 50, 60, 90, 100]).reshape(5, 1, 1)
    view = make_view(1, 1, topology="rectangular", features=1, unit_quantiles=quantiles)
    figure = draw("boxes", view)
    ys = np.linspace(0.43, -0.43, 400)

    near_middle = [(x, y) for y in ys for x in (-0.007, 0, 0.007)]
    on_whisker = colors_at(figure, near_middle).reshape(len(ys), -1).min(axis=1) < 0.8
    in_box = colors_at(figure, [(0.2, y) for y in ys]).min(axis=1) < 0.5

    lowest, highest = ys[on_whisker][[0, -1]]
    assert (ys[in_box][[0, -1]] - lowest) / (highest - lowest) == pytest.approx(
        [0.5, 0.9], abs=0.02
    )


def test_borders_overlay_a_map_unless_turned_off():
    view = make_view(1, 2, topology="rectangular", k=2, names=("a", "b"))

    on, off = (colors_at(draw("norm", view, borders=b), (0.5, 0)) for b in (True, False))

    assert on.max() < 0.3 < 0.7 < off.max()


def test_every_patch_of_a_superclass_is_numbered_and_coloured():
    view = make_view(1, 5, k=2, hits=np.ones(5, dtype=int))
    view = replace(view, superclasses=replace(view.superclasses, labels=np.array([1, 2, 2, 2, 1])))
    figure = draw("superclasses", view)

    badges = {
        unit_under(
            figure, view, figure.axes[0].transData.transform(text.get_position())
        ): text.get_text()
        for text in figure.axes[0].texts
    }

    assert [badges.get(0), badges.get(4), len(badges)] == ["1", "1", 3]
    seen = colors_at(figure, view.grid.positions + np.array([0, 0.35]))
    first, second = map(to_rgb, numbered_colors(range(1, 3)))
    assert looks_like(seen, [first, second, second, second, first])


def test_rows_are_named_in_their_units_and_a_crowd_becomes_dots():
    view = make_view(1, 3, n_rows=32, classes=0)
    units = np.array([2, 0, *[1] * 30])
    figure = draw("mapping", replace(view, listing=replace(view.listing, units=units)))

    assert [unit_under(figure, view, *centres_of(figure, f"row {n}")) for n in (1, 2)] == [2, 0]
    assert "row 3" not in words(figure)
    dots = max((marks.get_offsets() for marks in figure.axes[0].collections), key=len)
    assert (np.linalg.norm(dots - view.grid.positions[1], axis=1) < 0.5).sum() == 30


def test_mapping_says_when_it_thins_or_samples_the_rows():
    view = make_view(1, 1, n_rows=1000)

    seen = words(draw("mapping", replace(view, listing=replace(view.listing, total=50_000))))

    assert "A dot is up to 4 rows" in seen and "1,000 of 50,000 rows" in seen


def test_pictures_are_upright_and_beside_their_labels():
    values = np.zeros((2, 6))
    values[0, 2] = values[1, 3] = 255  # Top right, and bottom left.
    labels = Labels(("cat", "dog"), np.eye(2, dtype=int), np.array([1, 0]))
    view = make_view(1, 2, topology="rectangular", image=(2, 3), values=values, labels=labels)
    figure = draw("images", view)

    seen = colors_at(figure, view.grid.positions[:, None] + [(0.3, -0.15), (-0.3, 0.15)])

    assert looks_like(seen[:, 0], [0, 1, 1, 0])
    assert unit_under(figure, view, min(centres_of(figure, "dog"), key=lambda c: c[0]), 1) == 0


def test_confusion_has_true_classes_as_rows():
    found = Confusion("test", True, ("cat", "dog"), np.array([[7, 3], [0, 11]]))
    figure = draw("confusion", make_view(confusions=[found]))

    (cats_taken_for_dogs,) = centres_of(figure, "3")
    cat_row = min(centres_of(figure, "cat"), key=lambda centre: centre[0])
    dog_column = max(centres_of(figure, "dog"), key=lambda centre: centre[1])

    assert cats_taken_for_dogs == pytest.approx((dog_column[0], cat_row[1]), abs=4)
    assert "refined predictions: 3 of 21 rows are wrong (14.3 %)" in words(figure)


@pytest.mark.parametrize(
    ("history", "curves"),
    [
        ("online", ["quantization_error", "weight_change", "radius", "learning_rate"]),
        ("batch", ["quantization_error", "weight_change", "radius"]),
    ],
)
def test_training_plots_each_column_of_the_history(history, curves):
    view = make_view(history=history)

    plotted = [axes.lines[0].get_ydata().tolist() for axes in draw("training", view).axes]

    assert plotted == [view.history[name].tolist() for name in curves]


def test_the_tree_crosses_k_branches_at_k_and_names_the_superclasses():
    view = make_view(k=4, names=["Savers"])
    (axes,) = draw("tree", view).axes
    lines = [line for each in axes.collections for line in each.get_segments()]
    names = {label.get_text().partition(" (")[0] for label in axes.get_yticklabels()}

    for k in range(1, 9):
        assert sum(left < k < right for (left, _), (right, _) in lines) == k
    assert {"1 Savers", view.heading(4)} <= names
    assert {str(each.rows) for each in view.profiles} <= {text.get_text() for text in axes.texts}
    assert [band.get_center()[0] for band in axes.patches] == pytest.approx([4, 5])


def test_the_dendrogram_is_cut_across_k_branches():
    (axes,) = draw("dendrogram", make_view(k=4)).axes
    cut = axes.lines[0].get_ydata()[0]
    heights = np.array(paths_of(axes, 0))[..., 1]

    assert ((heights[:, [0, 3]] < cut) & (heights[:, [1, 2]] > cut)).sum() == 4


def test_the_silhouette_has_a_bar_for_each_unit_of_each_superclass():
    view = make_view()
    found = view.superclasses

    (axes,) = draw("silhouette", view).axes
    bars = [patch.get_xy()[1:-2:2, 0].tolist() for patch in axes.patches]

    assert bars == [sorted(found.silhouettes[found.labels == n], reverse=True) for n in (1, 2, 3)]


def test_the_projection_links_neighbours_but_not_across_the_seam():
    view = make_view(4, 5, topology="rectangular", toroidal=True)

    assert len(paths_of(draw("projection", view).axes[0], 1)) == 4 * 4 + 3 * 5


def test_the_area_of_a_pie_is_in_proportion_to_its_rows():
    labels = Labels(("a",), np.array([[36], [4]]), np.array([0, 0]))
    view = make_view(1, 2, topology="rectangular", k=0, labels=labels)
    places = [(unit + x, 0.01) for unit in (0, 1) for x in np.linspace(-0.49, 0.49, 200)]

    is_blue = np.abs(colors_at(draw("labels", view), places) - BLUE).max(axis=1) < 0.2

    large, small = is_blue.reshape(2, -1).sum(axis=1)
    assert (large / small) ** 2 == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_a_cell_between_two_units_shows_their_distance(topology):
    weights = np.array([[0.0], [1], [5]])
    view = make_view(
        1,
        3,
        topology=topology,
        features=1,
        k=0,
        weights=weights,
        neighbor_distance=np.array([1, 2.5, 4]),
    )
    middles = (view.grid.positions[1:] + view.grid.positions[:-1]) / 2

    seen = colors_at(draw("umatrix", view, between=True), middles)

    assert looks_like(seen, colormaps["YlGnBu"]([0.0, 1.0])[:, :3])


def test_the_cells_of_a_huge_map_keep_their_places():
    view = make_view(4, 400, features=1, k=0, n_rows=10)
    values = np.zeros((1600, 1))
    values[[2 * 400 + 7, 400 + 300]] = 1

    seen = colors_at(draw("components", replace(view, values=values)), view.grid.positions)

    assert np.flatnonzero(seen[:, 0] > 0.9).tolist() == [700, 807]


def test_a_described_column_gets_a_plane_of_its_rows_means():
    view = make_view(1, 3, features=20, k=0, described=["churn=no", "churn=yes"])
    stats = replace(view.described.stats, mean=np.array([0.8, 0.2]))
    rates = np.array([[0.5, 0.5], [1, 0], [np.nan, np.nan]])
    figure = draw(
        "components", replace(view, described=replace(view.described, stats=stats, means=rates))
    )

    seen = colors_at(figure, view.grid.positions + ASIDE, panel=12)

    assert looks_like(seen, [*colormaps["magma"]([1.0, 0.0])[:, :3], to_rgb(BLANK)])
    assert "churn=yes" in words(figure) and "churn=no" not in words(figure)


def test_transformed_units_are_named_as_such_even_without_a_caption():
    view = make_view(features=["a", "b"], transformed=("b",))

    assert "a b (transformed)" in words(draw("components", view, bare=True))
    assert "(transformed units)" in words(draw("norm", view, bare=True))


def test_the_bar_of_norm_is_in_the_units_of_the_data():
    view = make_view(1, 2, features=2, k=0, values=np.array([[30.0, 40], [6, 8]]))

    seen = words(draw("norm", view))

    assert "10 20 30 40 50" in seen and "nm" not in seen


def test_profiles_have_each_superclass_s_mean_at_its_row_and_column():
    view = make_view(1, 2, features=["age", "pet=cat", "pet=dog"], k=2, names=["Savers"])
    columns = replace(
        view.columns, mean=np.array([40, 0.6, 0.4]), deviation=np.array([10, 0.5, 0.5])
    )
    means = np.array([[25, 0.9, 0.1], [55, 0.3, 0.7]])
    figure = draw("profiles", changed(view, columns=columns, unit_means=means))

    (cell,) = centres_of(figure, "10 %")
    (row,) = centres_of(figure, f"1 Savers ({view.hits[0]} rows)")
    low, high = colors_at(figure, [(0.4, 0.4), (0.4, 1.4)])

    assert cell[1] == pytest.approx(row[1], abs=3)
    assert [name.get_text() for name in figure.axes[0].get_xticklabels()] == ["age", "pet=dog"]
    assert "25 10 % 55 70 % 40 40 %" in words(figure)
    assert low[2] > low[0] and high[0] > high[2]


def test_scree_shows_the_score_that_chose_k_and_the_runner_up():
    view = make_view(k=3)

    figure = draw("scree", view)

    scores = figure.axes[0].lines[0].get_xydata().tolist()
    assert scores == [[row.k, row.score] for row in view.superclasses.scree]
    assert "Chosen: k = 3 Runner-up: k = 4" in words(figure)


def test_predictions_are_plotted_against_the_truth():
    view = make_view(targets=["price", "weight"])

    figure = draw("predictions", view, features="weight")

    expected = view.predictions[1]
    dots = figure.axes[0].collections[0].get_offsets()
    assert sorted(map(tuple, dots.tolist())) == sorted(
        zip(expected.true, expected.predicted, strict=True)
    )
    assert f"R² {view.metrics['train']['targets']['weight']['r2']:.3f}" in words(figure)


def test_a_badge_spares_the_mark_of_an_empty_unit():
    view = make_view(1, 2, k=2, hits=np.array([0, 5]))

    badges = [text.get_position() for text in draw("superclasses", view).axes[0].texts]

    assert len(badges) == 2 and np.linalg.norm(badges - view.grid.positions[0], axis=1).min() > 0.25


def test_each_of_fifty_superclasses_is_numbered_on_the_map():
    (axes,) = draw("superclasses", make_view(20, 20, k=50)).axes

    assert {text.get_text() for text in axes.texts} == {str(n) for n in range(1, 51)}
