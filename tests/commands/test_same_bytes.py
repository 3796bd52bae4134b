"""Threads, memory, files, workers and processors never change a result."""

import os
import platform
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import support
from somcli.core import batch
from somcli.dataset import blocks, budget, dask_passes
from somcli.pipeline import weights
from support import (
    ONLINE,
    blobs,
    read_json,
    refusal,
    save,
    som,
    start,
    table,
    train,
    write_config,
)

AUTO = {"training.algorithm": "auto", "training.epochs": None}
MIXED = {
    "data.features": ["a", "b", "c", "pet"],
    "data.id": "name",
    "data.label": "kind",
    "data.test": 0.2,
    "classify.refine": True,
    "superclass": {},
    "output.rows": True,
}


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 2**14)  # Many blocks from few rows.
    rows, which = blobs(5000)
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    frame = pd.DataFrame(rows.round(3), columns=list("abc"))
    pets = np.array(["cat", "dog", "fish"])[np.arange(5000) * 3 // 5000]
    frame = frame.assign(pet=pets, kind=which, name=[f"r{row}" for row in range(5000)])
    frame.to_csv("whole.csv", index=False)
    return frame


def results(run):
    """Less the one column that tells how the rows were divided into files."""
    found = support.results(run)
    found["assignments.csv"] = table(run / "assignments.csv") | {"source_file": None}
    return found


def in_files(frame, cuts, suffix):
    for number, (first, stop) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
        part = frame[first:stop].reset_index(drop=True)
        getattr(part, f"to_{suffix}")(f"part{number}.{suffix}", index=False)
    return f"part*.{suffix}"


def on_disk(monkeypatch):
    monkeypatch.setattr(budget, "_SHARE_FOR_ROWS", 0)
    Path("scratch").mkdir()
    return {"compute.scratch": "scratch"}


@pytest.mark.parametrize("how", [{}, ONLINE, AUTO], ids=["batch", "online", "auto"])
def test_threads_files_and_disk_give_the_same_bytes(frame, how, monkeypatch):
    settings = MIXED | how
    expected = results(train("whole.csv", settings, "--threads", 1))

    assert results(train("whole.csv", settings, "--threads", 3)) == expected
    assert results(train(in_files(frame, [1, 1777], "parquet"), settings)) == expected
    streamed = train(in_files(frame, [2500], "csv"), settings | on_disk(monkeypatch))
    assert results(streamed) == expected
    assert read_json(streamed, "run.json")["memory"]["used_scratch_disk"]
    assert list(Path("scratch").iterdir()) == []


def test_a_large_table_streams_through_online_training_unchanged(monkeypatch):
    data, settings = save("rows.npy", blobs(150_001, 20)[0]), ONLINE | {"training.epochs": 1}
    expected = results(train(data, settings))

    assert results(train(data, settings | on_disk(monkeypatch))) == expected


@pytest.mark.skipif(platform.machine() != "x86_64", reason="stands in for an old x86 processor")
def test_an_old_processor_gives_the_same_bytes(tmp_path):
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 6)) @ random.normal(size=(6, 200)) + random.normal(
        size=(600, 200)
    )
    save("rows.npy", rows), save("labels.npy", (rows[:, 0] > 0) * 1)
    common = {"grid.rows": 16, "grid.cols": 16, "data.label_path": "labels.npy", "superclass": {}}
    configs = [
        write_config("rows.npy", common | {"training.restarts": 2}, "batch"),
        write_config("rows.npy", common | AUTO, "auto"),
        write_config("rows.npy", common | ONLINE | {"classify.refine": True}, "online"),
        write_config(
            "rows.npy",
            common | ONLINE | {"training.metric": "cosine", "training.init": "normal"},
            "cosine",
        ),
    ]
    old = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "OPENBLAS_CORETYPE": "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
    }

    process = start("train", *configs, "--out", "old", env=old)
    som("train", *configs, "--out", "new")

    assert process.wait() == 0, process.communicate()
    process.communicate()
    for config in configs:
        assert results(Path("old", config.stem)) == results(Path("new", config.stem))


@pytest.fixture(scope="module")
def workers():
    with dask_passes.local_cluster(1) as local, Client(local, set_as_default=False) as client:
        yield client


ON_ONE_CLUSTER = pytest.mark.xdist_group("dask")


@ON_ONE_CLUSTER
@pytest.mark.parametrize(
    ("n_workers", "cuts", "suffix"), [(1, [], "csv"), (2, [999], "csv"), (3, [1, 3000], "parquet")]
)
def test_dask_workers_give_the_same_bytes(workers, frame, n_workers, cuts, suffix):
    workers.cluster.scale(n_workers)
    workers.wait_for_workers(n_workers, timeout=120)
    address, here = workers.scheduler.address, train("whole.csv", MIXED)

    there = train(in_files(frame, cuts, suffix), MIXED | {"compute.scheduler": address})

    assert results(there) == results(here)
    for command in ("map", "evaluate"):
        remote = som(command, here, "whole.csv", "--scheduler", address).stdout
        assert remote == som(command, here, "whole.csv").stdout


@ON_ONE_CLUSTER
@pytest.mark.parametrize("algorithm", [{}, AUTO])
def test_row_weights_give_the_same_bytes_everywhere(workers, frame, algorithm, monkeypatch):
    frame["w"] = np.random.default_rng(0).lognormal(size=len(frame)) * (frame.index > 900)
    frame.to_csv("whole.csv", index=False)
    settings = MIXED | algorithm | {"data.weight": "w", "classify.refine": False}
    expected = results(train("whole.csv", settings))

    there = train("whole.csv", settings | {"compute.scheduler": workers.scheduler.address})
    streamed = train(in_files(frame, [2500], "csv"), settings | on_disk(monkeypatch))

    assert results(there) == results(streamed) == expected


@ON_ONE_CLUSTER
def test_auto_gives_the_same_bytes_on_dask(workers, frame, monkeypatch):
    monkeypatch.setattr(weights, "pool_size", lambda _: 1000)

    there = train("whole.csv", MIXED | AUTO | {"compute.scheduler": workers.scheduler.address})

    assert results(there) == results(train("whole.csv", MIXED | AUTO))


@ON_ONE_CLUSTER
def test_a_worker_killed_in_mid_epoch_costs_no_byte(workers, frame, monkeypatch):
    workers.cluster.scale(3)
    workers.wait_for_workers(3, timeout=120)
    victims, waiting, parts_summed = (
        list(workers.run(os.getpid).values()),
        dask_passes.DaskPasses._wait_for,
        [],
    )

    def kill_one_in_the_third_epoch(passes, future):
        if "sum-" in future.key:
            parts_summed.append(future)
            if len(parts_summed) == 7:
                os.kill(victims[0], signal.SIGKILL)
        waiting(passes, future)

    monkeypatch.setattr(dask_passes.DaskPasses, "_wait_for", kill_one_in_the_third_epoch)

    run = train("whole.csv", MIXED | {"compute.scheduler": workers.scheduler.address})

    assert victims[0] not in workers.run(os.getpid).values()
    assert results(run) == results(train("whole.csv", MIXED))


@ON_ONE_CLUSTER
def test_another_version_or_an_unseen_file_on_a_worker_is_named(workers, frame, monkeypatch):
    config = write_config("whole.csv", {"compute.scheduler": workers.scheduler.address})
    with monkeypatch.context() as patch:
        patch.setattr(dask_passes, "__version__", "9.9")
        assert "this is somcli 9.9" in refusal("train", config)
    parts_of = dask_passes.DaskPasses._parts_of

    def after_the_file_is_gone(self, dataset):
        Path("whole.csv").unlink(missing_ok=True)
        return parts_of(self, dataset)

    monkeypatch.setattr(dask_passes.DaskPasses, "_parts_of", after_the_file_is_gone)

    assert "every worker must see it" in refusal("train", config)


@ON_ONE_CLUSTER
def test_losing_the_last_worker_fails_the_run_and_it_can_be_resumed(workers, frame, monkeypatch):
    expected, smooth = results(train("whole.csv")), batch.smooth

    def then_lose_all(*arguments):
        workers.cluster.scale(0)
        while workers.nthreads():
            time.sleep(0.05)
        return smooth(*arguments)

    config = write_config("whole.csv", {"compute.scheduler": workers.scheduler.address})
    with monkeypatch.context() as patch:
        patch.setattr(batch, "smooth", then_lose_all)
        patch.setattr(dask_passes, "WORKER_SECONDS", 1)
        message = som("train", config, "--out", "lost", status=3).stderr

    assert "no worker" in message
    assert "som train --resume lost" in message
    som("train", "--resume", "lost")
    assert results(Path("lost")) == expected


@pytest.mark.parametrize("loss", ["killed between epochs", "killed in an epoch", "suspended"])
def test_losing_the_scheduler_fails_the_run_with_a_message(frame, loss, monkeypatch):
    code = (
        "import sys, distributed; cluster = distributed.LocalCluster(n_workers=1, processes=False, "
        "protocol='tcp://', host='127.0.0.1', dashboard_address='127.0.0.1:0'); "
        "print(cluster.scheduler_address, flush=True); sys.stdin.read()"
    )
    scheduler = subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, text=True)
    submit = dask_passes.DaskPasses._submit

    def lose_it(passes, function, *arguments):
        if function is dask_passes._sum:
            if loss == "killed in an epoch":
                threading.Timer(0.2, scheduler.kill).start()
                return submit(passes, time.sleep, 60)
            scheduler.send_signal(signal.SIGSTOP if loss == "suspended" else signal.SIGKILL)
            while loss != "suspended" and passes._client.status == "running":
                time.sleep(0.01)
        return submit(passes, function, *arguments)

    monkeypatch.setattr(dask_passes.DaskPasses, "_submit", lose_it)
    monkeypatch.setattr(dask_passes, "ANSWER_SECONDS", 1 if loss == "suspended" else 60)
    monkeypatch.setattr(dask_passes, "CONNECT_SECONDS", 2)
    with scheduler:
        try:
            address = scheduler.stdout.readline().strip()
            config = write_config("whole.csv", {"compute.scheduler": address})
            message = som("train", config, "--out", "lost", status=3).stderr
        finally:
            scheduler.kill()

    assert "connection to the Dask scheduler" in message
    assert "som train --resume lost" in message


@ON_ONE_CLUSTER
def test_a_local_cluster_listens_on_loopback_only(frame, monkeypatch):
    addresses, check = [], dask_passes._check_workers

    def look(*arguments):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            addresses.extend(c.laddr.ip for c in process.net_connections() if c.status == "LISTEN")
        check(*arguments)

    monkeypatch.setattr(dask_passes, "_check_workers", look)

    run = train("whole.csv", {"compute.scheduler": "local"}, "--threads", 1)

    assert set(addresses) == {"127.0.0.1"}
    monkeypatch.delattr(dask_passes, "connect")
    for command in (("verify",), ("map", "whole.csv"), ("evaluate", "whole.csv", "--baselines")):
        som(command[0], run, *command[1:])  # The run's own scheduler is never used.


def test_scheduler_mistakes_are_refused_quickly(frame, monkeypatch):
    local = {"compute.scheduler": "local"}
    assert "algorithm: batch" in refusal("train", write_config("whole.csv", local | ONLINE))
    monkeypatch.setattr(dask_passes, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*unanswering.getsockname())
        config = write_config("whole.csv", {"compute.scheduler": address})
        assert f"no Dask scheduler answered at {address}" in som("train", config, status=3).stderr
    monkeypatch.setattr(budget, "find_spec", lambda _: None)
    assert "[dask]" in refusal("train", write_config("whole.csv", local))
