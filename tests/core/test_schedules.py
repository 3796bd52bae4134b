import numpy as np
import pytest

from somcli.core.logarithm import exp
from somcli.core.schedules import Schedule


@pytest.mark.parametrize(
    ("decay", "expected"),
    [("linear", [4, 2.5, 1]), ("exponential", [4, 2, 1]), ("inverse", [4, 1.6, 1])],
)
def test_schedules_run_from_start_to_end(decay, expected):
    assert Schedule(4, 1, decay, 3).values(0, 3) == pytest.approx(expected, rel=1e-14)
    assert Schedule(4, 1, decay, 1).values(0, 1).tolist() == [4]
    assert Schedule(4, 1, decay, 0).values(0, 0).tolist() == []


@pytest.mark.parametrize("decay", ["linear", "exponential", "inverse"])
def test_values_do_not_depend_on_the_stretches_asked_for(decay):
    schedule = Schedule(7.07, 0.3, decay, 5000)
    cuts = [0, 1, 1023, 1024, 3000, 4999, 5000]
    pieces = np.concatenate(list(map(schedule.values, cuts, cuts[1:])))

    assert np.array_equal(pieces, schedule.values(0, 5000))
    assert (pieces[0], pieces[-1]) == (7.07, 0.3)


def test_exponential_decay_is_geometric():
    values = Schedule(15, 0.01, "exponential", 3000).values(0, 3000)

    assert values == pytest.approx(np.geomspace(15, 0.01, 3000), rel=1e-13)


def test_portable_exp_is_exp():
    x = np.random.default_rng(0).uniform(-600, 50, 2000)

    assert np.allclose(exp(x), np.exp(x), rtol=1e-15, atol=0)
