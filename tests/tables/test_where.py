"""`data.where` chooses rows as pandas would, and the run is that of a file of only those rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from somcli.config.loading import parse_overrides, validate, with_overrides
from somcli.errors import InputError
from somcli.formats import source
from somcli.formats.layout import LABEL
from somcli.tables.open import open_table, table_from_memory
from tests.support import read_json, refusal, som, som_json, table, train, write_config


def frame(n_rows=200):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "n": np.arange(n_rows) + 0.5,
            "age": random.integers(10, 80, n_rows).astype(float),
            "rate": (random.integers(0, 5, n_rows) / 10).astype(np.float32),
            "region": random.choice(["North", "East", "O'Hara"], n_rows),
            "when": pd.date_range("2016-01-01 05:00", periods=n_rows, freq="61h"),
        }
    )
    for name in ("age", "region", "when"):
        rows[name] = rows[name].mask(random.random(n_rows) < 0.1)
    return rows


def settings(where, **keys):
    overrides = parse_overrides([f"data.where={where}"])
    return validate(with_overrides({"data": keys}, overrides), "test").data


def values(opened, *span):
    chunks = opened.span(*span, {}) if span else opened.chunks()
    return np.concatenate([chunk.values[:, 0] for chunk in chunks]).tolist()


CONDITIONS = {
    "{region: North}": lambda d: d.region == "North",
    "{region: {not: [North, East]}}": lambda d: ~d.region.isin(["North", "East"]),
    "{age: {min: 18, max: 65, not: 30}}": lambda d: d.age.between(18, 65) & (d.age != 30),
    "{rate: [0.10, 0.3], age: {min: 40}}": lambda d: (
        (d.rate * 10).round().isin([1, 3]) & (d.age >= 40)
    ),
    "{rate: {max: 0.1}}": lambda d: d.rate < 0.15,
    "{when: {min: 2016-01-03, max: 2016-02}}": lambda d: d.when.between("2016-01-03", "2016-03-01"),
    "{when: {max: 2016-01-31}}": lambda d: d.when < "2016-02-01",
    "{when: 2017}": lambda d: d.when.dt.year == 2017,
    "{time.month: [12, 1], time.year: {max: 2016}}": lambda d: (
        d.when.dt.month.isin([12, 1]) & (d.when.dt.year == 2016)
    ),
}


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("where", CONDITIONS)
def test_rows_are_those_that_pandas_chooses(where, kind, tiny_blocks, monkeypatch):
    monkeypatch.setattr(source, "_STRETCH", 16)
    rows, keys = frame(80 if "2017" not in where else 160), {"features": ["n"], "time": "when"}
    if kind == "frame":
        opened = table_from_memory(rows, settings(where, **keys))
    else:
        for name, part in (("a", rows[:30]), ("b", rows[30:])):
            getattr(part, f"to_{kind}")(f"{name}.{kind}", index=False)
        opened = open_table(settings(where, path=f"*.{kind}", **keys))
    wanted = rows[CONDITIONS[where](rows)]
    assert values(opened) == wanted.n.tolist()
    assert opened.n_filtered == len(rows) - len(wanted)
    start, stop = len(wanted) // 3, len(wanted) - 1
    assert values(opened, start, stop) == wanted.n.tolist()[start:stop]
    assert opened.row_numbers(start, stop).tolist() == list(wanted.index[start:stop] + 1)


def test_a_filtered_run_is_that_of_a_file_of_its_rows():
    rows = frame().drop(columns="when").assign(n=lambda d: d.n % 7)
    north = rows[rows.region == "North"]
    north.to_csv("north.csv", index=False)
    rows.assign(n=north.n.reindex(rows.index).astype(object).fillna("?!")).to_csv(
        "bad.csv", index=False
    )
    run = train("bad.csv", {"data.where": {"region": "North"}, "data.test": 0.2})
    plain = train("north.csv", {"data.test": 0.2})
    for name in ("weights.csv", "metrics.json"):
        assert (run / name).read_bytes() == (plain / name).read_bytes()
    numbers = [str(index + 1) for index in north.index]
    assert table(run / "assignments.csv")["id"] == numbers
    assert read_json(run, "run.json")["filtered_rows"] == len(rows) - len(north)
    som("verify", run)

    rows.to_csv("all.csv", index=False)
    assert len(table(som("map", run, "all.csv").stdout)["id"]) == len(rows)
    kept = som("map", run, "bad.csv", "--keep", "--impute", "--set", "data.where.region=North")
    assert table(kept.stdout)["id"] == numbers
    assert set(table(kept.stdout)["region"]) == {"North"}
    again = som_json(
        "train",
        run / "config.yaml",
        "--dry-run",
        "--set",
        "data.where={n: {min: 0}}",
        "--set",
        "data.path=all.csv",
    )
    assert list(again["config"]["data"]["where"]) == ["n"]


def test_labels_by_position_stay_with_their_rows():
    np.save("rows.npy", np.arange(20.0).reshape(10, 2))
    np.save("labels.npy", np.arange(10) % 4)
    opened = open_table(settings("{x1: {min: 14}}", path="rows.npy", label_path="labels.npy"))
    assert next(opened.chunks()).extras[LABEL].to_pylist() == ["3", "0", "1"]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("{regoin: N}", "no column 'regoin', which data.where names; did you mean"),
        ("{region: n}", "none of the 4 rows of t.csv meets data.where.region.*'N', 'S'"),
        ("{region: N, x: 4}", "all of data.where at once"),
        ("{region: {min: 1}}", "holds text"),
        ("{x: {min: soon}}", "'soon' is not a number"),
        ("{x: {min: 1}}", "line 4, column 'x': data.where cannot read '3x'"),
        ("{region: S}", "line 4, column 'x'"),
        ("{time.month: 1}", "set data.time"),
        ("{x: {above: 1}}", "unknown key data.where.x.above; the keys there are .*max.*min.*not"),
        ("{x: []}", "must give a value"),
        ("x > 1", "should be names with values"),
    ],
)
def test_mistakes_are_named(where, message):
    Path("t.csv").write_text("x,region\n1,N\n2,N\n3x,S\n4,S\n")
    with pytest.raises(InputError, match=message):
        values(open_table(settings(where, path="t.csv", features=["x"])))


def test_a_range_of_months_may_run_across_new_year():
    rows = frame().dropna(subset="when")
    where = "{time.month: {min: 11, max: 2, not: 1}, time.year: 2017}"
    opened = table_from_memory(rows, settings(where, features=["n"], time="when"))
    wanted = rows.when.dt.strftime("%Y-%m").isin(["2016-11", "2016-12", "2017-02"])
    assert values(opened) == rows.n[wanted].tolist()


def test_no_row_left_is_status_2():
    frame().to_csv("t.csv", index=False)
    assert "data.where.age" in refusal("train", write_config("t.csv", {"data.where.age.min": 99}))


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("{id: 9007199254740993}", [2]),
        ("{code: NA}", [1]),
        ("{at: 2016-07-01}", [1, 3]),
        ("{at: {max: 2016-07-01 00:30}}", [1, 2]),
        ("{source_file: t.csv, x: {not: 2}}", [1, 3]),
    ],
)
def test_cells_are_taken_as_written(where, wanted):
    Path("t.csv").write_text(
        "x,id,code,at\n1,9007199254740992,NA,2016-07-01 00:30+02:00\n"
        "2,9007199254740993,DE,2016-06-30 23:30-05:00\n3,5,,2016-07-01 23:59Z\n"
    )
    assert values(open_table(settings(where, path="t.csv", features=["x"]))) == wanted
