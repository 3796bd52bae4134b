"""The bundled examples reach their published marks, and the defaults match R kohonen's."""

from pathlib import Path

import numpy as np
import pytest

import plain
import somcli
from somcli.starter import example_names
from support import IRIS, ROOT, USARRESTS, refusal, som, som_json

BARE = {"superclass": False, "output.figures": False, "output.report": False}


def medians(config, n_seeds, settings=None, split="train"):
    runs = [
        somcli.train(config, BARE | {"seed": seed} | (settings or {})).metrics[split]
        for seed in range(n_seeds)
    ]
    return {
        n: np.median([run[n] for run in runs]) for n in runs[0] if isinstance(runs[0][n], float)
    }


def test_iris():
    found = medians(ROOT / "configs/iris.yaml", 1)

    assert found["squared_quantization_error"] <= 0.25
    assert found["topographic_error"] <= 0.15


def test_usarrests_lies_within_rs_range():
    found = medians(ROOT / "configs/usarrests.yaml", 30)

    (case,) = plain.reference_cases("usarrests_100_seeds")
    for ours, theirs in {
        "squared_quantization_error": "qe_mean_squared",
        "explained_variance_percent": "explained_variance_percent_rounded",
        "topographic_error": "topographic_error",
        "kaski_lagus_error": "kaski_lagus_error",
    }.items():
        low, high = np.quantile(case["expected"][theirs], [0.1, 0.9])
        assert low <= found[ours] <= high


def test_colors():
    assert medians(ROOT / "configs/colors.yaml", 1)["quantization_error"] <= 11.4


def test_the_classic_digits_experiment_and_its_narrower_neighborhood():
    config = ROOT / "configs/mnist-classic.yaml"
    narrow = {"training.radius.start": 1.77, "training.radius.end": 0.25}

    assert medians(config, 3, split="test")["error_rate"] == pytest.approx(0.3, abs=0.05)
    assert medians(config, 3, narrow, "test")["error_rate"] <= 0.22


def test_our_digits():
    found = medians(ROOT / "configs/mnist.yaml", 1, split="test")

    assert found["error_rate"] <= 0.16
    assert found["refined_error_rate"] <= 0.07


@pytest.mark.parametrize(
    ("data", "cols", "squared", "topographic"),
    [(IRIS, 5, 0.176, 0.087), (USARRESTS, 7, 0.282, 0.04)],
)
def test_defaults_are_no_worse_than_kohonens(data, cols, squared, topographic):
    Path("bare.yaml").write_text(f"data: {{path: '{data}'}}\ngrid: {{rows: 5, cols: {cols}}}")

    found = medians("bare.yaml", 7)

    assert found["squared_quantization_error"] <= squared
    assert found["topographic_error"] <= topographic


@pytest.mark.parametrize("name", example_names())
def test_init_writes_each_example_with_its_data(name):
    som("init", name, "--out", "here")

    assert som_json("train", f"here/configs/{name}.yaml", "--dry-run")["rows"]["train"] >= 50
    assert Path("here/configs/som.schema.json").exists()


def test_init_never_replaces_a_changed_file():
    som("init", "iris"), som("init", "iris")
    Path("configs/iris.yaml").write_text("mine")

    assert "exists and differs" in refusal("init", "iris")
    assert Path("configs/iris.yaml").read_text() == "mine"
    assert "did you mean iris?" in refusal("init", "irsi")


def test_init_describes_the_users_own_file_and_keeps_the_settings_it_needed():
    Path("my sales.csv").write_text("Id;price;town\n1;1,234;Ulm\n2;2,500;Hof\n3;3,750;Aue\n")

    som("init", "my sales.csv", "--set", "data.decimal=,")

    assert '"town"  # left out' in Path("configs/my_sales.yaml").read_text()
    columns = som_json("train", "configs/my_sales.yaml", "--dry-run")["columns"]
    assert (columns["id"], columns["features"]) == ("Id", ["price"])
