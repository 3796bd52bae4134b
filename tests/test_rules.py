"""Rules place rows as the map does, and their SQL places rows as the rules do."""

import sqlite3
from dataclasses import asdict
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

from somcli import Run
from somcli.superclasses.rules import BinnedColumn, fit_rules
from support import IRIS, blobs, refusal, som, som_json, train, write_csv

AMOUNT, KIND = 'it\'s "x"; --', "ki`nd\\"
KINDS = ["O'Brien", 'a"); DROP TABLE t; --', "back\\slash", "two\nlines é"]
SIZES = ["small", "medium", "large"]


def meets(condition, cell, known):
    """Read a condition as the docs state it."""
    levels = condition["one_of"] or condition["none_of"]
    if pd.isna(cell) or cell in ("", -999) or (levels and str(cell).lower() not in known):
        return condition["blank"]
    if levels:
        return (str(cell).lower() in map(str.lower, levels)) == bool(condition["one_of"])
    low, high = condition["at_least"], condition["below"]
    if low is None and high is None:
        return not condition["blank"]
    return (low is None or float(cell) >= low) and (high is None or float(cell) < high)


def rules_met(rules, frame, known=()):
    met = []
    for row in frame.to_dict("records"):
        (only,) = (
            at
            for at, rule in enumerate(rules)
            if all(meets(c, row[c["column"]], known) for c in rule["conditions"])
        )
        met.append(only)
    return np.array(met)


def in_database(dialect, expression, frame):
    if dialect == "sqlite":
        frame.to_sql("t", database := sqlite3.connect(":memory:"))
    else:
        (database := duckdb.connect()).register("t", frame)
    found = [number for (number,) in database.execute(f"SELECT {expression} FROM t").fetchall()]
    database.close()
    return found


def mixed(n_rows, seed):
    random = np.random.default_rng(seed)
    amounts = random.integers(0, 20, n_rows) / 10
    return pd.DataFrame(
        {
            AMOUNT: random.choice([1, 1, 1, 1, np.nan], n_rows) * amounts,
            KIND: random.choice([*KINDS, ""], n_rows),
            "size": random.choice([*SIZES, ""], n_rows),
            "member": random.random(n_rows) < 0.5,
            "zone": random.choice([1, 2, 30], n_rows),
        }
    ).astype({AMOUNT: np.float32})


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_sql_gives_the_rules_answer(dialect):
    (rows := mixed(600, 0)).to_parquet("rows.parquet")
    settings = {
        "data.features": list(rows),
        "data.categorical": [KIND, "member", "zone"],
        "data.ordered": {"size": SIZES},
        "data.missing": [-999],
        "grid.rows": 8,
        "superclass.k": 9,
    }
    run, known = train("rows.parquet", settings), [*KINDS, *SIZES, "true", "false", "1", "2", "30"]
    known = [level.lower() for level in known]
    new = mixed(1000, 1).astype({"member": "boolean"})
    new.loc[::7, KIND], new.loc[::11, KIND], new.loc[::13, AMOUNT] = "unseen", None, -999
    new.loc[::9, "size"], new.loc[::17, "member"], new.loc[::19, "zone"] = "huge", None, 4

    rules = som_json("rules", run, "--max-rules", 40)["rules"]
    sql = som("rules", run, "--max-rules", 40, "--sql", dialect).stdout

    assert {c["column"] for rule in rules for c in rule["conditions"]} == set(rows)
    assert np.bincount(rules_met(rules, rows, known)).tolist() == [rule["rows"] for rule in rules]
    expected = [rules[at]["superclass"] for at in rules_met(rules, new, known)]
    assert in_database(dialect, sql, new) == expected
    assert in_database(dialect, sql, new.astype({"zone": float})) == expected
    if dialect == "sqlite":  # Its .import reads every cell as text.
        texts = new.astype({AMOUNT: float}).astype(object).fillna("").map(str)
        assert in_database(dialect, sql, texts) == expected


def test_rules_are_short_round_and_scored_as_stated():
    run = Run.open(train(IRIS, {"superclass.k": 3}))
    frame = pd.read_csv(IRIS)

    found = run.rules(sql="bigquery")

    rules, placed = asdict(found)["rules"], run.map(frame)["superclass"]
    met = rules_met(rules, frame)
    for at, rule in enumerate(found.rules):
        assert rule.precision == pytest.approx((placed[met == at] == rule.superclass).mean(), 1e-5)
        assert len({c.column for c in rule.conditions}) == len(rule.conditions)
    assert {rule.superclass for rule in found.rules} == {1, 2, 3}
    assert found.agreement > 0.85 and found.held_out_rows == 37
    assert isinstance(sqlglot.parse_one(found.sql, "bigquery"), sqlglot.exp.Case)
    assert run.rules(frame, sql="bigquery") == found
    assert "Superclass 3: " in som("rules", run.path).stdout
    assert "have no rule" in som("rules", run.path, "--max-rules", 1, "--sql", "sqlite").stderr


def test_agreement_is_of_rows_that_the_rules_never_saw():
    np.save("noise.npy", np.random.default_rng(0).normal(size=(120, 12)))

    found = Run.open(train("noise.npy", {"superclass.k": 6})).rules(max_rules=25)

    overall = sum(rule.rows * rule.precision for rule in found.rules) / 120
    assert found.held_out_rows == 30
    assert found.agreement < overall - 0.15


@pytest.mark.parametrize(
    ("values", "edges"),
    [([1.9, 3.3], [3]), ([-0.2, 7], [0]), ([0.28, 0.3, 0.31], [0.3, 0.31]), ([912, 1377], [1000])],
)
def test_edges_are_round(values, edges):
    assert BinnedColumn.of_numbers(np.array(values, float)).edges.tolist() == edges


def test_a_rare_superclass_among_others_gets_a_rule():
    values = np.arange(1000.0)
    classes = np.where((values >= 900) & (values % 4 == 0), 2, values >= 500)
    bins = BinnedColumn.of_numbers(values)

    leaves = fit_rules([bins], bins.codes(values)[None], classes, np.ones(1000), 3)

    assert [superclass for superclass, _ in leaves] == [0, 1, 2]


def test_weights_count_in_precision_but_not_in_rows():
    rows, which = blobs(300)
    write_csv("rows.csv", {"x": rows[:, 0], "y": rows[:, 1], "w": np.where(which == 2, 8, 1)})

    found = Run.open(train("rows.csv", {"data.weight": "w", "superclass.k": 3})).rules(max_rules=1)

    assert (found.rules[0].rows, found.rules[0].precision, found.agreement) == (300, 0.8, 0.8)


def test_levels_that_read_as_one_number_stay_apart():
    versions = ["1.1", "1.10", "2.50"] * 20
    write_csv("rows.csv", {"version": versions})
    run = Run.open(train("rows.csv", {"data.categorical": ["version"], "superclass.k": 3}))

    sql, placed = run.rules(sql="duckdb").sql, run.assignments["superclass"].tolist()

    assert in_database("duckdb", sql, pd.DataFrame({"version": versions})) == placed
    assert in_database("duckdb", sql, pd.DataFrame({"version": [2.5]})) == [placed[2]]


def test_rules_keep_to_the_rows_and_numbers_of_a_run():
    rows, which = blobs(400, 4, 4)
    write_csv("rows.csv", dict(zip("abcd", rows.T, strict=True)) | {"site": which})
    settings = {"data.features": list("abcd"), "data.where": {"site": {"max": 2}}}
    first = train("rows.csv", settings | {"superclass.k": 3})
    moved = {"data.where": {"site": {"min": 1}}, "superclass.follow": str(first)}
    run = Run.open(train("rows.csv", settings | {"superclass.k": 2} | moved))

    counts = {rule.superclass: rule.rows for rule in run.rules().rules}

    assert counts == run.assignments["superclass"].value_counts().to_dict()
    assert sum(counts.values()) == 300 and set(counts) != {1, 2}


def test_what_is_refused():
    (data := Path("rows.csv")).write_bytes(IRIS.read_bytes())
    assert "no superclasses" in refusal("rules", train(data))
    run = train(data, {"superclass.k": 3})
    assert "postgress" in refusal("rules", run, "--sql", "postgress")
    assert "from 1 to" in refusal("rules", run, "--max-rules", 0)
    data.write_bytes(IRIS.read_bytes().replace(b"5.1", b"5.2"))
    assert "SHA-256" in refusal("rules", run)
    data.unlink()
    assert "rows.csv" in refusal("rules", run)
    assert som_json("rules", run, IRIS)["agreement"] > 0.85
