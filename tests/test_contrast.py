"""`som contrast` compares the samples' shares of the superclasses."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import somcli
from somcli.pipeline.contrast import compare_levels
from tests.support import refusal, som, som_json, table, train_from, write_csv

RISING = np.array([10, 12, 9, 11, 30, 33, 28, 35])
NAMES = [f"0{n}.fcs" for n in range(1, 9)]
SHEET = {"sample": NAMES, "arm": ["before"] * 4 + ["after"] * 4, "donor": list("abcdabcd")}


def simulated(random, per_side, k, factor=1):
    """Counts of samples whose shares vary by a fifth. The second side's first share is scaled."""
    usual = np.r_[0.1, 0.9 * random.dirichlet(np.full(k - 1, 2))]
    changed = np.r_[0.1 * factor, usual[1:] * (1 - 0.1 * factor) / 0.9]
    shares = np.repeat([usual, changed], per_side, axis=0)
    shares *= random.lognormal(0, 0.2, shares.shape)
    sizes = random.integers(1000, 5000, len(shares))
    counts = random.multinomial(sizes, shares / shares.sum(axis=1, keepdims=True))
    return counts, np.repeat([0, 1], per_side), np.zeros(2 * per_side, int)


@pytest.mark.parametrize("per_side", [3, 5, 8])
@pytest.mark.parametrize("k", [3, 10])
def test_without_a_difference_few_p_values_are_small(per_side, k):
    random = np.random.default_rng(0)
    p = [compare_levels(*simulated(random, per_side, k))[1] for _ in range(2000 // k)]
    assert 0.03 < np.mean(np.array(p) < 0.05) <= 0.07


def test_a_doubled_share_is_found_in_five_samples_against_five():
    random = np.random.default_rng(0)
    p = [compare_levels(*simulated(random, 5, 10, 2))[1] for _ in range(100)]
    assert np.mean(stats.false_discovery_control(p, axis=1)[:, 0] < 0.05) >= 0.95


def test_the_sizes_of_the_samples_make_no_difference_in_an_absent_superclass():
    counts, levels, pairs = simulated(np.random.default_rng(0), 5, 10)
    counts = np.c_[counts * (1 + 9 * levels[:, None]), np.zeros(10)]
    effects, p = compare_levels(counts, levels, pairs)
    assert (effects[-1], p[-1]) == pytest.approx((0, 1), abs=1e-6)


def two_superclasses(names=NAMES, weight=1):
    """A run in which each sample has 100 rows, `RISING` of them in superclass 2."""
    lines = [
        f"{name},{10 * (row < count)},{weight if row < count else 1}\n"
        for name, count in zip(names, RISING, strict=True)
        for row in range(100)
    ]
    given = {"data.group": "g", "data.features": ["x"], "data.weight": "w", "superclass.k": 2}
    return train_from("g,x,w\n" + "".join(lines), "x\n0\n10\n", given)


def second(run, *arguments, **columns):
    sheet = write_csv("sheet.csv", SHEET | columns)
    return som_json("contrast", run, "--sheet", sheet, *arguments)["superclasses"][1]


def test_two_superclasses_get_the_textbook_tests():
    run, logits = two_superclasses(), special.logit((RISING + 0.5) / 101)
    before, after = logits[:4], logits[4:]
    p = stats.ttest_ind(before, after).pvalue
    expected = {"superclass": 2, "effect": after.mean() - before.mean(), "p": p, "q": p}
    expected |= {"share_before": 0.105, "share_after": 0.315}
    assert second(run, "--by", "arm") == pytest.approx(expected)
    assert second(run, "--by", "arm", sample=range(1, 9)) == pytest.approx(expected)
    paired = second(run, "--by", "arm", "--paired", "donor")
    assert paired["p"] == pytest.approx(stats.ttest_rel(before, after).pvalue)
    three = second(run, "--by", "arm", arm=[*"xxyyzzz", ""])
    assert three["p"] == pytest.approx(stats.f_oneway(logits[:2], logits[2:4], logits[4:7]).pvalue)
    printed = table(som("contrast", run, "--sheet", "sheet.csv", "--by", "donor", "--csv").stdout)
    assert list(printed) == ["superclass", "effect", "p", "q", *(f"share_{d}" for d in "abcd")]


def test_shares_are_weighted():
    found = second(two_superclasses(weight=2), "--by", "arm")
    assert found["share_before"] == pytest.approx(np.mean(2 * RISING[:4] / (100 + RISING[:4])))


def test_years_give_a_trend_and_a_figure():
    years = np.arange(2001, 2017, 2)
    run = somcli.Run.open(two_superclasses(years))
    found = run.contrast("g", figure="trend.svg").iloc[1]
    assert found["effect"] == pytest.approx(stats.theilslopes(RISING / 100, years).slope)
    assert found["p"] == pytest.approx(stats.kendalltau(years, RISING).pvalue)
    assert "<svg" in Path("trend.svg").read_text()
    run.superclass(names={2: "Warm"})
    panel = run.figure("contrast", by="g").axes[1]
    assert panel.get_title("left").startswith("2 Warm")
    assert panel.lines[0].get_xydata() == pytest.approx(np.c_[years, RISING])


def test_a_sheet_that_cannot_be_tested_is_refused():
    run = two_superclasses()
    for columns, arguments, cause in [
        ({"sample": [*NAMES[:7], "09"]}, [], "no line for 08.fcs"),
        ({"sample": [*NAMES[:7], NAMES[0]]}, [], "lines for '01.fcs' that differ"),
        ({"arm": [*"xxxxxxxy"]}, [], "only one sample of y"),
        ({"arm": [*"xxxxxxxx"]}, [], "fewer than two levels"),
        ({"donor": [*"abcdabce"]}, ["--paired", "donor"], "'d' has 0 samples of 'after'"),
        ({}, ["--paired", "mouse"], "no column 'mouse'"),
        ({}, ["--figure", "shares.doc"], ".png, .svg or .pdf"),
    ]:
        sheet = write_csv("sheet.csv", SHEET | columns)
        assert cause in refusal("contrast", run, "--sheet", sheet, "--by", "arm", *arguments)
    assert "give a sheet" in refusal("contrast", run, "--by", "arm")
    assert "som contrast" in refusal("plot", run, "contrast")
