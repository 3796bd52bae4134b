"""Users split, merge and name superclasses, and the run's config gives them again."""

import shutil

import numpy as np
import pytest

import somcli
from made_up_groups import BARE, mixture
from support import ROOT, refusal, som, som_json, table, write_config


def five_groups(**settings):
    """Train `run` on five far groups, and return its units' superclasses."""
    np.save("rows.npy", mixture(12 * np.eye(5), [40] * 5)[0])
    given = {"superclass": settings, "grid.rows": 8, "grid.cols": 8, "training.epochs": 30}
    som("train", write_config("rows.npy", given), "--out", "run")
    return stored().labels


def stored():
    return somcli.Run.open("run").view.superclasses


def assert_the_config_gives_them_again():
    again = somcli.train("run/config.yaml", BARE).view.superclasses
    assert (again.labels.tolist(), again.names) == (stored().labels.tolist(), stored().names)
    assert som_json("verify", "run")["same"]


def assert_split(before, after, number):
    assert set(after[before == number]) == {number, before.max() + 1}
    assert np.array_equal(after[before != number], before[before != number])


@pytest.mark.parametrize("method", ["auto", "ward", "pam", "kmeans"])
def test_a_split_leaves_the_others_their_rows_numbers_and_names(method):
    before = five_groups(method=method, k=3, names={1: "One", 2: "Two", 3: "Three"})
    largest = int(somcli.Run.open("run").profiles["rows"].argmax()) + 1

    assert som_json("superclass", "run", "--split", largest)["k"] == 4

    assert_split(before, stored().labels, largest)
    assert stored().names == ("One", "Two", "Three", None)
    rows = somcli.Run.open("run").profiles["rows"]
    assert rows[largest - 1] >= rows[3] and not (rows % 40).any()
    assert_the_config_gives_them_again()


def test_splitting_the_group_that_the_tree_divides_next_gives_the_next_k():
    before = five_groups(k=7)
    run = somcli.Run.open("run")
    finer = run.superclass(k=8).labels
    (divided,) = (n for n in range(1, 8) if len(set(finer[before == n])) == 2)
    run.superclass(k=7)

    split = run.superclass(split=[divided]).labels

    assert len(set(zip(split, finer, strict=True))) == 8


def test_splits_may_be_repeated_and_k_undoes_them():
    before = five_groups()
    som("superclass", "run", "--split", 2)
    once = stored().labels
    som("superclass", "run", "--split", 4)
    twice = stored().labels
    assert_split(before, once, 2)
    assert_split(once, twice, 4)
    assert_the_config_gives_them_again()

    som("superclass", "run", "--k", 5)
    assert np.array_equal(stored().labels, before)
    som("superclass", "run", "--split", 2, "--split", 4)
    assert np.array_equal(stored().labels, twice)


def test_splits_and_merges_follow_each_other_in_any_order():
    five_groups()
    som("superclass", "run", "--merge", "1,3", "--name", "5=Five")
    merged = stored().labels

    som("superclass", "run", "--split", 2)
    assert_split(merged, split := stored().labels, 2)
    assert_the_config_gives_them_again()
    som("superclass", "run", "--split", 1)
    assert_split(split, split := stored().labels, 1)
    assert_the_config_gives_them_again()
    som("superclass", "run", "--merge", "3,5")

    assert len(set(zip(stored().labels, np.where(split == 5, 3, split), strict=True))) == 5
    assert stored().k == 5 and stored().names[stored().labels[merged == 4][0] - 1] == "Five"
    assert_the_config_gives_them_again()


def test_a_split_that_cannot_be_made_changes_nothing():
    np.save("rows.npy", np.repeat([[0.0, 1], [5, 2]], 40, 0))
    som("train", write_config("rows.npy", {"superclass": {}}), "--out", "run")
    before = stored().labels

    for number, message in {9: "no superclass 9", 0: "0", 1: "one unit", "x": "--split"}.items():
        assert message in refusal("superclass", "run", "--split", number)
    config = write_config("rows.npy", {"superclass": {"k": 2, "split": [7]}})
    assert "no superclass 7" in refusal("train", config)
    assert np.array_equal(stored().labels, before)


def test_a_run_of_format_2_keeps_its_superclasses_until_asked_and_then_has_a_tree():
    ignored = shutil.ignore_patterns("figures", "report.html")
    run = shutil.copytree(ROOT / "tests/runs/format-2", "run", ignore=ignored)
    before = np.array(table(ROOT / "tests/runs/format-2/units.csv")["superclass"], int)

    som("superclass", run, "--name", "1=Small")
    assert np.array_equal(stored().labels, before)
    som("superclass", run, "--split", 2)
    assert_split(before, stored().labels, 2)

    coarser = np.ones_like(before)
    for k in (2, 3, 4, 5):
        assert som_json("superclass", run, "--method", "auto", "--k", k)["suggested"]
        assert len(set(zip(coarser, stored().labels, strict=True))) == len(stored().stability) == k
        coarser = stored().labels


def test_names_and_merges_take_todays_numbers_and_train_again_alike():
    before = five_groups()

    som("superclass", "run", "--name", "4=Four", "--name", "5=Five", "--merge", "1,3")
    som("superclass", "run", "--merge", "2,4")
    som("superclass", "run", "--max-k", 20)

    found = stored()
    assert found.labels.tolist() == np.array([0, 1, 2, 1, 3, 2])[before].tolist()
    assert found.names == (None, "Five", "Four") and found.stability.min() > 0.9
    som("verify", "run")
    for arguments, message in {
        ("--name", "9=Nine"): "no superclass 9",
        ("--name", "1=Four"): "would be called Four",
        ("--name", "Savers"): "such as 1=Savers",
        ("--merge", "2"): "two or more",
        ("--merge", "2+3"): "such as 2,3",
    }.items():
        assert message in refusal("superclass", "run", *arguments)
    assert "names and merges went" in som("superclass", "run", "--k", 2).stderr
