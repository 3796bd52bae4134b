"""Linking a sample of the training rows, and training maps anew on halves of it."""

from dataclasses import replace

import numpy as np

from somcli.core.auto import quick_map
from somcli.core.distances import COSINE, Metric, at_length_one
from somcli.core.linear import product
from somcli.core.pca import krylov_basis
from somcli.core.search import Search
from somcli.superclasses.companions import Companions, Draw
from somcli.superclasses.link_tree import LinkTree
from somcli.superclasses.links import FOLDS, NearRows
from somcli.superclasses.result import TrainedMap
from somcli.superclasses.single_cloud import is_single_cloud

COMPANIONS_FILE = "companions.npz"
LINKED_ROWS = 5000
_DIRECTIONS = 64
_KEPT_NEIGHBOURS = 5
_FEWEST_STEPS = 4  # A column with fewer values holds kinds, not amounts.
# Two pairs of halves. A row's half follows from one bit of its fold.
_HALVES = ((1, 0), (1, 1), (2, 0), (2, 2))
# The first radius is wide enough to forget where the run's own map put its borders.
_RADII = (3.0, 1.8, 1.3)
_MORE_ROWS_PER_UNIT = 3


def train_companions(sample: np.ndarray, sample_units: np.ndarray, model: TrainedMap) -> Companions:
    """`sample` holds scaled training rows in random order, which lie on `sample_units`."""
    rows, more = sample[:LINKED_ROWS], sample[LINKED_ROWS:]
    units = sample_units[:LINKED_ROWS]
    complete = np.where(np.isnan(rows), model.weights[units], _unrounded(rows))
    points = _as_points(complete, model)
    distinct, firsts, places, copies = _distinct(points)
    near = NearRows.among(distinct)

    def tree_of(chosen: np.ndarray) -> LinkTree:
        tree = LinkTree.grown(near.links(chosen, copies), distinct[chosen], copies[chosen])
        return replace(tree, leaves=tree.leaves[(chosen.cumsum() - 1)[places[chosen[places]]]])

    def draw(number: int, chosen: np.ndarray) -> Draw:
        (drawn,) = np.nonzero(chosen[places])
        others = more[number :: len(_HALVES)][: _MORE_ROWS_PER_UNIT * model.grid.n_units]
        trained_on = np.concatenate([rows[drawn], others])
        weights = quick_map(trained_on, model.weights, _RADII, model.grid, model.metric)
        winners = Search(weights, model.metric).find(rows[drawn]).winners
        return Draw(drawn, winners, weights, tree_of(chosen))

    folds = np.arange(len(distinct)) % FOLDS
    halves = [folds & bit == value for bit, value in _HALVES]
    nearest = near.nearest[places, 1 : 1 + _KEPT_NEIGHBOURS]
    is_copy = np.arange(1, 1 + nearest.shape[1]) < copies[places, None]
    return Companions(
        units,
        firsts[np.where(is_copy, places[:, None], nearest)],
        tree_of(np.ones(len(distinct), bool)),
        is_single_cloud(points),
        float(np.sqrt(np.square(Metric().to_units(complete, model.weights, units)).mean())),
        tuple(draw(number, chosen) for number, chosen in enumerate(halves) if chosen.any()),
    )


def _unrounded(rows: np.ndarray) -> np.ndarray:
    """Where most rows are repeats, as answers on a scale are, each is spread over its step.

    Otherwise every step of the scale would be a gap between groups.
    """
    if rows.shape[1] > _DIRECTIONS or 2 * len(np.unique(rows, axis=0)) > len(rows):
        return rows
    steps = np.zeros(rows.shape[1])
    for at, column in enumerate(rows.T):
        if len(levels := np.unique(column[~np.isnan(column)])) >= _FEWEST_STEPS:
            steps[at] = np.diff(levels).min()
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape) * steps
    return (rows + noise[np.lexsort(rows.T).argsort()]).astype(rows.dtype)


def _as_points(rows: np.ndarray, model: TrainedMap) -> np.ndarray:
    """Complete rows as points that Euclidean distances suit, in few enough directions."""
    weights = model.weights
    if model.metric.code == COSINE:
        rows, weights = at_length_one(rows), at_length_one(weights)
    if rows.shape[1] <= _DIRECTIONS:
        return rows
    centre = weights.mean(axis=0, dtype=np.float64)
    directions, _ = krylov_basis(weights - centre, _DIRECTIONS // 2)
    return product(rows - centre, directions.T).astype(rows.dtype)


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct points, each one's first row, each row's point, and the points' counts.

    Their order is random, but follows neither the seed nor the order of the rows.
    """
    distinct, firsts, places, copies = np.unique(
        points, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.random.default_rng(0).permutation(len(distinct))
    return distinct[order], firsts[order], order.argsort()[places.ravel()], copies[order]
