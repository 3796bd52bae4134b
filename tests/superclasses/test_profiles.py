import re

import numpy as np
import pandas as pd
import pytest

from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.superclasses.profiles import (
    profile_superclasses,
    rank_variables,
    repeated_variables,
    superclass_medians,
)

NAN = np.nan


def numbers(unit_means, unit_counts, column_mean, column_deviation):
    names, is_level = tuple("abcd"[: len(column_mean)]), np.zeros(len(column_mean), bool)
    stats = ColumnStats(names, is_level, column_mean, column_deviation, column_mean, column_mean)
    return UnitColumns(stats, unit_means, unit_counts, np.stack([unit_means] * 5))


def test_means_weigh_units_by_their_observed_cells():
    first, second, empty = profile_superclasses(
        labels=np.array([1, 1, 1, 2, 3]),
        hits=np.array([3, 1, 0, 2, 0]),
        columns=numbers(
            unit_means=np.array([[1, 10, 7], [5, 20, 7], [NAN] * 3, [8, NAN, 7], [NAN] * 3]),
            unit_counts=np.array([[3, 1, 3], [1, 1, 1], [0, 0, 0], [2, 0, 2], [0, 0, 0]]),
            column_mean=np.array([4.0, 15.0, 7.0]),
            column_deviation=np.array([2.0, 5.0, 0.0]),
        ),
        label_counts=np.array([[3, 0], [0, 1], [0, 0], [0, 2], [0, 0]]),
    )

    assert (first.superclass, first.units, first.rows) == (1, 3, 4)
    assert first.means.tolist() == [2, 15, 7]
    assert first.label_counts.tolist() == [3, 1]
    # Neither an average, a constant nor an unobserved column stands out.
    assert [each.column for each in first.standouts] == [0] and first.deviations[0] == -1
    assert [each.column for each in second.standouts] == [0] and second.deviations[0] == 2
    assert np.isnan(second.means[1])
    assert (empty.rows, empty.standouts) == (0, ())
    assert np.isnan(empty.means).all()


def test_the_three_farthest_columns_stand_out_with_the_high_ones_first():
    means = 1e9 + np.array([[1.0, -4.0, 2.0, 9.0]])
    (profile,) = profile_superclasses(
        np.array([1]),
        np.array([5]),
        numbers(means, np.full((1, 4), 5), np.full(4, 1e9), np.array([1.0, 1.0, 1.0, 3.0])),
        None,
    )

    found = [(each.column, profile.deviations[each.column]) for each in profile.standouts]
    assert found == [(3, pytest.approx(3.0)), (2, 2.0), (1, -4.0)]
    assert profile.standouts[0].text == (
        "d: high, 1,000,000,009.0 on average, against 1,000,000,000.0 overall"
    )
    assert profile.label_counts is None


def by_unit(frame, units):
    """The columns of a data frame, as a run stores them."""
    frame = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    is_level = np.array(["=" in name for name in frame])
    overall = frame.agg(["mean", "std", "min", "max"]).to_numpy()
    grouped = frame.groupby(units)
    quantiles = np.stack([grouped.quantile(q).to_numpy() for q in np.linspace(0, 1, 5)])
    stats = ColumnStats(tuple(frame), is_level, *overall)
    return UnitColumns(stats, grouped.mean().to_numpy(), grouped.count().to_numpy(), quantiles)


@pytest.fixture
def customers():
    units = np.repeat([0, 1, 2], [50, 125, 125])
    frame = pd.DataFrame(
        {
            "Age": np.tile([30.0, 50.0], 150),
            "Year": np.where(units == 0, 1990, 2020),
            "Records": np.repeat(["yes", "no", "yes", "no"], [47, 3, 4, 246]),
        }
    )
    return np.array([1, 2, 2]), np.bincount(units), by_unit(frame, units)


def test_a_variable_is_described_once_by_the_level_that_the_superclass_has(customers):
    first, second = profile_superclasses(*customers, None)

    assert [each.text for each in first.standouts] == [
        "Records: yes for 94 %, against 17 % overall",
        "Year: 1990 for 100 %, against 17 % overall",
    ]
    assert [each.text for each in second.standouts] == [
        "Year: 2020 for 100 %, against 83 % overall",
        "Records: no for 98 %, against 83 % overall",
    ]


def test_variables_rank_by_their_variance_between_superclasses(customers):
    labels, _, columns = customers
    ranked = rank_variables(columns, labels)

    assert list(ranked) == ["Year", "Records", "Age"]
    assert list(ranked.values()) == pytest.approx([1, 0.841, 0], abs=1e-3)
    assert rank_variables(columns, None)["Records"] > ranked["Records"]


def test_means_carry_no_rounding_noise():
    frame = pd.DataFrame({"a": [0.1, 0.2, 0.3, 9.7], "b": [-0.3, 0.1, 0.2, 1 / 3]})
    columns = by_unit(frame, np.arange(4))
    first, _ = profile_superclasses(np.array([1, 1, 1, 2]), np.ones(4, int), columns, None)

    assert list(map(repr, first.means.tolist())) == ["0.2", "0.0"]


@pytest.mark.parametrize("seed", range(5))
def test_medians_lie_near_the_middle_rank(seed):
    random = np.random.default_rng(seed)
    units = np.r_[np.arange(30), random.integers(30, size=600)]
    labels = np.r_[1, 2, random.integers(2, 4, size=28)]
    frame = pd.DataFrame(random.lognormal(units[:, None] / 10, size=(630, 3)), columns=list("abc"))
    frame.loc[labels[units] == 2, "c"] = NAN
    medians = superclass_medians(labels, by_unit(frame, units))

    assert medians[0] == pytest.approx(frame[units == 0].median().to_numpy())  # A single unit.
    assert np.isnan(medians[1, 2])
    assert (frame[labels[units] == 3] < medians[2]).mean().between(0.45, 0.55).all()


def profiled(frame, labels, n_features=None):
    """Profile groups that have a unit each."""
    numbers = np.arange(1, labels.max() + 1)
    hits = np.bincount(labels)[1:]
    return profile_superclasses(numbers, hits, by_unit(frame, labels), None, n_features)


def test_titles_name_what_tells_groups_apart_and_count_echoes_once():
    labels = np.repeat([1, 2, 3, 4], 50)
    online = np.where(labels > 2, "yes", "no")
    frame = pd.DataFrame({"female": labels % 2, "net": online, "tv": online, "mail": online})
    profiles = profiled(frame, labels)

    assert [each.title for each in profiles] == [
        "female, net: no", "not female, net: no", "female, net: yes", "not female, net: yes",
    ]  # fmt: skip
    assert [each.text for each in profiles[0].standouts] == [
        "100 % female, against 50 % overall",
        "net: no for 100 %, against 50 % overall",
    ]


def test_a_flag_of_other_numbers_reads_as_its_value_and_described_columns_make_no_title():
    labels = np.repeat([1, 2], 10)
    frame = pd.DataFrame({"sex": np.repeat([1, 2, 1, 2], [8, 2, 0, 10]), "paid": labels - 1})

    assert [each.title for each in profiled(frame, labels, 1)] == ["sex: mostly 1", "sex: 2"]


@pytest.mark.parametrize(("k", "width"), [(2, 1), (5, 8), (30, 1), (50, 3)])
def test_titles_are_unique_and_true(k, width):
    random = np.random.default_rng(k)
    labels = np.arange(1, k + 1).repeat(10)
    centres = random.normal(size=(k, width)).repeat(10, axis=0)
    frame = pd.DataFrame(centres + random.normal(size=centres.shape) / 4).add_prefix("x")
    profiles = profiled(frame, labels)

    assert len({frozenset(each.title.split(", ")) for each in profiles}) == k
    scores = ((frame - frame.mean()) / frame.std()).groupby(labels).mean()
    for each in profiles:
        for word, name in re.findall(r"(low|average|high) (x\d)", each.title):
            score = scores.loc[each.superclass, name]
            assert word == ("low" if score < -0.25 else "high" if score > 0.25 else "average")


def test_titles_that_would_read_alike_keep_their_words_and_gain_their_means():
    labels = np.repeat([1, 2, 3], 10)
    titles = [each.title for each in profiled(pd.DataFrame({"age": labels**3}), labels)]

    assert titles == ["low age (1.0)", "low age (8.0)", "high age"]


def test_groups_that_are_alike_or_empty_still_have_their_own_titles():
    means = np.array([[1.0], [1.0], [NAN], [NAN]])
    hits = np.array([2, 2, 0, 0])
    columns = numbers(means, hits[:, None], np.ones(1), np.ones(1))
    titles = [each.title for each in profile_superclasses(np.arange(1, 5), hits, columns, None)]

    assert len(set(titles)) == 4


@pytest.mark.parametrize("seed", range(3))
def test_groups_repeat_columns_only_if_few_values_alone_make_them(seed):
    random = np.random.default_rng(seed)
    units, labels = np.arange(40).repeat(10), np.arange(1, 5).repeat(10)
    group, halves = labels[units], (labels + 1) // 2
    noise = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"])

    def repeated(labels, frame=noise, **columns):
        return sorted(repeated_variables(labels, by_unit(frame.assign(**columns), units)))

    assert repeated(labels, dose=group**2) == repeated(halves, dose=group**2) == ["dose"]
    assert repeated(labels, site=np.array(list("-wxyz"))[group]) == ["site"]
    assert repeated(labels, odd=group % 2, big=group // 3) == ["big", "odd"]
    assert repeated(halves, big=group // 3, small=1 - group // 3) in (["big"], ["small"])
    assert not repeated(labels, odd=group % 2)
    assert not repeated(labels, far=100 * group + random.normal(size=400))
    assert not repeated(halves, big=group // 3, b=noise["b"] + 3 * (group // 3))
    assert not repeated(halves, noise[["a"]], big=group // 3)
