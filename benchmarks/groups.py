"""Default superclasses are scored against known groups, beside k-means.

    python benchmarks/groups.py FOLDER [tables shapes cells business clouds stability]

FOLDER holds `classes/` and `tables/` (CSV files with known classes under `group`), `shapes/`
(NAME.data.gz with NAME.labelsN.gz, as in Gagolewski's suite), `cells/` (hipc and samusik, with
gates under `group`), `fcs/` (ff.fcs and gating_result.csv of FlowSOM) and `business/` (no classes).
Every other table, in the order of their names, served only to check the constants.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale

import somcli
from harness import markdown_table, progress

MARKERS = ["CD8", "TCRyd", "TCRb", "NK1/1", "CD4", "CD19", "CD3"]
QUICK = {"output.figures": False, "output.report": False}
WORK = tempfile.TemporaryDirectory()
Scores = Iterator[tuple[str, str, float]]


class Groups:
    """A default run gives the rows' groups for any k."""

    def __init__(self, data: Any, settings: dict[str, Any] | None = None) -> None:
        if isinstance(data, Path):
            data = somcli.Config(data={"path": data})
        self.run = somcli.train(data, (settings or {}) | QUICK, out=tempfile.mkdtemp(dir=WORK.name))
        self.units = self.run.assignments["unit"].to_numpy(int)
        self.found = self.run.view.superclasses
        self.default = self.found.labels[self.units]

    def __call__(self, k: int) -> np.ndarray:
        return self.run.superclass(k=int(k)).labels[self.units]


def kmeans(rows: np.ndarray, k: int | None = None) -> np.ndarray:
    """Without a k, take the one from 2 to 10 with the highest silhouette."""
    if k:
        return KMeans(k, n_init=4, random_state=0).fit_predict(rows)
    return max(
        (kmeans(rows, each) for each in range(2, 11)),
        key=lambda found: silhouette_score(rows, found, sample_size=1500, random_state=0),
    )


def classed_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for path in sorted(
        [*folder.glob("classes/*.csv*"), *folder.glob("tables/*.csv")], key=lambda p: p.name
    ):
        if "group" in (table := pd.read_csv(path)):
            table = table.dropna(thresh=2)  # A row with nothing but its class gets no group.
            truth = pd.factorize(table.pop("group"))[0] + 1
            yield path.name, table.drop(columns=["ID", "index"], errors="ignore"), truth


def against(references: list[np.ndarray], ours: Groups, rows: np.ndarray, kind: str) -> Scores:
    """Score by the best-matching reference, without its noise rows, which are 0."""

    def best(*candidates: np.ndarray, among: list[np.ndarray] = references) -> float:
        return max(adjusted_rand_score(t[t > 0], c[t > 0]) for t in among for c in candidates)

    yield f"{kind}, k found", "som", (found := best(ours.default))
    yield f"{kind}, k found", "k-means", (theirs := best(kmeans(rows)))
    yield f"{kind}, share over 0.25 behind k-means", "som", found < theirs - 0.25
    yield f"{kind}, the best suggested k", "som", best(*map(ours, ours.found.suggested))
    for method, grouper in (("som", ours), ("k-means", lambda k: kmeans(rows, k))):
        yield f"{kind}, k given", method, max(best(grouper(t.max()), among=[t]) for t in references)
    progress(f"  k = {ours.found.k}, {ours.found.verdict}: {found:.2f} against {theirs:.2f}")


def tables(folder: Path) -> Scores:
    for at, (name, table, truth) in enumerate(classed_tables(folder)):
        progress(name)
        numbers = table.select_dtypes("number")
        levels = (pd.get_dummies(table[column]) for column in table if column not in numbers)
        ours, rows = (
            Groups(table),
            np.column_stack([*(np.nan_to_num(scale(numbers[c])) for c in numbers), *levels]),
        )
        for measure, method, score in against([truth], ours, rows, "Tables"):
            yield measure, method, score
            if measure.endswith("k found") and at % 2:
                yield f"{measure}, on the checking half", method, score
        pair = ours(truth.max()), Groups(table, {"seed": 1})(truth.max())
        yield "Tables, between seeds", "som", adjusted_rand_score(*pair)


def shapes(folder: Path) -> Scores:
    for path in sorted(folder.glob("shapes/*.data.gz")):
        progress(name := path.name.removesuffix(".data.gz"))
        references = [np.loadtxt(each, int) for each in path.parent.glob(f"{name}.labels*.gz")]
        rows = np.loadtxt(path)
        yield from against(references, Groups(rows, {"data.scale": "none"}), rows, "Shapes")


def matched_f1(gates: np.ndarray, groups: np.ndarray) -> float:
    gated = gates != "Unlabeled"
    shared = contingency_matrix(gates[gated], groups[gated])
    f1 = 2 * shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0))
    return f1[linear_sum_assignment(-f1)].sum() / len(f1)


def cells(folder: Path) -> Scores:
    for seed in range(4):
        grid = {"grid.rows": 10, "grid.cols": 10, "seed": seed}
        gates = pd.read_csv(folder / "fcs/gating_result.csv", header=None)[0].to_numpy(str)
        ours = Groups(folder / "fcs/ff.fcs", grid | {"data.features": MARKERS})
        yield "F1 on ff.fcs", "som", matched_f1(gates, ours(10))
        for name in ("hipc", "samusik"):
            table = pd.read_csv(folder / f"cells/{name}.csv.gz")
            gates = table.pop("group").to_numpy(str)
            ours, k = Groups(table, grid | {"data.scale": "none"}), len(set(gates))
            yield f"F1 on {name}", "som", matched_f1(gates, ours(k))
            yield (
                f"F1 on {name}, twice as many groups as gates",
                "som",
                matched_f1(gates, ours(2 * k)),
            )
            yield f"Finest suggested k over gates, {name}", "som", ours.found.suggested[-1] / k


def business(folder: Path) -> Scores:
    for path in sorted(folder.glob("business/*.csv*")):
        ours, name = Groups(path), path.name.partition(".")[0]
        model, table = ours.run.model, pd.read_csv(path)
        columns = [
            table[c] if level is None else table[c].astype(str) == level
            for c, level in model.encoding.columns
        ]
        rows = np.nan_to_num(model.encoding.to_scaled(np.column_stack(columns).astype(float)))

        def explained(groups: np.ndarray, rows: np.ndarray = rows) -> float:
            return pd.DataFrame(rows).groupby(groups).transform("mean").var().sum()

        yield f"{name}: k", "som", ours.found.k
        yield f"{name}: largest share", "som", np.bincount(ours.default).max() / len(rows)
        theirs = explained(kmeans(rows, ours.found.k))
        yield f"{name}: variance over k-means'", "som", explained(ours.default) / theirs


def clouds(_: Path) -> Scores:
    random = np.random.default_rng(11)
    for _ in range(15):
        shape = random.choice([500, 2000, 10_000]), random.integers(1, 12)
        for rows in (random.normal(size=shape), random.random(shape)):
            yield "One cloud gives one group", "som", Groups(rows).found.k == 1


def stability(folder: Path) -> Scores:
    """Compare the reported stability with that of four runs on random halves."""
    for name, table, _ in classed_tables(folder):
        ours, indices = Groups(table), []
        for seed in range(1, 5):
            half = Groups(
                table.sample(frac=0.5, random_state=seed),
                {"seed": seed, "superclass.k": ours.found.k},
            )
            shared = contingency_matrix(
                ours.default, half.run.map(table)["superclass"].to_numpy(int)
            )
            unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
            indices.append((shared / unions).max(axis=1).mean())
        progress(f"{name}: {ours.found.stability.mean():.2f} against {np.mean(indices):.2f}")
        excess = ours.found.stability.mean() - np.mean(indices)
        yield "Stability less that of retraining", "som", excess
        yield "Stability, share within 0.1 of retraining", "som", abs(excess) <= 0.1


def main(folder: Path, names: list[str]) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for part in (tables, shapes, cells, business, clouds, stability):
        if not names or part.__name__ in names:
            for measure, method, score in part(folder):
                scores[measure][method].append(score)
    methods = ["som", "k-means"]
    lines = (
        [measure, *(f"{np.mean(found[method]):.3f}" if found[method] else "" for method in methods)]
        for measure, found in scores.items()
    )
    print(markdown_table(["", *methods], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
