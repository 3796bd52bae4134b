"""A run that follows another keeps the numbers and names of the groups that go on."""

import shutil

import numpy as np
import pandas as pd
import pytest

import somcli
from somcli.errors import InputError
from somcli.superclasses.result import Earlier

QUICK = {"grid.rows": 5, "grid.cols": 5, "output.figures": False, "output.report": False}
CENTRES = {"a": (0, 0), "b": (20, 0), "c": (0, 20), "b1": (20, -6), "b2": (20, 6)}


def blobs(path, names, seed):
    rng = np.random.default_rng(seed)
    points = np.concatenate([rng.normal(CENTRES[name], 0.5, (60, 2)) for name in names])
    pd.DataFrame(points, columns=["x", "y"]).to_csv(path, index=False)
    return str(path)


def train(data, out, k, **more):
    config = out.with_suffix(".yaml")
    config.write_text("data: {}")
    settings = {"data.path": data, "superclass": {"k": k, "method": "ward"} | more}
    return somcli.train(config, QUICK | settings, out=out)


@pytest.fixture
def old(tmp_path):
    run = train(blobs(tmp_path / "old.csv", "abc", 0), tmp_path / "old", 3)
    numbers = run.assignments["superclass"][::60].tolist()
    run.superclass(names=dict(zip(numbers, "ABC", strict=True)))
    return run


def numbers_of(run):
    return dict(zip(run.profiles["name"], run.profiles["superclass"], strict=True))


def test_a_split_group_gives_way_to_new_numbers_that_outlive_the_old_run(old, tmp_path):
    before, data = numbers_of(old), blobs(tmp_path / "new.csv", ["c", "b1", "b2", "a"], 1)
    run = train(data, tmp_path / "new", 4, follow=str(old.path))
    rows = run.assignments
    assert rows["superclass_name"][::60].fillna("").tolist() == ["C", "", "", "A"]
    assert set(rows["superclass"]) == {before["A"], before["C"], 4, 5}
    assert f"  {before['B']} B split into 4 and 5" in run.superclass_summary
    pairs = pd.DataFrame({"from": old.map(data)["superclass"], "to": rows["superclass"]})
    changes = pd.read_csv(run.path / "changes.csv", index_col=["from", "to"])
    assert changes["rows"].to_dict() == pairs.value_counts().to_dict()
    assert changes["share"][before["B"]].tolist() == [0.5, 0.5]

    shutil.rmtree(old.path)
    assert run.verify().same
    assert run.map(data)["superclass"].tolist() == rows["superclass"].tolist()
    with pytest.raises(InputError, match=f"no superclass {before['B']} to name; they are"):
        run.superclass(names={before["B"]: "B"})
    run.superclass(merge=[4, 5], names={5: "Both"})
    assert numbers_of(run) == {"A": before["A"], "C": before["C"], "Both": 4}
    assert set(run.superclass(split=4).labels) == {before["A"], before["C"], 4, 6}
    assert run.verify().same
    assert "only names from the earlier run stay" in run.superclass(k=3).notes[-1]
    assert numbers_of(run) == before


def test_a_named_runs_config_follows_it_on_other_data(old, tmp_path):
    settings = {"data.path": blobs(tmp_path / "new.csv", "cab", 1), "seed": 3}
    run = somcli.train(old.path / "config.yaml", settings, out=tmp_path / "new")
    assert run.assignments["superclass_name"][::60].tolist() == list("CAB")
    assert numbers_of(run) == numbers_of(old)


def test_following_afterwards_or_from_memory_gives_the_same(old, tmp_path):
    data = blobs(tmp_path / "new.csv", ["c", "b1", "b2", "a"], 1)
    late = train(data, tmp_path / "late", 4)
    late.superclass(follow=old)
    settings = QUICK | {"superclass": {"k": 4, "method": "ward", "follow": str(old.path)}}
    early = somcli.train(pd.read_csv(data), settings, out=tmp_path / "early")
    for name in ("changes.csv", "units.csv"):
        assert (late.path / name).read_text() == (early.path / name).read_text()
    assert late.verify().same


def test_shares_go_by_the_weights_of_the_chosen_rows(old, tmp_path):
    rows = pd.read_csv(blobs(tmp_path / "new.csv", ["c", "b1", "b2", "a"], 1))
    rows = rows.assign(w=np.repeat([1, 1, 3, 1], 60), odd=np.arange(240) % 2)
    settings = {"data": {"weight": "w", "features": ["x", "y"], "where": {"odd": 1}}}
    settings["superclass"] = {"k": 4, "method": "ward", "follow": str(old.path)}
    run = somcli.train(rows, QUICK | settings, out=tmp_path / "new")
    changes = pd.read_csv(run.path / "changes.csv")
    assert changes["rows"].tolist() == [30] * 4
    assert sorted(changes["share"]) == pytest.approx([0.25, 0.75, 1, 1])
    assert run.assignments["superclass_name"][::30].fillna("").tolist() == ["C", "", "B", "A"]


def test_a_run_that_cannot_be_followed_is_refused(old, tmp_path):
    (data := tmp_path / "other.csv").write_text("u,v\n1,2\n3,5\n4,1\n")
    for path in (tmp_path / "nowhere", old.path):
        with pytest.raises(InputError, match="cannot follow"):
            train(str(data), tmp_path / f"after-{path.name}", 2, follow=str(path))


def test_groups_continue_when_they_share_most_rows_both_ways():
    rng = np.random.default_rng(0)
    for _ in range(200):
        counts = (100 * rng.random((3, 4)) ** 6).astype(int)
        earlier, labels = (
            Earlier([1, 2, 7], [None, "{0}", None], 9, counts, counts),
            np.arange(1, 5),
        )
        olds = earlier.continued(labels)
        least = counts / np.maximum(counts.sum(0), counts.sum(1, keepdims=True)).clip(1)
        assert all(olds[new] == at for at, new in np.argwhere(least >= 0.7))
        assert all(least[at, new] > 0.5 for new, at in olds.items())
        changes = earlier.changes(labels, (1, 2, 10, 11))
        assert {n for change in changes for n in change["from"]} == {1, 2, 7}
        assert {n for change in changes for n in change["to"]} == {1, 2, 10, 11}
