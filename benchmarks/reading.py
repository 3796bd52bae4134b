"""Time and memory of reading a table, beside pandas.read_csv.

Run: python benchmarks/reading.py [ROWS...]

Each reading runs in a fresh process. Times are the best of five, on all cores, without imports.
"""

import gzip
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import THREADS, markdown_table

COLUMNS = 10
REPEATS = 5


def write_files(folder: Path, rows: int) -> None:
    import pyarrow as pa

    from somcli.formats.write import write_table

    values = np.random.default_rng(0).normal(size=(rows, COLUMNS)).round(5)
    columns = {f"c{index}": values[:, index] for index in range(COLUMNS)}
    write_table(folder / "table.csv", columns)
    write_table(folder / "table.parquet", columns)
    np.save(folder / "table.npy", values)
    words = pa.array([f"name {row % 1000}" for row in range(rows)])
    texts = {f"t{index}": words for index in range(3)}
    write_table(folder / "text-columns.csv", texts | dict(list(columns.items())[:4]))
    pixels = np.random.default_rng(0).integers(0, 256, (784, rows // 50))
    write_table(folder / "wide.csv", {f"p{index}": column for index, column in enumerate(pixels)})
    vectors = np.random.default_rng(0).normal(size=(640, rows * 16 // 1000)).round(5)
    write_table(folder / "embeddings.csv", {f"e{at}": column for at, column in enumerate(vectors)})
    with (folder / "table.csv").open("rb") as plain:
        with gzip.open(folder / "table.csv.gz", "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
        plain.seek(0)
        with (folder / "decimal-commas.csv").open("wb") as european:
            while piece := plain.read(1 << 20):
                european.write(piece.translate(bytes.maketrans(b",.", b";,")))


def read(reader: str, path: Path) -> None:
    """Prints the seconds, and the megabytes by which the peak resident size grew."""
    if reader == "pandas":
        import pandas as pd

        def once() -> int:
            dialect = {"sep": ";", "decimal": ","} if "commas" in path.name else {}
            return len(pd.read_csv(path, **dialect))
    else:
        from somcli.config.data import Data
        from somcli.tables.open import open_table

        def once() -> int:
            chunks = open_table(Data(path=path)).chunks(threads=THREADS)
            return sum(len(chunk.values) for chunk in chunks)

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        once()
        seconds.append(time.perf_counter() - start)
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(min(seconds), growth / (1e6 if sys.platform == "darwin" else 1e3))


def in_new_process(*arguments: object) -> list[float]:
    command = [sys.executable, __file__, *map(str, arguments)]
    return list(map(float, subprocess.check_output(command).split()))


def main(sizes: list[int]) -> None:
    lines = []
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            in_new_process("--write", folder, rows)
            for path in sorted(folder.iterdir()):
                seconds, memory = in_new_process("--read", "som", path)
                against = ["", ""]
                if ".csv" in path.suffixes:
                    their_seconds, their_memory = in_new_process("--read", "pandas", path)
                    against = [f"{seconds / their_seconds:.2f}×", f"{their_memory:.0f}"]
                lines.append([path.name, f"{rows:,}", f"{seconds:.3f}", f"{memory:.0f}", *against])
    header = ["File", "Rows", "Seconds", "Memory, MB", "Time against pandas", "pandas' memory, MB"]
    print(markdown_table(header, lines))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", folder, rows]:
            write_files(Path(folder), int(rows))
        case ["--read", reader, path]:
            read(reader, Path(path))
        case sizes:
            main([int(size) for size in sizes] or [100_000, 1_000_000])
