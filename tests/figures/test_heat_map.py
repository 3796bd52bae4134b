"""The `profiles` figure of many columns, of flags, and of transformed markers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import somcli
from figure_reading import draw, words
from somcli.view import Panel
from support import som
from views import changed, make_view


def test_profiles_show_sixty_markers():
    figure = draw("profiles", make_view(features=60))

    assert len(figure.axes[0].get_xticklabels()) == 60


def test_profiles_of_hundreds_of_columns_show_a_readable_few():
    view = make_view(features=200, blanks=0.3)

    assert "Shown: the 16 of" in words(draw("profiles", view))


def test_profiles_of_a_larger_panel_show_sixty_four_markers():
    view = make_view(features=70, panel=Panel(list(range(70)), "arcsinh", np.arcsinh))

    assert len(draw("profiles", view).axes[0].get_xticklabels()) == 64


def test_profiles_show_a_flag_s_share_and_a_repeated_column_once():
    view = make_view(1, 2, features=["metres", "feet", "member"], k=2)
    hits, deviation = view.hits / view.hits.sum(), np.array([1, 3, 0.51])
    means = np.array([[1, 3, 0.9], [2, 6, 0.3]])
    ends = {"minimum": np.zeros(3), "maximum": np.array([10, 30, 1])}
    columns = replace(view.columns, mean=hits @ means, deviation=deviation, **ends)
    figure = draw("profiles", changed(view, columns=columns, unit_means=means))

    assert [name.get_text() for name in figure.axes[0].get_xticklabels()] == ["metres", "member"]
    assert "1.0 90 % 2.0 30 %" in words(figure) and "feet with metres" in words(figure)


def test_profiles_show_the_medians_of_transformed_markers():
    random = np.random.default_rng(0)
    levels = random.choice([0, 0.8, 3, 6], size=(4, 6))
    true = levels[random.integers(4, size=4000)] + random.normal(0, 0.5, (4000, 6))
    pd.DataFrame(5 * np.sinh(true), columns=list("abcdef")).to_csv("cells.csv", index=False)
    data = "{path: cells.csv, transform: [{apply: arcsinh, cofactor: 5}]}"
    Path("cells.yaml").write_text(f"data: {data}\nsuperclass: {{k: 4}}\noutput: {{figures: []}}")
    som("train", "cells.yaml", "--out", "run")
    run = somcli.Run.open("run")

    figure = draw("profiles", run.view)

    exact = pd.DataFrame(true).groupby(run.assignments["superclass"]).median()
    shown = [float(text.get_text().replace("−", "-")) for text in figure.axes[0].texts]
    assert np.abs(np.reshape(shown, (5, 6))[:4] - exact.to_numpy()).max() < 0.15
    assert "Median after arcsinh" in words(figure)
