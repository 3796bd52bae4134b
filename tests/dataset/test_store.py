import shutil
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from somcli.dataset.store import BlockStore, Storage
from somcli.errors import RunError


@pytest.mark.parametrize("allowance", [0, 10**6])
def test_rows_read_back_alike_from_memory_and_disk(allowance, tmp_path):
    rows = np.random.default_rng(0).random((103, 3), np.float32)
    with closing(Storage(allowance, tmp_path)) as storage:
        BlockStore(storage, on_disk=not allowance).append(np.ones(5))
        store = storage.new_rows(rows.shape, rows.dtype)
        store[0:40], store[40:103] = rows[:40], rows[40:]

        assert storage.used_disk == (allowance == 0)
        assert np.array_equal(store[90:200], rows[90:])
        for numbers in (np.r_[100:103, 20:30, 0, 0, 1], np.arange(0)):
            assert np.array_equal(store.take(numbers, axis=0), rows[numbers])
        assert list(tmp_path.iterdir()) == []


def test_a_shelf_moves_to_disk_when_memory_runs_out(tmp_path):
    arrays = [np.arange(10.0), np.zeros((0, 2)), np.eye(30, dtype=np.int16), np.arange(3)]
    with closing(Storage(100, tmp_path)) as storage:
        shelf = BlockStore(storage)
        for array in arrays:
            shelf.append(array)
            assert np.array_equal(shelf[0], arrays[0])

        assert storage.used_disk
        assert all(np.array_equal(shelf[at], array) for at, array in enumerate(arrays))


def test_too_little_scratch_space_is_refused_beforehand(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))

    with pytest.raises(RunError, match=r"4\.0 GB of scratch space.*1\.0 GB free.*compute\.scratch"):
        Storage(0, tmp_path).new_rows((10**8, 10), np.dtype("f4"))


def test_a_scratch_folder_that_cannot_be_written_is_named(tmp_path):
    (folder := tmp_path / "gone").mkdir()
    storage = Storage(0, folder)
    folder.rmdir()

    with pytest.raises(RunError, match=r"cannot write scratch files in .*gone.*compute\.scratch"):
        BlockStore(storage).append(np.ones(5))
