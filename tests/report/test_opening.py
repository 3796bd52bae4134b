"""The opening of real runs' reports, checked against the data, and switching k in Chromium."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from somcli.api import train
from somcli.report.answer import difference_sentences
from support import som

playwright = pytest.importorskip("playwright.sync_api")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.xdist_group("opening")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    blob = np.arange(1200) % 4
    places = np.array([[0, 0], [0, 9], [20, 0], [20, 9]])[blob] + rng.normal(size=(1200, 2))
    bad = rng.random(1200) < np.array([0.5, 0.5, 0.25, 0.05])[blob]
    return pd.DataFrame(places, columns=["x", "y"]).assign(
        status=np.where(bad, "bad", "good"),
        spend=rng.normal(100 + 30 * blob, 5 + 5 * blob),
        coin=np.arange(1200) // 4 % 2,
        kind=np.where(np.arange(1200) < 40, "odd", "usual"),
        year=np.where(np.arange(1200) < 1100, 2020, 2021),
        weight=rng.lognormal(0, 0.7, 1200),
    )


def trained(table, folder, **data):
    table.to_csv(folder / "loans.csv", index=False)
    data |= {"features": ["x", "y"]}
    settings = {f"data.{key}": value for key, value in data.items()}
    settings |= {"data.describe": ["status", "spend", "coin"], "superclass.k": 4}
    return train(folder / "loans.csv", settings | {"output.figures": False}, out=folder / "run")


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    left_out = {"label": "kind", "drop_labels": ["odd"], "where": {"year": 2020}}
    return trained(table, tmp_path_factory.mktemp("run"), validation=0.1, **left_out)


@pytest.fixture(scope="module")
def page():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        page, errors = driver.chromium.launch(executable_path=CHROMIUM).new_page(offline=True), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def test_the_sentences_give_the_weighted_means_and_kish_margins_of_the_data(table, tmp_path):
    run = trained(table, tmp_path, weight="weight")
    rows = table.assign(group=run.assignments["superclass"], bad=100.0 * (table.status == "bad"))
    sentences = {key: text.replace("\xa0", " ") for key, text in difference_sentences(run.view)}

    assert set(sentences) == {"status “bad”", "spend", "coin “1”"}
    assert re.match(r"is commonest in groups .*too close to call, and", sentences["status “bad”"])
    assert sentences["coin “1”"].startswith("does not differ clearly")
    for subject, column, count in (("status “bad”", "bad", 3), ("spend", "spend", 2)):
        overall = re.search(r"against ([\d.]+)", sentences[subject])[1]
        assert float(overall) == pytest.approx(
            np.average(rows[column], weights=rows.weight), abs=0.5
        )
        named = re.findall(r"(\d) \(([\d.]+)(?: %)? ± ([\d.]+)\)", sentences[subject])
        assert len(named) == count
        for group, mean, margin in named:
            own = rows[rows.group == int(group)]
            true = np.average(own[column], weights=own.weight)
            variance = np.average((own[column] - true) ** 2, weights=own.weight)
            error = np.sqrt(variance * (own.weight**2).sum()) / own.weight.sum()
            assert float(mean) == pytest.approx(true, abs=0.5)
            assert 0.85 * 1.96 * error < float(margin) < 1.2 * 1.96 * error + (column == "bad")


def test_rows_that_were_not_trained_on_are_listed_or_said_to_be_left_out(run, page):
    page.goto((run.path / "report.html").as_uri())
    opening = page.inner_text("#superclasses")

    assert "The figures are of the 954 rows that the map was trained on." in opening
    assert "also covers 106 rows held out for validation" in opening
    assert "also covers 40 rows whose label was dropped" in opening
    assert "leaves out 100 rows that data.where filters out" in opening
    assert not re.search(r"\bunit|U-matrix|stability|superclass|quantization", opening, re.I)
    page.click("#filters [value=held-out]")
    assert "146" in page.inner_text("#rows-summary")
    assert page.locator("#table tbody tr", has_text="dropped").count()
    assert page.locator("#filters [value=wrong]").is_hidden()


def test_another_k_shows_what_its_command_then_saves(run, page, tmp_path):
    def shown():
        parts = (
            ".headline, .lead, .difference, .cards",
            "#key",
            "#comparison",
            "#measures",
            "#table",
        )
        picture = page.locator("#map canvas").first.evaluate("canvas => canvas.toDataURL()")
        return [page.locator(part).all_text_contents() for part in parts], picture

    copy = Path(shutil.copytree(run.path, tmp_path / "copy"))
    page.goto((copy / "report.html").as_uri())
    own = shown()
    page.click("#levels [aria-current=false]")
    page.wait_for_load_state()
    other, command = shown(), page.inner_text("#levels code")
    assert other[0][0] != own[0][0] and other[1] != own[1]
    assert "k: 4" not in page.inner_text("main")
    page.click("#naming summary")
    page.locator("#names input").first.fill("Savers")
    assert page.inner_text("#command").startswith(f"{command} --name")
    page.go_back()
    page.go_back()
    assert shown() == own

    som(*(str(copy) if word == "." else word for word in shlex.split(command)[1:]))
    page.reload()
    assert shown() == other
