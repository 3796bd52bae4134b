"""A run folder of each released format opens whole."""

import shutil
from pathlib import Path

import pytest

from somcli.version import FORMAT_VERSION
from support import ROOT, read_json, som, som_json, table


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_maps_scores_regroups_and_draws(version):
    run = Path(shutil.copytree(ROOT / f"tests/runs/format-{version}", "run"))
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
