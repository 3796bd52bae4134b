"""The links, the divisions and the mixture equal plain oracles."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from made_up_groups import mixture
from somcli.config.schema import Superclass
from somcli.core.grid import Grid
from somcli.superclasses.grouping import Grouper
from somcli.superclasses.links import find_neighbours, link_strengths, linked_groups, sum_links
from somcli.superclasses.single_cloud import is_single_cloud
from somcli.superclasses.tree import LinkedUnits, mixture_sides


@pytest.mark.parametrize(("n_rows", "count"), [(1, 0), (2, 1), (12, 3), (80, 10), (700, 30)])
def test_neighbours_are_the_nearest_rows_in_order(n_rows, count):
    # Single precision would lose these rows' differences, or overflow, unless they are rescaled.
    rows = 1e25 * (1e8 + np.random.default_rng(n_rows).normal(size=(n_rows, 4)))

    found = find_neighbours(rows)[0]

    assert np.array_equal(found, cdist(rows, rows).argsort(axis=1)[:, 1 : count + 1])


def test_of_equally_near_rows_the_first_is_the_nearer():
    rows = np.random.default_rng(0).permutation(np.argwhere(np.ones((9, 9)))).astype(float)

    expected = cdist(rows, rows).argsort(axis=1, kind="stable")[:, 1:11]
    assert np.array_equal(find_neighbours(rows)[0], expected)


@pytest.mark.parametrize("seed", range(3))
def test_links_follow_both_ranks_and_are_summed_by_unit(seed):
    random = np.random.default_rng(seed)
    rows, copies, units = random.normal(size=(60, 3)), *random.integers(1, 6, (2, 60))
    copies[0] = 50
    squares, near = cdist(rows, rows, "sqeuclidean"), find_neighbours(rows)
    ranks, count = squares.argsort(axis=1).argsort(axis=1), near[0].shape[1]
    expected = np.zeros((6, 6))
    for one, other in combinations(range(60), 2):
        if ranks[one, other] > count:
            one, other = other, one
        if ranks[one, other] <= count:
            back = ranks[other, one]
            if back > count:
                back = count * (squares[one, other] / np.sort(squares[other])[count]) ** 2
            strength = min(copies[one], copies[other]) / np.sqrt(ranks[one, other] * back)
            expected[units[one], units[other]] += strength
    spare = np.maximum(copies - copies[near[0]].max(axis=1), 0)
    expected += expected.T + np.diag(np.bincount(units, 4 * spare, 6))

    links = sum_links(units, *link_strengths(*near, copies), 6)

    assert np.array_equal(links, links.round())
    assert links / links.sum() == pytest.approx(expected / expected.sum(), abs=1e-5)


def plainly_merged(links, strength):
    groups, volumes = [[unit] for unit in range(len(links))], links.sum(axis=1) + 1
    while len(groups) > 1:
        one, other = max(
            combinations(groups, 2),
            key=lambda two: strength(links[np.ix_(*two)].sum(), *(volumes[g].sum() for g in two)),
        )
        groups = [group for group in groups if group not in (one, other)] + [one + other]
        yield from (frozenset(one), frozenset(other))


@pytest.mark.parametrize(("seed", "count"), [(0, 14), (1, 14), (2, 14), (3, 2), (4, 16), (5, 35)])
def test_linked_groups_are_those_of_two_plain_series_of_merges(seed, count):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 30, count)
    links = random.integers(1, 1000, (count, count)) * np.outer(sizes, sizes).astype(float)
    links += links.T

    found = linked_groups(links, np.ones((count, count)))

    expected = {*plainly_merged(links, lambda between, a, b: between / (a * b))}
    expected |= {*plainly_merged(links, lambda between, a, b: between / a + between / b)}
    assert {frozenset(np.flatnonzero(group).tolist()) for group in found} == expected


def test_unlinked_units_are_merged_by_their_distances():
    places = np.array([[0], [50], [1], [51], [3]])

    found = linked_groups(1000 * np.eye(5), cdist(places, places, "sqeuclidean"))

    assert {(0, 2), (1, 3), (0, 2, 4)} <= {tuple(np.flatnonzero(group)) for group in found}


@pytest.mark.parametrize("seed", range(3))
def test_each_division_has_the_gain_and_the_cut_that_the_tree_records(seed):
    random = np.random.default_rng(seed)
    means, hits = random.normal(size=(20, 3)), random.integers(5, 20, 20).astype(float)
    links = np.rint(1e6 * np.exp(-cdist(means, means, "sqeuclidean")))

    tree = LinkedUnits(means, hits, links).grow(20)

    def within(part):
        centred = means[part] - np.average(means[part], 0, hits[part])
        return hits[part] @ np.square(centred).sum(axis=1)

    for new, parent in enumerate(tree.parents, 1):
        one, other = tree.groups(new + 1) == new, tree.groups(new + 1) == parent
        both = one | other
        assert np.array_equal(both, tree.groups(new) == parent)
        assert tree.gains[new - 1] == pytest.approx(within(both) - within(one) - within(other))
        cut = sum(links[one][:, other].sum() / links[part][:, both].sum() for part in (one, other))
        assert tree.cuts[new - 1] == pytest.approx(cut, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_without_links_a_division_is_by_2_means(seed):
    random = np.random.default_rng(seed)
    means, hits = random.gamma(2, size=(40, 3)), random.integers(1, 30, 40).astype(float)

    sides = LinkedUnits(means, hits).grow(2).leaves

    centres = [np.average(means[sides == side], 0, hits[sides == side]) for side in (0, 1)]
    assert np.array_equal(cdist(means, centres).argmin(axis=1), sides)


@pytest.mark.parametrize("n_idle", [0, 40])
def test_the_mixture_finds_the_border_of_the_true_densities(n_idle):
    random = np.random.default_rng(n_idle)
    wide = multivariate_normal([0, 0], [[9, 8], [8, 9]])
    narrow = multivariate_normal([3, -1], [[1, 0], [0, 1]])
    rows = np.vstack([wide.rvs(400, random), narrow.rvs(200, random)])
    points = 1e4 + np.column_stack([rows, 0.01 * random.normal(size=(600, n_idle))])
    expected, start = narrow.pdf(rows) > 2 * wide.pdf(rows), rows[:, 0] > 1.5

    found = mixture_sides(points, np.arange(600), start)

    assert (start == expected).mean() < 0.85 and (found == expected).mean() > 0.95


def test_skew_or_a_valley_rules_out_a_single_cloud():
    random = np.random.default_rng(0)
    cloud = random.normal(size=(1000, 3)) @ random.normal(size=(3, 3))

    assert is_single_cloud(cloud)
    assert not is_single_cloud(np.exp(cloud))
    assert not is_single_cloud(mixture([[0, 0], [5, 0]], [500] * 2)[0])


@pytest.mark.parametrize("toroidal", [False, True])
def test_patches_are_the_connected_pieces(toroidal):
    grid = Grid(8, 9, toroidal=toroidal)
    weights = np.random.default_rng(0).random((grid.n_units, 1))
    grouper = Grouper(
        SimpleNamespace(grid=grid, weights=weights, values=weights), np.ones(72), None
    )
    found = grouper.find(Superclass(method="ward", k=3)).found
    labels = found.labels
    inner = grid.edges[labels[grid.edges[:, 0]] == labels[grid.edges[:, 1]]]
    pieces = connected_components(coo_matrix((np.ones(len(inner)), inner.T), (72, 72)), False)[1]

    assert found.patches.tolist() == [len(set(pieces[labels == n])) for n in (1, 2, 3)]
