"""What small jobs cost, and what runs survive: starting up, sweeps, parallel runs and kills."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import ROOT, SOM, data_file, hardware, markdown_table, measure, progress
from somcli.core.state import TrainingState
from somcli.pipeline import weights

IRIS = ROOT / "configs" / "iris.yaml"
NO_PICTURES = ["--set=output.figures=false", "--set=output.report=false"]
RESULTS = (
    "model.npz",
    "weights.csv",
    "units.csv",
    "assignments.csv",
    "history.csv",
    "metrics.json",
)
SEPARATE_CALLS = 20
Lines = Iterator[list[str]]


def results(run: Path) -> list[bytes]:
    return [(run / name).read_bytes() for name in RESULTS]


def start(*arguments: object) -> subprocess.Popen[bytes]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([SOM, *map(str, arguments)], **quiet)


def starting_up() -> Lines:
    imports = [sys.executable, "-c", "import numpy, pandas, numba, matplotlib.pyplot"]
    rounds = [[measure(c).seconds for c in (imports, [SOM, "train", IRIS])] for _ in range(7)]
    base, warm = np.median(rounds, axis=0)
    yield ["`som train configs/iris.yaml`, with figures and report", f"{warm:.1f} s"]
    yield ["The same against importing NumPy, pandas, numba and pyplot", f"{warm / base:.2f}×"]
    cold = measure(["env", "NUMBA_CACHE_DIR=cold", SOM, "train", IRIS]).seconds
    yield ["Compiling, on the first run of Iris", f"{cold - warm:.1f} s"]
    yield ["That first run against the same imports", f"{cold / base:.1f}×"]


def sweeping() -> Lines:
    calls = [measure([SOM, "train", IRIS, *NO_PICTURES]).seconds for _ in range(SEPARATE_CALLS)]
    seeds = f"--set=sweep.seed={list(range(100))}"
    swept = measure([SOM, "sweep", IRIS, *NO_PICTURES, seeds]).seconds
    yield [
        f"A sweep of 100 Iris runs, against 100 calls (scaled up from {SEPARATE_CALLS})",
        f"{swept:.1f} s, {swept / (100 * np.mean(calls)):.3f}×",
    ]


def sixteen_at_once() -> Lines:
    processes = [start("train", IRIS, "--set=name=many") for _ in range(16)]
    statuses = [process.wait() for process in processes]
    runs = sorted(Path("outputs/many").iterdir())
    whole = sum(results(run) == results(runs[0]) and (run / "report.html").exists() for run in runs)
    yield [
        "Sixteen trainings at once",
        f"{statuses.count(0)} succeed; {whole} whole, equal folders",
    ]


def killing() -> Lines:
    Path("long.yaml").write_text(
        f"data: {{path: '{data_file('colors', 10_000, 3)}'}}\ngrid: {{rows: 40, cols: 40}}\n"
        "training: {algorithm: online, epochs: 100, restarts: 2}\noutput: {figures: false}"
    )
    whole = measure([SOM, "train", "long.yaml", "--out", "whole"]).seconds
    moments, same, waits = random.Random(0), 0, []
    for number in range(20):
        run = Path(f"killed{number}")
        process = start("train", "long.yaml", "--out", run)
        while not (run / "run.json").exists():
            time.sleep(0.005)
        time.sleep(moments.uniform(0, 0.7 * whole))
        process.send_signal((signal.SIGKILL, signal.SIGTERM, signal.SIGINT)[number % 3])
        sent = time.perf_counter()
        process.wait()
        waits.append(time.perf_counter() - sent)
        measure([SOM, "train", "--resume", run])
        same += results(run) == results(Path("whole"))
    yield ["SIGKILL, SIGTERM or Ctrl-C at 20 random moments, then `--resume`", f"{same} the same"]
    yield ["The longest wait from a signal to the exit", f"{max(waits):.2f} s"]


def checkpointing() -> Lines:
    saver = weights.Checkpoints(Path("checkpoint.npz"))
    attempt = TrainingState.starting_from(np.ones((900, 784), np.float32))
    standing, spent, started = (
        weights.RestartProgress((0.0,), attempt, attempt),
        0.0,
        time.monotonic(),
    )
    while time.monotonic() < started + 4 * weights.SECONDS_BETWEEN:
        time.sleep(0.1)
        before = time.monotonic()
        saver.save_if_due(standing)
        spent += time.monotonic() - before
    yield ["Time in checkpoints, 30×30 × 784", f"{spent / (time.monotonic() - started):.1%}"]


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (starting_up, sweeping, sixteen_at_once, killing, checkpointing):
            progress(part.__name__)
            lines += part()
    print(f"{hardware()}\n\n{markdown_table(['Case', 'Measured'], lines)}")


if __name__ == "__main__":
    main()
