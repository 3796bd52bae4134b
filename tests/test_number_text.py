import numpy as np
import pytest

from somcli.number_text import fixed, mean_text, measure_text, percent


@pytest.mark.parametrize(
    ("share", "places", "text"),
    [
        (0, 0, "0 %"),
        (1e-6, 0, "0.1 %"),
        (1e-6, 1, "0.1 %"),
        (0.254, 0, "25 %"),
        (0.254, 1, "25.4 %"),
        (0.99999, 1, "99.9 %"),
        (1, 0, "100 %"),
    ],
)
def test_only_none_is_0_percent_and_only_all_is_100(share, places, text):
    assert percent(share, places) == text


def test_a_mean_is_right_to_a_tenth_of_its_deviation_at_any_scale():
    random = np.random.default_rng(0)
    for _ in range(500):
        deviation = 10 ** random.uniform(-20, 8)
        mean = deviation * random.normal() * 10 ** random.uniform(-2, 6)
        assert abs(float(mean_text(mean, deviation).replace(",", "")) - mean) < deviation / 10


def test_thousands_take_a_comma_unless_they_may_be_a_year():
    assert [fixed(1999, 0), fixed(12345.6, 0)] == ["1999", "12,346"]
    assert [measure_text(9999.7), measure_text(0.123456)] == ["10,000", "0.1235"]
