import numpy as np
import pytest

from somcli.core import logarithm

SIZES = np.exp(np.random.default_rng(0).uniform(-740, 700, 5000))
NEAR_0 = np.random.default_rng(1).uniform(-1, 3, 5000) * np.logspace(-20, 0, 5000)


@pytest.mark.parametrize(
    "name, x",
    [
        ("log", np.r_[SIZES, 1 + NEAR_0, 1, np.nan]),
        ("log1p", np.r_[SIZES, NEAR_0, 0, np.nan]),
        ("arcsinh", np.r_[SIZES, -SIZES, NEAR_0, 0, np.nan]),
    ],
)
def test_logarithms_equal_numpys_to_the_last_digits(name, x):
    np.testing.assert_allclose(getattr(logarithm, name)(x), getattr(np, name)(x), rtol=2e-15)


@pytest.mark.parametrize("name", ["exp", "expm1", "sinh"])
def test_their_inverses_equal_numpys(name):
    x = np.r_[NEAR_0, np.linspace(-300, 300, 1001)]

    np.testing.assert_allclose(getattr(logarithm, name)(x), getattr(np, name)(x), rtol=1e-10)
