"""The estimator beside scikit-learn's k-means and FAISS's exact search, and some slow corners.

Needs `pip install faiss-cpu`.
"""

import timeit
from collections.abc import Callable, Iterator

import faiss
import numpy as np
from sklearn.cluster import KMeans

from harness import SOM, data_file, hardware, markdown_table, measure, progress, train
from somcli import SelfOrganizingMap

EPOCHS = 10
Line = tuple[str, float, float]
"""A case, our seconds, and those of its yardstick."""


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def batch(side: int, **more: object) -> SelfOrganizingMap:
    return SelfOrganizingMap(side, side, scale="none", algorithm="batch", epochs=EPOCHS, **more)


def estimator(kind: str, n_rows: int, n_columns: int, side: int) -> Iterator[Line]:
    rows, som = np.load(data_file(kind, n_rows, n_columns)), batch(side)
    kmeans = KMeans(side**2, init=rows[: side**2], max_iter=EPOCHS, tol=0, algorithm="lloyd")
    name = f"{kind}, {n_rows:,} × {n_columns}, {side}×{side}"
    yield (
        f"`fit`, against k-means: {name}",
        *(seconds(lambda e=e: e.fit(rows)) for e in (som, kmeans)),
    )
    weights, some = som.weights_.astype(np.float32), rows[:50_000]
    exact = seconds(lambda: faiss.knn(rows, weights, 1))
    yield "`predict`, against FAISS", seconds(lambda: som.predict(rows)), exact
    yield (
        "`transform`, against k-means",
        *(seconds(lambda e=e: e.transform(some)) for e in (som, kmeans)),
    )


def sparse() -> Iterator[Line]:
    random = np.random.default_rng(0)
    dense = random.random((100_000, 30), np.float32)
    rows = dense * (random.random(dense.shape) < 0.05)
    cosine, euclidean = (batch(30, metric=metric) for metric in ("cosine", "euclidean"))
    yield (
        "Cosine on sparse rows, against Euclidean",
        *(seconds(lambda e=e: e.fit(rows)) for e in (cosine, euclidean)),
    )
    # Each of six kinds of row has its own five columns, as documents have their words.
    rows = dense * (np.arange(30) // 5 == random.integers(6, size=(len(dense), 1)))
    online = SelfOrganizingMap(10, 10, algorithm="online", epochs=20, metric="cosine")
    yield (
        "Online on sparse rows, against dense ones",
        *(seconds(lambda each=each: online.fit(each)) for each in (rows, dense)),
    )


def large_maps() -> Iterator[Line]:
    config = {"data": {"path": str(data_file("correlated", 40_000, 24))}}
    for side, command in (
        (50, ["superclass", "--method", "pam", "--max-k", 100]),
        (95, ["plot", "all"]),
    ):
        run = train(config, {"grid.rows": side, "grid.cols": side})
        took = measure([SOM, command[0], run.folder, *command[1:]]).seconds
        shown = " ".join(map(str, command))
        yield f"`som {shown}` on {side**2:,} units, against `train`", took, run.process.seconds


def main() -> None:
    lines = []
    for part in (
        estimator("clusters", 300_000, 32, 30),
        estimator("fashion", 60_000, 784, 20),
        sparse(),
        large_maps(),
    ):
        for case, ours, theirs in part:
            lines.append([case, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"])
            progress(" ".join(lines[-1]))
    print(f"{hardware()}\n\n{markdown_table(['Case', 'Ours, s', 'Theirs, s', 'Speed'], lines)}")


if __name__ == "__main__":
    main()
