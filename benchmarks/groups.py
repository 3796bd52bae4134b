"""Default superclasses against known groups, beside k-means, HDBSCAN and Genie.

    python benchmarks/groups.py FOLDER

FOLDER holds `shapes/` (NAME.data.gz with NAME.labelsN.gz, as in Gagolewski's suite), `tables/`
(CSV files with known classes under `group`) and `fcs/` (ff.fcs and gating_result.csv of FlowSOM).
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from genieclust import Genie
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale

import somcli
from harness import markdown_table, progress

SEEDS = range(4)
MARKERS = ["CD8", "TCRyd", "TCRb", "NK1/1", "CD4", "CD19", "CD3"]
Grouper = Callable[[int | None], np.ndarray]
"""The rows' groups for a given k, or for the k that the method finds."""
Scores = Iterator[tuple[str, str, float]]


def ours(data: Any, settings: dict[str, Any], work: Path) -> Grouper:
    quick = {"output.figures": False, "output.report": False}
    if isinstance(data, Path):
        data = somcli.Config(data={"path": data})
    run = somcli.train(data, settings | quick, out=tempfile.mkdtemp(dir=work))
    units = run.assignments["unit"].to_numpy(int)
    return lambda k: run.superclass(k=k or "auto").labels[units]


def kmeans(rows: np.ndarray, seed: int = 0, most: int = 10) -> Grouper:
    def groups(k: int | None) -> np.ndarray:
        if k:
            return KMeans(k, n_init=10, random_state=seed).fit_predict(rows)
        return max(
            map(groups, range(2, most + 1)),
            key=lambda found: silhouette_score(rows, found, sample_size=2000, random_state=0),
        )

    return groups


def best_ari(references: list[np.ndarray], grouper: Grouper, *, given: bool) -> float:
    """Against the best-matching reference, without its noise rows, which are 0."""
    found = None if given else grouper(None)
    return max(
        adjusted_rand_score(truth[truth > 0], (grouper(truth.max()) if given else found)[truth > 0])
        for truth in references
    )


def shapes(folder: Path, work: Path) -> Scores:
    for path in sorted(folder.glob("*.data.gz")):
        progress(name := path.name.removesuffix(".data.gz"))
        rows = np.loadtxt(path)
        references = [np.loadtxt(each, int) for each in folder.glob(f"{name}.labels*.gz")]
        groupers = {
            "som": ours(rows, {"data.scale": "none"}, work),
            "k-means": kmeans(rows, most=50),
            "HDBSCAN": lambda _, rows=rows: HDBSCAN(copy=True).fit_predict(rows),
            "Genie": lambda k, rows=rows: Genie(int(k)).fit_predict(rows),
        }
        for method, grouper in groupers.items():
            if method != "Genie":
                yield "Shapes, k found", method, best_ari(references, grouper, given=False)
            if method != "HDBSCAN":
                yield "Shapes, k given", method, best_ari(references, grouper, given=True)


def tables(folder: Path, work: Path) -> Scores:
    for path in sorted(folder.glob("*.csv")):
        if "group" not in (table := pd.read_csv(path)):
            continue
        progress(path.stem)
        truth = pd.factorize(table.pop("group"))[0] + 1
        table = table.drop(columns="ID", errors="ignore")
        for method, groupers in {
            "som": [ours(table, {"seed": seed}, work) for seed in SEEDS],
            "k-means": [kmeans(scale(table), seed) for seed in SEEDS],
        }.items():
            given = [grouper(truth.max()) for grouper in groupers]
            for grouper, groups in zip(groupers, given, strict=True):
                yield "Tables, k found", method, adjusted_rand_score(truth, grouper(None))
                yield "Tables, k given", method, adjusted_rand_score(truth, groups)
            for pair in combinations(given, 2):
                yield "Tables, between seeds", method, adjusted_rand_score(*pair)


def matched_f1(gates: np.ndarray, groups: np.ndarray) -> float:
    gated = gates != "Unlabeled"
    shared = contingency_matrix(gates[gated], groups[gated])
    f1 = 2 * shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0))
    return f1[linear_sum_assignment(-f1)].sum() / len(f1)


def cells(folder: Path, work: Path) -> Scores:
    gates = pd.read_csv(folder / "gating_result.csv", header=None)[0].to_numpy(str)
    settings = {"data.features": MARKERS, "grid.rows": 10, "grid.cols": 10}
    for seed in SEEDS:
        groups = ours(folder / "ff.fcs", settings | {"seed": seed}, work)(10)
        yield "Cells, F1", "som", matched_f1(gates, groups)


def clouds(work: Path) -> Scores:
    random = np.random.default_rng(11)
    for _ in range(20):
        shape = random.choice([100, 400, 2000, 10_000]), random.integers(2, 12)
        for rows in (random.normal(size=shape), random.random(shape)):
            yield "One cloud gives one group", "som", ours(rows, {}, work)(None).max() == 1


def main(folder: Path) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for part in (
            shapes(folder / "shapes", work),
            tables(folder / "tables", work),
            cells(folder / "fcs", work),
            clouds(work),
        ):
            for measure, method, score in part:
                scores[measure][method].append(score)
    methods = ["som", "k-means", "HDBSCAN", "Genie"]
    lines = (
        [measure, *(f"{np.mean(found[method]):.2f}" if found[method] else "" for method in methods)]
        for measure, found in scores.items()
    )
    print(markdown_table(["", *methods], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
