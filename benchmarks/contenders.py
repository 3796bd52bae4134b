"""Installing the peers, training any contender on a piece of work, and scoring the result."""

import os
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness import TRAINING_ONLY, WORK, Measured, measure, progress, train
from somcli.version import __version__
from workloads import RATES, Work

HERE = Path(__file__).parent
SCORED_ROWS = 100_000

# Each environment's `pip install` calls, in order. pyFlowSOM needs NumPy 1; somoclu builds
# against the installed NumPy; fastersom would otherwise choose its own, far larger, PyTorch.
# fastersom 0.6 asks for Python 3.12, but runs on 3.11.
ENVIRONMENTS = {
    "numpy1": [
        "numpy<2 setuptools wheel pyflowsom==0.1.16 minisom==2.3.6 xpysom==1.0.7",
        "--no-build-isolation --no-cache-dir numpy<2 somoclu==1.7.6",
    ],
    "fastersom-0.5": ["torch==2.13.0", "fastersom==0.5.0 pandas"],
    "fastersom-0.6": [
        "torch==2.13.0 numpy pandas tqdm session-info2",
        "--no-deps --ignore-requires-python fastersom==0.6.0",
    ],
}


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float
    """Training alone."""
    process: Measured
    weights: np.ndarray


def launcher(peer: str) -> list[object]:
    """The command that starts a peer's script, installing the peer on first use."""
    if peer == "kohonen":
        if not shutil.which("Rscript"):
            sys.exit("Rscript is missing; install Debian's r-cran-kohonen")
        return ["Rscript", HERE / "run_peer.R"]
    return [python_of(peer if peer in ENVIRONMENTS else "numpy1"), HERE / "run_peer.py"]


def python_of(name: str) -> Path:
    python, done = WORK / name / "bin" / "python", WORK / name / "installed.txt"
    if not done.exists() or done.read_text().splitlines() != ENVIRONMENTS[name]:
        progress(f"Installing peers in {WORK / name}")
        venv.create(WORK / name, clear=True, with_pip=True)
        for packages in ENVIRONMENTS[name]:
            # If somoclu finds a CUDA compiler it builds for a GPU, or failing that, nothing.
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", *packages.split()],
                env=os.environ | {"PATH": os.defpath},
                stdout=sys.stderr,
                check=True,
            )
        done.write_text("\n".join(ENVIRONMENTS[name]))
    return python


def starting_weights(work: Work) -> np.ndarray:
    """The rows that our `init: sample` picks, for the peers to start from too."""
    return train(work.config(), TRAINING_ONLY | {"training.epochs": 0}).weights()


def train_ours(work: Work) -> Result:
    overrides = TRAINING_ONLY | {"training.epochs": work.epochs, "seed": work.seed}
    run = train(work.example or work.config(), overrides)
    return Result(f"som {__version__}", run.seconds["train"], run.process, run.weights())


def train_peer(peer: str, work: Work, start: np.ndarray) -> Result:
    library = peer.partition("-")[0]
    with TemporaryDirectory() as folder:
        start_path, out = Path(folder, "start.npy"), Path(folder, "weights")
        np.save(start_path, start.astype(np.float32))
        settings = [
            work.side,
            work.epochs,
            *work.radii,
            *RATES,
            work.seed,
            work.grid.topology,
            work.grid.toroidal,
        ]
        process = measure([*launcher(peer), library, work.path, start_path, out, *settings])
        weights = np.fromfile(out, np.float32).reshape(start.shape)
    version, seconds = process.stdout.split()[-2:]
    return Result(f"{library} {version}", float(seconds), process, weights)


def errors(work: Work, weights: np.ndarray) -> tuple[float, float]:
    """Quantization and topographic error, in plain float64 NumPy."""
    rows, weights = np.load(work.path, mmap_mode="r")[:SCORED_ROWS], weights.astype(np.float64)
    neighbors = work.grid.neighbors
    distance = folds = 0.0
    for block in np.array_split(rows, len(rows) // 2000 + 1):
        scores = np.square(weights).sum(axis=1) - 2 * block.astype(np.float64) @ weights.T
        best, second = np.argpartition(scores, 1, axis=1)[:, :2].T
        distance += np.linalg.norm(block - weights[best], axis=1).sum()
        folds += (neighbors[best] != second[:, None]).all(axis=1).sum()
    return distance / len(rows), folds / len(rows)
