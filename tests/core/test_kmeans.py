import numpy as np
import pytest

from somcli.core.kmeans import kmeans


@pytest.mark.parametrize("seed", range(5))
def test_weighted_rounds_equal_plain_ones_on_repeated_points(seed):
    random = np.random.default_rng(seed)
    points, weights = random.normal(size=(200, 3)), random.integers(0, 4, 200)
    repeated = points.repeat(weights, axis=0)
    centres = start = points[weights > 0][:5]
    for _ in range(4):
        labels = np.square(repeated[:, None] - centres).sum(axis=2).argmin(axis=1)
        centres = np.array([repeated[labels == each].mean(axis=0) for each in range(5)])

    found = kmeans(points, start, 4, weights)

    np.testing.assert_allclose(found.centres, centres)
    assert found.labels.repeat(weights).tolist() == labels.tolist()


def test_no_cluster_is_empty_even_among_equal_points_without_weight():
    points = np.ones((6, 2))

    centres, labels = kmeans(points, points[:4], 3, np.zeros(6))

    assert set(labels) == {0, 1, 2, 3}
    assert (centres == 1).all()
