"""`som train` with only a path races a bare script around fastersom on as many units.

    python benchmarks/whole.py [EARLIER]

"Tables" leaves out the figures and the report. EARLIER is a checkout of another commit, which is
then timed in the same rounds. The script runs on each version of fastersom, and the faster counts.
"""

import compileall
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from contenders import HERE, SCORED_ROWS, python_of
from harness import ROOT, WORK, data_file, hardware, markdown_table, measure, progress, write_csv
from somcli.core.distances import Metric
from somcli.core.search import Search
from workloads import FASTERSOM

SHAPES = ((40_000, 24), (1_000_000, 28), (16_000, 640))
MIXED_ROWS = 500_000
ROUNDS = 7
JOBS = {"tables": ["--set=output.figures=false", "--set=output.report=false"], "all": []}
HEADER = [
    "Rows", "Tables, s", "All, s", "The script, s", "Its library", "Against it: tables; all",
    "Against EARLIER: tables; all", "Explained variance, %", "fastersom's",
]  # fmt: skip


def numbers_file(n_rows: int, n_columns: int) -> Path:
    array = data_file("correlated", n_rows, n_columns)
    if not (path := array.with_suffix(".csv")).exists():
        write_csv(pd.DataFrame(np.load(array).astype(float).round(4)).add_prefix("x"), path)
    return path


def mixed_file() -> Path:
    """Repeat the credit table with noise. Its five categories outnumber the four numbers kept."""
    if not (path := WORK / "data" / "mixed.csv").exists():
        table = pd.read_csv(ROOT / "data/credit.csv").sample(
            MIXED_ROWS, replace=True, random_state=0
        )
        numbers = table[["Age", "Income", "Amount", "Price"]]
        noisy = numbers * np.random.default_rng(0).normal(1, 0.05, numbers.shape)
        write_csv(pd.concat([noisy.round(2), table.select_dtypes(exclude="number")], axis=1), path)
    return path


def seconds(source: Path, job: str, work: Path) -> float:
    out = Path(tempfile.mkdtemp(dir=work))
    som = ["env", "-C", work, f"PYTHONPATH={source}", sys.executable, "-m", "somcli"]
    taken = measure([*som, "train", "job.yaml", *JOBS[job], "--out", out, "--quiet"]).seconds
    if source == ROOT:
        for name in ("metrics.json", "units.csv"):
            (work / name).write_bytes((out / name).read_bytes())
    return taken


def race(name: str, path: Path, sources: list[Path], work: Path) -> list[str]:
    progress(name)
    (work / "job.yaml").write_text(json.dumps({"data": {"path": str(path.resolve())}}))
    rounds, scripts = [], {peer: [] for peer in FASTERSOM}
    for _ in range(ROUNDS):
        rounds.append([[seconds(source, job, work) for job in JOBS] for source in sources])
        grid = pd.read_csv(work / "units.csv")[["unit_row", "unit_col"]].max() + 1
        for peer, times in scripts.items():
            bare = [python_of(peer), HERE / "bare_script.py", path, *grid]
            times.append(measure([*bare, work / "out.csv", work / f"{peer}.npy"]).seconds)
    ours, *earlier = np.min(rounds, axis=0)
    script, peer = min((min(times), peer) for peer, times in scripts.items())
    line = [name, *(f"{each:.2f}" for each in (*ours, script)), peer]
    line += ["; ".join(f"{ratio:.2f}×" for ratio in other / ours) for other in (script, *earlier)]
    line += [""] * (not earlier)
    if (array := path.with_suffix(".npy")).exists():  # Categories are scaled in different ways.
        rows, measures = np.load(array), json.loads((work / "metrics.json").read_text())["train"]
        scaled = ((rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1))[:SCORED_ROWS]
        distances = Search(np.load(work / f"{peer}.npy"), Metric()).find(scaled).distances
        theirs = 100 * (1 - np.mean(distances**2) / rows.shape[1])
        line += [f"{measures['explained_variance_percent']:.1f}", f"{theirs:.1f}"]
    return line + [""] * (len(HEADER) - len(line))


def main(earlier: list[Path]) -> None:
    for source in (ROOT, *earlier):
        compileall.compile_dir(source / "somcli", quiet=1)
    files = {f"{rows:,} × {columns}": numbers_file(rows, columns) for rows, columns in SHAPES}
    files[f"{MIXED_ROWS:,} × 9, mixed"] = mixed_file()
    with tempfile.TemporaryDirectory() as work:
        lines = [race(name, path, [ROOT, *earlier], Path(work)) for name, path in files.items()]
    print(f"{hardware()}\n\n{markdown_table(HEADER, lines)}")


if __name__ == "__main__":
    main([Path(each).resolve() for each in sys.argv[1:2]])
