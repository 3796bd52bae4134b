"""Each rule of the default method does what it is there for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from made_up_groups import grouped, mixture
from somcli.superclasses.result import DIVISION
from somcli.superclasses.tree import LinkedUnits, mixture_sides


def chain(places, hits, borders):
    """Return units on a line. `borders` has the links to the next unit, where a row has one."""
    links = np.diag(hits) + np.diag(borders, 1) + np.diag(borders, -1)
    return LinkedUnits(np.array(places, float)[:, None], np.array(hits, float), 1000.0 * links)


def first_border(units):
    """Return how many units lie before the first division."""
    return int(np.flatnonzero(np.diff(units.grow(2).leaves))[0]) + 1


def test_a_division_follows_a_gap_that_2_means_would_miss():
    assert first_border(chain(range(6), [100] * 6, [1, 30, 30, 30, 30])) == 1


def test_of_borders_that_cut_alike_the_one_that_explains_most_is_first():
    assert first_border(chain([0, 1, 2, 30], [100] * 4, [9] * 3)) == 3


def test_a_stray_link_does_not_decide_between_clean_borders():
    assert first_border(chain([0, 1, 9], [5000] * 3, [0, 1])) == 2


def test_a_few_rows_that_lie_apart_by_chance_wait_for_a_real_border():
    assert first_border(chain([0, 4, 5], [4, 100, 100], [0, 1])) == 2


@pytest.mark.parametrize(("n_rows", "n_far", "border"), [(50, 2, 1), (1000, 8, 1), (9000, 25, 2)])
def test_the_smallest_group_grows_with_the_table_up_to_a_limit(n_rows, n_far, border):
    assert first_border(chain([0, 1, 1000], [n_rows, n_rows, n_far], [n_rows // 5, 0])) == border


def test_parting_a_stray_row_makes_no_gap():
    assert chain([0, 1000], [100, 1], [0]).grow(2).cuts.tolist() == [1]


def test_2_means_starts_across_the_longest_axis_and_not_toward_the_farthest_unit():
    means = np.array([[-3, -1], [-3, 1], [3, -1], [3, 1], [2, 20.0]])

    sides = LinkedUnits(means, np.array([100, 100, 100, 100, 3.0])).grow(2).leaves

    assert sides[0] == sides[1] != sides[2] == sides[3]


@pytest.mark.parametrize(
    ("border", "n_others", "is_redrawn"), [(30, 0, True), (0, 0, False), (30, 2000, False)]
)
def test_a_mixture_redraws_only_the_busy_borders_of_large_groups(border, n_others, is_redrawn):
    rows, homes = mixture([[0], [1], [20]], [50] * 3)
    units = chain([0, 19, 20, 99], [50, 50, 50, n_others], [border, 40, 0])

    leaving = replace(units, rows=(rows, homes)).divide(np.arange(3)).leaving

    assert (set(leaving) in ({2}, {0, 1})) == is_redrawn


def test_the_mixture_serves_groups_with_fewer_rows_than_columns():
    rows, truth = mixture([[0] * 14, [1.5] * 14], [12, 12])
    start = truth.astype(bool)
    start[[0, -1]] = True, False

    assert np.array_equal(mixture_sides(rows, np.arange(24), start), truth)


def test_the_mixture_bears_a_column_that_never_varies():
    rows, truth = mixture([[0, 0], [9, 0]], [50, 50])
    start = truth.astype(bool)
    start[:5] = True

    assert np.array_equal(mixture_sides(rows * [1, 0], np.arange(100), start), truth)


def test_missing_cells_and_the_lengths_of_rows_under_cosine_make_no_groups():
    random = np.random.default_rng(0)
    rows, truth = mixture(12 * np.eye(3, 6) + 5, [100] * 3)
    holed = np.where(random.random(rows.shape) < 0.03, np.nan, rows)
    stretched = rows * random.lognormal(0, 2, (300, 1))

    by_angle = grouped(stretched, data__scale="none", training__metric="cosine")[2]

    assert adjusted_rand_score(truth, by_angle) == 1
    assert adjusted_rand_score(truth, grouped(holed)[2]) > 0.9


def skewed(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).gamma(3, size=(n_rows, n_columns))


def test_a_wide_gap_outweighs_rows_that_look_like_one_cloud():
    # The two groups differ only in the direction that the rows spread least in.
    rows, truth = mixture([[0, 0, 0, 0], [0, 0, 0, 30]], [300, 300])

    _, found, labels = grouped(rows * [7, 7, 1, 0.4], data__scale="none")

    assert found.k == 2 and adjusted_rand_score(truth, labels) > 0.9


def test_a_mistyped_cell_has_no_say_in_the_segments():
    rows = skewed(1200, 4)
    rows[0, 0] *= 1000

    labels = grouped(rows, data__scale="none")[2]

    assert np.bincount(labels)[1:].min() > 50


def test_a_small_group_beside_a_shapeless_bulk_is_not_the_whole_answer():
    rows = skewed(1500, 8)
    rows[:60, 0] += 15

    _, found, labels = grouped(rows, data__scale="none")

    assert 3 <= found.k <= 10 and np.bincount(labels).max() <= 0.6 * len(rows)


@pytest.mark.parametrize("bulk", ["a cloud", "far away"])
def test_the_bulk_stays_whole_if_it_is(bulk):
    rows, truth = mixture(np.zeros((2, 6)), [1200, 100])
    if bulk == "a cloud":
        rows[1200:, 0] += 5.5
        rows[1200:] += (rows[1200:].mean(axis=0) - rows[1200:]) * 0.7
    else:
        rows[:1200], rows[1200:] = skewed(1200, 6), rows[1200:] + 30

    _, found, labels = grouped(rows, data__scale="none")

    assert found.k == 2 and adjusted_rand_score(truth, labels) > 0.95


def test_in_few_columns_a_bulk_that_explains_nothing_is_a_shape():
    rows, truth = make_circles((800, 400), noise=0.06, factor=0.4, random_state=0)

    assert adjusted_rand_score(truth, grouped(rows)[2]) > 0.97


@pytest.mark.parametrize("n_rows", [300, 1200])
def test_segments_are_compact(n_rows):
    run, found, labels = grouped(rows := skewed(n_rows, 4), data__scale="none")

    centres = [rows[labels == n].mean(axis=0) for n in range(1, found.k + 1)]
    units = run.assignments["unit"].to_numpy()
    means = [rows[units == unit].mean(axis=0) for unit in units]
    assert found.verdict == DIVISION
    assert (cdist(means, centres).argmin(axis=1) + 1 == labels).mean() > 0.99


def test_segments_are_added_until_none_holds_most_rows():
    rows = np.random.default_rng(0).lognormal(0, 0.9, (1500, 4))

    labels = grouped(rows, data__scale="none")[2]

    assert np.bincount(labels).max() <= 0.6 * len(rows)


def test_a_large_cloud_is_one_group_and_its_arbitrary_borders_are_unstable():
    rows = np.random.default_rng(0).normal(size=(12_000, 6))

    run, found, _ = grouped(rows, grid__rows=25, grid__cols=25)

    assert found.k == 1
    assert run.superclass(k=6).stability.mean() < 0.6


def test_a_map_of_very_many_units_has_the_same_groups():
    rows, truth = mixture(9 * np.eye(3), [1000] * 3)

    run, _, labels = grouped(rows, grid__rows=40, grid__cols=40)

    assert run.assignments["unit"].nunique() > 1000
    assert adjusted_rand_score(truth, labels) > 0.99


def test_finer_levels_part_rare_populations_before_they_carve_up_a_large_one():
    rows, truth = mixture([[0] * 4, [30, 0, 0, 0], [30, 3, 0, 0]], [2500, 60, 60])

    run, found, _ = grouped(rows, data__scale="none")
    run.superclass(k=3)

    assert found.k == 2
    assert adjusted_rand_score(truth, run.assignments["superclass"]) > 0.95


def test_independent_flags_give_segments_and_not_a_group_for_each_combination():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.random((3000, 5)) < 0.5, random.normal(size=(3000, 2))])

    assert 3 <= grouped(rows)[1].k <= 10
