"""Training, mapping and a whole job are timed on 1, 2, 4 and more threads, up to all cores."""

import json
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from harness import THREADS, data_file, hardware, markdown_table, measure, progress
from somcli import SelfOrganizingMap
from whole import numbers_file

ROUNDS = 2


def seconds(threads: int, work: Path) -> dict[str, float]:
    def best(job: object) -> float:
        return min(timeit.repeat(job, number=1, repeat=ROUNDS))

    def som(*arguments: object) -> None:
        command = [sys.executable, "-m", "somcli", *arguments, "--threads", threads, "--quiet"]
        measure(command, threads)

    path, rows = numbers_file(1_000_000, 28), np.load(data_file("clusters", 1_000_000, 32))
    batch = SelfOrganizingMap(30, 30, scale="none", algorithm="batch", epochs=10, n_jobs=threads)
    runs = iter(work / f"{threads}-{number}" for number in range(ROUNDS))
    found = {
        "The estimator's batch `fit`, 1,000,000 × 32": best(lambda: batch.fit(rows)),
        "Its `predict`": best(lambda: batch.predict(rows)),
        "`som train`, 1,000,000 × 28": best(lambda: som("train", path, "--out", next(runs))),
    }
    run = work / f"{threads}-{ROUNDS - 1}"
    for step in ("read", "train"):
        found[f"Of that, to {step}"] = json.loads((run / "run.json").read_text())["seconds"][step]
    found["`som map`"] = best(lambda: som("map", run, path, "--out", work / "out.csv", "--force"))
    return found


def main() -> None:
    counts, timed = [2**power for power in range(THREADS.bit_length())], []
    with tempfile.TemporaryDirectory() as work:
        for threads in counts:
            timed.append(seconds(threads, Path(work)))
            progress(f"{threads}: {[round(each, 2) for each in timed[-1].values()]}")
    lines = (
        [job, f"{one:.2f} s", *(f"{one / others[job]:.1f}×" for others in timed[1:])]
        for job, one in timed[0].items()
    )
    print(f"{hardware()}\n\n{markdown_table(['Threads', *map(str, counts)], lines)}")


if __name__ == "__main__":
    main()
