"""The tables of groups, transitions and described columns, and their renewal."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import somcli
from somcli.runs import outputs
from support import blobs, read_json, som, som_json, table, train, write_csv

ROLES = {
    "data.features": ["a", "b", "c"],
    "data.label": "kind",
    "data.group": "unit",
    "data.time": "day",
    "data.describe": ["mood"],
    "data.target": ["sale price"],
    "superclass": {"method": "ward", "k": 3},
}


@pytest.fixture
def files():
    rows, which = blobs(60)
    columns = dict(zip("abc", rows.T, strict=True)) | {
        "kind": which,
        "unit": [f"=site {row % 4}" for row in range(60)],
        "day": [f"2024-01-{row // 4 + 1:02}" for row in range(60)],
        "mood": ["glad" if row % 5 else "sad" for row in range(60)],
        "sale price": 2 * rows[:, 0],
    }
    halves = (slice(0, 30), slice(30, 60))
    return [
        write_csv(f"{n}.csv", {k: v[half] for k, v in columns.items()})
        for n, half in enumerate(halves)
    ]


def check_tables_against_the_rows(path):
    rows = somcli.Run.open(path).assignments
    for column, groups, moves in (
        ("superclass", "groups.csv", "transitions.csv"),
        ("unit", "group_units.csv", "unit_transitions.csv"),
    ):
        counted, moved = pd.read_csv(path / groups), pd.read_csv(path / moves)
        expected = Counter(zip("'" + rows["group_unit"], rows[column], strict=True))
        assert len(counted) == 4 * pd.read_csv(path / "units.csv")[column].nunique()
        assert counted["rows"].tolist() == [
            expected[pair] for pair in zip(counted["group"], counted[column], strict=True)
        ]
        assert counted["share"].tolist() == pytest.approx(counted["rows"] / 15)
        steps = Counter(
            step for _, own in rows.groupby("group_unit")[column] for step in pairwise(own)
        )
        assert moved.set_index(["from", "to"])["count"].to_dict() == steps
        assert moved.groupby("from")["share"].sum().to_numpy() == pytest.approx(1)


def test_extras_reach_every_table(files):
    run = train(files, ROLES)

    stored, mapped = table(run / "assignments.csv"), table(som("map", run, *files).stdout)

    extras = ["source_file", "group_unit", "day", "predicted_sale price"]
    assert list(stored)[-7:] == ["confidence", *extras, "outlier", "outlier_score"]
    assert list(mapped)[-6:] == ["outlier", *extras, "outlier_score"]
    assert all(mapped[name] == stored[name] for name in stored)
    assert (stored["source_file"][29:31], stored["day"][0]) == (["0.csv", "1.csv"], "2024-01-01")
    check_tables_against_the_rows(run)
    units, rows = pd.read_csv(run / "units.csv"), pd.concat(map(pd.read_csv, files))
    by_unit = rows.assign(sad=rows["mood"] == "sad").groupby(list(map(int, stored["unit"])))
    shown = units.loc[units["hits"] > 0, ["mean_sale price", "share_mood=sad"]]
    assert shown.to_numpy() == pytest.approx(by_unit[["sale price", "sad"]].mean().to_numpy())
    som("evaluate", run, "--require", "train.targets.sale price.r2>=0.9")
    som("evaluate", run, "--require", "train.targets.sale price.rmse<0", status=1)


@pytest.mark.parametrize("parquet_above", [2, 1000])
def test_names_and_merges_renew_every_table_and_the_run_still_verifies(
    files, parquet_above, monkeypatch
):
    monkeypatch.setattr(outputs, "PARQUET_ABOVE_ROWS", parquet_above)
    run = train(files, ROLES | {"data.test": 0.2})
    assert read_json(run)["test"]["superclass_ari"] == 1

    somcli.Run.open(run).superclass(names={1: "=First"}, merge=[2, 3])

    assert read_json(run)["test"]["superclass_ari"] < 1
    check_tables_against_the_rows(run)
    for name in ("units.csv", "groups.csv", "transitions.csv", "superclasses.csv"):
        assert "'=First" in (run / name).read_text()
    rows = somcli.Run.open(run).assignments
    assert (rows["superclass_name"] == "=First").equals(rows["superclass"] == 1)
    assert set(table(som("map", run, files[0]).stdout)["superclass_name"]) == {"'=First", ""}
    assert som_json("verify", run)["same"]


def test_the_summary_gives_each_role_and_evaluate_the_rows_that_were_scored(files):
    Path("new.csv").write_text("a,b,c,kind\n1,2,3,0\n1,2,3,\n")
    steps = [{"apply": "arcsinh", "cofactor": 5, "columns": ["a", "b"]}]
    train(files, ROLES | {"data.transform": steps, "data.features": ["a", "b"], "data.id": "c"})

    summary = [" ".join(line.split()) for line in som("train", "map.yaml").stdout.splitlines()]
    scored = [
        line.split() for line in som("evaluate", "outputs/map", "new.csv").stdout.splitlines()
    ]

    for line in (
        "Transform arcsinh: a, b",
        "Described mood",
        "Target sale price",
        "Group unit",
        "Time day",
    ):
        assert line in summary
    assert "Id c; ids appear in the tables and the report" in summary
    assert (scored[1], scored[2]) == (
        ["rows", "60", "2"],
        ["rows", "scored", "by", "label", "60", "1"],
    )
