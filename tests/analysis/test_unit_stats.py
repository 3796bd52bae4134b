import numpy as np
import pandas as pd
import pytest

from somcli.analysis.moments import Moments, UnitStats, unit_quantiles
from somcli.analysis.rounding import without_noise


@pytest.mark.parametrize("seed", range(8))
def test_means_and_quantiles_by_unit_equal_pandas(seed):
    random = np.random.default_rng(seed)
    rows, units = random.normal(size=(300, 4)), random.integers(-1, 40, 300)
    rows[200:][random.random((100, 4)) < 0.1 * seed] = np.nan
    parts = [UnitStats.of(units[a:b], rows[a:b]) for a, b in ((0, 0), (0, 200), (200, 300))]
    by_unit = pd.DataFrame(rows).groupby(units)

    found = UnitStats.total(parts, 41, 4)
    quartiles = unit_quantiles(rows[units >= 0], units[units >= 0], 41)

    np.testing.assert_allclose(found.means, by_unit.mean().reindex(range(41)), rtol=1e-12)
    for at, share in enumerate([0, 0.25, 0.5, 0.75, 1]):
        np.testing.assert_allclose(quartiles[at], by_unit.quantile(share).reindex(range(41)))


def test_noise_goes_and_digits_stay():
    noisy = np.array([0.1 + 0.2, 48.00000000000001, 1234567.891, 1e-30, 1e30, 0, np.nan])

    np.testing.assert_equal(without_noise(noisy), [0.3, 48, 1234567.891, 1e-30, 1e30, 0, np.nan])


@pytest.mark.parametrize("overflowed", [np.inf, -np.inf])
def test_a_cell_that_overflowed_is_not_taken_for_a_blank(overflowed):
    found = Moments.of(np.array([[1, 1, np.nan], [overflowed, np.nan, np.nan], [3, 3, np.nan]]))

    assert found.count.tolist() == [3, 2, 0]
    assert not np.isfinite(found.scatter[0])
    assert (found.mean[1:].tolist(), found.scatter[1:].tolist()) == ([2, 0], [2, 0])
