"""A shared run holds no row's exact number, unless that row is alone on its unit."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import somcli
from somcli.analysis.rounding import round_range, round_step, to_step
from somcli.runs.stored import StoredRun
from support import som, som_json

NUMBERS = ["age", "bmi", "salary", "bonus"]


@pytest.fixture
def people():
    """Each value has so many digits that no other number equals it by chance."""
    random = np.random.default_rng(5)
    age, bmi, noise, bonus = random.normal(size=(4, 200))
    frame = pd.DataFrame({"name": [f"Person{n}" for n in range(200)], "age": 45 + 11 * age})
    frame = frame.assign(bmi=26 + 4 * bmi, salary=5e4 + 9e3 * age + 4e3 * noise)
    frame["bonus"] = np.where(random.random(200) < 0.2, 3e3 + 500 * bonus, np.nan)
    frame.to_csv("people.csv", index=False)
    return frame


def train(init="pca"):
    data = {"path": "people.csv", "id": "name", "features": NUMBERS[:2], "target": NUMBERS[2:]}
    training = {"algorithm": "batch", "init": init}
    config = {"data": data, "grid": {"rows": 5, "cols": 5}, "training": training}
    Path("people.yaml").write_text(json.dumps(config | {"output": {"figures": False}}))
    return StoredRun(somcli.train("people.yaml").path)


def nearest_gaps(values, among):
    return np.abs(np.subtract.outer(values, among[np.isfinite(among)])).min(axis=1, initial=1)


@pytest.mark.parametrize("init", ["pca", "sample"])
def test_no_archive_or_page_holds_a_number_of_a_row(people, init):
    run = train(init)
    units = run.assigned("unit").astype(int)
    hidden = people[np.bincount(units)[units] > 1]
    values = hidden[NUMBERS].stack().dropna().to_numpy()
    arrays = {
        f"{path.name}: {name}": array
        for path in run.path.glob("*.npz")
        for name, array in np.load(path).items()
        if array.dtype.kind == "f" and array.size
    }
    page = (run.path / "report.html").read_text(encoding="utf-8")
    arrays["page"] = np.array(re.findall(r"\d+\.\d+", page), float)
    secrets = np.concatenate([values, run.assigned("predicted_salary")])
    scaled = run.model.encoding.scaled(hidden[NUMBERS[:2]].to_numpy())

    assert len(hidden) > 190
    for name, array in arrays.items():
        tolerance = 1e-7 if array.dtype == np.float32 else 1e-10
        assert (nearest_gaps(secrets, array.ravel()) > tolerance * secrets).all(), name
        if array.shape[1:] == (2,):
            assert not (np.abs(array[:, None] - scaled) < 1e-5).all(axis=2).any(), name


def test_dots_only_count_the_rows_in_each_cell(people):
    run = train()
    seen, salary = run.view.projection, run.view.predictions[0]
    pairs = np.column_stack([people.salary, run.assigned("predicted_salary")])
    scaled = run.model.encoding.scaled(people[NUMBERS[:2]].to_numpy())
    plane = np.linalg.lstsq(np.c_[run.model.weights, np.ones(25)], seen.units)[0]
    scores = np.c_[scaled, np.ones(200)] @ plane

    assert (salary.step, seen.step) == (1000, 0.2)
    for stored, exact, step in (
        (np.c_[salary.true, salary.predicted], pairs, 1000),
        (seen.rows, scores, 0.2),
    ):
        cells = np.rint(exact / step)
        np.testing.assert_allclose(stored, cells[np.lexsort(cells.T)] * step, atol=1e-6)


def test_a_run_opens_without_its_assignments(people):
    run = train().path
    scores = som_json("evaluate", run)
    (run / "assignments.csv").unlink()

    assert som_json("superclass", run, "--k", 3)["k"] == 3
    assert all(Path(line).exists() for line in som("plot", run, "predictions").stdout.split())
    assert som_json("evaluate", run) == scores
    assert som("map", run, "people.csv").stdout.count("Person") == 200
    assert not (run / "assignments.csv").exists()


@pytest.mark.parametrize("size", [1e-20, 0.003, 1, 7e4, 1e30])
def test_rounding_moves_a_value_by_under_a_tenth_of_a_deviation(size):
    values = size * np.random.default_rng(0).normal(40, 1, 500)
    step = round_step(values.std())
    low, high = round_range(values.min(), values.max(), step)

    assert np.abs(to_step(values, step) - values).max() <= values.std() / 10
    assert len(np.unique(to_step(values, step))) < 100
    assert values.min() - step < low < values.min() < values.max() < high < values.max() + step


def test_a_round_range_stays_as_it_is():
    assert round_range(0.3, 0.7, 0.1).tolist() == [0.3, 0.7]
    assert round_range(1.234, 1.234, round_step(0)).tolist() == [1.234, 1.234]
