import numpy as np
import pytest

from somcli.tables.dispenser import Dispenser


@pytest.mark.parametrize("seed", range(20))
def test_any_blocks_come_out_in_any_portions(seed):
    random, rows = np.random.default_rng(seed), np.arange(50)
    blocks = np.split(rows, np.sort(random.integers(0, 51, 8)))
    dispenser, start = Dispenser(blocks, np.concatenate), 0

    for count in [*random.integers(0, 15, 8), 99, 1]:
        assert list(dispenser.take(count)) == list(rows[start : start + count])
        start += count
