"""`evaluate --baselines` compares the map with simpler methods, on samples of the rows.

Distances are Euclidean, and a missing cell takes its column's training mean for every method
alike. The map keeps the winners of its own metric.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from somcli.analysis.classification import in_natural_order, pair_counts
from somcli.analysis.regression import target_scores
from somcli.config.schema import Config
from somcli.core.grid import Grid
from somcli.core.pca import principal_components
from somcli.core.search import Search
from somcli.dataset.blocks import SPLIT_NAMES, TEST, TRAIN, VALIDATION, Dataset
from somcli.dataset.budget import Engine
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import choose_rows, rows_at
from somcli.dataset.reading import read_dataset
from somcli.dataset.transforms import naming_places
from somcli.errors import InputError
from somcli.model import Model
from somcli.pipeline.prepare import read_split
from somcli.tables.table import Table

MOST_FITTED = 10_000
MOST_SCORED = 2_000
WORKING_BYTES = 400_000_000
"""This is the room for scikit-learn, and for the distances between the two samples."""
_MOST_CELLS = 2**23
_TRUSTED_NEIGHBORS, _AVERAGED_NEIGHBORS, _FOLDS = 10, 5, 5


class SampledRows(NamedTuple):
    numbers: np.ndarray
    rows: np.ndarray
    """These are scaled, and each has a unit."""
    winners: np.ndarray
    labels: np.ndarray
    """Each row has the index of its class, or -1."""
    held_out: bool = False


class Baseline(NamedTuple):
    """A measure is None where it is not defined."""

    method: str
    explained_variance_percent: float | None = None
    trustworthiness: float | None = None
    error_rate: float | None = None


def baselines(
    model: Model, config: Config, table: Table, separate: Table | None, engine: Engine, is_new: bool
) -> dict[str, Any]:
    """Fit the baselines on the training rows of `table`, and score them beside the map.

    They are scored on the `separate` rows, or else on the test, validation or training rows.
    """
    training = read_split(table, config.data, engine)
    testing = read_dataset(separate, engine, model.drop_labels, TEST) if separate else training
    split = next((s for s in (TEST, VALIDATION) if testing.split_counts[s]), TRAIN)
    classes = in_natural_order({*training.classes, *testing.classes})

    def sample(dataset: Dataset, split: int, most: int) -> SampledRows:
        numbers = choose_rows(dataset, most, (config.seed,), (split,))
        with naming_places(dataset.table):
            rows = rows_at(engine.passes, dataset, numbers, model.encoder(dataset))
        winners = Search(model.weights, model.metric).find(rows).winners
        if not (placed := winners >= 0).any():
            raise InputError("no row can be scored: each is blank, or of a class in drop_labels")
        labels = indices_in(classes, dataset.classes)[dataset.labels_at(numbers)]
        held_out = split != TRAIN and not is_new  # New data may be the training file itself.
        return SampledRows(numbers[placed], rows[placed], winners[placed], labels[placed], held_out)

    most = max(min(MOST_FITTED, _MOST_CELLS // model.weights.shape[1]), 200)
    train = sample(training, TRAIN, most)
    if testing is training and split == TRAIN:
        scored = SampledRows._make([*(part[:MOST_SCORED] for part in train[:-1]), False])
    else:
        scored = sample(testing, split, min(most, MOST_SCORED))

    def target_baselines(name: str) -> list[dict[str, Any]]:
        known = training.cells_at(training.targets[name], train.numbers)
        true = testing.cells_at(testing.targets[name], scored.numbers)
        of_map = model.regressions[name].predict(scored.rows, scored.winners, model.weights)
        return compare_predictions(train.rows, known, scored.rows, true, of_map, scored.held_out)

    # Threads would change the order of scikit-learn's sums. Its warnings are about too few
    # distinct rows, small classes and slow convergence.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        methods = compare_representations(train, scored, model.weights, model.grid, config.seed)
        targets = {name: target_baselines(name) for name in testing.targets}
    if model.classifier and (scored.labels >= 0).any():
        said = model.classifier.of_map.labels[scored.winners]
        if model.refined:
            rows, weights = map(model.metric.comparable, (scored.rows, model.weights))
            said = model.refined.predict(rows, scored.winners, weights).classes
        name = "the map's predictions" + (", fitted to these rows" if split == TRAIN else "")
        error = _error_rate(indices_in(classes, model.classifier.classes)[said], scored.labels)
        methods.append(Baseline(name, error_rate=error))
    found = {
        "split": "data" if is_new else SPLIT_NAMES[split],
        "fitted_rows": len(train.rows),
        "scored_rows": len(scored.rows),
        "methods": [baseline._asdict() for baseline in methods],
    }
    return found | ({"targets": targets} if targets else {})


def compare_representations(
    train: SampledRows, scored: SampledRows, weights: np.ndarray, grid: Grid, seed: int
) -> list[Baseline]:
    """Score the map, k-means and PCA, and with labels three plain classifiers too."""
    fitted, rows, weights = _centred(train.rows, train.rows, scored.rows, weights)
    k = min(len(weights), len(fitted))
    # scikit-learn takes seeds below 2**32 only.
    kmeans = KMeans(k, n_init=1 if k * fitted.size > 10**7 else 10, random_state=seed % 2**32)
    centres = kmeans.fit(fitted).cluster_centers_
    train_cells, cells = (pairwise_distances_argmin(each, centres) for each in (fitted, rows))
    plane = principal_components(fitted, min(2, *fitted.shape)).components
    flat = rows @ plane.T

    on_grid = np.array([grid.squared_distances_from(u)[scored.winners] for u in scored.winners])
    among_centres = pairwise_distances(centres[cells])
    among_centres[cells[:, None] == cells] = 0  # Rounding must not rank the rows of one centre.
    pca = "PCA, 2 components" if len(plane) == 2 else "PCA, 1 component"
    ranks = _without_self(pairwise_distances(rows)).argsort(kind="stable").argsort() + 1

    def judged(method: str, rebuilt: np.ndarray, apart: np.ndarray) -> Baseline:
        """Score a representation by the rows that it rebuilds, and how far apart it sets them."""
        if not np.ptp(rows, axis=0).any():
            return Baseline(method)
        lost = np.square(rows - rebuilt).sum(axis=1).mean() / rows.var(axis=0).sum()
        return Baseline(method, float(100 * (1 - lost)), _trustworthiness(ranks, apart))

    found = [
        judged("map", weights[scored.winners], on_grid),
        judged(f"k-means, k = {k}", centres[cells], among_centres),
        judged(pca, flat @ plane, pairwise_distances(flat)),
    ]

    voters = _Voters(train.labels, _own_places(train.rows, scored.rows, scored.held_out))
    if voters.barred.all(axis=1).any() or not (scored.labels >= 0).any():
        return found
    classifiers = "nearest neighbour", "always the commonest class", "logistic regression"
    found += map(Baseline, classifiers)
    predictions = [
        voters.majority(fitted, train.winners, weights, scored.winners),
        voters.majority(fitted, train_cells, centres, cells),
        voters.nearest(fitted @ plane.T, flat),
        voters.nearest(fitted, rows),
        np.full(len(rows), np.bincount(train.labels[train.labels >= 0]).argmax()),
        voters.logistic(fitted, rows),
    ]
    return [
        baseline._replace(error_rate=_error_rate(predicted, scored.labels))
        for baseline, predicted in zip(found, predictions, strict=True)
    ]


def compare_predictions(
    train: np.ndarray,
    known: np.ndarray,
    rows: np.ndarray,
    true: np.ndarray,
    of_map: np.ndarray,
    held_out: bool = False,
) -> list[dict[str, Any]]:
    """Score the map's predictions of the `true` values, and each baseline's. NaN is unknown."""
    fitted, scored = ~np.isnan(known), ~np.isnan(true)
    known, true, predictions = known[fitted], true[scored], {"map": of_map[scored]}
    if len(known) > 1 and len(true):
        is_own = _own_places(train[fitted], rows[scored], held_out)[:, None] == range(len(known))
        train, rows = _centred(train, train[fitted], rows[scored])
        distances = np.where(is_own, np.inf, pairwise_distances(rows, train))
        n_nearest = min(_AVERAGED_NEIGHBORS, len(train) - is_own.any())
        nearest = distances.argsort(axis=1, kind="stable")[:, :n_nearest]
        predictions |= {
            "always the mean": known.mean(),
            "ridge regression": RidgeCV(np.logspace(-6, 4, 11)).fit(train, known).predict(rows),
            "nearest neighbours": known[nearest].mean(axis=1),
        }
    scatter = true.var() * len(true) if len(true) else 0
    errors = {method: np.abs(predicted - true) for method, predicted in predictions.items()}
    return [
        {"method": method, **target_scores(len(true), (error**2).sum(), error.sum(), scatter)}
        for method, error in errors.items()
    ]


def _centred(train: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """Subtract the means of `train` from the `others`, and set their missing cells to 0."""
    centre = np.nansum(train, axis=0, dtype=float) / np.maximum((~np.isnan(train)).sum(axis=0), 1)
    return [np.nan_to_num(each - centre) for each in others]


def _without_self(distances: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(distances), dtype=bool), np.inf, distances)


def _trustworthiness(ranks: np.ndarray, apart: np.ndarray) -> float | None:
    """Return the measure of Venna and Kaski (2001), averaged over all orders of ties.

    Rows on one unit are all tied, and scikit-learn's version would take them in file order.
    """
    n, shown = len(ranks), _without_self(apart)
    if not (k := min(_TRUSTED_NEIGHBORS, (n - 1) // 2)):
        return None
    edge = np.partition(shown, k - 1, axis=1)[:, [k - 1]]
    inside, tied = shown < edge, shown == edge
    chance = inside + tied * ((k - inside.sum(axis=1)) / tied.sum(axis=1))[:, None]
    intrusion = (chance * np.maximum(ranks - k, 0)).sum()
    return float(1 - 2 * intrusion / (n * k * (2 * n - 3 * k - 1)))


def _error_rate(predicted: np.ndarray, labels: np.ndarray) -> float:
    return float((predicted != labels)[labels >= 0].mean())


def _own_places(train: np.ndarray, rows: np.ndarray, held_out: bool) -> np.ndarray:
    """Return each row's place in `train`, or -1. Among equal rows, it keeps its own place."""
    places = {row.tobytes(): at for at, row in enumerate(train)}
    found = np.array([places.get(row.tobytes(), -1) for row in rows])
    for at, (ours, theirs) in enumerate(zip(rows, train, strict=False)):
        if ours.tobytes() == theirs.tobytes():
            found[at] = at
    return np.where(held_out, -1, found)  # A held-out row is not its equal in `train`.


class _Voters:
    """The labelled training rows predict the scored rows' classes. None votes for itself."""

    def __init__(self, labels: np.ndarray, own_places: np.ndarray) -> None:
        self.labels, self.own_places = labels, own_places
        self.barred = (own_places[:, None] == np.arange(len(labels))) | (labels < 0)

    def nearest(self, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        distances = pairwise_distances(rows, train)
        distances[self.barred] = np.inf
        return self.labels[distances.argmin(axis=1)]

    def majority(
        self, train: np.ndarray, train_cells: np.ndarray, centres: np.ndarray, cells: np.ndarray
    ) -> np.ndarray:
        """Return the commonest label of each row's centre, or without votes the nearest row's."""
        n_classes = self.labels.max() + 1
        votes = pair_counts(train_cells, self.labels, (len(centres), n_classes))[cells]
        own_labels = np.where(self.own_places < 0, -1, self.labels[self.own_places])
        votes -= own_labels[:, None] == np.arange(n_classes)
        nearest = self.nearest(train, centres[cells])
        return np.where(votes.any(axis=1), votes.argmax(axis=1), nearest)

    def logistic(self, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Predict by logistic regression. A training row gets the fit that leaves out its fold."""
        folds = np.where(self.own_places < 0, -1, self.own_places % _FOLDS)
        predicted = np.full(len(rows), -1)
        for fold in np.unique(folds):
            fitted = (self.labels >= 0) & (np.arange(len(train)) % _FOLDS != fold)
            if len(set(labels := self.labels[fitted])) < 2:
                predicted[folds == fold] = labels.max(initial=-1)
            else:
                fit = LogisticRegression(max_iter=300).fit(train[fitted], labels)
                predicted[folds == fold] = fit.predict(rows[folds == fold])
        return predicted
