"""Every command, the Python API and the estimator, at a usual size and at ten times it.

    python benchmarks/walk.py [growth] [limits]

`growth` runs each size in a process of its own, after a tiny walk that loads the kernels, so its
times leave out starting up. `limits` times whole commands.
"""

import gc
import io
import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import flowio
import netCDF4
import numpy as np
import pandas as pd
import psutil
import yaml
from PIL import Image

import somcli
from harness import SOM, WORK, hardware, markdown_table, measure, progress, train, write_csv
from somcli.cli import app

USUAL = {"rows": 10_000, "columns": 20, "units": 100, "groups": 20, "files": 2}
TINY = {"rows": 400, "columns": 4, "units": 16, "groups": 4, "files": 2}
LEEWAY = 2
"""A job is marked if it grows this many times as much as its work, by over a third of a second."""
ALL = "rows columns units groups files"
PLACING = "rows columns units files"
NO_DATA = "columns units groups"


class Job(NamedTuple):
    name: str
    grows_with: str
    run: Callable[[], object]


def som(line: str, grows_with: str) -> Job:
    def run() -> None:
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()) as log:
            status = app(line.split(), standalone_mode=False)
        if status:
            sys.exit(f"som {line} failed:\n{log.getvalue()}")

    return Job(f"`som {line}`", grows_with, run)


def jobs(frame: pd.DataFrame, side: int) -> list[Job]:
    numbers = frame.filter(regex=r"^s\d").to_numpy()
    estimator = somcli.SelfOrganizingMap(side, side)
    in_memory = {"data.features": ["s[0-9]*"], "grid.rows": side, "grid.cols": side}
    return [
        som("init part*.csv --out first", "rows columns files"),
        som("train plain.yaml --dry-run", "rows columns files"),
        som("train plain.yaml --out plain", PLACING),
        som("train full.yaml --out full", ALL),
        som("map full part*.csv --out a.csv", ALL),
        som("map full part*.csv --keep --explain --out b.csv", ALL),
        som("map full part*.csv --impute --out c.parquet", ALL),
        som("map full part*.csv --out d.xlsx", ALL),
        som("evaluate full part*.csv --require data.targets.price.r2>0", ALL),
        som("evaluate full --baselines", ALL),
        som("superclass full --k 5", f"rows {NO_DATA}"),
        som("superclass full --name 1=First --merge 2,3", f"rows {NO_DATA}"),
        som("superclass full --split 1", f"rows {NO_DATA}"),
        som("superclass full --follow plain", ALL),
        som("rules full --sql postgres", ALL),
        som("contrast full --by arm --sheet arms.csv --figure arms.png", NO_DATA),
        som("train part0.csv --out bare", "rows columns"),
        som("train weighted.yaml --out weighted", PLACING),
        som("train scene.png --out scene", "rows"),
        som("map scene scene.png --out scene.tif", "rows"),
        som("train cells.fcs --out cells", "rows columns"),
        som("map cells cells.fcs --out mapped.fcs", "rows columns"),
        som("train weather.yaml --out weather", "rows columns"),
        som("contrast weather --by time.year", "columns"),
        som("map weather fields.nc --out days.csv --set data.where.time.month=1", "rows columns"),
        som("evaluate full part0.csv --figure drift.png", ALL),
        som("superclass plain --method pam --max-k 30", f"rows {NO_DATA}"),
        som("plot full all", f"rows {NO_DATA}"),
        som("verify full", ALL),
        som("sweep plain.yaml --set sweep.seed=[0,1] --set output.figures=false --jobs 1", PLACING),
        som("compare plain full", "rows columns"),
        Job("`somcli.train(frame)`", PLACING, lambda: somcli.train(frame, in_memory, out="frame")),
        Job("`run.map(frame)`", PLACING, lambda: somcli.Run.open("frame").map(frame, keep=True)),
        Job("`run.assignments`", "rows", lambda: somcli.Run.open("full").assignments),
        Job("The estimator's `fit`", PLACING, lambda: estimator.fit(numbers)),
        Job("The estimator's `predict`", PLACING, lambda: estimator.predict(numbers)),
        Job("The estimator's `transform`", PLACING, lambda: estimator.transform(numbers)),
    ]


def customers(rows: int, columns: int, groups: int = 1) -> pd.DataFrame:
    """Six clusters in the columns s0, s1, …, and a column for each role."""
    random = np.random.default_rng(0)
    kind = random.integers(0, 6, rows)
    values = random.normal(0, 3, (6, columns))[kind] + random.normal(size=(rows, columns))
    frame = pd.DataFrame(values.round(3)).add_prefix("s")
    return frame.assign(
        id=np.char.add("c", np.arange(rows).astype(str)),
        kind=np.array(list("abcdef"))[kind],
        site=np.char.add("site ", (np.arange(rows) % groups).astype(str)),
        day=np.arange(rows) // groups,
        income=random.lognormal(8, 1.5, rows).round(2),
        region=random.choice(["north", "south", "east"], rows),
        churn=random.choice(["yes", "no"], rows),
        price=(values[:, 0] * values[:, 1] + random.normal(size=rows)).round(3),
    )


def write_cells_and_fields(numbers: pd.DataFrame) -> None:
    """Write the numbers as an FCS file, and as two fields over a century, with their config."""
    with open("cells.fcs", "wb") as file:
        flowio.create_fcs(file, numbers.to_numpy().ravel(), list(numbers))
    fields = numbers.to_numpy().reshape(len(numbers), 2, -1)
    with netCDF4.Dataset("fields.nc", "w") as file:
        units = {"time": "days since 1900-01-01", "lat": "degrees_north", "lon": "degrees_east"}
        for name, length in zip(units, fields.shape, strict=True):
            file.createDimension(name, length)
            last = 36_500 if name == "time" else 60
            file.createVariable(name, "f8", name)[:] = np.linspace(0, last, length)
            file[name].units = units[name]
        for name in ("slp", "u"):
            file.createVariable(name, "f4", tuple(units))[:] = fields
    Path("weather.yaml").write_text(
        "data: {path: fields.nc, variable: slp, describe: [u], group: time.year,\n"
        "  where: {time.month: [12, 1, 2]}, area_weights: true,\n"
        "  transform: [{apply: subtract_group_mean, by: time.month}]}\n"
        "grid: {rows: 3, cols: 3}"
    )


def walk(size: dict[str, int]) -> dict[str, tuple[str, float, int]]:
    """What each job grows with, its seconds and its peak bytes."""
    frame = customers(size["rows"], size["columns"], size["groups"])
    side = round(size["units"] ** 0.5)
    plain = {"path": "part*.csv", "id": "id", "features": ["s[0-9]*", "income"]}
    full = plain | {
        "features": ["s[0-9]*", "income", "region"],
        "transform": [{"apply": "log1p", "columns": ["income"]}],
        "layers": {"spectrum": {"columns": ["s[0-9]*"]}, "rest": {"columns": ["income", "region"]}},
        "label": "kind",
        "describe": ["churn"],
        "target": ["price"],
        "group": "site",
        "time": "day",
        "test": 0.2,
    }
    weighted = plain | {
        "features": ["s[0-9]*", "region"],
        "ordered": {"region": ["north", "east", "south"]},
        "weight": "income",
        "where": {"churn": "no", "price": {"min": -20}},
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sites = frame["site"].unique()
        write_csv(
            pd.DataFrame({"site": sites, "arm": np.resize(["a", "b"], len(sites))}),
            Path("arms.csv"),
        )
        pixels = np.clip(128 + 15 * frame[["s0", "s1", "s2"]].to_numpy(), 0, 255).astype(np.uint8)
        Image.fromarray(pixels.reshape(-1, 100, 3)).save("scene.png")
        write_cells_and_fields(frame.filter(regex=r"^s\d"))
        for number, rows in enumerate(np.array_split(np.arange(len(frame)), size["files"])):
            write_csv(frame.iloc[rows], Path(f"part{number}.csv"))
        for name, data in (("plain", plain), ("full", full), ("weighted", weighted)):
            config = {"data": data, "grid": {"rows": side, "cols": side}}
            Path(f"{name}.yaml").write_text(yaml.safe_dump(config))
        return {job.name: (job.grows_with, *cost(job.run)) for job in jobs(frame, side)}


def cost(work: Callable[[], object]) -> tuple[float, int]:
    # A full collection outlasts the quickest jobs, and would fall on one of them by chance.
    gc.collect()
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    work()
    done.set()
    return time.perf_counter() - started, max(sizes)


def growth() -> str:
    def walked(size: dict[str, int]) -> dict[str, Any]:
        progress(str(size))
        return json.loads(measure([sys.executable, __file__, json.dumps(size)]).stdout)

    usual = walked(USUAL)
    larger = {axis: walked(USUAL | {axis: 10 * USUAL[axis]}) for axis in USUAL}
    lines = []
    for name, (grows_with, seconds, peak) in usual.items():
        lines.append([name, f"{seconds:.2f} s, {peak // 10**6} MB"])
        for axis, costs in larger.items():
            _, longer, higher = costs[name]
            allowed = LEEWAY * (10 if axis in grows_with.split() else 1)
            too_fast = longer > max(allowed * seconds, seconds + 1 / 3) or higher > allowed * peak
            cell = f"{longer / seconds:.1f}×, {higher // 10**6} MB"
            lines[-1].append(f"**{cell} !**" if too_fast else cell)
    sizes = ", ".join(f"{count:,} {axis}" for axis, count in USUAL.items())
    header = ["Job", "Usual", *(f"10× {axis}" for axis in USUAL)]
    return f"Usual: {sizes}. ! grows faster than its job.\n\n{markdown_table(header, lines)}"


def describing() -> Iterator[list[str]]:
    """Both runs read the same file, and the rounds alternate."""
    path, numbers = WORK / "data" / "described.csv", [f"d{n}" for n in range(8)]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        frame, random = customers(10**6, 32), np.random.default_rng(1)
        frame[numbers] = random.normal(50, 10, (len(frame), len(numbers))).round(2)
        write_csv(frame.drop(columns=["id", "kind", "site", "day", "income"]), path)
    config = {"data": {"path": str(path), "features": ["s*"]}}
    extras = {"data.describe": [*numbers, "region", "churn"], "data.target": ["price"]}
    rounds = [[train(config, more).process.seconds for more in ({}, extras)] for _ in range(2)]
    plain, described = np.min(rounds, axis=0)
    case = "Ten described columns and a target, on 1,000,000 × 32"
    yield [case, f"{plain:.1f} s", f"{described:.1f} s", f"{described / plain:.2f}×", "1.25×"]


def widening() -> Iterator[list[str]]:
    def dry_run(columns: int) -> float:
        values = np.random.default_rng(0).normal(size=(50, columns)).round(3)
        write_csv(pd.DataFrame(values).add_prefix("gene "), Path("wide.csv"))
        Path("wide.yaml").write_text("data: {path: wide.csv}")
        return measure([SOM, "train", "wide.yaml", "--dry-run"]).seconds

    for columns in (2_000, 10_000):
        narrow, wide = dry_run(columns), dry_run(10 * columns)
        case = f"`--dry-run`, from {columns:,} to {10 * columns:,} columns"
        yield [case, f"{narrow:.1f} s", f"{wide:.1f} s", f"{wide / narrow:.1f}×", "10×"]


def comparing() -> Iterator[list[str]]:
    write_csv(customers(20_000, 8).filter(regex=r"^s\d"), Path("rows.csv"))
    Path("many.yaml").write_text(
        "data: {path: rows.csv}\ngrid: {rows: 6, cols: 6}\n"
        "output: {figures: false, report: false}\n"
        f"training: {{algorithm: batch, epochs: 5}}\nsweep: {{seed: {list(range(40))}}}"
    )
    measure([SOM, "sweep", "many.yaml", "--out", "many"])
    runs = sorted(Path("many").glob("0*"))
    few, many = (measure([SOM, "compare", *runs[:count]]).seconds for count in (4, 40))
    yield [
        "`compare`, from 4 to 40 runs",
        f"{few:.1f} s",
        f"{many:.1f} s",
        f"{many / few:.1f}×",
        "5×",
    ]


def limits() -> str:
    lines = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in (widening, comparing, describing):
            progress(part.__name__)
            lines += part()
    return markdown_table(["Case", "From", "To", "Ratio", "At most"], lines)


def main(arguments: list[str]) -> None:
    if arguments and arguments[0].startswith("{"):
        walk(TINY)
        print(json.dumps(walk(json.loads(arguments[0]))))
        return
    print(hardware())
    parts = {"growth": growth, "limits": limits}
    for name in arguments or parts:
        print(f"\n{parts[name]()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
