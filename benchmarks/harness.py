"""What the benchmarks share: their data, running and measuring a process, and tables."""

import atexit
import compileall
import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pyarrow import Table, csv

from somcli.files import atomic

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "benchmarks" / ".work"
FASHION = Path("/usr/share/datasets/fashion-mnist")
SOM = Path(sys.executable).with_name("som")
THREADS = len(os.sched_getaffinity(0))
TRAINING_ONLY = {"superclass": False, "output.figures": False, "output.report": False}

compileall.compile_dir(ROOT / "somcli", quiet=1)  # As pip does for every other library.

# A child's peak memory starts from its parent's, so a small process stands in between.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
print(f"\\n{time.perf_counter() - start} {peak}", end="")
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    stdout: str


@dataclass(frozen=True)
class SomRun:
    folder: Path
    process: Measured
    seconds: dict[str, float]
    """run.json's read, train and total."""

    def weights(self) -> np.ndarray:
        return np.loadtxt(self.folder / "weights.csv", delimiter=",", skiprows=1, ndmin=2)


def measure(command: Sequence[object], threads: int = THREADS) -> Measured:
    """Run a command to its end; if it fails, stop with its error output."""
    words = [str(word) for word in command]
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *words],
        env=os.environ | limits,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    stdout, _, figures = done.stdout.rpartition("\n")
    seconds, peak = figures.split()
    return Measured(float(seconds), int(peak), stdout)


def train(
    config: dict[str, Any] | Path, overrides: dict[str, Any], threads: int = THREADS
) -> SomRun:
    """`som train` with dotted overrides. The run folder lasts until the next call."""
    folder = WORK / f"run-{os.getpid()}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if isinstance(config, dict):
        (folder / "benchmark.yaml").write_text(yaml.safe_dump(config))
        config = folder / "benchmark.yaml"
    settings = [f"--set={key}={json.dumps(value)}" for key, value in overrides.items()]
    out = folder / "out"
    command = [SOM, "train", config, *settings, "--out", out, "--threads", threads, "--quiet"]
    process = measure(command, threads)
    return SomRun(out, process, json.loads((out / "run.json").read_text())["seconds"])


def data_file(kind: str, n_rows: int, n_features: int) -> Path:
    """A float32 .npy file of a kind that `_rows` makes, written on first use."""
    path = WORK / "data" / f"{kind}-{n_rows}x{n_features}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as partial:
            np.save(partial, _rows(kind, n_rows, n_features).astype(np.float32, order="C"))
    return path


def _rows(kind: str, n_rows: int, n_features: int) -> np.ndarray:
    if kind == "colors":
        return np.loadtxt(ROOT / "data" / "colors.csv", delimiter=",", skiprows=1)[:n_rows]
    if kind == "fashion":
        if not FASHION.exists():
            sys.exit(f"{FASHION} is missing; install Debian's dataset-fashion-mnist")
        images = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(images, np.uint8, offset=16).reshape(-1, n_features)[:n_rows] / 255
    rng = np.random.default_rng(0)
    if kind == "correlated":  # Clusters whose noise has a few strong directions, as in real data.
        mixing = rng.normal(size=(n_features, n_features)) / np.arange(1, n_features + 1)[:, None]
        noise = rng.normal(size=(n_rows, n_features))
        return rng.choice(rng.normal(size=(12, n_features)), n_rows) + noise @ mixing + 0.3 * noise
    centres = {"clusters": rng.normal(0, 3, (24, n_features)), "noise": np.zeros((1, n_features))}
    return rng.choice(centres[kind], n_rows) + rng.normal(size=(n_rows, n_features))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with atomic(path) as partial:
        table = Table.from_pandas(frame, preserve_index=False)
        csv.write_csv(table, partial, csv.WriteOptions(quoting_style="none"))


def markdown_table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """The first column is aligned left and the others right."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, rule, *lines))


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {THREADS} cores, Python {platform.python_version()}"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
