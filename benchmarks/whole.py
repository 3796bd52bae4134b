"""`som train` with only a path, against a bare script around fastersom on as many units."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import somcli
from contenders import HERE, SCORED_ROWS, python_of
from harness import data_file, hardware, markdown_table, measure, progress, train
from somcli.core.distances import Metric
from somcli.core.search import Search
from walk import write_csv

SHAPES = ((40_000, 24), (1_000_000, 28), (16_000, 640))
ROUNDS = 3
HEADER = [
    "Rows", "Training, s", "fastersom's", "Ratio", "Whole, s", "The script's", "Ratio",
    "Explained variance, %", "fastersom's", "Topographic error",
]  # fmt: skip


def race(n_rows: int, n_columns: int, work: Path) -> list[str]:
    rows = np.load(array := data_file("correlated", n_rows, n_columns))
    if not (path := array.with_suffix(".csv")).exists():
        write_csv(pd.DataFrame(rows.astype(float).round(4)).add_prefix("x"), path)
    script, ours, theirs = [python_of("torch"), HERE / "bare_script.py", path], [], []
    for _ in range(ROUNDS):
        run = train({"data": {"path": str(path)}}, {})
        ours.append([run.seconds["train"], run.process.seconds])
        grid = somcli.Run.open(run.folder).config.grid
        process = measure([*script, grid.rows, grid.cols, work / "out.csv", work / "weights.npy"])
        theirs.append([float(process.stdout), process.seconds])
    scaled = ((rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1))[:SCORED_ROWS]
    distances = Search(np.load(work / "weights.npy"), Metric()).find(scaled).distances
    measures = json.loads((run.folder / "metrics.json").read_text())["train"]
    line = [f"{n_rows:,} × {n_columns}"]
    for own, other in zip(np.min(ours, axis=0), np.min(theirs, axis=0), strict=True):
        line += [f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f}×"]
    return [
        *line,
        f"{measures['explained_variance_percent']:.1f}",
        f"{100 * (1 - np.mean(distances**2) / n_columns):.1f}",
        f"{measures['topographic_error']:.3f}",
    ]


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as work:
        for shape in SHAPES:
            progress(str(shape))
            lines.append(race(*shape, Path(work)))
    print(f"{hardware()}\n\n{markdown_table(HEADER, lines)}")


if __name__ == "__main__":
    main()
