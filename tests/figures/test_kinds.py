import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from figure_reading import draw, drawn_texts, selected, words
from somcli.errors import InputError
from somcli.figures.kinds import KINDS, files, options_by_kind, usual_kinds
from somcli.figures.options import Options
from views import changed, make_view

LEVELS = ["age", "pet=cat", "pet=dog", "petrol"]


def with_ranges(view, low, high):
    count = len(view.columns.names)
    columns = replace(view.columns, minimum=np.full(count, low), maximum=np.full(count, high))
    return changed(view, columns=columns)


def test_listing_kinds_and_colours_loads_no_matplotlib():
    code = "import sys, somcli.figures.kinds, somcli.figures.palette; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "somcli.figures.kinds" in loaded
    assert "matplotlib" not in loaded


def test_an_unknown_kind_lists_the_valid_ones():
    with pytest.raises(InputError, match=r"did you mean umatrix\? .*training, .*, confusion"):
        draw("u-matrix", make_view())


@pytest.mark.parametrize(
    ("kind", "lack", "need"),
    [
        ("training", {"history": None}, "at least one step"),
        ("umatrix", {"rows": 1, "cols": 1}, "two units"),
        ("labels", {"classes": 0}, "data.label"),
        ("confusion", {"classes": 0}, "data.label"),
        ("images", {}, "data.image"),
        ("superclasses", {"k": 0}, r"superclass\(k=.auto.\)"),
        ("profiles", {"k": 0}, "superclasses"),
        ("dendrogram", {"k": 0}, r"superclass\(method=.ward.\)"),
        ("silhouette", {"k": 1}, r"superclass\(k=2\)"),
        ("groups", {"timed": True}, "data.group"),
        ("paths", {"groups": 2}, "data.time"),
        ("transitions", {}, "data.time"),
        ("predictions", {"described": 1}, "data.target"),
        ("radar", {"rows": 150, "cols": 150, "k": 0}, "at most 20,000 units"),
    ],
)
def test_a_kind_that_does_not_apply_says_what_it_needs(kind, lack, need):
    view = make_view(**lack)

    assert kind not in usual_kinds(view)
    with pytest.raises(InputError, match=f"the {kind} figure needs .*{need}"):
        draw(kind, view)


def test_a_method_without_a_tree_has_no_dendrogram():
    view = make_view()
    pam = replace(view, superclasses=replace(view.superclasses, linkage=None))

    assert KINDS["dendrogram"].missing(view) is None
    assert "tree" in KINDS["dendrogram"].missing(pam)


def test_the_usual_set_suits_the_data():
    rgb = with_ranges(make_view(features=["Red", "Green", "Blue"], classes=0), 0, 255)

    groups = ["superclasses", "profiles"]
    assert usual_kinds(make_view()) == ["training", "umatrix", "circular", "labels", *groups]
    assert usual_kinds(rgb) == ["training", "umatrix", "hits", "colors", *groups]
    assert "components" in usual_kinds(make_view(20, 20))
    assert {"images", "confusion"} <= set(usual_kinds(make_view(image=(4, 4))))
    everything = usual_kinds(make_view(targets=1, groups=2, timed=True))
    added = set(everything) - set(usual_kinds(make_view()))
    assert added == {"components", "predictions", "groups", "paths", "transitions"}


@pytest.mark.parametrize(
    ("high", "scale", "is_rgb"), [(255, "none", True), (255, "standard", False), (9, "none", False)]
)
def test_unnamed_columns_are_colours_only_if_unscaled_bytes(high, scale, is_rgb):
    view = with_ranges(make_view(features=3, scale=scale), 0, high)

    assert ("colors" in usual_kinds(view)) == is_rgb


def test_features_come_once_each_in_the_order_given():
    chosen = selected(make_view(features=LEVELS), ["petrol", "pet", "pet=cat"], room=2)

    assert chosen == (["petrol", "pet=cat", "pet=dog"], [])


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [("agee", r"did you mean age\?"), ("zzz", "it has age, pet, petrol, pet=cat")],
)
def test_an_unknown_feature_gets_a_remedy(typed, remedy):
    with pytest.raises(InputError, match=f"no feature '{typed}'; {remedy}"):
        draw("bars", make_view(features=LEVELS), features=[typed])


def test_features_are_not_ignored_in_silence():
    with pytest.raises(InputError, match="those that do are components, circular"):
        draw("umatrix", make_view(), features=["feature 1"])


def test_of_too_many_features_those_that_the_map_ignores_go_first():
    view = make_view(features=10, constant=True, k=0)
    view.features.means[:, 2] = view.columns.mean[2]

    seen = words(draw("circular", view))

    assert "the 8 of 10 variables that the map explains best" in seen
    assert [n for n in range(1, 11) if f"feature {n}:" not in seen] == [3, 10]


def test_the_variables_that_set_superclasses_apart_come_first():
    view = make_view(1, 4, features=["within", "between"], k=2, n_rows=400)
    found = replace(view.superclasses, labels=np.array([1, 1, 2, 2]))
    means = view.columns.mean + view.columns.deviation * [
        [1, 0.5],
        [-1, 0.5],
        [1, -0.5],
        [-1, -0.5],
    ]

    grouped = changed(view, unit_means=means, superclasses=found)

    assert selected(grouped, (), room=1)[0] == ["between"]
    assert selected(replace(grouped, superclasses=None), (), room=1)[0] == ["within"]


def test_a_variable_with_many_levels_crowds_out_no_other():
    view = make_view(features=["age", *(f"job={n}" for n in range(20)), "sex=f", "sex=m", "pay"])

    names = selected(view, (), room=6)[0]

    assert sorted(name.partition("=")[0] for name in names) == ["age", *["job"] * 3, "pay", "sex"]


def test_features_may_be_globs():
    assert selected(make_view(features=["s1", "t", "s2"]), ["s*"], room=1)[0] == ["s1", "s2"]


@pytest.mark.parametrize("kind", ["components", "bars", "profiles", "groups", "paths"])
def test_advice_goes_to_the_terminal_and_not_into_the_picture(kind):
    view, advice = make_view(features=70, groups=30, timed=True), []

    dict(files(view, {f"{kind}.png": Options(dpi=20)}, advice.append))

    assert len(advice) == 1 and "choose others with" in advice[0]
    seen = words(draw(kind, view))
    assert "Shown: the" in seen and "hoose" not in seen and "--" not in seen


def test_of_several_kinds_each_gets_the_options_that_it_takes():
    asked = Options.of(features="a", colormap="magma", title="T")

    given = options_by_kind(["hits", "umatrix", "components"], asked)

    assert [list(options.stored) for options in given.values()] == [
        ["title"],
        ["title", "colormap"],
        ["features", "title", "colormap"],
    ]


def test_features_override_the_choice():
    figure = draw("components", make_view(features=30), features=["feature 29", "feature 2"])

    headings = [text for text, _ in drawn_texts(figure) if text.startswith("feature")]
    assert headings == ["feature 29", "feature 2"]
