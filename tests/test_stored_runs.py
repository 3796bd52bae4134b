"""A run folder of each released format opens whole."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import somcli
from somcli.files import sha256
from somcli.version import FORMAT_VERSION
from support import ROOT, read_json, som, som_json, table

BARE = {"output.figures": False, "output.report": False}


def stored_copy(version):
    shutil.copy(ROOT / "tests/runs/pets.csv", ".")
    return Path(shutil.copytree(ROOT / f"tests/runs/format-{version}", "run"))


def rewrite_config(run, before, after):
    """Change the config as if the run had written it so."""
    config, record = run / "config.yaml", read_json(run, "run.json")
    text, count = re.subn(before, after, config.read_text())
    assert count == 1
    config.write_text(text)
    record["files"][config.name] = sha256(config)
    (run / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_maps_scores_regroups_and_draws(version):
    run = stored_copy(version)
    stored, data = table(run / "assignments.csv"), ROOT / "tests/runs/pets.csv"

    mapped = table(som("map", run, data).stdout)

    assert all(mapped[name] == stored[name] for name in stored if name != "split")
    assert som_json("evaluate", run) == read_json(run)
    assert som_json("evaluate", run, data)["data"]["rows"] == len(stored["id"])
    drawn = som(
        "plot", run, "training", "boxes", "mapping", "projection", "dendrogram", "confusion"
    )
    assert all(Path(line).stat().st_size for line in drawn.stdout.split())
    assert stored["id"][0] in (run / "report.html").read_text(encoding="utf-8")
    assert som_json("superclass", run, "--k", 4)["k"] == 4


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_verifies_and_its_config_gives_its_map(version):
    run = stored_copy(version)

    again = somcli.train(run / "config.yaml", BARE)

    assert np.array_equal(again.model.weights, somcli.Run.open(run).model.weights)
    assert som_json("verify", run)["same"]


def test_an_earlier_runs_globs_mean_the_features_that_it_had():
    run = stored_copy(2)
    rewrite_config(run, r"features: \[.*\]", "features: [w*, a*, c*]")
    rewrite_config(run, r"describe: \[\]", "describe: [age]")

    assert somcli.dry_run(run / "config.yaml")[1].columns.features == ("weight", "age", "coat")
    assert som_json("evaluate", run, "--baselines")["baselines"]["methods"]
    assert som_json("verify", run)["same"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_runs_names_reach_only_its_own_groups(version):
    shutil.rmtree((run := stored_copy(version)) / "figures")
    som("superclass", run, "--name", "1=Small")
    rewrite_config(run, r"  given_to: .*\n", "")
    config = run / "config.yaml"

    assert somcli.train(config, BARE).model.superclass_names == ("Small", None, None)
    assert not somcli.train(somcli.Run.open(run).config, BARE | {"seed": 1}).model.superclass_names
    config.write_text(config.read_text().replace("\nseed: 0", "\nseed: 1"))
    again = somcli.train(config, BARE)
    rows, was_small = again.assignments, somcli.Run.open(run).assignments["superclass"] == 1
    is_small = rows["superclass_name"] == "Small"
    assert (is_small & was_small).sum() > (is_small | was_small).sum() / 2
