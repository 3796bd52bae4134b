import numpy as np
import pytest

from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.analysis.profiles import profile_superclasses

NAN = np.nan


def numbers(unit_means, unit_counts, column_mean, column_deviation):
    names, is_level = tuple("abcd"[: len(column_mean)]), np.zeros(len(column_mean), bool)
    stats = ColumnStats(names, is_level, column_mean, column_deviation, column_mean, column_mean)
    return UnitColumns(stats, unit_means, unit_counts, np.stack([unit_means] * 5))


def test_means_weigh_units_by_their_observed_cells():
    first, second, empty = profile_superclasses(
        labels=np.array([1, 1, 1, 2, 3]),
        hits=np.array([3, 1, 0, 2, 0]),
        columns=numbers(
            unit_means=np.array([[1, 10, 7], [5, 20, 7], [NAN] * 3, [8, NAN, 7], [NAN] * 3]),
            unit_counts=np.array([[3, 1, 3], [1, 1, 1], [0, 0, 0], [2, 0, 2], [0, 0, 0]]),
            column_mean=np.array([4.0, 15.0, 7.0]),
            column_deviation=np.array([2.0, 5.0, 0.0]),
        ),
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
        np.array([1]),
        np.array([5]),
        numbers(means, np.full((1, 4), 5), np.full(4, 1e9), np.array([1.0, 1.0, 1.0, 3.0])),
        None,
    )

    assert profile.standouts == ((1, -4.0), (3, pytest.approx(3.0)), (2, 2.0))
    assert profile.label_counts is None
