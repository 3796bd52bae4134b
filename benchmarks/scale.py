"""Tables past the memory limit, and on Dask workers. Needs about 12 GB of disk and 8 of memory."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Client
from pyarrow import parquet

from harness import (
    SOM,
    TRAINING_ONLY,
    WORK,
    SomRun,
    hardware,
    markdown_table,
    measure,
    progress,
    train,
)
from somcli.dataset.dask_passes import local_cluster
from somcli.files import atomic

MILLION, N_FEATURES, SIDE, EPOCHS = 10**6, 32, 20, 10
DASK_MILLIONS, DASK_EPOCHS = 4, 250
ONE_GB = "--set=compute.memory=1GB"


def parquet_files(millions: int) -> list[Path]:
    """A file for each million rows, drawn around the same 24 centres."""
    centres = np.random.default_rng(0).normal(0, 3, (24, N_FEATURES)).astype(np.float32)
    paths = [WORK / "data" / f"million-{number:02}.parquet" for number in range(millions)]
    for number, path in enumerate(paths):
        if not path.exists():
            random = np.random.default_rng(number + 1)
            rows = random.choice(centres, MILLION) + random.standard_normal(
                (MILLION, N_FEATURES), "f4"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as partial:
                columns = {f"c{at}": column for at, column in enumerate(rows.T)}
                parquet.write_table(pa.table(columns), partial, use_dictionary=False)
    return paths


def trained(millions: int, settings: dict[str, Any]) -> tuple[SomRun, bytes]:
    progress(f"{millions} million rows, {settings}")
    config = {
        "data": {"path": list(map(str, parquet_files(millions)))},
        "grid": {"rows": SIDE, "cols": SIDE},
        "training": {"algorithm": "batch", "epochs": EPOCHS},
    }
    run = train(config, settings)
    return run, (run.folder / "model.npz").read_bytes()


def streaming_table() -> str:
    lines = []
    for millions, memory in ((1, "1GB"), (10, "1GB"), (20, "12GB"), (20, "1GB")):
        run, model = trained(millions, {"compute.memory": memory})
        if memory == "12GB":
            in_memory = model
        times = (run.seconds["read"], run.seconds["train"], run.process.seconds)
        cost = [*(f"{seconds:.1f}" for seconds in times), run.process.peak_bytes // MILLION]
        lines.append(["`train`", f"{millions} million", memory, *cost])
    assert model == in_memory, "streaming changed the model"
    for command, *options in (("map", "--out", run.folder / "new.parquet"), ("evaluate",)):
        done = measure([SOM, command, run.folder, *parquet_files(20), ONE_GB, *options])
        cost = [f"{done.seconds:.1f}", done.peak_bytes // MILLION]
        lines.append([f"`{command}`", "20 million", "1GB", "", "", *cost])
    header = [
        "Command",
        "Rows",
        "`compute.memory`",
        "Reading, s",
        "Training, s",
        "In all, s",
        "Peak, MB",
    ]
    return markdown_table(header, lines)


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def dask_table() -> str:
    long = TRAINING_ONLY | {"training.epochs": DASK_EPOCHS}
    threads, expected = trained(DASK_MILLIONS, long)
    with local_cluster(2) as cluster, Client(cluster) as client:
        sent = []
        for epochs in (1, 1, DASK_EPOCHS):  # The first also makes the workers import and compile.
            before, there = loopback_bytes(), {"compute.scheduler": client.scheduler.address}
            workers, model = trained(DASK_MILLIONS, long | there | {"training.epochs": epochs})
            sent.append(loopback_bytes() - before)
    assert model == expected, "Dask changed the model"
    per_epoch = (sent[2] - sent[1]) / (DASK_EPOCHS - 1)
    lines = [
        [name, f"{run.seconds['train']:.1f}", f"{run.process.seconds:.1f}", traffic]
        for name, run, traffic in (
            ("Two threads", threads, ""),
            ("Two one-thread workers", workers, f"{per_epoch / MILLION:.2f}"),
        )
    ]
    return markdown_table(["", "Training, s", "In all, s", "Sent per epoch, MB"], lines)


def main() -> None:
    print(f"{hardware()}\n\n{streaming_table()}\n", flush=True)
    print(dask_table())


if __name__ == "__main__":
    main()
