import numpy as np
import pytest

from somcli.core.pca import krylov_basis, principal_components


def test_a_krylov_basis_begins_at_its_start_and_stays_orthonormal_where_the_rows_end():
    random = np.random.default_rng(0)
    rows = random.normal(size=(50, 3)) @ random.normal(size=(3, 30))

    basis, images = krylov_basis(rows, 5, rows[0])

    np.testing.assert_allclose(basis[0], rows[0] / np.linalg.norm(rows[0]))
    np.testing.assert_allclose(basis @ basis.T, np.eye(5), atol=1e-12)
    np.testing.assert_allclose(rows @ basis[:3].T @ basis[:3], rows, atol=1e-9)
    np.testing.assert_allclose(images, basis @ rows.T @ rows, atol=1e-9)


@pytest.mark.parametrize(("n_features", "count"), [(2, 3), (20, 3), (100, 16)])
def test_any_number_of_components_equal_those_of_the_svd(n_features, count):
    rows = np.random.default_rng(0).normal(size=(300, n_features)) * 0.9 ** np.arange(n_features)
    _, singular, directions = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    real = min(count, n_features)

    found = principal_components(rows, count)

    np.testing.assert_allclose(
        np.abs(found.components[:real]), np.abs(directions[:real]), atol=1e-4
    )
    shares = 100 * singular**2 / (singular**2).sum()
    np.testing.assert_allclose(found.explained_percent[:real], shares[:real], rtol=1e-6)
    assert not found.components[real:].any()
