import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

from somcli.core.grid import Grid
from somcli.pipeline.baselines import SampledRows, compare_predictions, compare_representations

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")


def compare(train, weights, train_labels=None, rows=None, labels=None, grid=None, held_out=False):
    """Scores the training rows unless others are given."""
    if rows is None:
        rows, labels = train, train_labels
    weights = np.array(weights, float)

    def sample(rows, labels):
        winners = cdist(np.nan_to_num(rows), weights).argmin(axis=1)
        labels = np.full(len(rows), -1) if labels is None else np.array(labels)
        return SampledRows(np.arange(len(rows)), np.array(rows, float), winners, labels, held_out)

    samples = sample(train, train_labels), sample(rows, labels)
    return compare_representations(*samples, weights, grid or Grid(1, len(weights)), seed=2**40)


def test_explained_variance_on_paper():
    # The variance is 26. The units miss by 0 and 2, the best centres by 1.
    som, kmeans, pca = compare([[0], [2], [10], [12]], [[0], [10]])

    assert som.explained_variance_percent == pytest.approx(100 * (1 - 2 / 26))
    assert kmeans.explained_variance_percent == pytest.approx(100 * (1 - 1 / 26))
    assert (pca.method, pca.explained_variance_percent) == ("PCA, 1 component", pytest.approx(100))
    assert som.error_rate is None


def test_held_out_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    train, rows = rng.normal(size=(2, 80, 5)) * [3, 2, 1, 1, 1] + 1e6
    train_labels, labels = rng.integers(3, size=(2, 80))
    fitted = PCA(2, svd_solver="full").fit(train)

    *_, pca, nearest, commonest, logistic = compare(train, train[:4], train_labels, rows, labels)

    flat = fitted.transform(rows)
    assert pca.trustworthiness == pytest.approx(trustworthiness(rows - 1e6, flat, n_neighbors=10))
    for found, space in ((pca, fitted.transform), (nearest, np.asarray)):
        classifier = KNeighborsClassifier(1).fit(space(train), train_labels)
        assert found.error_rate == pytest.approx(1 - classifier.score(space(rows), labels))
    assert commonest.error_rate == np.mean(labels != np.bincount(train_labels).argmax())
    classifier = LogisticRegression().fit(train - 1e6, train_labels)
    assert logistic.error_rate == pytest.approx(1 - classifier.score(rows - 1e6, labels))


def test_a_scrambled_map_is_as_close_but_less_trustworthy():
    rng = np.random.default_rng(0)
    rows, line = rng.random((100, 1)), np.linspace(0, 1, 50)[:, None]

    ordered, scrambled = compare(rows, line)[0], compare(rows, rng.permutation(line))[0]

    assert ordered.explained_variance_percent == scrambled.explained_variance_percent
    assert ordered.trustworthiness > 0.99
    assert scrambled.trustworthiness < 0.75


def test_a_sorted_file_does_not_flatter_a_map_of_one_unit():
    rows = np.sort(np.random.default_rng(0).random((200, 1)), axis=0)

    som, kmeans, _ = compare(rows, [[0.5]])

    assert som.trustworthiness == kmeans.trustworthiness == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("scored", [6, 4])
def test_no_row_votes_for_itself(scored):
    rows, labels = [[0], [1], [10], [11], [20], [21]], [0, 1] * 3

    found = compare(rows, [[0.5], [10.5], [20.5]], labels, rows[:scored], labels[:scored])

    assert [each.error_rate for each in found[:5]] == [1, 1, 1, 1, 0.5]
    assert found[5].error_rate > 0.5


def test_a_held_out_row_gets_the_vote_of_an_equal_training_row():
    rows, labels = [[0], [1], [10], [11], [20], [21]], [0, 1] * 3

    som, _, pca, nearest, *_ = compare(rows, rows, labels, rows[:4], labels[:4], held_out=True)

    assert (som.error_rate, pca.error_rate, nearest.error_rate) == (0, 0, 0)


def test_unlabelled_rows_neither_vote_nor_count():
    train, train_labels = [[0], [1], [2], [10], [11]], [0, -1, -1, 1, 1]
    # The third row's unit is empty, and the last row's class is new.
    rows, labels = [[1.2], [10.4], [30], [0.1], [0.2]], [0, 1, 1, -1, 2]

    found = compare(train, [[1], [10], [30]], train_labels, rows, labels)

    assert [each.error_rate for each in found] == [0.25] * 4 + [0.5, 0.25]


def test_a_missing_cell_counts_as_the_training_mean():
    blank = [[0, 1, np.nan], [1, np.nan, np.nan], [9, 3, np.nan], [10, 8, np.nan]]
    filled = [[0, 1, 0], [1, 4, 0], [9, 3, 0], [10, 8, 0]]
    weights = [[0, 2, 0], [9, 5, 0]]

    assert compare(blank, weights, [0, 0, 1, 1]) == compare(filled, weights, [0, 0, 1, 1])


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_rows_without_spread_have_no_scores(n_rows):
    found = compare([[0.1, 2]] * n_rows, np.arange(18).reshape(9, 2), [0] * n_rows, grid=Grid(3, 3))

    assert {(each.explained_variance_percent, each.trustworthiness) for each in found} == {
        (None, None)
    }
    assert found[0].error_rate == (0 if n_rows > 1 else None)
    assert found[1].method == f"k-means, k = {n_rows}"


def test_a_repeated_training_row_is_not_its_own_neighbour():
    rows, values = np.zeros((6, 1)), np.array([0.0, 0, 0, 0, 0, 6])

    *_, nearest = compare_predictions(rows, values, rows, values, values)

    assert nearest["mae"] == pytest.approx((5 * 1.2 + 6) / 6)


def test_a_training_row_among_new_rows_is_not_its_own_neighbour():
    rows, values = np.arange(6.0)[:, None], np.array([0.0, 0, 0, 0, 0, 6])

    *_, nearest = compare_predictions(rows, values, rows[5:], values[5:], values[5:])

    assert nearest["mae"] == 6
    *_, nearest = compare_predictions(rows, values, rows[5:], values[5:], values[5:], held_out=True)
    assert nearest["mae"] == pytest.approx(6 - 6 / 5)
