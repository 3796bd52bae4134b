import random
import signal
import time
from itertools import count
from pathlib import Path

import pytest

from somcli.pipeline import weights
from support import (
    IRIS,
    ONLINE,
    blobs,
    refusal,
    results,
    save,
    som,
    start,
    train,
    write_config,
)


def interrupted(config, after, monkeypatch):
    """A run that gets Ctrl-C once it has made `after` stretches of work."""
    calls = count(1)

    def save_or_stop(*_):
        if next(calls) == after:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(weights.Checkpoints, "save_if_due", save_or_stop)
        assert (
            "som train --resume stopped"
            in som("train", config, "--out", "stopped", status=130).stderr
        )
    return Path("stopped")


@pytest.mark.parametrize(
    ("settings", "after"),
    [
        ({}, 5),
        ({}, 10),
        (ONLINE, 14),
        ({"training.restarts": 3}, 25),
        (ONLINE | {"training.restarts": 3, "training.sampling": "replace"}, 47),
        (ONLINE | {"training.tolerance": 0.2, "training.precision": "float64"}, 4),
    ],
)
def test_a_resumed_run_has_the_bytes_of_an_uninterrupted_one(settings, after, monkeypatch):
    settings = settings | {"training.epochs": 10, "data.test": 0.2, "superclass": {}}
    run = interrupted(write_config(IRIS, settings), after, monkeypatch)
    assert "--resume" in refusal("evaluate", run)
    assert not (run / "model.npz").exists()

    calls = count()
    with monkeypatch.context() as patch:
        patch.setattr(weights.Checkpoints, "save_if_due", lambda *_: next(calls))
        som("train", "--resume", run)
        resumed = next(calls)
        whole = train(IRIS, settings)

    assert results(run) == results(whole)
    assert after + resumed == next(calls) - resumed - 1, "no stretch is done twice"
    assert not (run / "checkpoint.npz").exists()
    assert "already finished" in som("train", "--resume", run).stderr


@pytest.mark.parametrize("after", [3, 20, 34])
def test_auto_resumes_in_any_stage(after, monkeypatch):
    data = save("rows.npy", blobs(600)[0])
    settings = {"training.algorithm": "auto", "training.epochs": None, "training.restarts": 2}
    run = interrupted(write_config(data, settings), after, monkeypatch)

    som("train", "--resume", run)

    assert results(run) == results(train(data, settings))


def test_changed_data_or_settings_are_refused(monkeypatch):
    run = interrupted(write_config(save("rows.npy", blobs(50)[0])), 2, monkeypatch)

    save("rows.npy", blobs(50, seed=1)[0])
    assert "data has changed" in refusal("train", "--resume", run)
    save("rows.npy", blobs(50)[0])
    assert "compute.*" in refusal("train", "--resume", run, "--set", "seed=1")
    (run / "config.yaml").write_text(
        (run / "config.yaml").read_text().replace("seed: 0", "seed: 1")
    )
    assert "was edited" in refusal("train", "--resume", run)


def wait_until_training(run, process):
    """`.stage` is made anew just before the data is read."""
    began, deadline = time.time(), time.monotonic() + 120
    while not any(stage.stat().st_mtime > began for stage in run.glob(".stage/figures")):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_real_signals_at_random_moments_change_no_byte():
    # A background job starts with Ctrl-C ignored, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    settings = {"grid.rows": 30, "grid.cols": 30, "training.epochs": 150, "training.restarts": 2}
    expected = results(train(save("rows.npy", blobs(20_000)[0]), settings | ONLINE))
    run, moments = Path("stopped"), random.Random(0)
    command = ("train", "map.yaml", "--out", run)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        process = start(*command)
        wait_until_training(run, process)
        assert "in use" in refusal("train", "--resume", run)
        time.sleep(moments.uniform(0.2, 0.6))
        process.send_signal(number)
        _, errors = process.communicate()

        assert process.returncode == (-number if number == signal.SIGKILL else 130)
        assert number == signal.SIGKILL or "som train --resume stopped" in errors
        assert "Traceback" not in errors
        command = ("train", "--resume", run)
    som(*command)

    assert results(run) == expected
