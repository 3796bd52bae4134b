"""The pages on cytometry and weather types, run as they are written on generated files."""

import re
import shlex
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import somcli
from format_files import gridded, write_fcs, write_netcdf
from somcli.view import upright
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
    kinds = {name: random.integers(10, size=600) for name in "ace"}
    kinds = dict(sorted((kinds | {name: random.integers(5, size=400) for name in "bdf"}).items()))
    sheet = {"sample": list(kinds), "treatment": ["control", "drug"] * 3}
    pd.DataFrame(sheet).to_csv("samples.csv", index=False)
    Path("samples").mkdir()
    for name, kind in kinds.items():
        true = 150 * np.sinh(4 * positive[kind] + random.normal(0, 0.3, (len(kind), 7)))
        write_fcs(Path(f"samples/{name}.fcs"), true @ spill, channels, {"$SPILLOVER": matrix})

    next(steps := follow("cytometry"))

    found = pd.read_csv("cells/assignments.csv")["superclass"]
    assert adjusted_rand_score(np.concatenate(list(kinds.values())), found) > 0.99
    shares = pd.read_csv("cells/groups.csv").pivot(index="group", columns="superclass")["share"]
    assert (shares > 0.01).sum(axis=1).tolist() == [10, 5] * 3
    _, contrast, _ = steps
    assert "1 B cells" in contrast.stdout and "share_drug" in contrast.stdout
    assert Path("shares.pdf").stat().st_size
    mapped = flowio.FlowData("a_mapped.fcs").as_array()[:, -1]
    assert (mapped == pd.read_csv("cells/assignments.csv")["superclass"][:600]).all()


def test_weather_types():
    random = np.random.default_rng(0)
    days = np.arange(8 * 365.0)[::3]
    months = (pd.Timestamp("2001-01-01") + pd.to_timedelta(days, "D")).month.to_numpy()
    waves = np.column_stack([np.sin(days / 11), np.cos(days / 11)])
    pressure = 5 * np.tensordot(waves, random.normal(size=(2, 5, 12)), 1)
    seasons = 50 * months[:, None, None]
    fields = gridded(1000 + seasons + pressure, range(80, 30, -10), range(-180, 180, 30), days)
    write_netcdf(Path("pressure.nc"), fields)
    wind = waves[:, :1, None] * np.arange(6).reshape(2, 3)
    fields = gridded(seasons + wind, [40, 60], [160, 190, 220], days, units="m/s")
    fields["u"] = fields.pop("slp")
    write_netcdf(Path("wind.nc"), fields)

    list(follow("weather"))

    winter = np.isin(months, [12, 1, 2])
    assert pd.read_csv("weather/transitions.csv")["count"].sum() == winter.sum() - 9
    assert pd.read_csv("weather/groups.csv")["group"].nunique() == 9
    assert np.abs(pd.read_csv("weather/weights.csv").to_numpy()).max() < 25
    assert pd.read_csv("days.csv")["id"][0].startswith("2001-01-01")
    for name in ("images.pdf", "images.u.png"):
        assert Path("weather/figures", name).stat().st_size

    assert Path("trends.png").stat().st_size

    run = somcli.Run.open("weather")
    strongest = pd.Series(wind[winter, 1, 2])
    anomalies = strongest - strongest.groupby(months[winter]).transform("mean")
    expected = anomalies.groupby(pd.read_csv("weather/assignments.csv")["unit"]).mean()
    (composite,) = run.view.composites
    assert upright(composite.field, composite.anomalies)[1][:, 0, 2] == pytest.approx(
        expected.reindex(range(9)).to_numpy(), abs=1e-4, nan_ok=True
    )
    assert run.view.described is None
    assert Path("weather/figures/images.u.png") in run.plot()
    with pytest.raises(somcli.InputError, match="no gridded variable 'w': it has u, slp"):
        run.figure("images", variable="w")
