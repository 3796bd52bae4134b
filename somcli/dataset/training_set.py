"""A training set is a dataset's training rows, with the encoding that was fitted to them."""

from dataclasses import dataclass

import numpy as np

from somcli.analysis.moments import Moments
from somcli.core.initialization import Initializer
from somcli.core.unit_sums import SumBounds
from somcli.dataset.blocks import Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.passes import Passes, TrainingRows
from somcli.dataset.sampling import SAMPLE_STREAM, choose_rows, rows_at
from somcli.dataset.scaling import largest_scaled
from somcli.dataset.splitting import TRAIN


@dataclass(frozen=True)
class TrainingSample:
    """A sample holds some training rows in random order."""

    numbers: np.ndarray
    """These are the rows' places in the dataset."""
    rows: np.ndarray
    """These are their scaled values, as (rows, columns)."""


@dataclass(frozen=True)
class TrainingSet:
    dataset: Dataset
    encoding: Encoding
    moments: Moments
    """These describe the training rows' columns after any transforms, before scaling."""
    original_moments: Moments
    """These describe the same columns in original units."""
    dtype: np.dtype
    seed: int

    @property
    def n_rows(self) -> int:
        return int(self.dataset.split_counts[TRAIN])

    @property
    def encoder(self) -> Encoder:
        return self.encoding.encoder(self.dataset, self.dtype)

    def rows(self, most: int | None = None) -> TrainingRows:
        """Return all the rows or a seeded sample, for passes in file order."""
        count = min(most or self.n_rows, self.n_rows)
        return TrainingRows(self.encoder, count, self.n_rows, (self.seed, SAMPLE_STREAM))

    def sample(self, passes: Passes, most: int) -> TrainingSample:
        numbers = choose_rows(self.dataset, most, (self.seed, SAMPLE_STREAM))
        return TrainingSample(numbers, rows_at(passes, self.dataset, numbers, self.encoder))

    def sum_bounds(self, n_rows: int) -> SumBounds:
        largest = largest_scaled(self.encoding, self.moments) * (1 + 1e-6)  # Past float32 rounding.
        return SumBounds(n_rows, largest, bool((self.moments.count < self.n_rows).any()))

    def initializer(self, sample: TrainingSample) -> Initializer:
        moments, encoding = self.moments, self.encoding
        mean, minimum, maximum = np.where(
            encoding.constant,
            0,
            encoding.scaled(np.stack([moments.mean, moments.minimum, moments.maximum])),
        )
        deviation = np.where(encoding.constant, 0, moments.deviation / encoding.scale)
        return Initializer(sample.rows, mean, deviation, minimum, maximum)
