"""The time to read each format, beside its library alone.

Run: python benchmarks/formats.py [FORMAT...]

Ours is `open_table` and every chunk, with column roles and checks. The library's is its one call
that gives the numbers. Times are processor time: the best of three, without imports.
"""

import array
import bz2
import io
import lzma
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flowio
import netCDF4
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
from scipy.io.arff import loadarff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from harness import hardware, markdown_table, progress
from somcli.config.data import Data
from somcli.tables.open import open_table

COLUMNS = 20
SMALL_ROWS = 1000
REPEATS = 3


@dataclass(frozen=True)
class Case:
    suffix: str
    large_rows: int
    write: Callable[[pd.DataFrame, Path], Any]
    library: str
    read: Callable[[Path], Any]


def as_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False).encode()


def write_arff(frame: pd.DataFrame, path: Path) -> None:
    header = "".join(f"@attribute {name} real\n" for name in frame)
    path.write_text(f"@relation r\n{header}@data\n{frame.to_csv(index=False, header=False)}")


def write_zip(frame: pd.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("table.csv", as_csv(frame))


def write_folder(frame: pd.DataFrame, path: Path) -> None:
    frame.assign(part=np.arange(len(frame)) * 4 // len(frame)).to_parquet(
        path, partition_cols=["part"]
    )


def write_fcs(frame: pd.DataFrame, path: Path) -> None:

    content = io.BytesIO()
    events = array.array("f", frame.to_numpy(np.float32).tobytes())
    flowio.create_fcs(content, events, list(frame))
    path.write_bytes(content.getvalue())


def write_netcdf(frame: pd.DataFrame, path: Path) -> None:
    """The same values as fields of 40 by 50 cells, packed and compressed as reanalyses are."""
    fields = frame.to_numpy().reshape(-1, 40, 50)
    with netCDF4.Dataset(path, "w") as dataset:
        for name, size in zip(("time", "lat", "lon"), fields.shape, strict=True):
            dataset.createDimension(name, size)
            dataset.createVariable(name, "f8", name)[:] = np.arange(size)
        dataset["time"].units = "days since 1950-01-01"
        variable = dataset.createVariable("slp", "i2", ("time", "lat", "lon"), zlib=True)
        variable.scale_factor = 0.001
        variable[:] = fields


def read_netcdf(path: Path) -> np.ndarray:
    with netCDF4.Dataset(path) as dataset:
        netCDF4.num2date(dataset["time"][:], dataset["time"].units)
        return dataset["slp"][:].filled(np.nan)


def numbers(table: pa.Table) -> np.ndarray:
    return np.column_stack([column.to_numpy() for column in table.columns[:COLUMNS]])


CASES = {
    "ARFF": Case("arff", 100_000, write_arff, "SciPy", loadarff),
    "libsvm": Case(
        "svm", 100_000,
        lambda frame, path: dump_svmlight_file(frame.to_numpy(), np.zeros(len(frame)), str(path)),
        "scikit-learn", load_svmlight_file,
    ),
    "CSV in zip": Case("zip", 200_000, write_zip, "pandas", pd.read_csv),
    "CSV in bzip2": Case(
        "csv.bz2", 200_000, lambda frame, path: path.write_bytes(bz2.compress(as_csv(frame))),
        "pandas", pd.read_csv,
    ),
    "CSV in xz": Case(
        "csv.xz", 200_000,
        lambda frame, path: path.write_bytes(lzma.compress(as_csv(frame), preset=0)),
        "pandas", pd.read_csv,
    ),
    "Parquet folder": Case(
        "parquet", 2_000_000, write_folder, "PyArrow",
        lambda path: numbers(pyarrow.parquet.read_table(path, use_threads=False)),
    ),
    "Feather": Case(
        "feather", 2_000_000, pd.DataFrame.to_feather, "PyArrow",
        lambda path: numbers(pyarrow.feather.read_table(path, use_threads=False)),
    ),
    "SPSS": Case("sav", 200_000, pyreadstat.write_sav, "pyreadstat", pyreadstat.read_sav),
    "Stata": Case("dta", 200_000, pyreadstat.write_dta, "pyreadstat", pyreadstat.read_dta),
    "SAS transport": Case(
        "xpt", 200_000, pyreadstat.write_xport, "pyreadstat", pyreadstat.read_xport
    ),
    "FCS": Case("fcs", 2_000_000, write_fcs, "FlowIO", lambda p: flowio.FlowData(p).as_array()),
    "NetCDF": Case("nc", 2_000_000, write_netcdf, "netCDF4", read_netcdf),
}  # fmt: skip


def read_with_som(path: Path) -> int:
    return sum(len(chunk.values) for chunk in open_table(Data(path=path)).chunks())


def best_seconds(read: Callable[[Path], Any], path: Path) -> float:
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        read(path)
        seconds.append(time.process_time() - start)
    return min(seconds)


def timed(case: Case, rows: int) -> str:
    values = np.random.default_rng(0).normal(size=(rows, COLUMNS)).round(3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table.{case.suffix}")
        case.write(pd.DataFrame(values).add_prefix("c"), path)
        ours, theirs = best_seconds(read_with_som, path), best_seconds(case.read, path)
    return f"{ours:.3f} s ({ours / theirs:.1f}×)"


def main(names: list[str]) -> None:
    lines = []
    for name in names:
        progress(name)
        case = CASES[name]
        times = [timed(case, SMALL_ROWS), timed(case, case.large_rows)]
        lines.append([name, case.library, *times, f"{case.large_rows * COLUMNS:,}"])
    small = f"{SMALL_ROWS * COLUMNS:,} values"
    print(markdown_table(["Format", "Against", small, "Large file", "Its values"], lines))
    print(f"\n{hardware()}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
