"""Our conversions, which keep clear of pandas, equal Arrow's own."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from somcli.formats import arrow
from support import ROOT


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "i4", "u8", "f4", ">f8"])
@pytest.mark.parametrize("length", [0, 1, 8, 77])
@pytest.mark.parametrize("masked_share", [0, 0.3, 1])
def test_numbers_and_flags_go_to_arrow_and_back(dtype, length, masked_share):
    random = np.random.default_rng(length)
    values = random.integers(0, 3, (length, 2)).astype(dtype)[:, 0]  # They do not lie together.
    mask = random.random(length) < masked_share

    cells = arrow.from_numpy(np.ma.array(values, mask=mask))

    cells.validate(full=True)
    assert cells == pa.array(values.astype(values.dtype.newbyteorder("=")), mask=mask)
    expected = np.where(mask, np.nan, values)
    assert np.array_equal(arrow.to_floats(cells[3:]), expected[3:], equal_nan=True)
    if dtype == "?":
        assert np.array_equal(arrow.to_flags(cells[3:]), (values & ~mask)[3:])


@pytest.mark.parametrize("length", [0, 1, 9, 200])
def test_texts_keep_blanks_apart_from_nulls(length):
    words = [None, "", "a", "Zoë", "名前", "😀\0x"]
    values = [words[at] for at in np.random.default_rng(length).integers(6, size=length)]

    cells = arrow.texts(iter(values))

    cells.validate(full=True)
    assert cells == pa.array(values, pa.string())


def test_the_everyday_commands_do_not_import_pandas():
    script = """
import sys
from somcli.cli import app
data = sys.argv[1]
for command in (
    ["train", data, "--out", "run", "--set", "output.figures=false"],
    ["map", "run", data, "--keep", "--explain", "--out", "mapped.csv"],
    ["evaluate", "run", data],
):
    assert not app(command, standalone_mode=False)
    assert "pandas" not in sys.modules, command
"""
    assert subprocess.run([sys.executable, "-c", script, ROOT / "data/credit.csv"]).returncode == 0
