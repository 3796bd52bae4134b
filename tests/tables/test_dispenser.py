import numpy as np
import pytest

from somcli.dataset.blocks import in_blocks
from somcli.tables.dispenser import Dispenser
from somcli.tables.missing_codes import extremes
from somcli.tables.table import Chunk


@pytest.mark.parametrize("seed", range(20))
def test_any_blocks_come_out_in_any_portions(seed):
    random, rows = np.random.default_rng(seed), np.arange(50)
    blocks = np.split(rows, np.sort(random.integers(0, 51, 8)))
    dispenser, start = Dispenser(blocks, np.concatenate), 0

    for count in [*random.integers(0, 15, 8), 99, 1]:
        assert list(dispenser.take(count)) == list(rows[start : start + count])
        start += count


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_rows", [1, 63, 64, 200])
def test_chunks_in_either_order_give_the_same_ends_and_blocks_of_rows(order, n_rows):
    values = np.random.default_rng(n_rows).normal(size=(n_rows, 5)).copy(order)
    values[1::3, 2] = np.nan

    blocks = [each.values for each in in_blocks([Chunk(values, {}, {})] * 2, 50)]

    assert np.array_equal(extremes(values), [np.nanmin(values, 0), np.nanmax(values, 0)])
    assert np.array_equal(np.vstack(blocks), np.vstack([values] * 2), equal_nan=True)
    assert all(block.flags.c_contiguous for block in blocks)
