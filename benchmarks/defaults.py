"""Our default settings against R kohonen's, given only standardised rows and a hexagonal grid."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets

from harness import ROOT, markdown_table, progress
from somcli import SelfOrganizingMap
from somcli.analysis.quality import are_apart
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.search import Search


def tables() -> Iterator[tuple[str, np.ndarray, Grid, int]]:
    """A name, rows, a grid and the number of seeds."""
    random = np.random.default_rng(7)

    def bundled(name: str, columns: range) -> np.ndarray:
        return np.loadtxt(ROOT / "data" / name, delimiter=",", skiprows=1, usecols=columns)

    def clusters(n_rows: int, n_features: int) -> np.ndarray:
        centres = random.normal(0, 2, (9, n_features))
        return random.choice(centres, n_rows) + random.normal(size=(n_rows, n_features))

    yield "Iris", bundled("iris.csv", range(4)), Grid(5, 5), 30
    yield "USArrests", bundled("usarrests.csv", range(1, 5)), Grid(5, 7), 30
    yield "Wine", datasets.load_wine().data, Grid(6, 6), 30
    yield "Diabetes", datasets.load_diabetes().data, Grid(8, 8), 15
    yield "Breast cancer", datasets.load_breast_cancer().data, Grid(10, 10), 15
    yield "8×8 digits", datasets.load_digits().data, Grid(12, 12), 5
    yield "S curve", datasets.make_s_curve(5000, noise=0.05, random_state=0)[0], Grid(12, 16), 5
    skewed = np.exp(0.3 * random.normal(size=(30_000, 4)) @ random.normal(size=(4, 10)))
    yield "Skewed", skewed, Grid(14, 14), 3
    yield "Photograph", datasets.load_sample_image("flower.jpg").reshape(-1, 3), Grid(10, 10), 1
    yield "Clusters", clusters(1_000_000, 6), Grid(8, 8), 1


def kohonen_weights(rows: np.ndarray, grid: Grid, n_seeds: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "rows.bin"), Path(folder, "weights.bin")
        rows.tofile(given)
        script = Path(__file__).with_name("kohonen_defaults.R")
        arguments = [script, given, rows.shape[1], grid.rows, grid.cols, n_seeds, found]
        subprocess.run(["Rscript", *map(str, arguments)], check=True)
        return np.fromfile(found).reshape(n_seeds, grid.n_units, -1)


def errors(rows: np.ndarray, weights: np.ndarray, grid: Grid) -> tuple[float, float]:
    winners, distances, runners_up = Search(weights, Metric()).find(rows, runners_up=True)
    return np.mean(distances**2), np.mean(are_apart(grid, winners, runners_up))


def main() -> None:
    lines = []
    for name, raw, grid, n_seeds in tables():
        progress(name)
        raw = np.ascontiguousarray(raw[:, raw.std(axis=0) > 0], float)
        rows = (raw - raw.mean(axis=0)) / raw.std(axis=0, ddof=1)
        maps = (SelfOrganizingMap(grid.rows, grid.cols, random_state=s) for s in range(n_seeds))
        ours, theirs = (
            np.median([errors(rows, weights, grid) for weights in found], axis=0)
            for found in (
                [som.fit(rows).weights_ for som in maps],
                kohonen_weights(rows, grid, n_seeds),
            )
        )
        shape = [f"{len(rows):,} × {rows.shape[1]}", f"{grid.rows}×{grid.cols}", n_seeds]
        figures = [f"{ours[0]:.4g}", f"{theirs[0]:.4g}", f"{ours[1]:.3f}", f"{theirs[1]:.3f}"]
        lines.append([name, *shape, *figures])
    header = ["Table", "Shape", "Grid", "Seeds", "Squared error", "kohonen's", "Topographic error"]
    print(markdown_table([*header, "kohonen's"], lines))


if __name__ == "__main__":
    main()
