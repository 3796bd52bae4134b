"""The pages on cytometry and weather types, run as they are written on generated files."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from format_files import gridded, write_fcs, write_netcdf
from support import ROOT, som


def follow(page):
    """Runs the page's first command, and yields before the others."""
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    config, commands = re.findall(r"^```\w+\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    Path(config.split()[1]).write_text(config)
    for line in commands.splitlines():
        yield som(*shlex.split(line)[1:])


def test_cytometry():
    random = np.random.default_rng(0)
    markers = ["CD3", "CD4", "CD8", "CD19", "NK1/1", "TCRb", "TCRyd"]
    positive = np.unpackbits(np.arange(10, dtype=np.uint8)[:, None] * 13, axis=1)[:, 1:]
    spill = np.eye(7) + 0.3 * np.eye(7, k=1)
    channels = [{"N": f"FL{at}", "S": marker} for at, marker in enumerate(markers)]
    matrix = ",".join(map(str, [7, *(channel["N"] for channel in channels), *spill.ravel()]))
    kinds = {"a": random.integers(10, size=2000), "b": random.integers(5, size=1000)}
    Path("samples").mkdir()
    for name, kind in kinds.items():
        true = 150 * np.sinh(4 * positive[kind] + random.normal(0, 0.3, (len(kind), 7)))
        write_fcs(Path(f"samples/{name}.fcs"), true @ spill, channels, {"$SPILLOVER": matrix})

    next(steps := follow("cytometry"))

    found = pd.read_csv("cells/assignments.csv")["superclass"]
    assert adjusted_rand_score(np.concatenate(list(kinds.values())), found) > 0.99
    shares = pd.read_csv("cells/groups.csv").pivot(index="group", columns="superclass")["share"]
    assert (shares > 0.01).sum(axis=1).to_dict() == {"a.fcs": 10, "b.fcs": 5}
    list(steps)
    assert "B cells" in set(pd.read_parquet("a.parquet")["superclass_name"])


def test_weather_types():
    random = np.random.default_rng(0)
    days = np.array([*range(90), *range(365, 455)], float)
    patterns = random.normal(size=(2, 5, 6))
    waves = np.tensordot(np.column_stack([np.sin(days / 4), np.cos(days / 4)]), patterns, 1)
    seasons = 50 * np.digitize(days % 365, [31, 59])[:, None, None]
    fields = gridded(1000 + seasons + 5 * waves, range(60, 85, 5), range(0, 60, 10), days)
    write_netcdf(Path("pressure.nc"), fields)

    list(follow("weather"))

    assert pd.read_csv("weather/transitions.csv")["count"].sum() == len(days) - 2
    assert pd.read_csv("weather/groups.csv").groupby("group")["rows"].sum().tolist() == [62, 56, 62]
    assert np.abs(pd.read_csv("weather/weights.csv").to_numpy()).max() < 25
    assert pd.read_csv("days.csv")["id"][0].startswith("2001-01-01")
    assert Path("weather/figures/images.pdf").stat().st_size
