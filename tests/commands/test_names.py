"""Names and merges stay with the groups that they were given to."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import somcli
from format_files import gridded, write_netcdf
from support import refusal, som, som_json, train, write_config, write_csv

NAMES = ("Poor", "Rich")
WENT = "names and merges went"


def incomes(path, seed=0):
    random = np.random.default_rng(seed)
    centres = np.repeat([[20, 25], [50, 60], [90, 30]], 30, axis=0)
    income, age = random.normal(centres, 2).T
    write_csv(path, {"income": income, "age": age})
    return path


def groups(folder):
    found = somcli.Run.open(folder).view.superclasses
    return found.k, found.names


@pytest.fixture
def run():
    settings = {"superclass.k": 3, "training.algorithm": "online"}
    folder = train(incomes("incomes.csv"), settings)
    som("superclass", folder, "--name", "1=Poor", "--name", "2=Rich", "--merge", "2,3")
    return folder


def test_a_runs_config_gives_the_same_groups_their_names(run):
    assert WENT not in som("train", run / "config.yaml", "--out", "again").stderr
    assert groups("again") == (2, NAMES)
    assert som_json("verify", run)["same"]


@pytest.mark.parametrize(
    ("setting", "k"),
    [("seed=1", 3), ("data.path=next.csv", 3), ("superclass.k=1", 1), ("superclass.k=5", 5)],
)
def test_other_groups_get_no_name_or_merge_even_from_a_copied_config(run, setting, k):
    incomes("next.csv", seed=1)
    copy = shutil.copy(run / "config.yaml", Path(shutil.copytree(run, f"{run}-copy"), "mine.yaml"))

    assert WENT in som("train", copy, "--set", setting, "--out", "again").stderr
    assert groups("again") == (k, ())
    assert som_json("verify", "again")["same"]


def test_typed_numbers_mean_what_they_say(run):
    typed = {"superclass": {"k": 3, "merge": [1, 2], "names": {2: "Mine"}}, "seed": 1}
    assert groups(train("incomes.csv", typed)) == (2, (None, "Mine"))

    somcli.train(run / "config.yaml", typed, out="again")
    assert groups("again") == (2, (None, "Mine"))


def test_asking_for_k_undoes_a_merge(run):
    assert WENT in som("superclass", run, "--k", 3).stderr
    assert groups(run) == (3, ())

    som("superclass", run, "--name", "3=Third")
    som("superclass", run, "--k", 3)
    assert groups(run) == (3, (None, None, "Third"))


@pytest.mark.parametrize("role", ["describe", "group", "time"])
@pytest.mark.parametrize("pattern", ["*", {"from": "a", "to": "c"}])
def test_a_glob_or_range_passes_over_passive_columns(role, pattern):
    write_csv("rows.csv", {"a": np.arange(20) % 7, "b": np.arange(20), "c": np.arange(20) % 3})

    def features(*listed):
        Path("c.yaml").write_text(f"data: {{path: rows.csv, {role}: b, features: {list(listed)}}}")
        return somcli.dry_run("c.yaml")[1].columns.features

    assert features(pattern) == ("a", "c")
    assert features(pattern, "b") == ("a", "b", "c")
    assert "matches only" in refusal("train", "c.yaml", "--set", "data.features=[b*]")


def test_a_glob_passes_over_the_time_that_a_file_marks():
    write_netcdf("a.nc", gridded(np.random.default_rng(0).random((12, 2, 2)), [10, 0], [0, 10]))

    columns = somcli.dry_run(write_config("a.nc", {"data.features": ["*"]}))[1].columns

    assert (columns.time, len(columns.features)) == ("time", 4)
