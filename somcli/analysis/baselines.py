"""The map is compared with simpler methods, such as k-means and ridge regression."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from somcli.analysis.regression import target_scores
from somcli.core.grid import Grid
from somcli.core.pca import principal_components

NEIGHBORS = 10
AVERAGED = 5
_FOLDS = 5


@dataclass(frozen=True)
class Baseline:
    """A measure is None where it is not defined."""

    method: str
    explained_variance_percent: float | None
    trustworthiness: float | None
    error_rate: float | None


def compare_baselines(
    train: np.ndarray,
    train_labels: np.ndarray | None,
    rows: np.ndarray,
    labels: np.ndarray | None,
    weights: np.ndarray,
    grid: Grid,
    train_winners: np.ndarray,
    winners: np.ndarray,
    seed: int,
) -> list[Baseline]:
    """Fit each baseline on `train` and score it, and the map, on `rows`. Both are scaled samples.

    Labels are codes, with -1 for none. Distances are Euclidean. A missing cell takes its
    column's mean in `train` for every method alike; the map keeps the winners it is given.

    - Explained variance replaces each row with its unit, its centre or its projection.
      k-means has as many centres as the map has units, or one for each training row if fewer.
    - Trustworthiness (Venna and Kaski, 2001) is 1 if each row's ten nearest rows in the
      representation are truly its nearest, and about 0.5 by chance. The map is judged by places
      on the grid. k-means has no layout, so it is judged by its centres in all their dimensions.
    - The error rate gives each row the majority label of its unit or centre (one without votes
      takes its nearest training row's), or the label of the row's nearest training row, in two
      components or in all features. A scored row that is also a training row never votes for
      itself, under any method. It is known by its values.
    """
    own_places = _own_places(train, rows)
    train, rows, weights = _centred(train, train, rows, weights)
    # scikit-learn takes seeds below 2**32 only.
    centres = _kmeans_centres(train, min(len(weights), len(train)), seed % 2**32)
    plane = principal_components(train, min(2, *train.shape)).components
    train_centres, row_centres = (pairwise_distances_argmin(x, centres) for x in (train, rows))
    train_flat, flat = train @ plane.T, rows @ plane.T

    evaluator = _Evaluator(rows, labels, train_labels, own_places)
    on_grid = np.array([grid.squared_distances_from(unit)[winners] for unit in winners])
    among_centres = pairwise_distances(centres[row_centres])
    # Rounding must not rank the rows of one centre.
    among_centres[row_centres[:, None] == row_centres] = 0
    found = [
        Baseline(
            "map",
            evaluator.explained(weights[winners]),
            evaluator.trustworthiness(on_grid),
            evaluator.error(evaluator.majority_labels(train, train_winners, weights, winners)),
        ),
        Baseline(
            f"k-means, k = {len(centres)}",
            evaluator.explained(centres[row_centres]),
            evaluator.trustworthiness(among_centres),
            evaluator.error(evaluator.majority_labels(train, train_centres, centres, row_centres)),
        ),
        Baseline(
            "PCA, 2 components" if len(plane) == 2 else "PCA, 1 component",
            evaluator.explained(flat @ plane),
            evaluator.trustworthiness(pairwise_distances(flat)),
            evaluator.error(evaluator.nearest_labels(train_flat, flat)),
        ),
    ]
    if (error := evaluator.error(evaluator.nearest_labels(train, rows))) is not None:
        found.append(Baseline("nearest neighbour", None, None, error))
        known = evaluator.train_labels[evaluator.voters]
        commonest = np.full(len(rows), np.bincount(known).argmax())
        found.append(Baseline("always the commonest class", None, None, evaluator.error(commonest)))
        logistic = evaluator.logistic_labels(train)
        found.append(Baseline("logistic regression", None, None, evaluator.error(logistic)))
    return found


def compare_predictions(
    train: np.ndarray,
    train_values: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    of_map: np.ndarray,
    *,
    among_train: bool,
) -> list[dict[str, Any]]:
    """Score the map's predictions of `values`, and each baseline's. NaN is an unknown value.

    If the rows are `among_train`, none is its own neighbour.
    """
    fitted, scored = ~np.isnan(train_values), ~np.isnan(values)
    predictions = {"map": of_map[scored]}
    if fitted.sum() > 1 and scored.any():
        # With the values beside them, rows that differ only in the target are told apart.
        own = _own_places(np.c_[train, train_values][fitted], np.c_[rows, values][scored])
        train, rows = _centred(train, train[fitted], rows[scored])
        known = train_values[fitted]
        with threadpool_limits(1), np.errstate(all="ignore"):
            ridge = RidgeCV(np.logspace(-6, 4, 11)).fit(train, known).predict(rows)
            distances = pairwise_distances(rows, train)
        if among_train:
            distances[own[:, None] == np.arange(len(train))] = np.inf
        nearest = distances.argsort(axis=1, kind="stable")[
            :, : min(AVERAGED, len(train) - among_train)
        ]
        predictions |= {
            "always the mean": np.full(len(rows), known.mean()),
            "ridge regression": ridge,
            "nearest neighbours": known[nearest].mean(axis=1),
        }
    true = values[scored]
    scatter = true.var() * len(true) if len(true) else 0
    errors = {method: np.abs(predicted - true) for method, predicted in predictions.items()}
    return [
        {"method": method, **target_scores(len(true), (error**2).sum(), error.sum(), scatter)}
        for method, error in errors.items()
    ]


def _own_places(train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each row's place in `train`, or -1. Among equal rows, it keeps its own place."""
    places = {row.tobytes(): at for at, row in enumerate(train)}
    found = np.array([places.get(row.tobytes(), -1) for row in rows])
    for at, (ours, theirs) in enumerate(zip(rows, train, strict=False)):
        if ours.tobytes() == theirs.tobytes():
            found[at] = at
    return found


def _centred(train: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """Subtract the means of `train` from the `others`, and set their missing cells to 0."""
    centre = np.nansum(train, axis=0, dtype=float) / np.maximum((~np.isnan(train)).sum(axis=0), 1)
    return [np.nan_to_num(each - centre) for each in others]


def _kmeans_centres(train: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return the centres of scikit-learn's k-means, which is what users would compare with."""
    # Threads would change the order of the sums. The warnings are about too few distinct rows.
    with threadpool_limits(1), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        kmeans = KMeans(k, n_init=1 if k * train.size > 10**7 else 10, random_state=seed).fit(train)
    return kmeans.cluster_centers_


class _Evaluator:
    """This scores any representation of the rows, such as their units or their projection."""

    def __init__(
        self,
        rows: np.ndarray,
        labels: np.ndarray | None,
        train_labels: np.ndarray | None,
        own_places: np.ndarray,
    ) -> None:
        """`own_places` has each row's place among the training rows, or -1 if it is not one."""
        self.rows, self.own_places = rows, own_places
        self.labels = np.full(len(rows), -1) if labels is None else labels
        self.train_labels = np.array([], dtype=int) if train_labels is None else train_labels
        self.voters = np.flatnonzero(self.train_labels >= 0)
        self.can_classify = len(self.voters) > (own_places >= 0).any() and (self.labels >= 0).any()
        distances = pairwise_distances(rows)
        np.fill_diagonal(distances, np.inf)
        self.ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1) + 1

    def explained(self, rebuilt: np.ndarray) -> float | None:
        if not np.ptp(self.rows, axis=0).any():
            return None
        lost = np.square(self.rows - rebuilt).sum(axis=1).mean()
        return float(100 * (1 - lost / self.rows.var(axis=0).sum()))

    def trustworthiness(self, distances: np.ndarray) -> float | None:
        """Score the (rows, rows) distances in a representation, averaged over all orders of ties.

        Rows on one unit are all tied, and scikit-learn's version would take them in file order.
        """
        n = len(distances)
        k = min(NEIGHBORS, (n - 1) // 2)
        if k == 0 or not np.ptp(self.rows, axis=0).any():
            return None
        distances = np.where(np.eye(n, dtype=bool), np.inf, distances)
        edge = np.partition(distances, k - 1, axis=1)[:, [k - 1]]
        inside, tied = distances < edge, distances == edge
        chance = inside + tied * ((k - inside.sum(axis=1)) / tied.sum(axis=1))[:, None]
        intrusion = (chance * np.maximum(self.ranks - k, 0)).sum()
        return float(1 - 2 * intrusion / (n * k * (2 * n - 3 * k - 1)))

    def nearest_labels(self, train: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
        if not self.can_classify:
            return None
        distances = pairwise_distances(rows, train[self.voters])
        distances[self.own_places[:, None] == self.voters] = np.inf
        return self.train_labels[self.voters[distances.argmin(axis=1)]]

    def logistic_labels(self, train: np.ndarray) -> np.ndarray:
        """Predict by logistic regression. A training row gets the fit that leaves out its fold."""
        folds = np.where(self.own_places < 0, -1, self.own_places % _FOLDS)
        predicted = np.full(len(self.rows), -1)
        for fold in np.unique(folds):
            fitted = self.voters[self.voters % _FOLDS != fold]
            labels = self.train_labels[fitted]
            if len(set(labels)) < 2:
                predicted[folds == fold] = labels.max(initial=-1)
                continue
            # The warnings are about slow convergence, and about classes of few rows.
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                fit = LogisticRegression(max_iter=300).fit(train[fitted], labels)
                predicted[folds == fold] = fit.predict(self.rows[folds == fold])
        return predicted

    def majority_labels(
        self, train: np.ndarray, train_cells: np.ndarray, prototypes: np.ndarray, cells: np.ndarray
    ) -> np.ndarray | None:
        """Return the commonest label in each row's unit or centre, or the lowest in a tie."""
        predicted = self.nearest_labels(train, prototypes[cells])
        if predicted is None:
            return None
        for row, cell in enumerate(cells):
            voting = (train_cells == cell) & (self.train_labels >= 0)
            if self.own_places[row] >= 0:
                voting[self.own_places[row]] = False
            if voting.any():
                predicted[row] = np.bincount(self.train_labels[voting]).argmax()
        return predicted

    def error(self, predicted: np.ndarray | None) -> float | None:
        if predicted is None:
            return None
        return float((predicted != self.labels)[self.labels >= 0].mean())
