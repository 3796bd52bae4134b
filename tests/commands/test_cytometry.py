"""FCS files are written back with their results, and gates may come as a file each."""

from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import pytest

from format_files import write_fcs
from support import refusal, som, som_json

CHANNELS = [
    {"N": "FITC-A", "S": "CD3", "G": "2"},
    {"N": "PE-A", "S": "NK1/1"},
    {"N": "FL3", "E": "4,1", "R": 1024},
    {"N": "Time"},
]
KEYWORDS = {"$SPILLOVER": "2,PE-A,FITC-A,1,0.25,0.1,1", "$TIMESTEP": "0.01", "TUBE": "a/b"}


@pytest.fixture
def events():
    """Train on two gates, and return the first one's events."""
    gates = (
        np.random.default_rng(0).integers(0, 300, (2, 80, 4)) + np.array([0, 700])[:, None, None]
    )
    for name, gate in zip("bt", gates, strict=True):
        write_fcs(Path(f"{name}.fcs"), gate, CHANNELS, KEYWORDS, types=">u4")
    Path("c.yaml").write_text(
        "{data: {path: [b.fcs, t.fcs], compensate: true, label: source_file}, superclass: {k: 2},"
        " output: {figures: []}}"
    )
    som("train", "c.yaml", "--out", "run")
    return gates[0]


def read_back(name):
    fcs = flowio.FlowData(name)
    return fcs, fcs.as_array(preprocess=False)


def test_a_mapped_file_keeps_its_events_and_keywords(events):
    som("map", "run", "b.fcs", "--out", "out.fcs")
    som("map", "run", "b.fcs", "--out", "b.csv")
    som("map", "run", "out.fcs", "--out", "again.fcs")

    fcs, values = read_back("out.fcs")
    assert fcs.pnn_labels == ["FITC-A", "PE-A", "FL3", "Time", "som_unit", "som_superclass"]
    assert fcs.pns_labels[:3] == ["CD3", "NK1/1", ""]
    assert [fcs.text[key] for key in ("spillover", "timestep", "tube")] == [*KEYWORDS.values()]
    assert (values[:, [0, 1, 3]] == events[:, [0, 1, 3]]).all()
    assert fcs.as_array()[:, :4] == pytest.approx(flowio.FlowData("b.fcs").as_array(), rel=1e-6)
    assert (values[:, 4:] == pd.read_csv("b.csv")[["unit", "superclass"]].to_numpy()).all()
    assert (read_back("again.fcs")[1] == np.hstack([values, values[:, 4:]])).all()
    som("train", "c.yaml", "--out", "second", "--set", "data.path=again.fcs")
    assert list(pd.read_csv("second/weights.csv")) == ["CD3", "NK1/1", "FL3"]


def test_events_that_are_not_chosen_stay_without_a_unit(events):
    som("map", "run", "b.fcs", "--out", "out.fcs", "--set", "data.where={Time: {min: 1.005}}")

    values = read_back("out.fcs")[1]
    assert ((values[:, 4:] == [-1, 0]) == (events[:, 3:] <= 100)).all()


def test_only_one_fcs_file_can_be_written_back(events):
    som("map", "run", "b.fcs", "--keep", "--out", "b.csv")

    for data in (["b.csv"], ["b.fcs", "t.fcs"]):
        assert "only from one FCS file" in refusal("map", "run", *data, "--out", "out.fcs")
    assert not Path("out.fcs").exists()


def test_files_are_labels_only_where_that_is_asked_for(events):
    rows = pd.read_csv("run/assignments.csv")
    som("map", "run", "b.fcs", "--out", "b.csv")
    scores = som_json("evaluate", "run", "t.fcs", "--set", "data.label=source_file")

    assert list(rows["label"]) == list(rows["predicted"]) == ["b.fcs"] * 80 + ["t.fcs"] * 80
    assert "label" not in pd.read_csv("b.csv")
    assert scores["data"]["error_rate"] == 0
