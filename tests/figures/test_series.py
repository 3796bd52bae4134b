import numpy as np
import pandas as pd
import pytest

import somcli
from figure_reading import words


def trained(table):
    settings = {"grid.rows": 2, "grid.cols": 2, "output.figures": [], "output.report": False}
    return somcli.train(table, settings)


def test_a_series_is_drawn_whole_on_one_axis():
    hours = np.arange(60)
    peaks = np.repeat([10, 5], 40)[:, None] * np.exp(-((hours - 30) ** 2) / 8)
    noise = np.random.default_rng(0).normal(0, 0.1, peaks.shape)
    run = trained(pd.DataFrame(peaks + noise).add_prefix("t"))

    figure = run.figure("lines", borders=False)

    curves = np.array(figure.axes[0].collections[-1].get_segments())[..., 1]
    heights = np.ptp(curves, axis=1)
    assert curves.shape[1] == 60
    assert set(curves.argmin(axis=1)) == {30}
    assert heights.min() / heights.max() == pytest.approx(0.5, abs=0.03)
    assert "one axis" not in words(run.figure("lines", shared_axis=False))


def test_numbered_columns_in_other_units_keep_their_own_axes():
    values = np.random.default_rng(0).normal(10, 1, (80, 3)) * [1, 1000, 0.01]
    run = trained(pd.DataFrame(values).add_prefix("x"))

    assert "one axis" not in words(run.figure("lines"))
    assert "one axis" in words(run.figure("lines", shared_axis=True))
