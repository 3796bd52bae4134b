from pathlib import Path

import pytest
import yaml

from support import refusal, som, som_json

ROWS = "".join(f"n{i},{i % 7}.5,{'ab'[i % 2]},{i % 3},{i * i}\n" for i in range(30))
TABLE = f"name,size,kind,class,b\n{ROWS}"


def test_an_example_comes_with_its_credit_and_leaves_the_users_readme():
    Path("data").mkdir()
    Path("data/README.md").write_text("mine")

    som("init", "mnist")

    credits = Path("data/README-som-examples.md").read_text(encoding="utf-8")
    assert "LeCun" in credits and "CC BY-SA" in credits
    assert Path("data/README.md").read_text() == "mine"


def test_the_roles_that_are_found_are_written():
    Path("rows.csv").write_text(TABLE)

    som("init", "rows.csv", "--out", "deep/er")

    text = Path("deep/er/configs/rows.yaml").read_text()
    assert yaml.safe_load(text)["data"] == {
        "path": "../../../rows.csv",
        "id": "name",
        "label": "class",
        "features": ["size", "b"],
        "describe": ["kind"],
    }


def test_every_path_among_the_settings_still_leads_to_its_file():
    for name in ("rows.csv", "test.csv"):
        Path(name).write_text(TABLE)

    som("init", "rows.csv", "--set", "data.test.path=test.csv")

    assert som_json("train", "configs/rows.yaml", "--dry-run")["rows"]["test"] == 30


@pytest.mark.parametrize(
    ("last_line", "message"),
    [("z,oops,a,1,2", "'oops' is not a number"), ("z,1,a,1,2,3", "6 cells")],
)
def test_what_train_would_refuse_is_refused_and_nothing_is_written(last_line, message):
    Path("rows.csv").write_text(TABLE + ROWS * 500 + last_line + "\n" + ROWS)

    assert message in refusal("init", "rows.csv")
    assert not Path("configs").exists()
