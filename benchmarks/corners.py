"""Settings and sizes that could be slow, each against the plain case of the same size."""

import tempfile
import timeit
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import somcli
from harness import (
    SOM,
    TRAINING_ONLY,
    data_file,
    hardware,
    markdown_table,
    measure,
    progress,
    train,
)
from somcli.core.distances import Metric
from somcli.core.search import Search
from somcli.core.threads import Threads, one_blas_thread

ROUNDS = 3
VARIANTS = {
    "hexagonal": {"grid.topology": "hexagonal"},
    "hexagonal torus": {"grid.topology": "hexagonal", "grid.toroidal": True},
    "bubble": {"training.neighborhood": "bubble"},
    "truncated Gaussian": {"training.neighborhood": "truncated_gaussian"},
    "cosine": {"training.metric": "cosine"},
    "Manhattan": {"training.metric": "manhattan"},
    "float64": {"training.precision": "float64"},
    "a tenth blank": {},
}


def plain(algorithm: str, side: int, epochs: int) -> dict[str, Any]:
    return {
        "grid": {"rows": side, "cols": side, "topology": "rectangular"},
        "training": {
            "algorithm": algorithm,
            "epochs": epochs,
            "radius": {"start": side / 4, "end": 0.8, "decay": "exponential"},
        },
    }


def training_seconds(
    rows: np.ndarray, settings: dict[str, Any], threads: int | None = None
) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run = somcli.train(rows, settings | TRAINING_ONLY, out=folder, threads=threads)
        return run.record.seconds.train


def fastest(*cases: tuple[Any, ...]) -> np.ndarray:
    """The cases take turns, so that a slow spell of the machine falls on all alike."""
    return np.min([[training_seconds(*case) for case in cases] for _ in range(ROUNDS)], axis=0)


def variant_table() -> str:
    """On rows without structure, so that the plain case is the unpruned search."""
    noise, colors = (
        np.load(data_file("noise", 200_000, 32))[:60_000],
        np.load(data_file("colors", 10_000, 3)),
    )
    works = {
        "Batch, 60,000 × 32, 30×30": (noise, plain("batch", 30, 10)),
        "Online, 60,000 × 32, 20×20": (noise, plain("online", 20, 3)),
        "Batch, colours, 40×40": (colors, plain("batch", 40, 50)),
        "Online, colours, 40×40": (colors, plain("online", 40, 30)),
    }
    columns = []
    for name, (rows, settings) in works.items():
        progress(name)
        holed = np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, rows)
        cases = [(rows if changes else holed, settings | changes) for changes in VARIANTS.values()]
        base, *others = fastest((rows, settings), *cases)
        columns.append([f"{base:.2f} s", *(f"{seconds / base:.2f}×" for seconds in others)])
    return markdown_table(["", *works], zip(["plain", *VARIANTS], *columns, strict=True))


def thread_lines() -> Iterator[list[str]]:
    rows, settings = np.load(data_file("noise", 200_000, 32)), plain("batch", 30, 5)
    one, two = fastest((rows, settings, 1), (rows, settings, 2))
    yield ["Batch training on two threads against one", f"{one / two:.2f}× as fast"]
    search, blocks = Search(rows[:900], Metric()), np.array_split(np.tile(rows, (3, 1)), 36)

    def best_ratio(alone: Any, together: Any) -> float:
        rounds = [
            [timeit.timeit(f, number=1) for f in (alone, together)] for _ in range(2 * ROUNDS)
        ]
        return np.divide(*np.min(rounds, axis=0))

    ratio = best_ratio(*(lambda n=n: list(Threads(n).map(search.find, blocks)) for n in (1, 2)))
    yield ["Mapping on two threads against one", f"{ratio:.2f}× as fast"]
    square = rows[:8000].reshape(500, 512)[:, :500].copy()

    def products(_: object = None) -> None:
        for _ in range(100):
            square @ square

    with one_blas_thread(), ThreadPoolExecutor(2) as pool:
        ratio = best_ratio(lambda: [products(), products()], lambda: list(pool.map(products, "12")))
    yield ["For scale: BLAS products that share nothing, likewise", f"{ratio:.2f}× as fast"]


def size_lines() -> Iterator[list[str]]:
    def run(kind: str, shape: tuple[int, int], settings: dict[str, Any]) -> Any:
        progress(f"{kind} {shape}")
        return train(
            {"data": {"path": str(data_file(kind, *shape)), "scale": "none"}} | settings, {}
        )

    small, large = (
        run("clusters", (n, 32), plain("batch", 30, 10)).seconds for n in (10**5, 10**6)
    )
    after = large["total"] - large["read"] - large["train"]
    yield ["All that follows training, 1,000,000 × 32 on 30×30", f"{after:.1f} s"]
    yield ["Ten times the rows: training", f"{large['train'] / small['train']:.1f}× the time"]
    yield ["Ten times the rows: the whole run", f"{large['total'] / small['total']:.1f}× the time"]
    big, data = run("noise", (10**6, 6), plain("batch", 115, 5)), data_file("noise", 10**6, 6)
    for command, done in (
        ("train", big.process),
        ("map", measure([SOM, "map", big.folder, data, "--out", big.folder / "new.csv"])),
        ("evaluate", measure([SOM, "evaluate", big.folder, data])),
        ("superclass", measure([SOM, "superclass", big.folder, "--method", "pam"])),
    ):
        cost = f"{done.seconds:.0f} s, {done.peak_bytes // 10**6} MB"
        yield [f"`som {command}`, 1,000,000 × 6 on 115×115", cost]


def main() -> None:
    print(f"{hardware()}\n\n{variant_table()}\n", flush=True)
    print(markdown_table(["Case", "Measured"], [*thread_lines(), *size_lines()]))


if __name__ == "__main__":
    main()
