import numpy as np
import pytest

from somcli.analysis.profiles import profile_superclasses

NAN = np.nan


def test_means_weigh_units_by_their_observed_cells():
    first, second, empty = profile_superclasses(
        labels=np.array([1, 1, 1, 2, 3]),
        hits=np.array([3, 1, 0, 2, 0]),
        unit_means=np.array([[1, 10, 7], [5, 20, 7], [NAN] * 3, [8, NAN, 7], [NAN] * 3]),
        unit_counts=np.array([[3, 1, 3], [1, 1, 1], [0, 0, 0], [2, 0, 2], [0, 0, 0]]),
        column_mean=np.array([4.0, 15.0, 7.0]),
        column_deviation=np.array([2.0, 5.0, 0.0]),
        label_counts=np.array([[3, 0], [0, 1], [0, 0], [0, 2], [0, 0]]),
    )

    assert (first.superclass, first.units, first.rows) == (1, 3, 4)
    assert first.means.tolist() == [2, 15, 7]
    assert first.label_counts.tolist() == [3, 1]
    # Neither an average, a constant nor an unobserved column stands out.
    assert first.standouts == ((0, -1.0),)
    assert second.standouts == ((0, 2.0),)
    assert np.isnan(second.means[1])
    assert (empty.rows, empty.standouts) == (0, ())
    assert np.isnan(empty.means).all()


def test_the_three_farthest_columns_stand_out_in_order():
    means = 1e9 + np.array([[1.0, -4.0, 2.0, 9.0]])
    (profile,) = profile_superclasses(
        np.array([1]), np.array([5]), means, np.full((1, 4), 5), np.full(4, 1e9),
        np.array([1.0, 1.0, 1.0, 3.0]), None,
    )  # fmt: skip

    assert profile.standouts == ((1, -4.0), (3, pytest.approx(3.0)), (2, 2.0))
    assert profile.label_counts is None
